from contextlib import closing
from pathlib import Path

import av
import pytest

from salnode.drawing.video import VideoWriter
from salnode.sources import open_file
from tests.support.media import RED, all_frames, disc_centre, disc_picture


def write(path, stamps_ms, size=(160, 120)):
    with closing(VideoWriter(path)) as video:
        for n, stamp_ms in enumerate(stamps_ms):
            video.write(disc_picture(30 + 10 * n, size=size), 10**18 + stamp_ms * 10**6)
    return path


def test_frames_keep_their_times_and_colours_in_a_form_that_browsers_play(tmp_path):
    path = write(tmp_path / "a: 100%d.mp4", [0, 40, 1040, 500, 600], size=(161, 121))
    frames, problems = all_frames(open_file(path))
    assert ([frame.stamp_ns // 10**6 for frame in frames], problems) == ([0, 40, 1040, 2040, 2140], [])
    assert [disc_centre(frame.image()) for frame in frames] == [(30 + 10 * n, 40) for n in range(5)]
    assert frames[0].image()[40, 30].tolist() == pytest.approx(RED, abs=5)
    with av.open(f"file:{path}") as file:
        assert (file.streams[0].codec_context.name, file.streams[0].codec_context.pix_fmt) == ("h264", "yuv420p")
    assert path.read_bytes().index(b"moov") < path.read_bytes().index(b"mdat")


def test_another_size_keeps_its_shape(tmp_path):
    with closing(VideoWriter(tmp_path / "a.mp4")) as video:
        video.write(disc_picture(), 0)
        video.write(disc_picture(100, 80, size=(320, 120)), 10**8)
    assert disc_centre(all_frames(open_file(tmp_path / "a.mp4"))[0][1].image()) == pytest.approx((50, 40), abs=1)


def test_a_private_file_stays_private(tmp_path):
    (tmp_path / "a.mp4").touch(0o600)
    assert write(tmp_path / "a.mp4", [0]).stat().st_mode & 0o777 == 0o600


def test_a_full_disk_is_reported():
    with pytest.raises(OSError, match="No space"):
        write(Path("/dev/full"), [0, 40])
