from itertools import islice

import pytest

from salnode.sources import playback
from salnode.sources.base import Source, SourceFrame


class Clock:
    """Stands in for the `time` module."""

    now = 0.0

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds


class Stamps(Source):
    fps = 2

    def __init__(self, *times_s):
        self._times_s = times_s

    def frames(self, on_error):
        return (SourceFrame(None, seq, round(time_s * 1e9)) for seq, time_s in enumerate(self._times_s))


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(playback, "time", Clock())
    return playback.time


@pytest.mark.parametrize(
    ("options", "expected"),
    [({}, [0, 1, 3, 3, 13]), ({"fps": 4}, [0, 0.25, 0.5, 0.75, 1]), ({"loop": True}, [0, 1, 3, 3, 13, 13.5, 14.5])],
)
def test_frames_are_due_at_their_own_times(clock, options, expected):
    times = []
    for _ in islice(playback.paced(Stamps(5, 6, 8, 7, 999), print, **options), 7):
        times.append(clock.now)
        clock.sleep(0.001)  # the work on a frame does not add up
    assert times == pytest.approx(expected, abs=0.002)


def test_a_stall_is_not_made_up_for_by_a_burst(clock):
    frames = playback.paced(Stamps(*range(9)), print)
    next(frames)
    clock.sleep(60)
    assert [clock.now for _ in islice(frames, 3)] == pytest.approx([60, 61, 62], abs=0.11)


def test_looping_over_nothing_ends(clock):
    with pytest.raises(ValueError, match="none of its frames"):
        next(playback.paced(Stamps(), print, loop=True))
