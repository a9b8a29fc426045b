"""Tell when frames show nothing new, so that the last analysis can stand."""

import numpy as np

from salnode.arrays import Bytes
from salnode.vision.kernels import kernel

SETTLED_S = 0.6
"""Frames must have been alike for this long, by when smoothed maps have come to rest."""
FAINTEST, NOISE_TIMES, MOST_NOISE, FEWEST = 6, 6.0, 5.0, 5
"""Frames differ if `FEWEST` values are `FAINTEST` levels apart and also `NOISE_TIMES` the mean difference; or if that
mean is more than `MOST_NOISE`."""


class Stillness:
    def __init__(self) -> None:
        self._reference: Bytes | None = None
        self._still_s = 0.0

    def step(self, image_bgr: Bytes, elapsed_s: float) -> bool:
        """Whether the picture has stood still, apart from sensor noise. A slow drift adds up until it counts."""
        before = self._reference
        if before is None or before.shape != image_bgr.shape or _differ(before, image_bgr):
            self._reference, self._still_s = image_bgr, 0.0
        else:
            self._still_s += elapsed_s
        return self._still_s > SETTLED_S


@kernel
def _differ(before: Bytes, after: Bytes) -> bool:
    one, other = before.reshape(-1), after.reshape(-1)
    total = count = np.int32(0)
    for index in range(len(one)):
        total = np.int32(total + max(one[index], other[index]) - min(one[index], other[index]))
    if total > MOST_NOISE * len(one):
        return True
    limit = np.uint8(max(FAINTEST, NOISE_TIMES * total / len(one)))
    for index in range(len(one)):
        count = np.int32(count + (np.uint8(max(one[index], other[index]) - min(one[index], other[index])) > limit))
    return bool(count >= FEWEST)
