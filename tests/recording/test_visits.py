import random
from datetime import UTC, date, timedelta, timezone
from pathlib import Path

from salnode.recording.segments import Segments
from salnode.recording.visits import VisitIndex
from tests.support.visits import NOON, append_lines, line

V1 = Path(__file__).parents[1] / "fixtures" / "v1" / "events"


def indexed(folder, *lines):
    if lines:
        append_lines(folder / "events.jsonl", *lines)
    index = VisitIndex(folder)
    index.refresh()
    return index


def span(one):
    return tuple(time and (time - NOON).total_seconds() for time in (one.start, one.end))


def test_a_log_of_the_first_release_opens():
    [visit] = (index := indexed(V1)).visits()
    assert (visit.camera, visit.kind, visit.alert, visit.clip) == ("front", "thing", True, None)
    assert (visit.snapshot, visit.box, visit.width) == ("snapshots-000001/000000.jpg", (20, 16, 17, 17), 64)
    assert (visit.end - visit.start, index.skipped) == (timedelta(seconds=2.2), 0)
    assert [(outage.cause, outage.camera, outage.end) for outage in index.outages()] == [("camera_lost", "front", None)]


def test_a_visit_gathers_its_zones_and_kind_and_shows_its_alert(tmp_path):
    [visit] = indexed(
        tmp_path,
        line(0, "appear", 1, thing="thing", snapshot="snapshots-000001/0.jpg"),
        line(1, "zone_enter", 1, zone="path", zones=["path"], alert=True, snapshot="snapshots-000001/1.jpg"),
        line(2, "zone_leave", 1, zone="path"),
        line(3, "zone_enter", 1, zone="step", zones=["step"], alert=True, snapshot="snapshots-000001/2.jpg"),
        line(9, "leave", 1, thing="thing"),
    ).visits()
    assert (span(visit), visit.kind, visit.zones, visit.alert) == ((0, 9), "person", ("path", "step"), True)
    assert visit.snapshot == "snapshots-000001/1.jpg"


def test_a_parcels_visit_ends_at_rest_and_its_removal_is_another(tmp_path):
    index = indexed(
        tmp_path,
        *(line(0, "appear", 1), line(5, "rest", 1), line(60, "removed", 1, alert=True), line(61, "leave", 1)),
        *(line(70, "appear", 2), line(75, "rest", 2), line(99, "leave", 2)),
    )
    assert [(span(visit), visit.rested, visit.removed) for visit in index.visits()] == [
        ((70, 75), True, False),
        ((60, 61), False, True),
        ((0, 5), True, False),
    ]
    assert all(index.visit(visit.key) == visit for visit in index.visits())


def test_filters_pages_and_days(tmp_path):
    index = indexed(
        tmp_path,
        line(0, "appear", 1, alert=True),
        line(3600, "appear", 1, camera="yard", thing="animal"),
        line(40_000, "appear", 2, zones=["step"]),
        line(90_000, "appear", 1, run="b"),
    )

    def starts(**filters):
        return [span(visit)[0] for visit in index.visits(**filters)]

    assert starts() == [90_000, 40_000, 3600, 0]
    assert starts(cameras=["yard"]) == starts(kinds=["animal"]) == starts(offset=2, limit=1) == [3600]
    assert (starts(zones=["step"]), starts(alerts_only=True)) == ([40_000], [0])
    assert starts(since=NOON + timedelta(hours=1), until=NOON + timedelta(seconds=40_000)) == [3600]
    assert index.days(UTC) == {date(2030, 5, 7): 1, date(2030, 5, 6): 3}
    assert index.days(timezone(timedelta(hours=5.75))) == {date(2030, 5, 7): 2, date(2030, 5, 6): 2}
    assert index.names() == {"cameras": ["door", "yard"], "kinds": ["animal", "person"], "zones": ["step"]}


def test_outages_end_with_their_return(tmp_path):
    index = indexed(
        tmp_path,
        *(line(0, "camera_lost"), line(5, "camera_back"), line(8, "camera_lost"), line(9, "node_lost", camera="")),
        *(line(10, "leave", 1), line(20, "node_restarted", camera=""), line(30, "node_stopped", camera="")),
    )
    assert [(outage.cause, span(outage)) for outage in index.outages(since=NOON + timedelta(seconds=6))] == [
        ("node_stopped", (30, None)),
        ("node_lost", (9, 20)),
        ("camera_lost", (8, 20)),
    ]


def test_bad_lines_cost_only_themselves_and_half_a_line_waits(tmp_path):
    index = indexed(tmp_path, {"v": 2}, line(0, "appear", 9, snapshot="../secret.jpg"), line(1, "appear", 1))
    append_lines(tmp_path / "whole", line(2, "leave", 1))
    text = (tmp_path / "whole").read_bytes()
    with (tmp_path / "events.jsonl").open("ab", buffering=0) as log:
        log.write(text[:40])
        assert not index.refresh()
        log.write(text[40:])
    assert index.refresh()
    assert ([span(visit) for visit in index.visits()], index.skipped) == ([(1, 2)], 2)


def test_a_log_that_comes_later_or_is_emptied_is_followed(tmp_path):
    index = indexed(folder := tmp_path / "later")
    folder.mkdir()
    append_lines(folder / "events.jsonl", line(0, "appear", 1), line(1, "appear", 2))
    assert index.refresh() and len(index.visits()) == 2
    (folder / "events.jsonl").write_text("")
    append_lines(folder / "events.jsonl", line(5, "appear", 3))
    assert index.refresh() and [visit.id for visit in index.visits()] == [3]


def test_following_a_rotating_log_gives_what_reading_it_afresh_does(tmp_path):
    chance, segments, index = random.Random(0), Segments(tmp_path, 300_000), VisitIndex(tmp_path)
    for second in range(300):
        segments.add_event(line(second, "appear", second), b"x" * chance.randrange(3000))
        segments.add_event(line(second, "leave", second - 5), b"")
        if chance.random() < 0.1:
            index.refresh()
            assert index.visits() == indexed(tmp_path).visits()
            assert all((tmp_path / visit.snapshot).exists() for visit in index.visits() if visit.snapshot)
    segments.close()
    assert 20 < len(index.visits()) < 100
