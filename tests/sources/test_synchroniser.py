import math
import random

import pytest

from salnode.sources.synchroniser import Synchroniser

MS = 10**6


def yawed(angle):
    return 0, 0, math.sin(angle / 2), math.cos(angle / 2)


def expecting():
    both = Synchroniser(0.1)
    both.depths.expected = both.orientations.expected = True
    return both


@pytest.mark.parametrize("seed", range(10))
def test_each_frame_gets_its_own_moment_in_any_order_of_arrival(seed):
    chance, both, got = random.Random(seed), expecting(), []
    delays = {name: chance.uniform(0, 60) for name in ("frame", "depth", "imu")}
    stamps = {"frame": range(20, 1000, 33), "depth": range(20, 1000, 33), "imu": range(0, 1100, 25)}
    for now_ms, name, at in sorted((at + delays[one], one, at) for one in stamps for at in stamps[one]):
        if name == "frame":
            both.add(at * MS, at, now_ms / 1000)
        elif name == "depth":
            both.depths.add(at * MS, at)
        else:  # a quaternion and its negative are one rotation
            sign = chance.choice([-1, 2])
            both.orientations.add(at * MS, tuple(sign * part for part in yawed(at / 200)))
        got += both.ready(now_ms / 1000)
    assert [(frame, depth) for frame, depth, _ in got] == [(at, at) for at in stamps["frame"]]
    for frame, _, (_, _, z, w) in got:
        assert math.remainder(2 * math.atan2(z, w) - frame / 200, math.tau) == pytest.approx(0, abs=1e-6)


def test_a_silent_sensor_delays_a_frame_but_lends_it_nothing_stale():
    both = expecting()
    both.depths.add(0, "old")
    both.orientations.add(0, yawed(0))
    both.add(500 * MS, "frame", 0)
    assert list(both.ready(0.09)) == []
    assert list(both.ready(0.1)) == [("frame", None, None)]


def test_nothing_waits_for_a_sensor_that_is_not_there():
    both = Synchroniser(0.1)
    both.add(0, "frame", 0)
    assert list(both.ready(0)) == [("frame", None, None)]


def test_time_may_begin_again():
    both = Synchroniser(0.1)
    both.depths.expected = True
    for at in range(5000, 7000, 33):
        both.depths.add(at * MS, "first time")
    both.depths.add(0, "second time")
    both.add(0, "frame", 0)
    assert list(both.ready(0)) == [("frame", "second time", None)]
