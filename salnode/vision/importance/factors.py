"""The factors of importance that come from the regions alone. Each gives every region a value from 0 to 1."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from salnode.arrays import Array, Floats, Ints
from salnode.kinds import KINDS
from salnode.vision.cues.faces import HEAD_ASPECT
from salnode.vision.importance.change import change
from salnode.vision.importance.osberger import border, centre, grey_contrast, shape
from salnode.vision.importance.scene import (
    AREA,
    CONTEXT,
    CONTRAST,
    GAZE,
    ISOLATION,
    MOTION,
    OBJECTNESS,
    PERIMETER,
    Scene,
)
from salnode.vision.kernels import f32, inlined, kernel, unsigned

FULL_CONTRAST = 50.0
FULL_CHROMA = 30.0
SAME_COLOUR, VERY_SAME_COLOUR = 25.0, 12.0
SKIN_HUE_DEG = 50.0


@kernel
def _stretched(values: Floats) -> Floats:
    """Scaled in place to fill 0..1 within the frame. Lau (2000), 3.1.1."""
    least = most = values[0]
    for value in values:
        least, most = min(least, value), max(most, value)
    for region in range(len(values)):
        values[region] = (values[region] - least) / (most - least) if most > least else 0
    return values


def foreground(scene: Scene) -> Array:
    """How little of a region's outline is the frame's edge, or that of a background it was cut from. Lau (2000), 3.10.

    A region's group is itself and the regions of its colour that touch the frame's edge. The smaller its share of
    that group, the likelier it is a scrap of the same surface, cut off by something in front.
    """
    return _foreground(scene.table, scene.segments.geometry.frame_border)


@kernel
def _foreground(table: Floats, on_edge: Floats) -> Floats:
    areas, perimeters = table[AREA], table[PERIMETER]
    values, factor = np.zeros((3, len(areas)), np.float32), np.empty(len(areas), np.float32)
    for region, edge in enumerate(on_edge):
        if edge:
            values[0, region], values[1, region], values[2, region] = edge, perimeters[region] + edge, areas[region]
    group = sum_over_alike(table, values, VERY_SAME_COLOUR)
    for region, edge in enumerate(on_edge):
        group_edge, group_outline, group_area = group[0, region], group[1, region], group[2, region]
        occlusion = max(1 - 2 * areas[region] / (group_area + areas[region] - values[2, region]), 0)
        factor[region] = -max(edge / (perimeters[region] + edge), occlusion * group_edge / (group_outline + 1e-6))
    return _stretched(factor)


def contrast(scene: Scene) -> Array:
    """Lau (2000), 3.6, on a fixed scale, so that the faint patches of a bare wall stay faint."""
    return _saturating(scene.table[CONTRAST], FULL_CONTRAST)


@kernel
def _saturating(values: Floats, full: float) -> Floats:
    shares = np.empty(len(values), np.float32)
    for region, value in enumerate(values):
        shares[region] = min(value / full, 1.0)
    return shares


@kernel
def _near_hue(colours: Floats, hue_deg: float, full_chroma: float) -> Floats:
    """Lau (2000), 3.7."""
    near, angle = np.empty(colours.shape[1], np.float32), math.radians(hue_deg)
    for region in range(len(near)):
        red, yellow = colours[1, region], colours[2, region]
        chroma = math.sqrt(red * red + yellow * yellow) + 1e-6
        apart = 1 - (red * math.cos(angle) + yellow * math.sin(angle)) / chroma
        near[region] = math.exp(apart * apart * -100) * math.tanh(chroma / full_chroma)
    return near


def hue(scene: Scene) -> Array:
    return _near_hue(scene.table, float(scene.ranking.hue_deg), FULL_CHROMA)


def skin(scene: Scene) -> Array:
    """Lau (2000), 6.4.1. Skin is seldom vivid, so little chroma is needed."""
    return _near_hue(scene.table, SKIN_HUE_DEG, FULL_CHROMA / 3)


def location(scene: Scene) -> Array:
    """Lau (2000), 3.9."""
    return _location(scene.table, scene.segments.runs, *scene.segments.labels.shape)


@kernel
def _location(table: Floats, runs: Ints, height: int, width: int) -> Floats:
    """The weight is separable, so a run's sum of it is a difference of running sums."""
    running, factor = np.zeros(width + 1, np.float32), np.zeros(table.shape[1], np.float32)
    for x in range(width):
        running[x + 1] = running[x] + _centrality(x, width)
    for run in range(len(runs)):
        region, y, start, end = unsigned(runs[run, 0]), runs[run, 1], unsigned(runs[run, 2]), unsigned(runs[run, 3])
        factor[region] += _centrality(y, height) * (running[end] - running[start]) / table[AREA, region]
    return _stretched(factor)


