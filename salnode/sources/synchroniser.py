"""Giving each frame the depth and the orientation of its own moment, by their stamps."""

import bisect
from collections import deque
from collections.abc import Iterator

import numpy as np

from salnode.wire.messages.depth import Depth
from salnode.wire.messages.frames import Quaternion, quaternion

SAME_NS = 500_000
"""A reading this near to a frame is the frame's own, so no later one is awaited."""
DEPTH_WITHIN_NS, ORIENTATION_WITHIN_NS = 40_000_000, 20_000_000
LONGEST_GAP_NS = 250_000_000
"""Orientations that are further apart are not interpolated."""
RESTART_NS = 10**9
"""A stamp this far back means that time has begun again, as when a bag loops."""
MAX_WAITING = 32


class Readings[T]:
    """One sensor's latest, in the order of their stamps. Frames wait for them while they are `expected`."""

    def __init__(self, limit: int) -> None:
        self.expected = False
        self._limit = limit
        self._stamps_ns: list[int] = []
        self._values: list[T] = []

    def add(self, stamp_ns: int, value: T) -> None:
        if self._stamps_ns and stamp_ns < self._stamps_ns[-1] - RESTART_NS:
            self._stamps_ns, self._values = [], []
        at = bisect.bisect(self._stamps_ns, stamp_ns)
        self._stamps_ns.insert(at, stamp_ns)
        self._values.insert(at, value)
        del self._stamps_ns[: -self._limit], self._values[: -self._limit]

    def awaited(self, stamp_ns: int) -> bool:
        """Whether a better reading for this moment may yet come."""
        return self.expected and not (self._stamps_ns and self._stamps_ns[-1] >= stamp_ns - SAME_NS)

    def around(self, stamp_ns: int) -> list[tuple[int, T]]:
        """The last before this moment and the first from it on, as far as there are any, each with its offset."""
        at = bisect.bisect_left(self._stamps_ns, stamp_ns)
        both = slice(max(at - 1, 0), at + 1)
        return [(own - stamp_ns, value) for own, value in zip(self._stamps_ns[both], self._values[both], strict=True)]

    def nearest(self, stamp_ns: int, within_ns: int) -> T | None:
        offset_ns, value = min(self.around(stamp_ns), key=lambda one: abs(one[0]), default=(0, None))
        return value if abs(offset_ns) <= within_ns else None


class Synchroniser[T]:
    """Holds each frame until its readings have come, or for `patience_s`. Frames keep their order; none is dropped."""

    def __init__(self, patience_s: float) -> None:
        self.depths, self.orientations = Readings[Depth](MAX_WAITING), Readings[Quaternion](4000)
        self._patience_s = patience_s
        self._waiting: deque[tuple[int, float, T]] = deque()

    def add(self, stamp_ns: int, frame: T, now_s: float) -> None:
        self._waiting.append((stamp_ns, now_s, frame))

    def ready(self, now_s: float) -> Iterator[tuple[T, Depth | None, Quaternion | None]]:
        """Take the frames that need wait no longer."""
        while self._waiting:
            stamp_ns, arrived_s, frame = self._waiting[0]
            patient = now_s - arrived_s < self._patience_s and len(self._waiting) < MAX_WAITING
            if patient and (self.depths.awaited(stamp_ns) or self.orientations.awaited(stamp_ns)):
                return
            self._waiting.popleft()
            yield frame, self.depths.nearest(stamp_ns, DEPTH_WITHIN_NS), self._orientation(stamp_ns)

    def _orientation(self, stamp_ns: int) -> Quaternion | None:
        match self.orientations.around(stamp_ns):
            case [(before_ns, before), (after_ns, after)] if after_ns - before_ns <= LONGEST_GAP_NS:
                return _interpolated(before, after, before_ns / (before_ns - after_ns))
        return self.orientations.nearest(stamp_ns, ORIENTATION_WITHIN_NS)


def _interpolated(start: Quaternion, end: Quaternion, share: float) -> Quaternion:
    """Spherical linear interpolation, the short way round."""
    first, last = (np.divide(one, np.linalg.norm(one)) for one in (start, end))
    last *= np.copysign(1, first @ last)
    angle = np.arccos(min(first @ last, 1)) / np.pi
    weights = [part * np.sinc(part * angle) / np.sinc(angle) for part in (1 - share, share)]
    return quaternion(weights[0] * first + weights[1] * last)
