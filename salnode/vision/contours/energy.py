"""Orientation energy. Sarma (2003), III.B."""

import math
from typing import Any

import cv2
import numpy as np

from salnode.arrays import Array, Bytes, Floats
from salnode.vision.kernels import flag, inlined, kernel, signed, substage
from salnode.vision.kernels.planes import copy_into, grey_of, padded
from salnode.vision.kernels.simd import LANES, broadcast, fill, load, store, vector_sqrt

RADIUS = 3
COLOUR_GAIN = 0.7
ANGLES = np.arange(4) * np.pi / 6
"""Of the six orientations, those up to the vertical. The other two are mirror images."""
WAVELENGTH, ENVELOPE, CENTRE, SURROUND = 7, 1.75, 1.25, 2.5


def _gaussian_taps(sigma: float) -> Array:
    """A Gaussian's taps from its middle on, as all taps here are given."""
    return cv2.getGaussianKernel(2 * RADIUS + 1, sigma)[RADIUS:, 0]


_PHASES = 2 * np.pi * np.outer(np.sin(ANGLES), np.arange(RADIUS + 1)) / WAVELENGTH
_TAPS = np.array(
    [
        *(_gaussian_taps(ENVELOPE) * np.cos(_PHASES)),
        *(_gaussian_taps(ENVELOPE) * np.sin(_PHASES)),
        _gaussian_taps(CENTRE),
        _gaussian_taps(SURROUND),
    ],
    np.float32,
)
"""Gabor filters (3.4) are separable. Rows 0 to 3 are their cosines down a column, and 4 to 7 their sines."""


def _step_gain() -> float:
    """What makes the energy of a step of 1 be 1."""
    mirrored = np.hstack([_TAPS[:, :0:-1] * np.array([1] * 4 + [-1] * 4 + [1] * 2)[:, None], _TAPS])
    step = np.convolve(np.arange(-12, 12) >= 0, mirrored[8] - mirrored[9], "valid")
    squares = np.array([np.convolve(step, taps, "valid") ** 2 for taps in mirrored[:8]])
    by_angle = (squares[3::-1] + squares[:3:-1]) * mirrored[:4].sum(axis=1)[:, None] ** 2
    return float(1 / np.abs((1, 2, 2, 1) * np.cos(2 * ANGLES) @ by_angle).max())


_TURNS = (_step_gain() * np.array([(1, 2, 2, 1) * np.cos(2 * ANGLES), 4 * np.sin(2 * ANGLES)])).astype(np.float32)
"""Opposite directions are one orientation, so energies are summed as vectors at twice their angles."""


@kernel
def oriented_energy(plane: Floats) -> Floats:
    """(3, height, width): the x and y of a vector at twice the angle of the contour's normal; and its length."""
    height, width = plane.shape
    wide = _sum_orientations(_centre_surround(padded(plane, signed(2 * RADIUS), max(LANES - width, 0), flag(False))))
    if width >= LANES:
        return wide
    planes = np.empty((3, height, width), np.float32)
    for part in range(3):
        copy_into(planes[part], wide[part])
    return planes


@substage
def grey_energy(image_bgr: Bytes) -> Floats:
    """`oriented_energy` as Sarma takes it: of the grey level, here from 0 to 100."""
    return oriented_energy(grey_of(image_bgr, 100 / 255))


@kernel
def frame_sigma(energy: Array) -> float:
    """σ: the root of the energy's raw second moment (3.8)."""
    flat, sums = energy.ravel(), np.zeros(128)  # many sums, so that the loop vectorises
    for start in range(0, len(flat), len(sums)):
        part = flat[start : start + len(sums)]
        for index in range(len(part)):
            sums[index] += np.float64(part[index]) ** 2
    return math.sqrt(sums.sum() / len(flat))


@inlined
def _filtered(values: Floats, at: int, step: int, row: int) -> Any:
    """By a row of `_TAPS`, along elements that are `step` apart."""
    total, sign = load(values, at) * broadcast(_TAPS, 4 * row), fill(-1 if 4 <= row < 8 else 1)
    for tap in range(1, RADIUS + 1):
        total += (load(values, at + tap * step) + sign * load(values, at - tap * step)) * broadcast(
            _TAPS, 4 * row + tap
        )
    return total


