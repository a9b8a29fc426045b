"""The context network's maps: what is salient, where people look, and each object's kind, box and appearance."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from salnode.arrays import Bytes, Floats
from salnode.vision.cues.shadows import with_shadows_lifted
from salnode.vision.kernels import f32, kernel, signed, unsigned
from salnode.vision.kernels.planes import dilated, resize_into
from salnode.vision.kernels.sigmoid import exponential
from salnode.vision.kernels.simd import LANES, fill, load, store
from salnode.vision.nn.runtime import Activations, Network, Shape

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

CENTRE_UNIT, DOWN_SHARE, CENTRE_LIFT = 37.5, 0.6, 0.6
"""The plane `CENTRES` is in units of so many input pixels, down counting less, and is the last at the middle."""
DEEP_S = 0.17
"""How long the deepest layers' activations serve."""
FAINT_PEAK, PEAK_RADIUS = 0.5, 2
"""Object maps are divided by their maximum within so many cells, down to the first, so that faint ones stand out."""

_MIRRORED = np.arange(CHANNELS)
_MIRRORED[[*range(SALIENT, SALIENT + 4), SIDES, SIDES + 2]] = (
    SALIENT + 1,
    SALIENT,
    SALIENT + 3,
    SALIENT + 2,
    SIDES + 2,
    SIDES,
)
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
    return _as_maps(*network(with_shadows_lifted(picture_bgr)))


def predict_both_ways(network: Network, picture_bgr: Bytes) -> ContextMaps:
    """The mean of the maps of a picture and of its mirror image. It steadies a still as time steadies a video."""
    picture = with_shadows_lifted(picture_bgr)
    cells, *others = network(picture)
    _add_mirrored(cells, network(np.asarray(cv2.flip(picture, 1), np.uint8))[0])
    return _as_maps(cells, *others)


@kernel
def _add_mirrored(cells: Floats, mirrored: Floats) -> None:
    for y in range(len(cells)):
        for x in range(cells.shape[1]):
            for channel in range(CHANNELS):
                cells[y, x, channel] = f32(0.5) * (cells[y, x, channel] + mirrored[y, -1 - x, _MIRRORED[channel]])


class ContextStream:
    """The maps of one camera's frames. The deepest layers see only coarse things, and are run less often."""

    def __init__(self, network: Network) -> None:
        shallow = [layer for layer in network.layers if network.strides[layer] < max(network.strides)]
        self._activations = Activations(network, (INPUT_SIZE[1], INPUT_SIZE[0], 3), [shallow])
        self._deep_age_s = math.inf

    def step(self, picture_bgr: Bytes, elapsed_s: float) -> ContextMaps:
        """`elapsed_s` is the time since the last picture, or infinite if this one does not follow on from that."""
        picture, self._deep_age_s = with_shadows_lifted(picture_bgr), self._deep_age_s + elapsed_s
        if self._deep_age_s < DEEP_S:
            return _as_maps(*self._activations.run(0, picture))
        self._deep_age_s = 0.0
        return _as_maps(*self._activations.run_all(picture))


def _as_maps(cells: Floats, *others: Floats) -> ContextMaps:
    _activate(cells.reshape(-1))
    return ContextMaps(cells, *others)


@kernel
def _activate(outputs: Floats) -> None:
    """In place: the logistic function for chances, softmax for kinds, and the exponential for distances."""
    grown = np.empty(64 * CHANNELS, np.float32)
    for start in range(0, len(outputs), len(grown)):
        part = outputs[start : start + len(grown)]
        for index in range(len(part)):
            grown[index] = exponential(part[index])
        for first in range(0, CHANNELS, LANES):
            chance, plain = load(_IS_CHANCE, first), load(_IS_PLAIN, first)
            for index in range(first, len(part), CHANNELS):
                odds = load(grown, index)
                store(part, index, plain * load(part, index) + (fill(1) - plain) * odds / (fill(1) + chance * odds))
        for index in range(KIND, len(part), CHANNELS):
            share = f32(1) / (grown[index] + grown[index + 1] + grown[index + 2] + grown[index + 3])
            for kind in range(index, index + 4):
                part[unsigned(kind)] = grown[unsigned(kind)] * share


@kernel
def as_planes(cells: Floats, width: int, height: int) -> Floats:
    """(6, height, width): `Planes.fitted`."""
    rows, columns, _ = cells.shape
    salient, coarse = np.empty((2 * rows, 2 * columns), np.float32), np.empty((5, rows, columns), np.float32)
    on_object, gaze, person, outline, centres = coarse[0], coarse[1], coarse[2], coarse[3], coarse[4]
    for y in range(rows):
        for x in range(columns):
            for quarter in range(4):
                salient[2 * y + (quarter >> 1), 2 * x + (quarter & 1)] = cells[y, x, SALIENT + quarter]
            share = (cells[y, x, GAZE] - f32(LEAST_GAZE)) * f32(1 / (MOST_GAZE - LEAST_GAZE))
            outline[y, x], gaze[y, x] = cells[y, x, OUTLINE], min(max(share, f32(0)), f32(1))
            on_object[y, x], person[y, x] = cells[y, x, OBJECT], cells[y, x, OBJECT] * cells[y, x, KIND]
    object_peaks, person_peaks = dilated(on_object, signed(PEAK_RADIUS)), dilated(person, signed(PEAK_RADIUS))
    for y in range(rows):
        for x in range(columns):
            person[y, x] /= max(person_peaks[y, x], f32(FAINT_PEAK))
            on_object[y, x] = max(on_object[y, x] / max(object_peaks[y, x], f32(FAINT_PEAK)), person[y, x])
            across = STRIDE * x + SIDE_UNIT / 2 * (cells[y, x, SIDES + 2] - cells[y, x, SIDES]) - INPUT_SIZE[0] / 2
            down = STRIDE * y + SIDE_UNIT / 2 * (cells[y, x, SIDES + 3] - cells[y, x, SIDES + 1]) - INPUT_SIZE[1] / 2
            centres[y, x] = on_object[y, x] * (CENTRE_LIFT + (across + DOWN_SHARE * down) / CENTRE_UNIT)
    planes = np.empty((1 + len(coarse), height, width), np.float32)
    resize_into(planes[0], salient)
    for plane in range(len(coarse)):
        resize_into(planes[1 + plane], coarse[plane])
    return planes
