"""The closed loop: a real node, steering the simulated head over real sockets."""

import math
import re
import sys
from contextlib import closing as closed
from itertools import groupby, islice

import numpy as np
import pytest

from examples import pan_tilt
from examples.pan_tilt import BALLS, FPS, SimulatedHead, aim, simulate
from salnode.bearings import bearings
from tests.support.processes import DEADLINE_S, free_endpoint

SCRIPT = [sys.executable, pan_tilt.__file__]


def centred_ball(pan_deg, tilt_deg):
    """By the simulation's truth, not the node's word."""
    return next((name for name, ball in BALLS.items() if math.dist(ball[:2], (pan_deg, tilt_deg)) < 1), None)


def middle_of(image, name):
    rows, columns = np.nonzero((image == BALLS[name][3]).all(axis=2))
    return columns.mean(), rows.mean()


def test_positive_angles_are_to_the_left_and_downward():
    image = SimulatedHead().picture()
    (red_x, red_y), (_, blue_y) = middle_of(image, "red"), middle_of(image, "blue")
    assert BALLS["red"][0] > 0 and red_x < 320
    assert BALLS["red"][1] < 0 < BALLS["blue"][1] and red_y < 240 < blue_y


@pytest.mark.parametrize("seed", range(4))
def test_aim_finds_each_ball_from_any_pose(seed):
    head = SimulatedHead()
    head.pan, head.tilt = np.radians(np.random.default_rng(seed).uniform(-9, 9, 2))
    image = head.picture()
    for name, ball in BALLS.items():
        [seen] = bearings([middle_of(image, name)], (640, 480), head.lens)
        assert np.degrees(aim(head.pan, head.tilt, *seen)) == pytest.approx(ball[:2], abs=0.25)


def test_the_camera_centres_each_of_three_objects_in_turn(start_node):
    node, head = start_node(), SimulatedHead()
    with closed(simulate(head, node.input, node.output, DEADLINE_S)) as loop:
        results = list(islice(loop, 6 * FPS))
    assert [result.seq for result in results] == list(range(6 * FPS))

    def rest(result):
        return centred_ball(math.degrees(result.meta["pan"]), math.degrees(result.meta["tilt"]))

    stays = [(name, list(frames)) for name, frames in groupby(results, rest) if name]
    visits = [name for name, _ in stays]
    assert sorted(visits[:3]) == sorted(BALLS) and visits[3:] == visits[:3]
    assert all(len(frames) >= 0.4 * FPS for _, frames in stays)
    ids = [frames[0].gaze.id for _, frames in stays]
    assert len(set(ids)) == 3 and ids[3:] == ids[:3]
    assert all({fixation.id for fixation in result.path} == set(ids) for result in results)
    assert not any(result.scene_change for result in results)


def test_the_script_says_what_it_centres(start, start_node):
    node = start_node()
    script = start("--output", node.input, "--input", node.output, "--seconds", 2.9, program=SCRIPT)
    assert script.wait() == 0, script.stderr
    poses = re.findall(r"centred track \d+ at pan (\S+), tilt (\S+) degrees", script.stdout)
    nearest = [min(BALLS, key=lambda name: math.dist(BALLS[name][:2], map(float, pose))) for pose in poses]
    assert sorted(nearest) == sorted(BALLS)


def test_without_a_node_it_says_what_to_start(start):
    script = start("--output", free_endpoint(), "--input", free_endpoint(), "--timeout", 0.1, program=SCRIPT)
    assert script.wait() == 1
    assert "start `salnode run`" in script.stderr and "Traceback" not in script.stderr
