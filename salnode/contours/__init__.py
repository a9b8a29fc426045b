"""Salient contours: orientation energy, a threshold from its distribution, thinning and linking."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from salnode.arrays import Bools, Bytes, Floats, Ints
from salnode.contours.energy import energy_vectors, magnitude
from salnode.contours.support import find_candidates, weigh
from salnode.contours.thresholds import local_oed, local_sigma, noise_floor
from salnode.contours.tracing import Chains, Ridges, find_ridges, link, strong_stretches
from salnode.importance.network import Network
from salnode.importance.scene import Scene
from salnode.settings.sections import Contours

WEAK, STRONG = -0.6, 0.0
"""Log odds at which a fitted contour goes on, and at which one starts."""


class Polylines(NamedTuple):
    points: Floats
    """(points, 2): x and y in working pixels."""
    stretches: Ints
    """(lines, 2): where in `points` each line starts and ends."""


def energy_contours(image_bgr: Bytes, scene: Scene, settings: Contours) -> Polylines:
    """Sarma's contours: the ridges of grey-level energy that pass his threshold."""
    vectors = energy_vectors(cv2.cvtColor(image_bgr, cv2.COLOR_BGR2GRAY) * np.float32(100 / 255))
    energy = magnitude(vectors)
    ridges = find_ridges(vectors, energy, local_oed(*local_sigma(energy), settings.threshold))
    strong = energy.take(ridges.pixels) > noise_floor(energy)
    return _trace(ridges, link(ridges, energy.shape), np.ones_like(strong), strong, scene, settings)


def fitted_contours(network: Network, lab: Floats, scene: Scene, settings: Contours) -> Polylines:
    """The ridges that the fitted function supports. Doubling the threshold asks for four times the odds."""
    candidates = find_candidates(lab, scene)
    odds = weigh(network, candidates) - 2 * math.log(settings.threshold / Contours().threshold)
    return _trace(candidates.ridges, candidates.chains, odds > WEAK, odds > STRONG, scene, settings)


def _trace(ridges: Ridges, chains: Chains, weak: Bools, strong: Bools, scene: Scene, settings: Contours) -> Polylines:
    if "ignored" in scene.planes:
        weak = weak & (scene.planes["ignored"].take(ridges.pixels) == 0)
    return Polylines(
        ridges.points.take(chains.order, axis=0), strong_stretches(*chains, weak, strong, settings.shortest)
    )
