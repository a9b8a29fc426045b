"""Small steps on stacks of planes, (planes, height, width), for use inside other kernels too."""

import numpy as np

from salnode.arrays import Floats
from salnode.vision.kernels import f32, kernel


@kernel
def halved(planes: Floats) -> Floats:
    """The mean of each 2x2 square. An odd last row or column stands alone."""
    count, height, width = planes.shape
    half = np.empty((count, (height + 1) >> 1, (width + 1) >> 1), np.float32)
    for plane in range(count):
        for y in range(half.shape[1]):
            upper, lower, out = planes[plane, 2 * y], planes[plane, min(2 * y + 1, height - 1)], half[plane, y]
            out[-1] = f32(0.5) * (upper[-1] + lower[-1])
            for x in range(width >> 1):
                out[x] = f32(0.25) * (upper[2 * x] + upper[2 * x + 1] + lower[2 * x] + lower[2 * x + 1])
    return half
