"""Steering a real node, whose cameras come and go."""

import itertools

import pytest

from salnode import FramePublisher, Steering, Subscriber
from tests.support.peers import BLUE, RED, PlainSubscriber, discs, first
from tests.support.processes import DEADLINE_S, NodeProcess

SCENE = discs((80, 120, RED), (240, 120, BLUE))
RED_DISC, BLUE_DISC = SCENE[90:150, 50:110], SCENE[90:150, 210:270]


class Rig:
    def __init__(self, node, frames, results):
        self.node, self.frames, self.results = node, frames, results
        self.control, self._seqs = results.control(timeout=DEADLINE_S), itertools.count()
        frames.wait_for_listener(DEADLINE_S)

    def show(self, camera):
        seq = self.frames.send(SCENE, seq=next(self._seqs), camera=camera)
        return first(self.results.receive, lambda result: result.seq == seq)

    def lose(self, camera):
        first(self.results.receive_event, lambda event: (event.kind, event.camera) == ("camera_lost", camera))


@pytest.fixture(scope="module")
def running():
    with NodeProcess().wait_ready() as node, FramePublisher(node.input) as frames, Subscriber(node.output) as results:
        yield Rig(node, frames, results)


@pytest.fixture
def rig(running):
    running.control.set({"preset": "default"})
    running.control.release()
    return running


def found_x(result):
    return next(fixation.x for fixation in result.path if fixation.id == result.steering.found)


def test_an_example_waits_for_its_camera_and_a_named_one_wins(rig):
    rig.control.look_for(image=RED_DISC)
    assert rig.control.look_for(image=BLUE_DISC, camera="named") is False
    assert found_x(rig.show("named")) > 160 > found_x(rig.show("other"))
    rig.control.release("other")
    assert (rig.show("other").steering.seeking, rig.show("named").steering.seeking) == (False, True)
    rig.lose("named")
    assert found_x(rig.show("named")) > 160


def test_a_hold_outlasts_a_lost_camera_unless_released_meanwhile(rig):
    rig.show("kept"), rig.show("freed")
    held = rig.control.hold(box=(50, 90, 60, 60), camera="kept")
    rig.control.hold(box=(50, 90, 60, 60), camera="freed")
    rig.lose("freed")
    rig.control.release("freed")
    assert rig.show("freed").steering == Steering()
    back = rig.show("kept")
    assert back.steering.held == back.gaze.id == held


def test_each_kind_of_steering_is_released_alone(rig):
    red, blue = sorted(rig.show("parts").path, key=lambda fixation: fixation.x)
    rig.control.hold(red.id, "parts")
    rig.control.dismiss(blue.id, "parts")
    assert rig.show("parts").steering == Steering(red.id, dismissed=(blue.id,))
    rig.control.release("parts", what=blue.id)
    assert rig.show("parts").steering == Steering(red.id)
    rig.control.release(what="hold")
    assert rig.show("parts").steering == Steering()
    assert "no longer holds" not in rig.node.stderr


def test_a_hold_that_new_settings_end_is_told_of(rig, closing):
    events = closing(PlainSubscriber(rig.node.output, "events/", "status/"))
    events.next("status/")
    held = rig.control.hold(rig.show("ended").gaze.id, "ended")
    rig.control.set({"tracking.enabled": False})
    assert rig.show("ended").steering.held is None
    assert events.next("events/ended/", lambda body: body["kind"] == "hold_lost")["fixation"]["id"] == held


def test_refusals_reach_the_caller(rig):
    track = rig.show("refusing").gaze.id
    for op, fields, reason in [
        ("hold", {"box": (900, 0, 5, 5)}, "320x240"),
        ("hold", {"box": (1, 2, 3)}, "box"),
        ("hold", {"box": (1, 2, 3, 4), "id": track}, "or else"),
        ("dismiss", {"box": (1, 2, 3, 4)}, "`id`"),
        ("look_for", {"image": b"junk"}, "JPEG or PNG"),
        ("look_for", {"image": b"\xff\xd8\xff"}, "not a JPEG"),
        ("release", {"what": "everything"}, "what"),
    ]:
        with pytest.raises(ValueError, match=reason):
            rig.control.request(op, camera="refusing", **fields)
    rig.control.set({"preset": "faces"})
    for sought in {"image": RED_DISC}, {"id": track}:
        with pytest.raises(ValueError, match="cannot look for"):
            rig.control.look_for(camera="refusing", **sought)
