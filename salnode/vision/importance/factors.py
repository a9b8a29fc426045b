"""The factors of importance that come from the regions alone. Each gives every region a value from 0 to 1."""

import math
from collections.abc import Callable
from functools import lru_cache, partial

import cv2
import numpy as np

from salnode.arrays import Array, Floats
from salnode.result import KINDS
from salnode.vision.cues.faces import HEAD_ASPECT
from salnode.vision.importance.change import change
from salnode.vision.importance.osberger import border, centre, grey_contrast, shape
from salnode.vision.importance.scene import Scene
from salnode.vision.kernels import f32, kernel

FULL_CONTRAST = 50.0
FULL_CHROMA = 30.0
SAME_COLOUR, VERY_SAME_COLOUR = 25.0, 12.0
SKIN_HUE_DEG = 50.0


def _stretched(values: Array) -> Array:
    """Scaled to fill 0..1 within the frame. Lau (2000), 3.1.1."""
    return cv2.normalize(values, values, 0, 1, cv2.NORM_MINMAX)


def foreground(scene: Scene) -> Array:
    """How little of a region's outline is the frame's edge, or that of a background it was cut from. Lau (2000), 3.10.

    A region's group is itself and the regions of its colour that touch the frame's edge. The smaller its share of
    that group, the likelier it is a scrap of the same surface, cut off by something in front.
    """
    on_edge, areas = scene.segments.geometry.frame_border, scene.areas
    outline, touches = scene.perimeters + on_edge, np.sign(on_edge)
    values = np.array([on_edge, outline * touches, areas * touches])
    group_edge, group_outline, group_area = sum_over_alike(scene.colours, values, VERY_SAME_COLOUR)
    occlusion = np.maximum(1 - 2 * areas / (group_area + areas - values[2]), 0)
    return _stretched(-np.maximum(on_edge / outline, occlusion * group_edge / (group_outline + 1e-6)))


def contrast(scene: Scene) -> Array:
    """Lau (2000), 3.6, on a fixed scale, so that the faint patches of a bare wall stay faint."""
    scaled: Array = scene.contrasts / FULL_CONTRAST
    return np.minimum(scaled, 1)


def _near_hue(scene: Scene, hue_deg: float, full_chroma: float) -> Array:
    """Lau (2000), 3.7."""
    red, yellow, angle = scene.colours[1], scene.colours[2], math.radians(hue_deg)
    chroma = np.hypot(red, yellow) + 1e-6
    apart = 1 - (red * math.cos(angle) + yellow * math.sin(angle)) / chroma
    near: Array = np.exp(apart * apart * -100) * np.tanh(chroma / full_chroma)
    return near


def hue(scene: Scene) -> Array:
    return _near_hue(scene, scene.ranking.hue_deg, FULL_CHROMA)


def skin(scene: Scene) -> Array:
    """Lau (2000), 6.4.1. Skin is seldom vivid, so little chroma is needed."""
    return _near_hue(scene, SKIN_HUE_DEG, FULL_CHROMA / 3)


@lru_cache(maxsize=16)
def _centrality(height: int, width: int) -> Floats:
    down, across = (np.minimum(1, 2 - 4 * np.abs((np.arange(n) + 0.5) / n - 0.5)) for n in (height, width))
    return np.outer(down, across).astype(np.float32)


def location(scene: Scene) -> Array:
    """Lau (2000), 3.9."""
    return _stretched(scene.segments.mean_of(_centrality(*scene.segments.labels.shape)))


def size(scene: Scene) -> Array:
    """Lau (2000), 3.2."""
    share: Array = scene.areas / (scene.ranking.full_size * scene.segments.labels.size)
    return np.minimum(share, 1)


def saturation(scene: Scene) -> Array:
    """Lau (2000), 3.8: chroma, of which pure red has about 100."""
    chroma: Array = np.hypot(scene.means[:, 1], scene.means[:, 2])
    return np.minimum(chroma / 100, 1)


