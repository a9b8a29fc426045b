import itertools
import resource
import signal

import cv2
import numpy as np
import pytest

from salnode.recording.reader import read_events, read_messages, read_results
from salnode.result import Event, Result
from salnode.sources import open_file
from salnode.wire.messages.events import pack_event
from salnode.wire.messages.results import pack_part
from tests.support.frames import FrameListener
from tests.support.media import all_frames, disc_centre, disc_picture, read_lines
from tests.support.peers import PlainPublisher, Repeating, frame_message
from tests.support.processes import free_endpoint, run_salnode, wait_until

FRAME = {"camera": "front", "seq": 0, "stamp_ns": 0}


def stamp_ns(seq):
    return 1_600_000_000 * 10**9 + seq * 40_000_000


def message(seq, image=None):
    return frame_message(disc_picture() if image is None else image, seq=seq, stamp_ns=stamp_ns(seq), meta={"n": seq})


def count(path, prefix):
    return sum(1 for _ in read_messages(path, [prefix]))


@pytest.fixture
def record(start, closing):
    """Starts a recorder, and gives it and the camera that it listens to."""

    def record(*arguments, results=None, **options):
        camera = closing(PlainPublisher(endpoint := free_endpoint()))
        recorder = start("record", *arguments, "--frames", endpoint, "--input", results or free_endpoint(), **options)
        wait_until(lambda: b"frame/" in camera.wait_for_subscriptions())
        return recorder, camera

    return record


def test_a_live_node_is_recorded_and_replayed_with_the_original_stamps(tmp_path, start, start_node, closing):
    node, path, events = start_node(), tmp_path / "a.mcap", tmp_path / "events"
    camera = closing(PlainPublisher(node.input))
    recorder = start("record", path, "--events", events, "--frames", node.input, "--input", node.output)
    recorder.wait_for_log("ready:")
    seqs = itertools.count()
    wait_until(lambda: count(path, b"status/"))
    with Repeating(lambda: camera.send(message(next(seqs)))):
        wait_until(lambda: count(path, b"events/") and count(path, b"contours/") > 3)
    assert recorder.stop(signal.SIGINT) == 0
    assert "messages lost" in recorder.stderr

    result = next(read_results(path))
    assert (result.camera, result.stamp_ns) == ("front", stamp_ns(result.seq))
    assert result.mask(result.path[0])[40, 50] and result.contours
    line = read_lines(events / "events.jsonl")[0]
    assert (line["kind"], line["seq"]) == ("appear", next(read_events(path)).seq)
    assert disc_centre(cv2.imread(str(events / line["snapshot"]))) == pytest.approx((50, 40), abs=1)

    kept = [(frame.seq, stamp_ns(frame.seq), {"n": frame.seq}) for frame in all_frames(open_file(path))[0]]
    listener = closing(FrameListener(endpoint := free_endpoint()))
    start("camera", path, "--output", endpoint)
    replayed = [listener.next() for _ in kept]
    assert [(sent.header.seq, sent.header.stamp_ns, sent.header.meta) for sent in replayed] == kept
    assert (replayed[0].camera, replayed[0].pixels) == ("front", disc_picture().tobytes())

    assert run_salnode("analyze", path, "--out", tmp_path / "out").returncode == 0
    lines = read_lines(tmp_path / "out/results.jsonl")
    assert [(line["seq"], line["stamp_ns"], line["meta"]) for line in lines] == kept


def test_frames_reach_the_disk_unprompted_and_outlast_a_kill(tmp_path, record):
    recorder, camera = record(f"{tmp_path}/runs/")
    [path] = tmp_path.glob("runs/*.mcap")
    for seq in range(5):
        camera.send(message(seq))
    wait_until(lambda: count(path, b"frame/") == 5)
    recorder.kill()
    frames, problems = all_frames(open_file(path))
    assert ([frame.seq for frame in frames], problems) == ([0, 1, 2, 3, 4], [])


def test_a_full_disk_ends_it_with_one_line_and_a_file_that_opens(tmp_path, record):
    recorder, camera = record(path := tmp_path / "a.mcap")
    resource.prlimit(recorder.pid, resource.RLIMIT_FSIZE, (200_000, 200_000))
    noise = np.random.default_rng(0).integers(0, 256, (4, 120, 160, 3), np.uint8)  # the fourth does not fit
    for seq in range(3):
        camera.send(message(seq, noise[seq]))
    wait_until(lambda: count(path, b"frame/") == 3)
    camera.send(message(3, noise[3]))
    assert recorder.wait() == 1
    assert "a.mcap: File too large" in recorder.stderr and "Traceback" not in recorder.stderr
    assert np.array_equal([frame.image() for frame in all_frames(open_file(path))[0]], noise[:3])


def test_the_event_log_outlasts_a_failed_recording_and_both_are_private(tmp_path, record, closing):
    node = closing(PlainPublisher(results := free_endpoint()))
    path, events = tmp_path / "kept/a.mcap", tmp_path / "kept/events"
    recorder, camera = record(path, "--events", events, results=results, umask=0)
    wait_until(lambda: b"preview/" in node.wait_for_subscriptions())
    assert path.stat().st_mode & 0o777 == 0o600
    resource.prlimit(recorder.pid, resource.RLIMIT_FSIZE, (20_000, 20_000))
    camera.send(message(0, np.random.default_rng(0).integers(0, 256, (120, 160, 3), np.uint8)))
    recorder.wait_for_log("goes on")
    node.send([b"preview/front/", pack_part("preview", Result(**FRAME, width=8, height=6, preview=b"jpeg"))])
    node.send([b"events/front/", pack_event(Event("scene_change", **FRAME), 8, 6)])
    wait_until(lambda: read_lines(events / "events.jsonl"))
    assert recorder.stop() == 1
    assert not path.exists() and list(events.rglob("*.jpg"))
    assert {one.stat().st_mode & 0o777 for one in tmp_path.rglob("*")} == {0o600, 0o700}


def test_an_earlier_recording_is_not_overwritten(tmp_path):
    (path := tmp_path / "a.mcap").write_text("earlier")
    done = run_salnode("record", path, "--frames", free_endpoint(), "--input", free_endpoint())
    assert (done.returncode, path.read_text()) == (1, "earlier")
    assert "--overwrite" in done.stderr
