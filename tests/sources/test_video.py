import os
import struct

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from salnode.sources import holds_frames, open_file
from salnode.sources.video import Clock
from tests.support.media import all_frames, disc_centre, disc_picture, disc_x, ffmpeg, write_picture, write_video

COLOUR = (60, 160, 90)


def test_every_frame_comes_with_its_time(tmp_path):
    frames, problems = all_frames(open_file(write_video(tmp_path / "視頻: 100%.avi", 12, fps=25)))
    assert [(frame.seq, frame.stamp_ns) for frame in frames] == [(n, n * 40_000_000) for n in range(12)]
    assert [disc_centre(frame.image())[0] for frame in frames] == [disc_x(n) for n in range(12)]
    assert not problems


def test_a_phones_rotation_is_honoured(tmp_path):
    plain, turned, shown = write_video(tmp_path / "a.mp4"), tmp_path / "turned.mp4", tmp_path / "shown.png"
    data = bytearray(plain.read_bytes())
    matrix = data.index(b"tkhd") + 44
    quarter_turn = (0, 1 << 16, 0, -1 << 16, 0, 0, 0, 0, 1 << 30)
    data[matrix : matrix + 36] = b"".join(value.to_bytes(4, "big", signed=True) for value in quarter_turn)
    turned.write_bytes(data)
    ffmpeg("-i", turned, "-frames:v", 1, shown)
    ours, theirs = (all_frames(open_file(path))[0][0].image() for path in (turned, shown))
    assert ours.shape == (160, 120, 3)
    assert disc_centre(ours) == pytest.approx(disc_centre(theirs), abs=1)


