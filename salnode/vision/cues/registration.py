"""Fit a background to a frame, in place and in light. Pictures are (planes, height, width)."""

from typing import NamedTuple

import cv2
import numpy as np

from salnode.arrays import Array, Bytes, Floats
from salnode.vision.cues.change import VARIANCE
from salnode.vision.cues.motion import camera_between, thumbnail
from salnode.vision.kernels import f32, kernel, signed
from salnode.vision.kernels.picking import grid_quantile

STEP = 4
"""Pixels from one sample to the next."""
BLACK, CLIPPED = 4.0, 250.0
"""Gains apply to a level plus `BLACK`, which keeps them finite. A level above `CLIPPED` tells nothing."""
FAINTEST, DEVIATIONS = 10.0, 3.0
"""A sample differs by this many levels plus this many of the background's deviations."""
GREY_CHROMA, COLOUR_CHROMA = 2.5, 6.0
"""The RMS distance of blue and red from green under which a picture is grey, and over which it is in colour."""
FLAT, TILE = 9.0, 9
"""The variance under which a tile of this side has no structure."""


class Fit(NamedTuple):
    gains: Floats
    """For each channel, the median ratio of the frame to the background."""
    unexplained: float
    """The share of samples that differ all the same."""
    switched: bool
    """Whether one picture is grey and the other in colour, as after a switch to or from infrared."""


def fit_exposure(image: Floats, background: Floats, busy: Bytes) -> Fit:
    """Judged where the picture is not `busy`."""
    return Fit(*_fit_exposure(image, background, busy))


@kernel
def _fit_exposure(image: Floats, background: Floats, busy: Bytes) -> tuple[Floats, float, bool]:
    _, height, width = image.shape
    now, usual = np.empty((2, 4, busy[::STEP, ::STEP].size), np.float32)
    count, crowded = 0, np.count_nonzero(busy[::STEP, ::STEP]) > 0.7 * now.shape[1]
    for y in range(0, height, STEP):
        for x in range(0, width, STEP):
            for plane in range(3):
                now[plane, count], usual[plane, count] = image[plane, y, x], background[plane, y, x]
            usual[VARIANCE, count] = background[VARIANCE, y, x]
            count += crowded or not busy[y, x]
    gains, ratios = np.ones(3, np.float32), np.empty((1, count), np.float32)
    squares, chroma, usual_chroma = np.zeros(count, np.float32), 0.0, 0.0
    for channel in range(3):
        known = 0
        for sample in range(count):
            ratios[0, known] = (now[channel, sample] + f32(BLACK)) / max(usual[channel, sample] + f32(BLACK), f32(1e-3))
            known += now[channel, sample] < CLIPPED
        if known > count // 8:
            gains[channel] = grid_quantile(ratios[:, :known].copy(), signed(0), signed(1), 0.5)
        for sample in range(count):
            expected = min(gains[channel] * (usual[channel, sample] + f32(BLACK)) - f32(BLACK), f32(255))
            squares[sample] += (now[channel, sample] - expected) ** 2 / f32(3)
            chroma += (now[channel, sample] - now[1, sample]) ** 2 / (2 * count)
            usual_chroma += (usual[channel, sample] - usual[1, sample]) ** 2 / (2 * count)
    differing = 0
    for sample in range(count):
        differing += squares[sample] > FAINTEST**2 + (DEVIATIONS * gains[1]) ** 2 * usual[VARIANCE, sample]
    switched = min(chroma, usual_chroma) < GREY_CHROMA**2 and max(chroma, usual_chroma) > COLOUR_CHROMA**2
    return gains, differing / count, switched


@kernel
def apply_gains(background: Floats, gains: Floats) -> None:
    planes = background.reshape(4, -1)
    for plane in range(4):
        values, gain = planes[plane], gains[1] ** 2 if plane == VARIANCE else gains[plane]
        lift = f32(0) if plane == VARIANCE else f32(BLACK) * (gain - f32(1))
        for pixel in range(len(values)):
            values[pixel] = max(gain * values[pixel] + lift, f32(0))


def find_offset(image: Floats, background: Floats) -> Floats:
    """How far the frame is from the background, in the form of `EgoMotion.camera`."""
    return -camera_between(*(thumbnail(planes[1]) for planes in (background, image)))


def reach_of(offset: Floats, shape: tuple[int, ...]) -> float:
    """The most pixels by which an offset moves a corner."""
    return float(np.abs(offset @ [[0, 1, 0, 1], [0, 0, 1, 1], [1, 1, 1, 1]] * [[shape[2]], [shape[1]]]).max())


def shifted(planes: Floats, offset: Floats, beyond: Floats) -> Floats:
    """The planes moved by an offset, drawn over `beyond`, which keeps what they do not cover."""
    _, height, width = planes.shape
    move = np.eye(2, 3) + offset * [[1, width / height, width], [height / width, 1, height]]
    for plane, target in zip(planes, beyond, strict=True):
        cv2.warpAffine(plane, move, (width, height), target, cv2.INTER_LINEAR, cv2.BORDER_TRANSPARENT)
    return beyond


def recolour(image: Floats, background: Floats, busy: Bytes) -> None:
    """Map the background's colours to the frame's, in place, by trimmed least squares."""
    free = busy[::STEP, ::STEP] <= busy[::STEP, ::STEP].min()
    now, usual = (planes[:3, ::STEP, ::STEP][:, free].T for planes in (image, background))
    usual, kept = np.column_stack([usual, np.ones(len(usual), np.float32)]), np.ones(len(usual), bool)
    for _ in range(2):
        mix = np.linalg.lstsq(usual[kept], now[kept], rcond=1e-3)[0]
        errors = np.abs(usual @ mix - now).sum(axis=1)
        kept = errors <= np.quantile(errors, 0.7)
    background[:3] = (np.tensordot(mix[:3].T, background[:3], 1) + mix[3, :, None, None]).clip(0)


def shared_structure(image: Floats, background: Floats) -> tuple[Array, Array, Array]:
    """Round each pixel: how well the two correlate, 1 if both are flat; whether the background has structure; and
    whether either has."""
    now, usual = (cv2.blur(planes[:3].mean(axis=0), (2, 2)) for planes in (image, background))
    now, usual = (plane - cv2.blur(plane, (TILE, TILE)) for plane in (now, usual))
    own, theirs, shared = (cv2.blur(product, (TILE, TILE)) for product in (now * now, usual * usual, now * usual))
    return (
        (np.abs(shared) + FLAT) / np.sqrt((own + FLAT) * (theirs + FLAT)),
        theirs > 2 * FLAT,
        np.maximum(own, theirs) > 2 * FLAT,
    )
