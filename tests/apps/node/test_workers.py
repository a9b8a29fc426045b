import random
import signal
import sys
from itertools import islice

import numpy as np
import psutil
import pytest

from salnode import FramePublisher, Subscriber
from salnode.apps.node.balance import BUSY, rebalanced
from tests.support.peers import PlainSubscriber, Repeating, discs, first
from tests.support.processes import START_DEADLINE_S, wait_until, worker_processes_of

# Only the node's own process is slowed, so the load is the same on any machine. Its results say where they were made.
SLOW_AT_HOME = """
import time
from salnode.apps.cli import main
from salnode.vision.pipeline import Pipeline

process = Pipeline.process
def slow(self, *arguments, meta=None, **options):
    time.sleep(0.05)
    return process(self, *arguments, meta={"home": True}, **options)
Pipeline.process = slow
main()
"""


def cameras(count, demand, prefix="c"):
    return {f"{prefix}{number}": demand for number in range(count)}


@pytest.mark.parametrize(
    "demands",
    [[cameras(6, 0.1), {}], [cameras(1, 1.0), {}], [cameras(9, 0.2)], [cameras(5, 0.2), cameras(4, 0.2, "d")]],
)
def test_nothing_moves_without_need_or_gain(demands):
    assert rebalanced(demands) == {}


def test_no_more_workers_are_used_than_must_be():
    assert set(rebalanced([cameras(8, 0.11), {}, {}, {}]).values()) == {1}


def test_a_light_camera_leaves_a_heavy_one():
    assert rebalanced([{"heavy": 1.0, "light": 0.1}, {}]) == {"light": 1}


@pytest.mark.parametrize("seed", range(50))
def test_balancing_settles_and_never_makes_things_worse(seed):
    chance = random.Random(seed)
    demands = [{f"{n}": chance.uniform(0.01, 0.3) for n in range(chance.randint(1, 20))}, {}, {}]
    for _ in range(10):
        worst = max(sum(own.values()) for own in demands)
        for camera, worker in rebalanced(demands).items():
            demands[worker][camera] = next(own for own in demands if camera in own).pop(camera)
        assert max(sum(own.values()) for own in demands) <= worst
    totals = [sum(own.values()) for own in demands]
    assert rebalanced(demands) == {}
    assert max(totals) <= max(BUSY, min(totals) + 0.4)


def gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture
def busy(start_node, closing):
    """A node with two cameras that are too much for its own process, and a result that a worker process made."""
    node = start_node(
        "--workers", 2, "--lost-after", 2, "--set", "tracking.memory_s=60", program=[sys.executable, "-c", SLOW_AT_HOME]
    )
    camera, results, image = closing(FramePublisher(node.input)), closing(Subscriber(node.output)), discs()
    names = ["a", "b"]
    closing(Repeating(lambda: [camera.send(image, camera=name, depth_m=np.ones((3, 4))) for name in list(names)], 0.1))
    assert first(results.receive, lambda result: result.path).meta == {"home": True}
    node.wait_for_log("worker 2 has started", START_DEADLINE_S)
    return node, results, names, first(results.receive, lambda result: not result.meta)


def test_a_camera_moves_with_its_tracks_and_is_steered_and_lost_there(busy):
    node, results, names, moved = busy
    name, (fixation,) = moved.camera, moved.path
    assert fixation.id == 0 < fixation.age_s
    control = results.control()
    with pytest.raises(ValueError, match="no track has the id 9"):
        control.hold(9, name)
    control.set({"weights.size": 1})
    first(results.receive, lambda result: result.camera == name and "size" in result.regions[0].factors)
    assert control.hold(box=fixation.box, camera=name) == 0
    names.remove(name)
    first(results.receive_event, lambda event: event.kind == "camera_lost")
    results.receive(0), results.receive(0)
    names.append(name)
    assert first(results.receive, lambda result: result.camera == name).steering.held == 0
    control.dismiss(0, name)
    first(results.receive, lambda result: result.camera == name and not result.path)
    names.remove(name)
    assert first(results.receive_event, lambda event: event.kind == "camera_lost").camera == name
    names.append(name)
    assert first(results.receive_event, lambda event: event.kind == "camera_back").camera == name
    (process,) = worker_processes_of(node)
    assert node.stop(signal.SIGINT) == 0
    assert gone(process)
    assert "Traceback" not in node.stderr


def test_a_killed_worker_is_replaced_and_none_outlives_a_killed_node(busy, closing):
    node, results, names, moved = busy
    old = first(results.receive_event, lambda event: (event.kind, event.camera) == ("appear", moved.camera))
    results.control().hold(old.fixation.id, moved.camera)
    results.control().look_for(image=discs()[60:120, 170:230])
    first(results.receive, lambda result: result.camera == moved.camera and result.steering.seeking)
    events = closing(PlainSubscriber(node.output, "events/", "status/"))
    events.next("status/")
    worker_processes_of(node)[0].kill()
    assert events.next("events/", lambda body: body["kind"] == "hold_lost")["fixation"]["id"] == old.fixation.id
    after = first(results.receive, lambda result: result.camera == moved.camera and result.steering.held is None)
    assert after.steering.seeking
    node.wait_for_log("worker 2 has failed, and its cameras start afresh: its process ended by signal 9")
    own = (event for event in iter(lambda: first(results.receive_event), None) if event.camera == moved.camera)
    leave, new = islice((event for event in own if event.kind != "hold_lost"), 2)
    assert (leave.kind, leave.fixation.id, new.kind) == ("leave", old.fixation.id, "appear")
    assert new.fixation.id > old.fixation.id
    wait_until(lambda: node.stderr.count("worker 2 has started") == 2)
    results.receive(0), results.receive(0)
    first(results.receive, lambda result: result.path and not result.meta)
    names.clear()
    status = first(results.receive_status, lambda status: all(one.lost for one in status.cameras.values()))
    assert status.received == status.processed + status.dropped + status.rejected
    (process,) = worker_processes_of(node)
    node.popen.kill()
    wait_until(lambda: gone(process), "the worker to end")