def test_a_varying_rate_keeps_its_stamps(tmp_path):
    gaps = ["-vf", "select='not(between(n,3,60))'", "-vsync", "vfr"]
    ffmpeg("-i", write_video(tmp_path / "a.avi", 64), *gaps, "-c:v", "mjpeg", path := tmp_path / "b.mkv")
    frames, problems = all_frames(open_file(path))
    assert [frame.stamp_ns // 40_000_000 for frame in frames] == [0, 1, 2, 61, 62, 63]
    assert not problems


def test_a_trimmed_video_is_not_called_cut_short(tmp_path):
    ffmpeg("-i", write_video(tmp_path / "a.avi", 100), "-c:v", "mpeg4", "-g", 200, tmp_path / "b.mp4")
    ffmpeg("-ss", 3, "-i", tmp_path / "b.mp4", "-c", "copy", path := tmp_path / "c.mp4")
    frames, problems = all_frames(open_file(path))
    assert (len(frames), problems) == (25, [])


def test_a_cut_video_gives_what_it_has_and_says_so(tmp_path):
    path = write_video(tmp_path / "a.avi", 100)
    os.truncate(path, path.stat().st_size // 2)
    frames, [problem] = all_frames(open_file(path))
    assert 35 < len(frames) < 55
    assert "cut short" in problem


def test_frames_after_a_damaged_one_still_come(tmp_path):
    path = write_video(tmp_path / "a.avi", 20)
    data = bytearray(path.read_bytes())
    start = data.index(b"\xff\xd8", len(data) // 2)
    end = data.index(b"\xff\xd9", start)
    data[start:end] = bytes(end - start)
    path.write_bytes(data)
    frames, [problem] = all_frames(open_file(path))
    assert (len(frames), frames[-1].stamp_ns) == (19, 19 * 40_000_000)
    assert "damaged" in problem


def test_what_cannot_be_opened_is_refused(tmp_path):
    (tmp_path / "a.mp4").write_text("junk")
    with pytest.raises(ValueError, match="nor a video"):
        all_frames(open_file(tmp_path / "a.mp4"))


@pytest.mark.parametrize(("fps", "gap_ms"), [(None, 100), (5, 200)])
def test_bare_h264_has_its_own_rate_or_the_one_given(tmp_path, fps, gap_ms):
    ffmpeg("-i", write_video(tmp_path / "a.avi", 8, fps=10), path := tmp_path / os.fsdecode(b"\xff.h264"))
    frames, problems = all_frames(open_file(path, fps))
    assert ([frame.stamp_ns for frame in frames], problems) == ([n * gap_ms * 10**6 for n in range(8)], [])


@pytest.mark.parametrize("suffix", ["avi", "flv", "mkv", "mov", "mp4", "ts"])
def test_reordered_frames_beside_longer_sound_are_evenly_timed(tmp_path, suffix):
    sound = "-f", "lavfi", "-i", "sine=d=3", "-c:v", "libx264", "-bf", 2, "-b_strategy", 0, "-pix_fmt", "yuv420p"
    ffmpeg("-i", write_video(tmp_path / "a.avi"), *sound, path := tmp_path / f"b.{suffix}")
    frames, problems = all_frames(open_file(path))
    assert (len(frames), problems) == (12, [])
    assert set(np.diff([frame.stamp_ns for frame in frames])[1:]) == {40_000_000}


def test_a_change_of_size_is_followed(tmp_path):
    plain = write_video(tmp_path / "a.avi", 3)
    for name, size in (("1.ts", "160x120"), ("2.ts", "320x240")):
        ffmpeg("-i", plain, "-s", size, "-c:v", "libx264", tmp_path / name)
    (path := tmp_path / "b.ts").write_bytes((tmp_path / "1.ts").read_bytes() + (tmp_path / "2.ts").read_bytes())
    frames, _ = all_frames(open_file(path))
    assert [frame.image().shape[:2] for frame in frames] == [(120, 160)] * 3 + [(240, 320)] * 3
    assert [frame.stamp_ns for frame in frames] == [n * 40_000_000 for n in range(6)]


@pytest.mark.parametrize("suffix", ["mp4", "h264"])
def test_oblong_pixels_are_made_square(tmp_path, suffix):
    ffmpeg("-i", write_video(tmp_path / "a.avi", 2), "-vf", "scale=80:120,setsar=2", path := tmp_path / f"b.{suffix}")
    image = all_frames(open_file(path))[0][0].image()
    assert image.shape == (120, 160, 3) and disc_centre(image) == pytest.approx((disc_x(0), 40), abs=1)


def encoded_colour(tmp_path, *arguments):
    ffmpeg(
        "-i", write_picture(tmp_path / "a.png", np.full((64, 64, 3), COLOUR, np.uint8)), *arguments, tmp_path / "b.mkv"
    )
    return all_frames(open_file(tmp_path / "b.mkv"))[0][0].image()[32, 32].tolist()


@pytest.mark.parametrize(
    ("codec", "matrix", "levels"),
    [
        ("libx264", "bt709", "tv"),
        ("libx264", "bt709", "pc"),
        ("ffv1", "smpte170m", "pc"),
        ("libaom-av1", "bt709", "tv"),
    ],
)
def test_colours_are_as_declared(tmp_path, codec, matrix, levels):
    convert = f"scale=out_color_matrix={matrix}:out_range={levels},format=yuv420p"
    colour = encoded_colour(tmp_path, "-vf", convert, "-c:v", codec, "-colorspace", matrix, "-color_range", levels)
    assert colour == pytest.approx(COLOUR, abs=4)


@pytest.mark.parametrize("transfer", ["smpte2084", "arib-std-b67"])
def test_hdr_is_mapped_to_ordinary_colours(tmp_path, transfer):
    convert = f"format=gbrp,zscale=tin=bt709:pin=bt709:t={transfer}:p=bt2020:m=bt2020nc:r=tv:npl=203,format=yuv420p10"
    tags = "-color_trc", transfer, "-color_primaries", "bt2020", "-colorspace", "bt2020nc"
    assert encoded_colour(tmp_path, "-vf", convert, "-c:v", "ffv1", *tags) == pytest.approx(COLOUR, abs=8)


def test_16_bit_grey_keeps_its_depth(tmp_path):
    picture = write_picture(tmp_path / "a.png", thermal := disc_picture()[..., 0].astype(np.uint16) + 29_400)
    ffmpeg("-i", picture, "-c:v", "ffv1", path := tmp_path / "b.mkv")
    assert np.array_equal(all_frames(open_file(path))[0][0].image(), thermal)


def test_a_file_of_unknown_kind_is_an_input_if_it_decodes(tmp_path):
    ffmpeg("-i", write_video(tmp_path / "a.avi"), "-f", "h264", tmp_path / "ch01.rec")
    ffmpeg("-f", "lavfi", "-i", "sine=d=1", tmp_path / "sound.wav")
    (tmp_path / "notes.nfo").write_text("some notes\n" * 500)
    (tmp_path / "empty").touch()
    assert sorted(path.name for path in tmp_path.iterdir() if holds_frames(path)) == ["a.avi", "ch01.rec"]


def test_a_recorders_dav_file_is_found_and_read(tmp_path):
    ffmpeg("-i", write_video(tmp_path / "a.avi"), "-bf", 0, "-pix_fmt", "yuv420p", bare := tmp_path / "a.h264")
    with av.open(bare) as container, (path := tmp_path / "ch01.dav").open("wb") as file:
        for n, packet in enumerate(packet for packet in container.demux() if packet.size):
            kind, length = 0xFD if packet.is_keyframe else 0xFC, packet.size + 40
            file.write(struct.pack("<4sB3xIIIHBx", b"DHAV", kind, n, length, 0x60420000, 40 * n, 8))
            file.write(bytes([0x80, 0, 20, 15, 0x81, 0, 8, 25]) + bytes(packet) + struct.pack("<4sI", b"dhav", length))
    frames, problems = all_frames(open_file(path))
    assert holds_frames(path) and not problems
    assert [frame.stamp_ns for frame in frames] == [n * 40_000_000 for n in range(12)]


def test_a_title_in_another_encoding_does_no_harm(tmp_path):
    title = os.fsdecode(b"title=caf\xe9")
    ffmpeg("-i", write_video(tmp_path / "a.avi"), "-c", "copy", "-metadata", title, path := tmp_path / "b.avi")
    assert len(all_frames(open_file(path))[0]) == 12


@pytest.mark.parametrize(
    ("shape", "pixels", "levels"),
    [
        ("640:480,setsar=1", "yuv420p", "tv"),
        ("640:480,setsar=1", "yuv420p", "pc"),
        ("320:480,setsar=2", "yuv444p", "tv"),
    ],
)
def test_a_frame_is_shrunk_as_it_is_converted_and_knows_its_whole(tmp_path, shape, pixels, levels):
    convert = f"scale=out_color_matrix=bt709:out_range={levels},format={pixels},scale={shape}"
    tags = "-colorspace", "bt709", "-color_range", levels
    ffmpeg("-i", write_picture(tmp_path / "a.png"), "-vf", convert, *tags, path := tmp_path / "b.mp4")
    [frame], _ = all_frames(open_file(path, min_size=lambda width, height: (width // 5, height // 5)))
    whole = all_frames(open_file(path))[0][0].image()
    assert (frame.picture.size, frame.picture.image.shape) == ((640, 480), (120, 160, 3))
    assert disc_centre(frame.picture.image) == (50, 40) and np.array_equal(frame.image(), whole)
    assert frame.picture.image[40, 50].tolist() == pytest.approx(whole[160, 200].tolist(), abs=3)


@given(st.lists(st.none() | st.floats(-1e5, 1e5)))
@settings(derandomize=True, deadline=None)
def test_times_start_at_zero_and_always_advance(said):
    clock = Clock(25)
    times = [clock.time_s(time_s) for time_s in said]
    assert all(np.diff(times) > 0) and times[:1] in ([], [0])
