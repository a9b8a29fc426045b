import signal
import time

import numpy as np
import pytest

from salnode.wire.messages.pixels import decode_frame
from tests.support.frames import FrameListener
from tests.support.media import disc_centre, disc_picture, disc_x, write_picture, write_video
from tests.support.processes import free_endpoint, run_salnode


@pytest.fixture
def camera(start, closing):
    def camera(*arguments):
        listener = closing(FrameListener(endpoint := free_endpoint()))
        return start("camera", *arguments, "--output", endpoint), listener

    return camera


def test_a_video_is_sent_whole_at_its_own_rate(camera, tmp_path):
    began_ns = time.time_ns()
    process, listener = camera(write_video(tmp_path / "yard.avi", frames=6, fps=5))
    frames = [listener.next() for _ in range(6)]
    assert [(frame.camera, frame.header.seq) for frame in frames] == [("yard", n) for n in range(6)]
    assert [disc_centre(decode_frame(frame))[0] for frame in frames] == [disc_x(n) for n in range(6)]
    assert frames[0].header.stamp_ns > began_ns
    assert frames[5].header.stamp_ns - frames[1].header.stamp_ns > 0.4e9
    assert process.wait() == 0


def test_a_lone_picture_is_not_lost(camera, tmp_path):
    process, listener = camera(write_picture(tmp_path / "a.png"))
    assert np.array_equal(decode_frame(listener.next()), disc_picture())
    assert process.wait() == 0


def test_a_loop_goes_on_counting(camera, tmp_path):
    _, listener = camera(write_picture(tmp_path / "a.png"), "--loop", "--name", "門/1", "--encoding", "jpeg")
    first, second = listener.next(), listener.next()
    assert (first.camera, first.header.encoding) == ("門/1", "jpeg")
    assert second.header.seq > first.header.seq


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_the_demo_runs_until_a_signal(camera, number):
    process, listener = camera("demo")
    frame = listener.next()
    assert (frame.camera, frame.width, frame.height) == ("demo", 640, 480)
    assert process.stop(number) == 0
    assert "Traceback" not in process.stderr


@pytest.mark.parametrize(
    ("sources", "cause"),
    [
        (["absent.mp4"], "absent.mp4: no such file"),
        (["."], "no pictures"),
        (["/dev/video-absent"], "the device is missing"),
        (["rtsp://admin:hunter/2@127.0.0.1/a"], "%2F"),
        (["admin:hunter2@127.0.0.1/a"], "no such file"),
        (["front", "rtsp://admin:hunter2@127.0.0.1/a"], "one SOURCE"),
    ],
)
def test_a_bad_source_gets_a_plain_error(tmp_path, sources, cause):
    done = run_salnode("camera", *sources, "--output", free_endpoint(), cwd=tmp_path)
    assert done.returncode != 0
    assert cause in done.stderr
    assert "Traceback" not in done.stderr and "hunter" not in done.stderr
