"""Salient contours: orientation energy, a threshold from its distribution, thinning and linking."""

import math
from typing import NamedTuple

import numpy as np

from salnode.arrays import Bytes, Floats, Ints
from salnode.settings.sections import Contours
from salnode.vision.contours.energy import frame_sigma, grey_energy
from salnode.vision.contours.snapping import snapped
from salnode.vision.contours.support import contour_logits, find_candidates, pool_along
from salnode.vision.contours.thresholds import SLOPE, noise_floor, threshold_map
from salnode.vision.contours.tracing import Chains, Polylines, find_chains, strong_stretches
from salnode.vision.importance.scene import Scene
from salnode.vision.kernels import kernel, unsigned
from salnode.vision.nn.runtime import Network

WEAK, STRONG = -0.8, -0.3
"""Log odds at which a fitted contour goes on, and at which one starts."""
_NO_LOGITS = np.zeros((0, 1), np.float32)


class Traced(NamedTuple):
    """The fields of `Polylines`, and the oriented energy whose ridges they are."""

    points: Floats
    starts: Ints
    planes: Floats


def energy_contours(image_bgr: Bytes, scene: Scene, settings: Contours) -> Traced:
    """Sarma's contours: the ridges of grey-level energy that pass his threshold."""
    planes, energy, overall, floor = _grey_energy(image_bgr)
    chains = find_chains(
        planes, threshold_map(energy, settings.method, settings.threshold, settings.percentile, overall)
    )
    return Traced(*_trace(chains, _NO_LOGITS, 0.0, planes, floor, scene.open_labels, settings.shortest), planes)


@kernel
def _grey_energy(image_bgr: Bytes) -> tuple[Floats, Floats, float, float]:
    """`grey_energy`; and its last plane, with that one's σ and noise floor."""
    planes = grey_energy(image_bgr)
    overall = frame_sigma(planes[2])
    return planes, planes[2], overall, noise_floor(planes[2], overall)


def fitted_contours(network: Network, lab: Floats, scene: Scene, settings: Contours) -> Traced:
    """The ridges that the fitted function supports. Doubling the threshold asks for four times the odds."""
    strictness = settings.threshold / SLOPE
    found = find_candidates(lab, scene, strictness)
    logits, handicap = contour_logits(network, found), 2 * math.log(strictness)
    chains, planes, floor, _ = found
    return Traced(*_trace(chains, logits, handicap, planes, floor, scene.open_labels, settings.shortest), planes)


def carried_contours(earlier: Traced, shifts: Ints, lab: Floats, settings: Contours) -> Traced:
    """The last frame's fitted contours, which were `block_shifts` further on, on this frame's ridges."""
    return Traced(*snapped(*earlier, shifts, lab, settings.shortest))


@kernel
def _trace(
    chains: Chains, logits: Floats, handicap: float, planes: Floats, floor: float, open_labels: Ints, shortest: int
) -> Polylines:
    """Hysteresis on each point's log odds, which are the first column of `logits`, pooled along its chain.

    Without any, every point has even odds.
    """
    pixels = chains.ridges.pixels
    pooled = pool_along(logits, chains.starts) if len(logits) else np.zeros(len(pixels), np.float32)
    weak, strong = np.empty(len(pixels), np.bool_), np.empty(len(pixels), np.bool_)
    strengths, labels = planes[2].reshape(-1), open_labels.reshape(-1)
    for point in range(len(pixels)):
        pixel, logit = unsigned(pixels[point]), pooled[point] - handicap
        weak[point] = (logit > WEAK) & (labels[pixel] >= 0)
        strong[point] = (logit > STRONG) & (strengths[pixel] > floor)
    return strong_stretches(chains, weak, strong, shortest)
