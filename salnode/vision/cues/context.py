"""The context network's maps: what is salient, where people look, and each object's kind, box and appearance."""

from typing import NamedTuple

import cv2
import numpy as np

from salnode.arrays import Array, Bytes, Floats
from salnode.vision.cues.planes import Planes
from salnode.vision.kernels import f32, kernel
from salnode.vision.kernels.simd import LANES, fill, load, store
from salnode.vision.nn.runtime import Network, Shape

INPUT_SIZE = (224, 160)
"""Every frame is squeezed to this width and height."""
STRIDE = 4
COLUMNS, ROWS = INPUT_SIZE[0] // STRIDE, INPUT_SIZE[1] // STRIDE

# The channels of a cell.
SALIENT = 0
"""Four chances of being on a salient object: one for each quarter of the cell, in reading order."""
OUTLINE, GAZE, OBJECT, QUALITY = 4, 5, 6, 7
"""`GAZE` is the log of the density of people's fixations, whose mean is 1. `QUALITY` is the box's expected IoU²."""
KIND = 8
"""Four chances, in the order of `KINDS`."""
SIDES = 12
"""The distances to the left, top, right and bottom of the cell's object, in `SIDE_UNIT` pixels of the input."""
CHANNELS = 16
SIDE_UNIT = 16.0
APPEARANCE = 32
"""The length of a descriptor of appearance."""
SHAPE = Shape(3, CHANNELS, STRIDE)
LEAST_GAZE, MOST_GAZE = -2.0, 5.0
"""The values of `GAZE` at which the `gaze` factor is 0 and 1."""

FAINT_PEAK = 0.5
"""Object maps are divided by their local maximum, down to this, so that small and dim objects stand out too."""

_AROUND = np.ones((5, 5), np.uint8)
_IS_CHANCE = np.isin(range(CHANNELS), (*range(SALIENT, SALIENT + 4), OUTLINE, OBJECT, QUALITY)).astype(np.float32)
_IS_PLAIN = np.equal(range(CHANNELS), GAZE).astype(np.float32)


class ContextMaps(NamedTuple):
    cells: Floats
    """(ROWS, COLUMNS, CHANNELS)."""
    appearance: Floats = np.zeros((1, 1, APPEARANCE), np.float32)
    """(rows, columns, APPEARANCE), on a grid of its own. Its mean over an object tells that one from others.
    It is 0 if the weights have no descriptor."""


def predict_context(network: Network, picture_bgr: Bytes) -> ContextMaps:
    """The maps of a picture of `INPUT_SIZE`, or of any other whose sides are multiples of 32."""
    cells, *others = network(picture_bgr)
    _activate(cells.reshape(-1), cv2.exp(cells.reshape(1, -1)).reshape(-1))
    return ContextMaps(cells, *others)


def add_planes(planes: Planes, cells: Floats, size: tuple[int, int]) -> None:
    """Fill in the planes that come from these cells, at the working `size`."""
    salient, coarse = _as_planes(cells)
    for plane in coarse[2:]:
        plane /= np.maximum(cv2.dilate(plane, _AROUND), FAINT_PEAK)
    np.maximum(coarse[2], coarse[3], out=coarse[2])
    planes.context, planes.outline, planes.gaze, planes.objectness, planes.person = (
        np.asarray(cv2.resize(plane, size), np.float32) for plane in (salient, *coarse)
    )


@kernel
def _activate(outputs: Floats, exponentials: Array) -> None:
    """In place: the logistic function for chances, softmax for kinds, and the exponential for distances."""
    for first in range(0, CHANNELS, LANES):
        chance, plain = load(_IS_CHANCE, first), load(_IS_PLAIN, first)
        for index in range(first, len(outputs), CHANNELS):
            grown = load(exponentials, index)
            store(outputs, index, plain * load(outputs, index) + (fill(1) - plain) * grown / (fill(1) + chance * grown))
    for index in range(KIND, len(outputs), CHANNELS):
        kinds = outputs[index : index + 4]
        share = f32(1) / (kinds[0] + kinds[1] + kinds[2] + kinds[3])
        for kind in range(4):
            kinds[kind] *= share


@kernel
def _as_planes(cells: Floats) -> tuple[Floats, Floats]:
    """The salient map at twice the cells' resolution; and the outline, gaze, object and person maps."""
    rows, columns, _ = cells.shape
    salient, coarse = np.empty((2 * rows, 2 * columns), np.float32), np.empty((4, rows, columns), np.float32)
    for y in range(rows):
        for x in range(columns):
            for quarter in range(4):
                salient[2 * y + (quarter >> 1), 2 * x + (quarter & 1)] = cells[y, x, SALIENT + quarter]
            gaze = (cells[y, x, GAZE] - f32(LEAST_GAZE)) * f32(1 / (MOST_GAZE - LEAST_GAZE))
            coarse[0, y, x], coarse[2, y, x] = cells[y, x, OUTLINE], cells[y, x, OBJECT]
            coarse[3, y, x] = cells[y, x, OBJECT] * cells[y, x, KIND]
            coarse[1, y, x] = min(max(gaze, f32(0)), f32(1))
    return salient, coarse
