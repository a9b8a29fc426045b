"""The thresholds that Sarma (2003) derives his own from, or compares it with: III.D, IV.B and V.A."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from salnode.arrays import Array, Floats
from salnode.vision.contours.energy import frame_sigma, oriented_energy

BINS = 100


def local_percentile(energy: Floats, percentile: float, window: int) -> Floats:
    """The percentile of `energy` in the window round each pixel."""
    windows = sliding_window_view(np.pad(energy, window // 2, "symmetric"), (window, window))
    place = round(percentile / 100 * (window**2 - 1))
    return np.array([np.partition(row.reshape(len(row), -1), place)[:, place] for row in windows])


def distribution(energy: Array) -> tuple[Array, Array]:
    """The orientation energy distribution (3.7): 101 bin edges from 0 to the largest energy, and each bin's share."""
    counts, edges = np.histogram(energy, BINS, (0, float(energy.max()) or 1))
    return edges, counts / counts.sum()


def half_normal(edges: Array, width: float) -> Array:
    """Each bin's share of a half-normal distribution whose σ is `width` (3.9)."""
    middles = (edges[:-1] + edges[1:]) / 2
    heights: Array = np.exp(-(middles**2 - middles[0] ** 2) / (2 * width**2))
    return heights / float(heights.sum())


@cache
def _white_noise_energy() -> Floats:
    energy: Floats = oriented_energy(np.random.default_rng(0).random((256, 256), np.float32))[2]
    return energy / np.float32(frame_sigma(energy))


def white_noise(edges: Array, width: float) -> Array:
    """Each bin's share of the energy in uniform white noise, scaled so that its σ is `width` (V.A)."""
    counts, _ = np.histogram(_white_noise_energy() * width, edges)
    shares: Array = counts / max(int(counts.sum()), 1)
    return shares


def second_crossing(energy: Array, baseline: str = "half-normal") -> float:
    """L2: the energy from which a picture's distribution rises above the baseline again. Infinite if it never does.

    The sparse bins of a small picture cross the `half-normal` or `white-noise` baseline many times by chance. Of
    the crossings above σ, this is the one past which the picture's tail outweighs the baseline's by most.
    """
    if baseline not in ("half-normal", "white-noise"):
        raise ValueError(f"baseline must be half-normal or white-noise; got {baseline!r}")
    if not (width := frame_sigma(energy)):
        return np.inf
    edges, shares = distribution(energy)
    excess = shares - (half_normal if baseline == "half-normal" else white_noise)(edges, width)
    middles = (edges[:-1] + edges[1:]) / 2
    tails = excess[::-1].cumsum()[::-1]
    rises = 1 + np.flatnonzero((excess[:-1] <= 0) & (excess[1:] > 0) & (middles[1:] > width) & (tails[1:] > 0))
    if not len(rises):
        return np.inf
    after = rises[tails[rises].argmax()]
    return float(np.interp(0, excess[after - 1 : after + 1], middles[after - 1 : after + 1]))
