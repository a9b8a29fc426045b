"""Orientation energy. Sarma (2003), III.B."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from salnode.arrays import Array, Bytes, Floats
from salnode.kernels import kernel, single, unsigned
from salnode.kernels.lanes import LANES, fill, load, spread, store

RADIUS = 3
COLOUR_GAIN = 0.7
ORIENTATIONS = 6
ANGLES = np.arange(ORIENTATIONS) * np.pi / ORIENTATIONS
TURNS = np.array([np.cos(2 * ANGLES), np.sin(2 * ANGLES)], np.float32)
"""Opposite directions are one orientation, so energies are summed as vectors at twice their angles."""


def _gaussian(sigma: float) -> Array:
    line = cv2.getGaussianKernel(2 * RADIUS + 1, sigma)
    return np.outer(line, line)


def _folded_gabors(first: Array, wavelength: float, envelope: float) -> Floats:
    """(25, 2, 6): each Gabor filter (3.4) up to its middle; even then odd; by orientation.

    They are scaled so that a step of 1, filtered by `first`, has an energy of 1.
    """
    y, x = np.mgrid[-RADIUS : RADIUS + 1, -RADIUS : RADIUS + 1]
    phase = 2 * np.pi * (x[..., None] * np.cos(ANGLES) + y[..., None] * np.sin(ANGLES)) / wavelength
    bank = _gaussian(envelope)[..., None, None] * np.stack([np.cos(phase), np.sin(phase)], axis=2)
    step = np.convolve(np.arange(-12, 12) >= 0, first.sum(axis=0), "valid")
    responses = np.einsum("sx,xpo->spo", sliding_window_view(step, len(bank)), bank.sum(axis=0))
    peak = np.hypot(*TURNS @ (responses**2).sum(axis=1).T).max()
    half: Array = bank.reshape(-1, 2, ORIENTATIONS)[: x.size // 2 + 1] / np.sqrt(peak)
    half[-1] /= 2  # the middle pixel is its own mirror image, so folding counts it twice
    return half.astype(np.float32)


CENTRE_SURROUND = (_gaussian(1.25) - _gaussian(2.5)).astype(np.float32)
GABORS = _folded_gabors(CENTRE_SURROUND, wavelength=7, envelope=1.75)


def energy_vectors(plane: Array) -> Floats:
    """(2, height, width): at each pixel a vector as long as the energy, at twice the angle of the contour's normal."""
    filtered = cv2.filter2D(plane, -1, CENTRE_SURROUND, borderType=cv2.BORDER_REPLICATE)
    padded = cv2.copyMakeBorder(filtered, RADIUS, RADIUS, RADIUS, RADIUS + LANES, cv2.BORDER_REPLICATE)
    return _sum_oriented_energies(np.asarray(padded, np.float32), GABORS, TURNS)


def grey_energy_vectors(image_bgr: Bytes) -> Floats:
    """`energy_vectors` as Sarma takes them: of the grey level, here from 0 to 100."""
    return energy_vectors(cv2.cvtColor(image_bgr, cv2.COLOR_BGR2GRAY) * np.float32(100 / 255))


def frame_sigma(energy: Array) -> float:
    """σ: the root of the energy's raw second moment (3.8)."""
    return float(cv2.norm(energy) / energy.size**0.5)


def magnitude(vectors: Floats) -> Floats:
    """The energy of `energy_vectors`. OpenCV's own routine varies in its last bit from call to call."""
    energy: Floats = np.sqrt(vectors[0] * vectors[0] + vectors[1] * vectors[1])
    return energy


@kernel
def _sum_oriented_energies(padded: Floats, gabors: Floats, turns: Floats) -> Floats:
    """Each pixel is folded with its mirror image through the centre: even filters take the sum, odd the difference."""
    side, pitch = 2 * RADIUS + 1, padded.shape[1]
    height, width = len(padded) - 2 * RADIUS, pitch - 2 * RADIUS - LANES
    vectors = np.empty((2, height, width), np.float32)
    row = np.empty((2, width + LANES), np.float32)
    offsets = np.empty(len(gabors), np.int64)
    for tap in range(len(gabors)):
        offsets[tap] = (tap // side - RADIUS) * pitch + tap % side - RADIUS
    for y in range(height):
        for x in range(0, width, LANES):
            centre = (y + RADIUS) * pitch + x + RADIUS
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


@kernel
def colour_energy(lab: Floats) -> Floats:
    """(4, height, width): the two planes of `energy_vectors`, the energy, and the part of it that is colour's.

    This is the energy of odd 3x3 Gabor filters in L*, a* and b*, which part edges two pixels apart. Filters so small
    are steerable, so two orientations give the sum over all six.
    """
    _, height, width = lab.shape
    out = np.zeros((4, height, width), np.float32)
    side, middle = single(0.21), single(0.58)
    for y in range(height):
        above, below = unsigned(max(y - 1, 0)), unsigned(min(y + 1, height - 1))
        for channel in range(3):
            gain, coloured = single(COLOUR_GAIN if channel else 1), single(channel > 0)
            for x in range(width - 2):
                falling = lab[channel, below, x + 2] - lab[channel, above, x]
                rising = lab[channel, above, x + 2] - lab[channel, below, x]
                across = middle * (lab[channel, y, x + 2] - lab[channel, y, x]) + side * (falling + rising)
                down = middle * (lab[channel, below, x + 1] - lab[channel, above, x + 1]) + side * (falling - rising)
                out[0, y, x + 1] += gain * (across * across - down * down)
                out[1, y, x + 1] += gain * (across + across) * down
                out[3, y, x + 1] += coloured * (across * across + down * down)
        for x in range(width):
            out[2, y, x] = np.sqrt(out[0, y, x] ** 2 + out[1, y, x] ** 2)
    return out
