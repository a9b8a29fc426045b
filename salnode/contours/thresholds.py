"""How much orientation energy is salient. Sarma (2003), IV."""

import cv2
import numpy as np

from salnode.arrays import Floats

WINDOW = 21
OFFSET = 0.3
"""Sarma's 2176.59, which is in his own filters' units, as a share of the frame's σ."""
FLOOR = 0.3
"""The least threshold, as a share of the frame's σ. Without it flat windows mark everything."""
FAINTEST_STEP = 3.0
"""In ΔE. No fainter edge is salient."""
HEAVY_TAIL = 5.0
"""σ over the lower quartile of energy. White noise has under 4."""
ABOVE_NOISE = 30.0


def local_sigma(energy: Floats) -> tuple[Floats, float]:
    """The root mean square of `energy` in the window round each pixel, and over the frame."""
    squares = cv2.multiply(energy, energy)
    local = cv2.sqrt(cv2.max(cv2.blur(squares, (WINDOW, WINDOW)), 0.0))  # type: ignore[call-overload]
    return np.asarray(local, np.float32), float(np.sqrt(cv2.mean(squares)[0]))  # type: ignore[index]


def local_oed(local: Floats, overall: float, slope: float) -> Floats:
    """Equation 4.1 in each pixel's window, from `local_sigma`."""
    return np.maximum(slope * local - OFFSET * overall, FLOOR * overall)


def noise_floor(energy: Floats, overall: float) -> float:
    """The energy that a contour must reach somewhere to be more than sensor noise. `overall` is the frame's σ.

    Energy in a picture of something has a heavy tail (III.D). Where it has none, the frame is mostly noise.
    """
    sample = energy[::5, ::5].ravel()
    quartile = float(np.partition(sample, len(sample) // 4)[len(sample) // 4])
    return max(FAINTEST_STEP**2, ABOVE_NOISE * quartile if overall < HEAVY_TAIL * quartile else 0)
