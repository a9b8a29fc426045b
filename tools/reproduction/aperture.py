"""Sarma's pictures are 256 pixels square, seen through a circular aperture. Sarma (2003), III.A."""

import numpy as np

import salnode
from salnode.arrays import Array, Floats

SIDE = 256
APERTURE = np.hypot(*np.mgrid[:SIDE, :SIDE] - (SIDE - 1) / 2) < SIDE / 2


def middle_square(picture: Array) -> Array:
    """Of his size, and unscaled."""
    top, left = ((length - SIDE) // 2 for length in picture.shape[:2])
    if min(top, left) < 0:
        raise ValueError(f"a photo must be at least {SIDE} pixels each way; got {picture.shape[1]}x{picture.shape[0]}")
    return picture[top : top + SIDE, left : left + SIDE]


def energy_of(picture: Array) -> Floats:
    """Of the middle square. `APERTURE` is applied to this, after filtering, so that its rim is not itself a contour."""
    return salnode.orientation_energy(middle_square(picture)).energy


def white_noise(rng: np.random.Generator) -> Array:
    return rng.integers(256, size=(SIDE, SIDE), dtype=np.uint8)
