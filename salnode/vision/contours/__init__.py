"""Salient contours: orientation energy, a threshold from its distribution, thinning and linking."""

import math

import numpy as np

from salnode.arrays import Bools, Bytes, Floats
from salnode.settings.sections import Contours
from salnode.vision.contours.energy import frame_sigma, grey_energy
from salnode.vision.contours.support import contour_logits, find_candidates
from salnode.vision.contours.thresholds import SLOPE, noise_floor, threshold_map
from salnode.vision.contours.tracing import Chains, Polylines, Ridges, find_ridges, link, strong_stretches
from salnode.vision.importance.scene import Scene
from salnode.vision.nn.runtime import Network

WEAK, STRONG = -0.8, -0.3
"""Log odds at which a fitted contour goes on, and at which one starts."""


def energy_contours(image_bgr: Bytes, scene: Scene, settings: Contours) -> Polylines:
    """Sarma's contours: the ridges of grey-level energy that pass his threshold."""
    planes = grey_energy(image_bgr)
    energy = planes[2]
    ridges = find_ridges(planes, threshold_map(energy, settings.method, settings.threshold, settings.percentile))
    above_noise = energy.take(ridges.pixels) > noise_floor(energy, frame_sigma(energy))
    return _trace(ridges, link(ridges, energy.shape), np.ones_like(above_noise), above_noise, scene, settings)


def fitted_contours(network: Network, lab: Floats, scene: Scene, settings: Contours) -> Polylines:
    """The ridges that the fitted function supports. Doubling the threshold asks for four times the odds."""
    strictness = settings.threshold / SLOPE
    candidates = find_candidates(lab, scene, strictness)
    logits = contour_logits(network, candidates) - 2 * math.log(strictness)
    return _trace(
        candidates.ridges, candidates.chains, logits > WEAK, (logits > STRONG) & candidates.above_noise, scene, settings
    )


def _trace(ridges: Ridges, chains: Chains, weak: Bools, strong: Bools, scene: Scene, settings: Contours) -> Polylines:
    if scene.planes.ignored is not None:
        weak &= scene.planes.ignored.take(ridges.pixels) == 0
    return Polylines(*strong_stretches(ridges.points, *chains, weak, strong, settings.shortest))
