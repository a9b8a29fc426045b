"""Numbered events from a real node to subscribers and recorders that are late, stopped or restarted."""

import itertools
import json
import signal
import sys

import pytest

from salnode import FramePublisher, Subscriber
from tests.support.event_log import faults_in, logged
from tests.support.peers import Repeating, discs, first
from tests.support.processes import DEADLINE_S, free_endpoint, run_salnode, wait_until

FORGETFUL = """
from salnode.apps.cli import main
from salnode.apps.node import journal

journal.MAX_KEPT, journal.MAX_REPLY_EVENTS = 5, 2
main()
"""


def visit(camera, results, names):
    """Show each of these cameras a disc until it has appeared, and give the last event."""
    for name in names:
        with Repeating(lambda name=name: camera.send(discs(), camera=name)):
            event = first(results.receive_event, lambda one, name=name: (one.kind, one.camera) == ("appear", name))
    return event


def kinds(folder):
    return [line["kind"] for line in logged(folder)]


def test_the_log_is_whole_through_the_restarts_of_recorder_and_node(tmp_path, start, start_node, closing):
    node = start_node("--lost-after", 0.5)
    camera, results = closing(FramePublisher(node.input)), closing(Subscriber(node.output))
    before = visit(camera, results, "a")
    first(results.receive_event, lambda event: event.kind == "camera_lost")
    recorder = start("record", "--events", tmp_path, "--input", node.output)
    wait_until(lambda: "camera_lost" in kinds(tmp_path), "events from before the recorder")
    recorder.kill()

    closing(Repeating(lambda: camera.send(discs(), camera="a")))
    after = first(results.receive_event, lambda event: event.kind == "appear")
    assert after.fixation.id > before.fixation.id and after.run == before.run
    recorder = start("record", "--events", tmp_path, "--input", node.output)
    wait_until(lambda: kinds(tmp_path).count("appear") >= 2, "the event that the recorder missed")

    node.kill()
    node = start_node("--lost-after", 60, input=node.input, output=node.output)
    again = first(results.receive_event, lambda event: event.kind == "appear" and event.run != after.run)
    wait_until(lambda: (again.run, "appear") in [(line["run"], line["kind"]) for line in logged(tmp_path)])
    assert node.stop() == 0
    last = first(results.receive_event, lambda event: event.kind == "leave")
    wait_until(lambda: "node_stopped" in kinds(tmp_path))
    assert recorder.stop() == 0
    assert faults_in(logged(tmp_path), {after.run: after.number, again.run: last.number}) == []
    assert [kind for kind in kinds(tmp_path) if "node" in kind] == ["node_lost", "node_restarted", "node_stopped"]


def test_a_stopped_recorder_fetches_what_its_queue_dropped(tmp_path, start, start_node, closing):
    node = start_node("--workers", 1, "--set", "crops.side=512", "--lost-after", 60)
    camera, results = closing(FramePublisher(node.input)), closing(Subscriber(node.output))
    flags = ["--no-frames", "--part", "crops", "--events", tmp_path, "--input", node.output]
    recorder = start("record", tmp_path / "a.mcap", *flags)
    visit(camera, results, "a")
    wait_until(lambda: logged(tmp_path))
    recorder.popen.send_signal(signal.SIGSTOP)
    with Repeating(lambda: camera.send(discs(), camera="a"), 0.003):
        first(results.receive_status, lambda status: status.processed > 400)  # more than all queues hold
    last = visit(camera, results, "bc")
    recorder.popen.send_signal(signal.SIGCONT)
    wait_until(lambda: last.number in [line["number"] for line in logged(tmp_path)])
    numbers = [line["number"] for line in logged(tmp_path) if line["number"]]
    assert numbers == list(range(1, len(numbers) + 1))


def test_a_late_subscriber_may_have_the_past_and_is_told_what_is_gone(tmp_path, start, start_node, closing):
    node = start_node("--lost-after=600", "--set=events.min_duration_s=0", program=[sys.executable, "-c", FORGETFUL])
    camera, results = closing(FramePublisher(node.input)), closing(Subscriber(node.output))
    assert visit(camera, results, "abcdefgh").number == 8

    late = closing(Subscriber(node.output, past_events=True))
    assert [late.receive_event(DEADLINE_S).number for _ in range(5)] == [4, 5, 6, 7, 8]
    assert late.lost_events == 3
    echoed = run_salnode("echo", "--input", node.output, "--events", "--past", "--camera", "g", "-n", 1)
    assert json.loads(echoed.stdout)["number"] == 7
    recorder = start("record", "--events", tmp_path, "--input", node.output)
    wait_until(lambda: len(logged(tmp_path)) == 6)
    assert recorder.stop() == 0
    assert faults_in(logged(tmp_path), {logged(tmp_path)[0]["run"]: 8}) == []
    assert "messages lost: events no longer kept 3" in recorder.stderr

    fresh = closing(Subscriber(node.output))
    visit(camera, results, "i")
    assert (fresh.receive_event(DEADLINE_S).number, fresh.lost_events) == (9, 0)


@pytest.mark.parametrize("shared", [True, False], ids=["one input", "two inputs"])
def test_two_senders_of_one_name_never_share_a_pipeline(start_node, closing, shared):
    one, two = free_endpoint(), free_endpoint()
    node = start_node("--input", f"bind:{two}", "--lost-after", 600, input=f"bind:{one}")
    results, owners = closing(Subscriber(node.output, parts="path")), set()

    def sender(endpoint, number):
        camera = closing(FramePublisher(f"connect:{endpoint}", "door"))
        return camera, Repeating(lambda: camera.send(discs(), meta={"sender": number}))

    (first_camera, first_frames), (_, second_frames) = sender(one, 1), sender(one if shared else two, 2)
    with first_frames:
        first(results.receive)
        closing(second_frames)
        for result in itertools.islice(results, 40):
            owners.add((result.camera, result.meta["sender"]))
    assert owners == {("door", 1), ("door#2", 2)}
    assert "two senders are called 'door'" in node.stderr

    first_camera.close()
    closing(sender(one, 3)[1])
    first(results.receive, lambda result: (result.camera, result.meta["sender"]) == ("door", 3))


def test_a_camera_with_a_frame_a_minute_has_visits(start_node, closing):
    """Played 40 times as fast, which still leaves far more than `--lost-after` between its frames."""
    node = start_node("--lost-after", 0.1)
    camera, results = closing(FramePublisher(node.input)), closing(Subscriber(node.output))
    minutes, scene = itertools.count(), [discs()]
    with Repeating(lambda: camera.send(scene[0], next(minutes) * 60 * 10**9), 1.5):
        appear = first(results.receive_event, lambda event: event.kind == "appear")
        scene[0] = discs((-99, -99, (0, 0, 0)))
        leave = first(results.receive_event, lambda event: event.kind != "scene_change")
    assert (leave.kind, leave.fixation.id) == ("leave", appear.fixation.id)
    assert leave.seq > appear.seq
