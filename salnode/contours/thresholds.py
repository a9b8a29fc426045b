"""How much orientation energy is salient. Sarma (2003), IV."""

import cv2
import numpy as np

from salnode.arrays import Array, Floats
from salnode.contours.baselines import local_percentile, second_crossing
from salnode.contours.energy import frame_sigma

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


def local_sigma(energy: Array, window: int = WINDOW) -> Floats:
    """The root mean square of `energy` in the window round each pixel."""
    return np.sqrt(np.maximum(cv2.blur(energy * energy, (window, window)), 1e-6))


def oed_threshold(sigma: Floats, overall: float, slope: float) -> Floats:
    """Equation 4.1 for each `sigma`, in a frame whose own σ is `overall`."""
    return np.maximum(slope * sigma - OFFSET * overall, FLOOR * overall)


def threshold_map(energy: Floats, method: str, slope: float, percentile: float) -> Floats:
    """The energy that each pixel must pass, by one of Sarma's methods."""
    overall = frame_sigma(energy)
    match method:
        case "local-oed":
            return oed_threshold(local_sigma(energy), overall, slope)
        case "global-oed":
            return oed_threshold(np.full_like(energy, overall), overall, slope)
        case "local-percentile":
            return local_percentile(energy, percentile, WINDOW)
        case "global-percentile":
            return np.full_like(energy, np.percentile(energy, percentile))
        case "l2-half-normal" | "l2-white-noise":
            return np.full_like(energy, second_crossing(energy, method.removeprefix("l2-")))
    raise ValueError(f"{method!r} is not one of Sarma's thresholds: see the setting contours.method")


def noise_floor(energy: Floats) -> float:
    """The energy that a contour must reach somewhere to be more than sensor noise.

    Energy in a picture of something has a heavy tail (III.D). Where it has none, the frame is mostly noise.
    """
    sample = energy[1::5, 1::5].flatten() if min(energy.shape) > 1 else energy.flatten()
    sample.partition(len(sample) // 4)
    quartile = sample.item(len(sample) // 4)
    return max(FAINTEST_STEP**2, ABOVE_NOISE * quartile if frame_sigma(energy) < HEAVY_TAIL * quartile else 0)
