"""Gamma correction of a dark picture, before a network sees it."""

import math

import numpy as np

from salnode.arrays import Bytes
from salnode.vision.kernels import kernel

USUAL_LEVEL, LEAST_GAMMA = 75, 0.5
"""A picture whose median is darker than the first is brightened, by a gamma no lower than the second."""


@kernel
def with_shadows_lifted(picture_bgr: Bytes) -> Bytes:
    """A dark picture goes through the gamma curve that takes its median toward `USUAL_LEVEL`."""
    flat, counts = picture_bgr.reshape(-1), np.zeros(256, np.int32)
    for index in range(1, len(flat), 3 * 37):
        counts[flat[index]] += 1
    median, darker = 0, counts[0]
    while 2 * darker * 3 * 37 < len(flat) and median < 255:
        median, darker = median + 1, darker + counts[median + 1]
    if median >= USUAL_LEVEL:
        return picture_bgr
    gamma = max(math.log(USUAL_LEVEL / 255) / math.log((median + 1) / 256), LEAST_GAMMA)
    curve, lifted = np.empty(256, np.uint8), np.empty_like(flat)
    for level in range(256):
        curve[level] = round(255 * (level / 255) ** gamma)
    for index in range(len(flat)):
        lifted[index] = curve[flat[index]]
    return lifted.reshape(picture_bgr.shape)