@inlined
def _centrality(index: int, length: int) -> float:
    return min(1.0, 2 - 4 * abs((index + 0.5) / length - 0.5))


def size(scene: Scene) -> Array:
    """Lau (2000), 3.2."""
    return _saturating(scene.areas, float(scene.ranking.full_size * scene.segments.labels.size))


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
    outline = scene.table[PERIMETER] + scene.segments.geometry.frame_border
    smooth = np.minimum(8 * (np.sqrt(np.maximum(xx, 0)) + np.sqrt(np.maximum(yy, 0))) / outline, 1)
    likeness: Array = filled**4 * smooth * np.exp(-((np.log(long / short / HEAD_ASPECT) / 0.4) ** 2))
    return likeness


def popout(scene: Scene) -> Array:
    """Contrast with the surroundings, times the region's share of all that has its colour. The odd one out wins.

    What stands alone on a plain surface is compared only with others that do, and not with a far wall of its colour.
    """
    return _popout(scene.table, scene.segments.geometry.frame_border)


@kernel
def _popout(table: Floats, on_edge: Floats) -> Floats:
    areas, perimeters, contrasts, isolation = table[AREA], table[PERIMETER], table[CONTRAST], table[ISOLATION]
    values, odd = np.empty((2, len(areas)), np.float32), _saturating(contrasts, FULL_CONTRAST)
    for region, area in enumerate(areas):
        values[0, region], values[1, region] = area, area * isolation[region]
    alike = sum_over_alike(table, values, SAME_COLOUR)
    for region in range(len(odd)):
        enclosed = perimeters[region] / (perimeters[region] + on_edge[region])
        odd[region] *= areas[region] / alike[0, region] * max(3 * enclosed - 2, 0)
        odd[region] = max(odd[region], isolation[region] * values[1, region] / (alike[1, region] + f32(1e-6)))
    return odd


def backdrop(scene: Scene) -> Array | None:
    """How much of what has just this colour is off any object. It unmasks ground seen through a gap."""
    return _backdrop(scene.table) if scene.maps else None


@kernel
def _backdrop(table: Floats) -> Floats:
    areas, salient, objectness, isolation = table[AREA], table[CONTEXT], table[OBJECTNESS], table[ISOLATION]
    values, factor = np.empty((2, len(areas)), np.float32), np.empty(len(areas), np.float32)
    for region, area in enumerate(areas):
        values[0, region], values[1, region] = area * (1 - max(salient[region], objectness[region])), area
    sums = sum_over_alike(table, values, VERY_SAME_COLOUR)
    for region in range(len(areas)):  # squared, since a thing may well share its colour with a little of the backdrop
        factor[region] = (sums[0, region] / sums[1, region]) ** 2 * (1 - isolation[region])
    return factor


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
    return _gaze(scene.table, scene.objects.factors) if scene.maps else None


@kernel
def _gaze(table: Floats, of_objects: Floats) -> Floats:
    factor = np.empty(table.shape[1], np.float32)
    for region in range(len(factor)):
        factor[region] = max(table[GAZE, region], of_objects[-1, region])
    return factor


def _of_kind(kind: int, scene: Scene) -> Array | None:
    """The chance that a region's object is of a kind, times the confidence that it is an object at all."""
    return scene.objects.factors[kind] if scene.maps else None


FACTORS: dict[str, Callable[[Scene], Array | None]] = {
    "context": lambda scene: scene.table[CONTEXT] if scene.maps else None,
    "motion": lambda scene: None if scene.planes.motion is None else scene.table[MOTION],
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
