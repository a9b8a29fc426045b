"""Window and level for 16-bit pictures: which stretch of their values becomes 0 to 255."""

import math

import cv2
import numpy as np

from salnode.arrays import Array

DEPTHS = (10, 12, 14, 16)
"""The bits that cameras put in 16."""
SAMPLES, TAIL = 4096, 0.005
"""The data's range is judged from about this many values, less this share at each end, so hot pixels do not count."""
PEDESTAL = 4.0
"""Grey data whose least value is this many times its spread, such as temperatures in kelvin, has no black at 0."""
SOME_CLIPPED, MOSTLY_CLIPPED, UNDERUSED = 0.02, 0.3, 0.2
"""Shares: of values outside the window, at which it glides and at which it jumps; of it in use, at which it glides."""
GLIDE_HALF_LIFE_S = 5.0
MOST_GLIDE_PER_S = 0.1
"""Of the window's width. It is slow enough to pass for dusk."""


class Window:
    """One camera's scale. It stays as it is while it suits the data."""

    def __init__(self) -> None:
        self._ends: Array | None = None
        self._gliding = False

    def follow(self, image: Array, elapsed_s: float) -> None:
        """Take note of the next 16-bit frame."""
        stride = max(1, int(math.sqrt(image.shape[0] * image.shape[1] / SAMPLES)))
        grid = image[::stride, ::stride]
        values = np.sort(grid[..., :3] if grid.ndim == 3 else grid, axis=None)
        least, most = (int(values[int(share * (len(values) - 1) + 0.5)]) for share in (TAIL, 1 - TAIL))
        wanted = _window_for(least, most, grey=grid.shape[2:] in ((), (1,)))
        if self._ends is None:
            self._ends = wanted
        low, high = self._ends
        clipped = np.count_nonzero((values < low) | (values > high)) / len(values)
        distance, width = np.abs(wanted - self._ends).max(), high - low
        self._gliding |= bool(clipped > SOME_CLIPPED or np.ptp(wanted) < UNDERUSED * width)
        self._gliding &= distance > SOME_CLIPPED * width
        if clipped > MOSTLY_CLIPPED:
            self._ends = wanted
        elif self._gliding:
            share = min(1 - 0.5 ** (elapsed_s / GLIDE_HALF_LIFE_S), MOST_GLIDE_PER_S * elapsed_s * width / distance)
            self._ends = self._ends + share * (wanted - self._ends)

    def apply(self, image: Array) -> Array:
        """A 16-bit picture in 8 bits. A window that has followed no frame takes this one's scale."""
        if self._ends is None:
            self.follow(image, 0)
        assert self._ends is not None
        low, high = self._ends.tolist()
        image = image.astype(np.uint16, copy=False)
        return cv2.addWeighted(image, 255 / (high - low), image, 0, -255 * low / (high - low), dtype=cv2.CV_8U)


def _window_for(least: int, most: int, grey: bool) -> Array:
    """From 0 to the least depth that holds the data; or, on a pedestal, a close one that keeps its middle's level."""
    full = next((1 << bits) - 1 for bits in DEPTHS if most < 1 << bits)
    if not grey or least <= max(PEDESTAL * (most - least), 1 << DEPTHS[0]):
        return np.array([0.0, full])
    width, middle = max(1.5 * (most - least), 1 << DEPTHS[0]), (least + most) / 2
    low = min(max(middle - width * middle / full, most - width), least)
    return np.array([low, low + width])
