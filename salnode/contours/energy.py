"""Orientation energy. Sarma (2003), III.B."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from salnode.arrays import Array, Bytes, Floats
from salnode.kernels import kernel
from salnode.kernels.lanes import LANES, fill, load, spread, store

ORIENTATIONS = 6
ANGLES = np.arange(ORIENTATIONS) * np.pi / ORIENTATIONS
TURNS = np.array([np.cos(2 * ANGLES), np.sin(2 * ANGLES)], np.float32)
"""Opposite directions are one orientation, so energies are summed as vectors at twice their angles."""


class Filters(NamedTuple):
    gabors: Floats
    """(taps, 2, 6): the first half of each square filter, up to its middle; even then odd; by orientation."""
    radius: int
    first: Floats | None
    """A filter that is applied before them."""


def gaussian(sigma: float, radius: int) -> Array:
    line = cv2.getGaussianKernel(2 * radius + 1, sigma)
    return np.outer(line, line)


def gabor_bank(wavelength: float, envelope: float, radius: int) -> Array:
    """(rows, columns, 2, 6): even and odd Gabor filters by orientation (3.4)."""
    y, x = np.mgrid[-radius : radius + 1, -radius : radius + 1]
    phase = 2 * np.pi * (x[..., None] * np.cos(ANGLES) + y[..., None] * np.sin(ANGLES)) / wavelength
    bank: Array = gaussian(envelope, radius)[..., None, None] * np.stack([np.cos(phase), np.sin(phase)], axis=2)
    return bank


def make_filters(bank: Array, first: Array | None = None) -> Filters:
    """Fold a `gabor_bank`, and scale it so that a step of 1 has an energy of 1."""
    step = np.convolve(np.arange(-12, 12) >= 0, [1] if first is None else first.sum(axis=0), "valid")
    responses = np.einsum("sx,xpo->spo", sliding_window_view(step, len(bank)), bank.sum(axis=0))
    peak = np.hypot(*TURNS @ (responses**2).sum(axis=1).T).max()
    half = bank.reshape(-1, 2, ORIENTATIONS)[: len(bank) ** 2 // 2 + 1] / np.sqrt(peak)
    half[-1] /= 2  # the middle pixel is its own mirror image, so folding counts it twice
    return Filters(half.astype(np.float32), len(bank) // 2, None if first is None else first.astype(np.float32))


SARMA = make_filters(gabor_bank(wavelength=7, envelope=1.75, radius=3), first=gaussian(1.25, 3) - gaussian(2.5, 3))


def energy_vectors(plane: Array, filters: Filters = SARMA) -> Floats:
    """(2, height, width): at each pixel a vector as long as the energy, at twice the angle of the contour's normal."""
    radius = filters.radius
    if filters.first is not None:
        plane = cv2.filter2D(plane, -1, filters.first, borderType=cv2.BORDER_REPLICATE)
    padded = cv2.copyMakeBorder(plane, radius, radius, radius, radius + LANES, cv2.BORDER_REPLICATE)
    return _sum_oriented_energies(np.asarray(padded, np.float32), filters.gabors, TURNS, radius)


def grey_energy_vectors(image_bgr: Bytes) -> Floats:
    """`energy_vectors` as Sarma takes them: of the grey level, here from 0 to 100."""
    return energy_vectors(cv2.cvtColor(image_bgr, cv2.COLOR_BGR2GRAY) * np.float32(100 / 255))


def frame_sigma(energy: Array) -> float:
    """σ: the root of the energy's raw second moment (3.8)."""
    return float(cv2.norm(energy) / energy.size**0.5)


def magnitude(vectors: Floats) -> Floats:
    """The energy of `energy_vectors`. OpenCV's own routine varies in its last bit from call to call."""
    return np.sqrt(vectors[0] * vectors[0] + vectors[1] * vectors[1])


@kernel
def _sum_oriented_energies(padded: Floats, gabors: Floats, turns: Floats, radius: int) -> Floats:
    """Each pixel is folded with its mirror image through the centre: even filters take the sum, odd the difference."""
    side, pitch = 2 * radius + 1, padded.shape[1]
    height, width = len(padded) - 2 * radius, pitch - 2 * radius - LANES
    vectors = np.empty((2, height, width), np.float32)
    row = np.empty((2, width + LANES), np.float32)
    offsets = np.empty(len(gabors), np.int64)
    for tap in range(len(gabors)):
        offsets[tap] = (tap // side - radius) * pitch + tap % side - radius
    for y in range(height):
        for x in range(0, width, LANES):
            centre = (y + radius) * pitch + x + radius
            e0 = e1 = e2 = e3 = e4 = e5 = o0 = o1 = o2 = o3 = o4 = o5 = fill(0)
            for tap in range(len(gabors)):
                one, mirrored = load(padded, centre + offsets[tap]), load(padded, centre - offsets[tap])
                even, odd, at = one + mirrored, one - mirrored, 2 * ORIENTATIONS * tap
                e0, o0 = e0 + even * spread(gabors, at), o0 + odd * spread(gabors, at + 6)
                e1, o1 = e1 + even * spread(gabors, at + 1), o1 + odd * spread(gabors, at + 7)
                e2, o2 = e2 + even * spread(gabors, at + 2), o2 + odd * spread(gabors, at + 8)
                e3, o3 = e3 + even * spread(gabors, at + 3), o3 + odd * spread(gabors, at + 9)
                e4, o4 = e4 + even * spread(gabors, at + 4), o4 + odd * spread(gabors, at + 10)
                e5, o5 = e5 + even * spread(gabors, at + 5), o5 + odd * spread(gabors, at + 11)
            across = down = fill(0)
            for angle, (even, odd) in enumerate(((e0, o0), (e1, o1), (e2, o2), (e3, o3), (e4, o4), (e5, o5))):
                energy = even * even + odd * odd
                across += energy * spread(turns, angle)
                down += energy * spread(turns, ORIENTATIONS + angle)
            store(row, x, across)
            store(row, width + LANES + x, down)
        for part in range(2):
            for x in range(width):
                vectors[part, y, x] = row[part, x]
    return vectors
