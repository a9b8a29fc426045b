"""The factors of Osberger and Maeder's model, as Lau (2000), 3.1.1, gives them. Their `size` is his."""

from functools import lru_cache

import numpy as np

from salnode.arrays import Array, Floats
from salnode.vision.importance.scene import PERIMETER, Scene

SHAPE_POWER = 1.75


def grey_contrast(scene: Scene) -> Array:
    """Equation 3.1, unsigned: lightness against the neighbours' mean, as a share of the frame's most."""
    pairs, lightness = scene.segments.graph.pairs, scene.means[:, 0]
    steps = np.bincount(pairs.ravel(), (lightness[pairs] - lightness[pairs[:, ::-1]]).ravel(), len(lightness))
    contrast: Array = np.abs(steps) / np.maximum(np.bincount(pairs.ravel(), minlength=len(lightness)), 1)
    return contrast / max(float(contrast.max()), 1e-6)


def shape(scene: Scene) -> Array:
    """Equation 3.3: long and thin, as a share of the frame's most."""
    thinness: Array = scene.table[PERIMETER] ** SHAPE_POWER / scene.segments.graph.areas
    return thinness / max(float(thinness.max()), 1e-6)


@lru_cache(maxsize=16)
def _middle_quarter(height: int, width: int) -> Floats:
    down, across = (np.abs((np.arange(n) + 0.5) / n - 0.5) < 0.25 for n in (height, width))
    return np.outer(down, across).astype(np.float32)


def centre(scene: Scene) -> Array:
    """Equation 3.4: the share of a region that is in the middle quarter of the frame."""
    return scene.segments.mean_of(_middle_quarter(*scene.segments.labels.shape))


def border(scene: Scene) -> Array:
    """Equation 3.5: 1 away from the frame's edge, 0 for a region that has half of it."""
    return 1 - np.minimum(scene.segments.geometry.frame_border / sum(scene.segments.labels.shape), 1)