def ellipse(scene: Scene) -> Array:
    """How like a filled ellipse of 1:1.5 a region is, at any tilt. Lau (2000), 6.4.1."""
    areas = scene.segments.graph.areas
    x, y, xx, xy, yy = scene.segments.geometry.moments.T.astype(np.float64) / areas
    xx, xy, yy = xx - x * x, xy - x * y, yy - y * y
    middle, gap = (xx + yy) / 2, np.hypot((xx - yy) / 2, xy)
    long, short = np.sqrt(np.maximum([middle + gap, middle - gap], 1 / 12))
    # Of all shapes with these moments the ellipse has most area; of all with this area and aspect, least outline.
    filled = np.minimum(areas / (4 * np.pi * long * short), 1)
    outline = scene.perimeters + scene.segments.geometry.frame_border
    smooth = np.minimum(8 * (np.sqrt(np.maximum(xx, 0)) + np.sqrt(np.maximum(yy, 0))) / outline, 1)
    likeness: Array = filled**4 * smooth * np.exp(-((np.log(long / short / HEAD_ASPECT) / 0.4) ** 2))
    return likeness


def popout(scene: Scene) -> Array:
    """Contrast with the surroundings, times the region's share of all that has its colour. The odd one out wins."""
    enclosed = scene.perimeters / (scene.perimeters + scene.segments.geometry.frame_border)
    share = scene.areas / sum_over_alike(scene.colours, scene.areas[None], SAME_COLOUR)[0]
    odd: Array = contrast(scene) * share * np.maximum(3 * enclosed - 2, 0)
    return odd


def backdrop(scene: Scene) -> Array | None:
    """How much of what has just this colour is off any object. It unmasks ground seen through a gap."""
    salient, objectness = scene.mean_of(scene.planes.context), scene.mean_of(scene.planes.objectness)
    if salient is None or objectness is None:
        return None
    areas = np.array([scene.areas * (1 - np.maximum(salient, objectness)), scene.areas])
    off_object, alike = sum_over_alike(scene.colours, areas, VERY_SAME_COLOUR)
    share: Array = off_object / alike
    return share * share  # a thing may well share its colour with a little of the backdrop


@kernel
def sum_over_alike(colours: Floats, values: Array, tolerance: float) -> Floats:
    """For each region, the sums of (kinds, regions) `values` over all regions, counted by closeness in colour."""
    kinds, count = values.shape
    sums, close = np.zeros((kinds, count), np.float32), np.empty(count, np.float32)
    for other in range(count):
        for one in range(count):
            apart = (colours[0, one] - colours[0, other]) ** 2 + (colours[1, one] - colours[1, other]) ** 2
            apart += (colours[2, one] - colours[2, other]) ** 2
            close[one] = max(f32(1) - apart / f32(tolerance * tolerance), f32(0)) ** 2
        for kind in range(kinds):
            for one in range(count):
                sums[kind, one] += values[kind, other] * close[one]
    return sums


def likeness(scene: Scene) -> Array | None:
    """How close a region's colour is to one of the sought thing's. Shade counts for half."""
    if scene.sought is None:
        return None
    apart = (((scene.means[:, None, :3] - scene.sought) * (0.5, 1, 1)) ** 2).sum(axis=2).min(axis=1)
    close: Array = np.maximum(1 - apart / SAME_COLOUR**2, 0) ** 2
    return close


def gaze(scene: Scene) -> Array | None:
    """How much people look at a region's object, at its best spot; or at the region itself, if it is on none."""
    own = scene.mean_of(scene.planes.gaze)
    return None if own is None else np.maximum(own, scene.objects.factors[-1])


def _of_kind(kind: int, scene: Scene) -> Array | None:
    """The chance that a region's object is of a kind, times the confidence that it is an object at all."""
    return scene.objects.factors[kind] if scene.maps else None


FACTORS: dict[str, Callable[[Scene], Array | None]] = {
    "context": lambda scene: scene.mean_of(scene.planes.context),
    "motion": lambda scene: scene.mean_of(scene.planes.motion),
    "nearness": lambda scene: scene.mean_of(scene.planes.nearness),
    "face": lambda scene: scene.mean_of(scene.planes.face),
    **{name: partial(_of_kind, kind) for kind, name in enumerate(KINDS)},
    **{
        factor.__name__: factor
        for factor in (
            *(gaze, popout, backdrop, change, likeness),
            *(foreground, contrast, hue, location, size, saturation, skin, ellipse),
            *(grey_contrast, shape, centre, border),
        )
    },
}
