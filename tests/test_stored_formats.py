"""Files that release 0.1.0 wrote still open. They are in fixtures/v1/, and are never written again.

Their pictures are 64x48: a red disc of radius 8 on grey.
"""

import os
import shutil
from pathlib import Path

import cv2
import msgspec
import pytest

import salnode
from salnode.recording.events import EventLog
from salnode.recording.reader import read_events, read_results
from salnode.sources import open_file
from salnode.wire.messages.events import pack_event
from salnode.wire.messages.topics import topic
from tests.support.media import all_frames, disc_centre, read_lines
from tests.support.processes import run_salnode
from tests.support.scenes import RED, at, discs

V1 = Path(__file__).parent / "fixtures" / "v1"
START_NS, PERIOD_NS = 1_700_000_000 * 10**9, 200_000_000
CALIBRATION = salnode.Calibration(64, 48, (50, 0, 31.5, 0, 50, 23.5, 0, 0, 1))


@pytest.fixture
def copy(tmp_path):
    """The fixtures, in a folder that a test may change."""
    return Path(shutil.copytree(V1, tmp_path / "v1"))


def test_a_recordings_frames():
    frames, problems = all_frames(open_file(V1 / "recording.mcap"))
    assert not problems
    assert [(frame.camera, frame.seq, frame.stamp_ns, frame.meta, frame.calibration) for frame in frames] == [
        ("front", seq, START_NS + seq * PERIOD_NS, {"n": seq}, CALIBRATION) for seq in range(4)
    ]
    assert [frame.picture.header.encoding for frame in frames] == ["bgr8", "png"] * 2
    assert [disc_centre(frame.image()) for frame in frames] == [(20 + 4 * seq, 24) for seq in range(4)]


def test_a_recordings_results_and_events():
    results = list(read_results(V1 / "recording.mcap"))
    assert [(result.seq, result.width, result.height) for result in results] == [(seq, 64, 48) for seq in range(4)]
    last = results[-1]
    [disc] = last.path
    assert (disc.id, disc.x, disc.y, disc.box, disc.velocity) == (0, 32, 24, (24, 16, 17, 17), (20, 0))
    assert disc.yaw == pytest.approx(-0.01, abs=1e-4)
    assert (last.gaze, len(last.regions), len(last.contours)) == (disc, 2, 1)
    assert last.mask(disc)[24, 32] and not last.mask(disc)[0, 0]

    events = list(read_events(V1 / "recording.mcap"))
    assert [(event.kind, event.seq) for event in events] == [("appear", 2), ("leave", 3), ("camera_lost", 3)]
    assert events[1].fixation == disc


def test_an_event_log_is_continued(copy):
    log = EventLog(copy / "events", 10**6)
    log.write(START_NS, [topic("events", "front"), pack_event(salnode.Event("camera_back", "front", 4, 0), 64, 48)])
    log.close()
    *old, new = read_lines(copy / "events" / "events.jsonl")
    assert old == read_lines(V1 / "events" / "events.jsonl")
    assert [line["kind"] for line in (*old, new)] == ["appear", "leave", "camera_lost", "camera_back"]
    assert new.keys() >= old[0].keys()
    snapshots = [cv2.imread(str(copy / "events" / line["snapshot"])) for line in old]
    assert [disc_centre(snapshot) for snapshot in snapshots] == [(28, 24), (32, 24), (32, 24)]


def test_an_analyze_folder_is_resumed(copy):
    # A run remembers its inputs' folder and times, which a checkout does not keep.
    run_file = copy / "analyzed" / ".salnode" / "run.json"
    run = msgspec.json.decode(run_file.read_bytes())
    run_file.write_bytes(msgspec.json.encode(run | {"root": str((copy / "photos").resolve())}))
    for photo in (copy / "photos").iterdir():
        os.utime(photo, ns=(START_NS, START_NS))
    shutil.copy(copy / "photos" / "left.png", copy / "photos" / "third.png")

    flags = "--masks", "--include", "regions", "--include", "contours", "--workers", 1
    done = run_salnode("analyze", "photos", "--out", "analyzed", "--resume", *flags, cwd=copy)
    assert done.returncode == 0, done.stderr
    *old, new = read_lines(copy / "analyzed" / "results.jsonl")
    assert old == read_lines(V1 / "analyzed" / "results.jsonl")
    assert [(line["source"], line["path"][0]["x"]) for line in old] == [
        ("photos/left.png", 20),
        ("photos/right.png", 44),
    ]
    assert new["source"] == "photos/third.png" and new.keys() >= old[0].keys()
    assert cv2.imread(str(copy / "analyzed" / old[1]["files"]["masks"][0]), cv2.IMREAD_GRAYSCALE)[24, 44] == 255


def test_an_analyze_folder_is_overwritten_but_for_the_users_files(copy):
    (mine := copy / "analyzed/masks/mine.png").touch()
    done = run_salnode("analyze", "photos", "--out", "analyzed", "--overwrite", "--workers", 1, cwd=copy)
    assert done.returncode == 0, done.stderr
    assert list(mine.parent.iterdir()) == [mine]


def test_a_launch_file(copy):
    done = run_salnode("launch", "--check", copy / "launch.toml")
    assert done.stdout.strip().endswith("is valid: node, viewer, recorder, camera 1, camera 2"), done.stderr


def test_a_settings_file():
    settings = salnode.Settings.load(V1 / "settings.toml")
    assert (settings.preset_name, settings.ranking.seam, settings.ranking.fixations) == ("monitor", 0.3, 4)
    assert (settings.segmentation.working_pixels, settings.contours.method) == (12_000, "local-oed")
    assert (settings.weights.change, settings.tracking.absorb_s, settings.gaze.dwell_s) == (8, 60, 2)
    assert (settings.events.min_duration_s, settings.crops.side) == (0.5, 64)
    assert Path(settings.models.context) == (V1 / "context.npz").resolve()
    assert settings.for_camera("front").camera.calibration == CALIBRATION

    # It ignores the left half of every camera.
    pipeline = salnode.Pipeline(settings)
    for seq in range(4):
        result = pipeline.process(discs((160, 240, 50, RED), (480, 240, 50, RED)) if seq else discs(), seq * PERIOD_NS)
    assert at(result, 480, 240) and not at(result, 160, 240)


def test_context_weights():
    settings = salnode.Settings().changed({"models.context": str(V1 / "context.npz")})
    result = salnode.analyze(discs((200, 300, 60, RED)), settings)
    disc = at(result, 200, 300)
    assert result.regions[disc.regions[0]].factors["context"] > 0.8
    assert result.regions[result.labels[0, 0]].factors["context"] < 0.2
