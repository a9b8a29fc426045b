import os

import pytest

from salnode.sources import open_file
from tests.support.media import all_frames, disc_centre, disc_x, ffmpeg, write_video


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


@pytest.mark.parametrize(("name", "cause"), [("a.mp4", "nor a video"), (os.fsdecode(b"\xff.mp4"), "UTF-8")])
def test_what_cannot_be_opened_is_refused(tmp_path, name, cause):
    (tmp_path / name).write_text("junk")
    with pytest.raises(ValueError, match=cause):
        all_frames(open_file(tmp_path / name))
