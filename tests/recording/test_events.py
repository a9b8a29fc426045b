import random

import pytest

from salnode.recording.events import EventLog
from salnode.result import Event, Result
from salnode.wire.messages.events import pack_event
from salnode.wire.messages.results import pack_part
from salnode.wire.messages.topics import topic
from tests.support.media import read_lines

BUDGET = 1_000_000


def event(seq, kind="appear", camera="door"):
    return [topic("events", camera), pack_event(Event(kind, camera, seq, seq), 64, 48)]


def preview(seq, jpeg, camera="door"):
    result = Result(camera=camera, seq=seq, stamp_ns=seq, width=64, height=48, preview=jpeg)
    return [topic("preview", camera), pack_part("preview", result)]


def keep(folder, *messages):
    log = EventLog(folder, BUDGET)
    for message in messages:
        log.write(0, message)
    log.close()
    return [line for path in sorted(folder.glob("events*.jsonl")) for line in read_lines(path)]


def test_each_event_gets_its_own_frames_snapshot(tmp_path):
    lines = keep(
        tmp_path,
        preview(1, b"one"),
        event(2),
        preview(2, b"other", camera="../yard"),
        preview(2, b"two"),
        event(2, "camera_lost"),
        event(3, "camera_back"),
        preview(3, b"three"),
        event(9, camera="unseen"),
    )
    assert [(line["kind"], line["snapshot"] and (tmp_path / line["snapshot"]).read_bytes()) for line in lines] == [
        ("appear", b"two"),
        ("camera_lost", b"two"),
        ("camera_back", b"three"),
        ("appear", None),
    ]
    assert (lines[0]["v"], lines[0]["time"]) == (1, "1970-01-01T00:00:00.000+00:00")


def test_an_event_fetched_long_after_gets_no_other_frames_snapshot(tmp_path):
    assert keep(tmp_path, preview(500, b"now"), event(2), preview(501, b"now"))[0]["snapshot"] is None


def test_the_oldest_go_first_and_the_budget_holds_across_restarts(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    chance = random.Random(0)
    for first in range(0, 200, 25):
        pairs = [
            (event(seq), preview(seq, bytes([seq]) * chance.randrange(1, 60_000))) for seq in range(first, first + 25)
        ]
        lines = keep(tmp_path, *(message for pair in pairs for message in pair))
        assert sum(path.stat().st_size for path in tmp_path.rglob("*")) <= BUDGET
        assert [line["seq"] for line in lines] == list(range(first + 25))[-len(lines) :]
        assert len(lines) >= 15
        assert {tmp_path / line["snapshot"] for line in lines} == set(tmp_path.rglob("*.jpg"))
        assert all((tmp_path / line["snapshot"]).read_bytes()[0] == line["seq"] for line in lines)
    assert (tmp_path / "notes.txt").exists()


def test_half_a_line_does_not_spoil_the_next(tmp_path):
    keep(tmp_path, event(1))
    with (tmp_path / "events.jsonl").open("a") as log:
        log.write('{"v":1,"ti')
    assert [line["seq"] for line in keep(tmp_path, event(2))] == [1, 2]


def test_a_second_recorder_is_refused(tmp_path):
    log = EventLog(tmp_path, BUDGET)
    with pytest.raises(ValueError, match="another recorder"):
        EventLog(tmp_path, BUDGET)
    log.close()
