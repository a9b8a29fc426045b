"""Where to look now: dwell, move on, and do not hurry back."""

from salnode.result import Fixation
from salnode.settings.sections import Gaze
from salnode.vision.kernels.decay import decay

SHORTEST_DWELL_S = 0.2
NEW_S = 0.5
"""A track is a newcomer for this long."""


class GazeController:
    def __init__(self) -> None:
        self.held: int | None = None
        self._current: int | None = None
        self._dwelt_s = 0.0
        self._inhibition: dict[int, float] = {}

    def step(
        self, path: list[Fixation], apart: list[bool], known: set[int], elapsed_s: float, settings: Gaze
    ) -> Fixation | None:
        """Choose among the tracks on the path. `known` has the ids of hidden tracks too."""
        left = decay(elapsed_s, settings.inhibition_s)
        self._inhibition = {number: level * left for number, level in self._inhibition.items() if number in known}
        self._dwelt_s += elapsed_s
        if self.held not in known:
            self.held = None
        chosen = self._choose(path, apart, settings)
        if chosen is None:
            return None
        if chosen.id != self._current:
            self._current, self._dwelt_s = chosen.id, 0.0
        self._inhibition[chosen.id] = 1.0
        return chosen

    def _choose(self, path: list[Fixation], apart: list[bool], settings: Gaze) -> Fixation | None:
        by_id = {track.id: track for track in path}
        if self.held is not None:
            return by_id.get(self.held)
        current = by_id.pop(self._current, None) if self._current is not None else None
        if current and self._dwelt_s < settings.dwell_s - 1e-6:
            newcomers = (
                track
                for track, new in zip(path, apart, strict=True)
                if new
                and track.age_s < min(NEW_S, current.age_s)
                and track.id not in self._inhibition
                and track.importance > settings.interrupt
            )
            return next(newcomers, current) if self._dwelt_s >= SHORTEST_DWELL_S else current
        if not self._inhibition:
            return path[0] if path else None
        return max(by_id.values(), key=lambda t: t.importance * (1 - self._inhibition.get(t.id, 0)), default=current)
