"""Under a fixed camera: a target's colour in bands from top to bottom, which tells apart people who have crossed.

The network's descriptor is too coarse for someone a few pixels wide.
"""

import math
from typing import Any

import numpy as np

from salnode.arrays import Array, Bytes, Floats, Ints
from salnode.vision.importance.targets import BANDS
from salnode.vision.kernels import inlined, kernel

CHROMA_GAIN = 3.0
"""Hue counts this much more than lightness, which changes with every shadow."""


@kernel
def measure_bands(targets: Array, members: Bytes, labels: Ints, image: Floats, change: Floats) -> None:
    """Set each target's `bands`, from its pixels in the (3, height, width) picture, weighted by their change."""
    for index, target in enumerate(targets):
        left, top, right, bottom = target.bounds
        sums = np.zeros((BANDS, 4))
        for y in range(max(int(top), 0), min(int(bottom), len(labels))):
            band = min(max(int((y + 0.5 - top) * BANDS / (bottom - top)), 0), BANDS - 1)
            for x in range(max(int(left), 0), min(int(right), labels.shape[1])):
                weight = (change[y, x] ** 2 + 1e-3) * (labels[y, x] >= 0 and members[index, labels[y, x]] > 0)
                sums[band, 3] += weight
                for channel in range(3):
                    sums[band, channel] += weight * image[channel, y, x]
        for band in range(BANDS):
            blue, green, red = sums[band, 0], sums[band, 1], sums[band, 2]
            share = 1 / (sums[band, 3] + 1e-9)
            target.bands[3 * band] = share * (blue + green + red) / 3
            target.bands[3 * band + 1] = share * CHROMA_GAIN * (red - green)
            target.bands[3 * band + 2] = share * CHROMA_GAIN * (blue - green)


@inlined
def bands_apart(track: Any, target: Any) -> float:
    """The root mean square difference, in levels."""
    squares = 0.0
    for index in range(3 * BANDS):
        squares += (track.bands[index] - target.bands[index]) ** 2
    return math.sqrt(squares / (3 * BANDS))