@inlined
def _centre_surround(wide: Array) -> Floats:
    """A difference of Gaussians, without the outer `RADIUS`."""
    pitch = wide.shape[1]
    height, width = len(wide) - 2 * RADIUS, pitch - 2 * RADIUS
    out, lines = np.empty((height, width), np.float32), np.empty((2, pitch), np.float32)
    for y in range(height):
        for start in range(0, pitch, LANES):
            x = min(start, pitch - LANES)
            for row in range(2):
                store(lines, row * pitch + x, _filtered(wide, (y + RADIUS) * pitch + x, pitch, 8 + row))
        for start in range(0, width, LANES):
            x = min(start, width - LANES)
            centre = _filtered(lines, x + RADIUS, signed(1), signed(8))
            store(out, y * width + x, centre - _filtered(lines, pitch + x + RADIUS, signed(1), signed(9)))
    return out


@inlined
def _sum_orientations(wide: Floats) -> Floats:
    """Filter a strip of columns across, and then down. An orientation and its mirror image share four products."""
    pitch = wide.shape[1]
    height, width = len(wide) - 2 * RADIUS, pitch - 2 * RADIUS
    out, strip = np.empty((3, height, width), np.float32), np.empty((len(wide), 8 * LANES), np.float32)
    for start in range(0, width, LANES):
        x = min(start, width - LANES)
        for y in range(len(wide)):
            for row in range(8):
                store(strip, (8 * y + row) * LANES, _filtered(wide, y * pitch + x + RADIUS, signed(1), row))
            if y < 2 * RADIUS:
                continue
            across = down = fill(0)
            for angle in range(4):
                cosine = (8 * (y - RADIUS) + 3 - angle) * LANES
                sine = cosine + 4 * LANES
                cc, cs = _filtered(strip, cosine, 8 * LANES, angle), _filtered(strip, cosine, 8 * LANES, 4 + angle)
                sc, ss = _filtered(strip, sine, 8 * LANES, angle), _filtered(strip, sine, 8 * LANES, 4 + angle)
                across += (cc * cc + ss * ss + sc * sc + cs * cs) * broadcast(_TURNS, angle)
                down += (sc * cs - cc * ss) * broadcast(_TURNS, 4 + angle)
            for part, values in enumerate((across, down, vector_sqrt(across * across + down * down))):
                store(out, (part * height + y - 2 * RADIUS) * width + x, values)
    return out


@kernel
def colour_energy(lab: Floats) -> Floats:
    """(4, height, width): the planes of `oriented_energy`, and the part of the energy that is colour's.

    This is the energy of odd 3x3 Gabor filters in L*, a* and b*, which part edges two pixels apart. Filters so small
    are steerable, so two orientations give the sum over all six. The outermost pixels have none.
    """
    _, height, width = lab.shape
    pixels, side, middle = height * width, fill(0.21), fill(0.58)
    out, last = np.empty((4, height, width), np.float32), pixels - width - 1 - LANES
    for start in range(width + 1, last + LANES if last > width else 0, LANES):
        x = y = coloured = fill(0)
        for channel in range(3):
            at, gain = channel * pixels + min(start, last), fill(COLOUR_GAIN if channel else 1.0)
            falling = load(lab, at + width + 1) - load(lab, at - width - 1)
            rising = load(lab, at - width + 1) - load(lab, at + width - 1)
            across = middle * (load(lab, at + 1) - load(lab, at - 1)) + side * (falling + rising)
            down = middle * (load(lab, at + width) - load(lab, at - width)) + side * (falling - rising)
            x, y = x + gain * (across * across - down * down), y + gain * (across + across) * down
            coloured += fill(channel > 0) * (across * across + down * down)
        for part, values in enumerate((x, y, vector_sqrt(x * x + y * y), coloured)):
            store(out, part * pixels + min(start, last), values)
    for part in range(4):
        for row in range(height):
            if last <= width or row == 0 or row == height - 1:
                out[part, row] = 0
            out[part, row, 0] = out[part, row, width - 1] = 0
    return out
