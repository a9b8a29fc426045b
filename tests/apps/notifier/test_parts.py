import threading

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from salnode.apps.cli import load_command
from salnode.apps.launcher.plan import plan
from salnode.apps.notifier import outbox
from salnode.apps.notifier.alerts import AlertFilter
from salnode.apps.notifier.occupancy import Occupancy, Place
from salnode.apps.notifier.topics import Topics
from salnode.recording.lines import Line
from salnode.recording.visits import VisitBuilder
from tests.support.processes import DEADLINE_S
from tests.support.visits import line


def with_visits(*lines):
    builder = VisitBuilder()
    return ((one, builder.add(one)) for one in msgspec.convert(lines, list[Line]))


def alerts(*lines, **options):
    chosen = AlertFilter(**{"cooldown_s": 10} | options)
    return [alert for one, visit in with_visits(*lines) if visit and (alert := chosen.add(one, visit))]


def test_the_cooldown_hides_only_more_of_the_same():
    told = alerts(
        line(0, "appear", 1, alert=True, thing="animal"),
        line(1, "appear", 2, alert=True),
        line(2, "appear", 3, alert=True),
        line(3, "appear", 4, alert=True, camera="yard"),
        line(4, "zone_enter", 5, alert=True, zone="step"),
        line(5, "removed", 6, alert=True),
        line(11, "appear", 7, alert=True),
        line(-3600, "appear", 8, alert=True),  # the clock was set back
    )
    assert [alert.id for alert in told] == [1, 2, 4, 5, 6, 7, 8]


def test_a_parcel_is_told_when_it_comes_and_when_it_goes():
    kinds = ["appear", "rest", "zone_enter", "removed", "leave"]
    lines = [line(60 * at, kind, 1, alert=kind not in ("rest", "leave")) for at, kind in enumerate(kinds)]
    assert [alert.event for alert in alerts(*lines)] == ["appear", "removed"]
    assert alerts(*lines, kinds=["vehicle"]) == []


def test_a_place_is_occupied_until_the_last_has_gone():
    occupancy, seen = Occupancy(), []
    for one, visit in with_visits(
        *(line(0, "zone_enter", 1, zone="step"), line(1, "zone_enter", 2, zone="step")),
        *(line(2, "zone_leave", 1, zone="step"), line(3, "leave", 2), line(4, "events_lost", camera="")),
    ):
        occupancy.add(one, visit)
        seen.append(tuple(bool(occupancy.kinds()[Place("door", zone)]) for zone in (None, "step")))
    assert seen == [(True, True), (True, True), (True, True), (True, False), (False, False)]


def test_a_long_absence_costs_the_oldest_snapshots_and_then_the_oldest_alerts(monkeypatch):
    def deliver(alert, jpeg):
        taken.set()
        back.wait(DEADLINE_S)
        got.append((alert.id, bool(jpeg)))

    monkeypatch.setattr(outbox, "MAX_ALERTS", 3)
    monkeypatch.setattr(outbox, "MAX_SNAPSHOT_BYTES", 8)
    taken, back, got, box = threading.Event(), threading.Event(), [], outbox.Outbox("it", deliver)
    for alert in alerts(*(line(60 * id, "appear", id, alert=True) for id in range(6))):
        box.put(alert, b"jpeg")
        assert taken.wait(DEADLINE_S)
    back.set()
    box.close(DEADLINE_S)
    assert got == [(0, True), (3, False), (4, True), (5, True)]


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.lists(st.tuples(*[st.text("a A/+#%2F$~\0\nü\uffff", max_size=3)] * 2), min_size=2, max_size=2, unique=True))
def test_any_names_give_topics_and_entities_of_their_own(names):
    topics, places = Topics("salnode", "homeassistant"), [Place(*pair) for pair in names]
    first, second = (topics.occupancy(place, "any") for place in places)
    assert first != second and first.count("/") == 4 and first.isprintable() and not set("+#") & set(first)
    assert not topics.announcements(places[0]).keys() & topics.announcements(places[1]).keys()


@pytest.mark.parametrize(
    ("table", "reason"),
    [
        ({}, "nobody to tell"),
        ({"mqtt": "me:hunter2@127.0.0.1"}, "mqtt: the URL must start with mqtt://"),
        ({"mqtt": "mqtt://me:hunter2"}, "host or port is unclear"),
        ({"mqtt": "mqtt://hunter2:12/34@127.0.0.1"}, "write @ as %40"),
        ({"mqtt": "mqtt://127.0.0.1/hunter2"}, "has a path"),
        ({"webhook": "http://me:hunter2@[127.0.0.1"}, "webhook: the URL's host"),
        ({"webhook": "file:///hunter2"}, "must start with http://"),
        ({"webhook": "http://127.0.0.1", "ca_file": "ca.pem"}, "is for a URL that starts with"),
        ({"webhook": "https://127.0.0.1", "ca_file": "absent.pem"}, "absent.pem: not a readable"),
        ({"mqtt": "mqtt://127.0.0.1", "topic": "home/#"}, "topic: give words"),
        ([{"mqtt": "mqtt://me:hunter2@127.0.0.1"}] * 2, "would both publish to mqtt://127.0.0.1:1883"),
    ],
)
def test_a_mistake_is_named_without_its_secret(table, reason):
    with pytest.raises(ValueError, match=reason) as refusal:
        plan({"version": 1, "notify": table}, load_command)
    assert "hunter2" not in str(refusal.value)
