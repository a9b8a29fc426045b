"""The change network, which compares a frame with its background. It was fitted to pass over light and weather."""

from typing import Any

import numpy as np

from salnode.arrays import Bytes, Floats
from salnode.vision.kernels import f32, inlined, kernel, unsigned
from salnode.vision.kernels.sigmoid import sigmoid
from salnode.vision.nn.runtime import Network, Shape

VARIANCE = 3
"""The plane of a background that follows its blue, green and red."""
INPUTS, STRIDE = 8, 2
ARRIVED, GONE, OUTPUTS = 0, 4, 5
"""A cell's log odds: of a new thing, for each of its pixels in reading order; of one that only the background has."""
SHAPE = Shape(INPUTS, OUTPUTS, STRIDE)
USUAL_LEVEL, MOST_GAIN = 100.0, 6.0
"""Darker pictures are brightened to this mean, by up to this factor."""
SPREAD_GAIN, HALF_DIFFERENCE = 8.0, 12.0


def compare(network: Network, image: Floats, background: Floats) -> tuple[Floats, Floats]:
    """At each pixel of a (3, height, width) picture: the chances that a thing has arrived, and that one has gone."""
    return _chances(network.padded(network_input(image, background)), image.shape[1], image.shape[2])


@kernel
def network_input(image: Floats, background: Floats) -> Bytes:
    """(height, width, INPUTS): both pictures, the background's deviation, and their difference in terms of that."""
    _, height, width = image.shape
    own = theirs = count = 0.0
    for y in range(0, height, 4):
        for x in range(0, width, 4):
            for channel in range(3):
                own, theirs, count = own + image[channel, y, x], theirs + background[channel, y, x], count + 1
    level = max(own, theirs) / count
    gain, top = f32(min(max(USUAL_LEVEL / (level + 1e-6), 1.0), MOST_GAIN)), f32(255)
    now, usual = image.reshape(3, -1), background.reshape(4, -1)
    packed = np.empty(height * width, np.uint64)
    for pixel in range(len(packed)):
        levels, square = np.uint64(0), f32(0)
        for channel in range(3):
            one, other = min(gain * now[channel, pixel], top), min(gain * usual[channel, pixel], top)
            levels |= _as_byte(one, channel) | _as_byte(other, 3 + channel)
            square += (one - other) * (one - other)
        spread, difference = gain * np.sqrt(usual[VARIANCE, pixel]), np.sqrt(square * f32(1 / 3))
        surprise = top * difference / (difference + f32(HALF_DIFFERENCE) + f32(2) * spread)
        packed[pixel] = levels | _as_byte(min(f32(SPREAD_GAIN) * spread, top), 6) | _as_byte(surprise, 7)
    return packed.view(np.uint8).reshape(height, width, INPUTS)


@inlined
def _as_byte(level: float, place: int) -> Any:
    return np.uint64(np.int32(level)) << np.uint64(8 * place)


@kernel
def _chances(cells: Floats, height: int, width: int) -> tuple[Floats, Floats]:
    arrived, gone = np.empty((height, width), np.float32), np.empty((height, width), np.float32)
    for y in range(height):
        row = cells[y >> 1]
        for x in range(unsigned(width)):
            arrived[y, x], gone[y, x] = row[x >> 1, ARRIVED + 2 * (y & 1) + (x & 1)], row[x >> 1, GONE]
        for x in range(width):
            arrived[y, x], gone[y, x] = sigmoid(arrived[y, x]), sigmoid(gone[y, x])
    return arrived, gone
