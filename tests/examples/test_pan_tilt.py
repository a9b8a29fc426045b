"""The closed loop: a real node, steering the simulated head over real sockets."""

import math
import re
import statistics
import sys
from contextlib import closing as closed
from itertools import groupby, islice

import numpy as np
import pytest

from examples import pan_tilt
from examples.pan_tilt import (
    BALLS,
    BLUE,
    FPS,
    PURPLE,
    RED,
    Ball,
    SimulatedHead,
    orientation_of,
    picture_of_ball,
    simulate,
)
from salnode import Pipeline, Settings
from tests.support.processes import DEADLINE_S, NodeProcess, free_endpoint

SCRIPT = [sys.executable, pan_tilt.__file__]


@pytest.fixture(scope="module")
def node():
    with NodeProcess().wait_ready() as node:
        yield node


def ball_at(pan, tilt, within_deg=1):
    """By the simulation's truth, not the node's word."""
    for ball in BALLS:
        across, down = math.remainder(ball.yaw_deg - math.degrees(pan), 360), ball.pitch_deg - math.degrees(tilt)
        if math.hypot(across, down) < within_deg:
            return ball
    return None


def run(node, seconds, example=None):
    """Each result, with the ball that the head then pointed at."""
    head = SimulatedHead()
    with closed(simulate(head, node.input, node.output, DEADLINE_S, example)) as loop:
        return [(result, ball_at(head.pan, head.tilt)) for result in islice(loop, seconds * FPS)]


def test_positive_angles_are_to_the_left_and_downward():
    rows, columns = np.nonzero((SimulatedHead([Ball(13, 7, 3, RED)]).capture()[0] == RED).all(axis=2))
    assert columns.max() < 160 and rows.min() > 120


def test_the_gaze_rests_on_each_ball_and_explores_the_room(node):
    frames = run(node, 25)
    rests_s = [len(list(stay)) / FPS for _, stay in groupby(result.gaze.id for result, _ in frames)]
    assert statistics.median(rests_s) >= 0.9 * Settings().gaze.dwell_s
    assert len({ball for _, ball in frames if ball}) >= 12
    gazes = [(result.gaze, ball) for result, ball in frames if ball and ball == ball_at(*result.gaze.heading, 4)]
    assert len({(gaze.id, ball) for gaze, ball in gazes}) == len({ball for _, ball in gazes})
    assert all(gaze.range_m == pytest.approx(ball.range_m, rel=0.03) for gaze, ball in gazes)


def test_an_example_is_found_behind_the_head_and_held(node):
    frames = run(node, 14, picture_of_ball(PURPLE))
    assert frames[0][0].steering.seeking and frames[0][0].steering.found is None
    for result, ball in frames[-2 * FPS :]:
        assert ball.colour_bgr == PURPLE and result.gaze.id == result.steering.held


@pytest.mark.parametrize(("speed_deg", "fps"), [(30, FPS), (120, FPS), (45, 30), (120, 30)])
def test_two_turns_past_four_equal_balls_give_four_ids(speed_deg, fps):
    head, pipeline, seen = SimulatedHead([Ball(20 + 90 * n, 0, 3.5, RED) for n in range(4)]), Pipeline(), set()
    for seq in range(720 * fps // speed_deg):
        head.pan = math.radians(seq * speed_deg / fps)
        options = {"calibration": head.lens, "orientation": orientation_of(head.pan, 0), "contours": False}
        for fixation in pipeline.process(head.capture()[0], seq * 10**9 // fps, **options).path:
            seen.add((fixation.id, round((math.degrees(fixation.heading[0]) - 20) / 90) % 4))
    assert len(seen) == len(dict(seen)) == len(set(dict(seen).values())) == 4


def test_the_rooms_mottled_wall_gives_no_fixation():
    head = SimulatedHead([])
    for pan_deg in range(0, 360, 2):
        head.pan = math.radians(pan_deg)
        assert not Pipeline().process(head.capture()[0], contours=False).path


@pytest.mark.parametrize("speed_m_s", [0, 1])
def test_under_a_swaying_head_only_a_ball_that_approaches_takes_the_gaze(speed_m_s):
    head, gazes = SimulatedHead(), []
    pipeline = Pipeline(Settings().changed({"gaze.dwell_s": 20, "gaze.interrupt": 1}))
    for seq in range(4 * FPS):
        coming = Ball(12, 5, math.degrees(math.atan(0.25 / (5 - speed_m_s * seq / FPS))), BLUE)
        head.pan, head.balls = math.radians(12 * math.sin(3 * seq / FPS)), [Ball(-8, -5, 4, RED), *[coming] * (seq > 3)]
        options = {"calibration": head.lens, "orientation": orientation_of(head.pan, 0), "contours": False}
        gazes.append(pipeline.process(head.capture()[0], seq * 10**9 // FPS, **options).gaze)
    assert gazes[FPS].heading[0] < 0
    assert (gazes[-1].heading[0] > 0) == bool(speed_m_s)


def test_the_script_says_what_it_centres(start, node):
    script = start("--output", node.input, "--input", node.output, "--seconds", 2.9, program=SCRIPT)
    assert script.wait() == 0, script.stderr
    poses = re.findall(r"centred track \d+ at pan (\S+), tilt (\S+) degrees, \S+ m", script.stdout)
    assert len({ball_at(*np.radians(np.array(pose, float)), 2) for pose in poses} - {None}) == 3


def test_without_a_node_it_says_what_to_start(start):
    script = start("--output", free_endpoint(), "--input", free_endpoint(), "--timeout", 0.1, program=SCRIPT)
    assert script.wait() == 1
    assert "start `salnode run`" in script.stderr and "Traceback" not in script.stderr
