"""How much orientation energy is salient. Sarma (2003), IV."""

import numpy as np

from salnode.arrays import Floats
from salnode.settings.sections import Contours
from salnode.vision.contours.baselines import local_percentile, second_crossing
from salnode.vision.contours.energy import frame_sigma
from salnode.vision.kernels import f32, kernel, signed
from salnode.vision.kernels.picking import grid_quantile
from salnode.vision.kernels.planes import box_mean

WINDOW = 21
SLOPE = Contours().threshold
OFFSET = 0.3
"""Sarma's 2176.59, which is in his own filters' units, as a share of the frame's σ."""
FLOOR = 0.3
"""The least threshold, as a share of the frame's σ. Without it flat windows mark everything."""
FAINTEST_STEP = 3.0
"""In ΔE. No fainter edge is salient."""
HEAVY_TAIL = 5.0
"""σ over the lower quartile of energy. White noise has under 4."""
ABOVE_NOISE = 30.0


@kernel
def local_power(energy: Floats, window: int) -> Floats:
    """The mean square of `energy` in the window round each pixel: the local σ, squared."""
    squares = np.empty_like(energy)
    for y in range(len(energy)):
        for x in range(energy.shape[1]):
            squares[y, x] = energy[y, x] * energy[y, x]
    return box_mean(squares, window)


@kernel
def oed_threshold(power: Floats, overall: float, slope: float, lenience: float, least: float) -> Floats:
    """Equation 4.1 for each σ², in a frame whose own σ is `overall`; times `lenience`, and no lower than `least`."""
    flat, limits = power.reshape(-1), np.empty(power.size, np.float32)
    gain, offset = f32(lenience * slope), f32(lenience * OFFSET * overall)
    lowest = f32(max(lenience * FLOOR * overall, least))
    for pixel in range(len(flat)):
        limits[pixel] = max(gain * np.sqrt(abs(flat[pixel])) - offset, lowest)
    return limits.reshape(power.shape)


@kernel
def _local_oed(energy: Floats, overall: float, slope: float) -> Floats:
    return oed_threshold(local_power(energy, signed(WINDOW)), overall, slope, 1.0, 0.0)


def threshold_map(energy: Floats, method: str, slope: float, percentile: float, overall: float | None = None) -> Floats:
    """The energy that each pixel must pass, by one of Sarma's methods. `overall` is its σ, if that is known."""
    energy = np.ascontiguousarray(energy, np.float32)
    overall, slope = frame_sigma(energy) if overall is None else overall, float(slope)
    match method:
        case "local-oed":
            return _local_oed(energy, overall, slope)
        case "global-oed":
            return oed_threshold(np.full_like(energy, overall**2), overall, slope, 1.0, 0.0)
        case "local-percentile":
            return local_percentile(energy, percentile, WINDOW)
        case "global-percentile":
            return np.full_like(energy, np.percentile(energy, percentile))
        case "l2-half-normal" | "l2-white-noise":
            return np.full_like(energy, second_crossing(energy, method.removeprefix("l2-")))
    raise ValueError(f"{method!r} is not one of Sarma's thresholds: see the setting contours.method")


@kernel
def noise_floor(energy: Floats, overall: float) -> float:
    """The energy that a contour must reach somewhere to be more than sensor noise. `overall` is its σ.

    Energy in a picture of something has a heavy tail (III.D). Where it has none, the frame is mostly noise.
    """
    quartile = grid_quantile(energy, signed(1), signed(5), 0.25)
    return max(FAINTEST_STEP**2, ABOVE_NOISE * quartile if overall < HEAVY_TAIL * quartile else 0.0)
