"""Where to look now: dwell, move on, and inhibit return."""

import math

from salnode.arrays import Array
from salnode.result import Fixation
from salnode.settings.sections import Gaze
from salnode.vision.kernels.decay import decay

SHORTEST_DWELL_S = 0.2
NEW_S = 0.5
"""A track is a newcomer for this long."""
LOOMING_FOR_S = 0.25
"""How long a track must be on a collision course to take the gaze."""
SACCADE_SPEED, SUPPRESSION_S = math.radians(30), 0.25
"""Saccadic suppression: what is first seen while the head is known to turn this fast, or just after, is no newcomer.
The optical flow, which tells what a slower turn reveals, cannot keep up."""


class GazeController:
    def __init__(self) -> None:
        self._current: int | None = None
        self._dwelt_s = 0.0
        self._inhibition: dict[int, float] = {}
        self._looming_s: dict[int, float] = {}
        self._last: dict[int, Fixation] = {}
        self._steady_s = math.inf
        """How long ago the last saccade ended."""

    def step(
        self, tracks: Array, path: list[Fixation], known: set[int], held: int | None, elapsed_s: float, settings: Gaze
    ) -> Fixation | None:
        """Choose on the path, which has a fixation for each of `tracks`. `known` has the ids of hidden tracks too."""
        left = decay(elapsed_s, settings.inhibition_s)
        self._inhibition = {number: level * left for number, level in self._inhibition.items() if number in known}
        self._dwelt_s += elapsed_s
        self._looming_s = {
            fixation.id: self._looming_s.get(fixation.id, 0) + elapsed_s
            for fixation, contact_s in zip(path, tracks["contact_s"].tolist(), strict=True)
            if contact_s < settings.looming_s
        }
        by_id = {fixation.id: fixation for fixation in path}
        turns = [_turn(self._last[one.id], one) for one in path if one.heading and one.id in self._last]
        self._steady_s = 0.0 if min(turns, default=0) > SACCADE_SPEED * elapsed_s else self._steady_s + elapsed_s
        self._last = by_id
        chosen = self._choose(tracks, by_id, settings) if held is None else by_id.get(held)
        if chosen is None:
            return None
        if chosen.id != self._current:
            self._current, self._dwelt_s = chosen.id, 0.0
        self._inhibition[chosen.id] = 1.0
        return chosen

    def _choose(self, tracks: Array, by_id: dict[int, Fixation], settings: Gaze) -> Fixation | None:
        if looming := [number for number, time_s in self._looming_s.items() if time_s >= LOOMING_FOR_S]:
            return by_id[self._current if self._current in looming else looming[0]]
        current = None if self._current is None else by_id.get(self._current)
        if current and self._dwelt_s < settings.dwell_s - 1e-6:
            newcomers = (
                fixation
                for fixation, novel in zip(by_id.values(), tracks["novel"].tolist(), strict=True)
                if novel
                and fixation.age_s < min(NEW_S, current.age_s, self._steady_s - SUPPRESSION_S)
                and fixation.id not in self._inhibition
                and fixation.importance > settings.interrupt
            )
            return next(newcomers, current) if self._dwelt_s >= SHORTEST_DWELL_S else current
        others = (fixation for fixation in by_id.values() if fixation is not current)
        return max(others, key=lambda one: one.importance * (1 - self._inhibition.get(one.id, 0)), default=current)


def _turn(before: Fixation, now: Fixation) -> float:
    """About how far the head turned: the angle that a thing moved in the picture, less what it moved in the world."""
    if not (before.heading and now.heading):
        return 0.0
    seen = _angle((before.yaw or 0, before.pitch or 0), (now.yaw or 0, now.pitch or 0))
    return abs(seen - _angle(before.heading, now.heading))


def _angle(one: tuple[float, float], other: tuple[float, float]) -> float:
    """Between two nearby directions, each a yaw and a pitch."""
    return math.hypot(math.remainder(one[0] - other[0], math.tau) * math.cos(one[1]), one[1] - other[1])
