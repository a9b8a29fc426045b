"""Things worth a fixation: single regions, or the regions of one object."""

import math
from typing import NamedTuple

import numpy as np

from salnode.arrays import Floats, Ints
from salnode.importance.grouping import group_objects
from salnode.importance.scene import Scene
from salnode.kernels import kernel
from salnode.kernels.graphs import add_rows

SPARE_TARGETS = 6
"""Beyond the path's length, so that a track just off the path keeps its id."""
FAINTEST_CONTRAST = 5.0
PULL = 0.7
"""A region pulls its object's point toward itself by its odds to this power."""
USUAL_MARGIN = 6.0
"""Log odds beyond these come from a preference or from motion, and count in full at any size."""
SIZE_POWER = 0.25
LARGE = 0.1
"""An object covering less of the frame than this ranks below an equally important one that is larger."""


class Target(NamedTuple):
    """In working pixels. Positions are complex numbers, x + iy."""

    odds: float
    """Importance as log odds."""
    margin: float
    """How far its log odds pass the threshold, before size is counted."""
    point: complex
    """Well inside it."""
    centre: complex
    bounds: tuple[float, float, float, float]
    """Left, top, right and bottom edges; a pixel's own edges are at its index and its index plus 1."""
    area: float
    colour: tuple[float, float, float]
    regions: list[int]


def logit(chance: float) -> float:
    chance = min(max(chance, 1e-6), 1 - 1e-6)
    return math.log(chance / (1 - chance))


def find_targets(scene: Scene, importance: Floats) -> list[Target]:
    """The regions or objects that stand out, most important first."""
    segments, ranking = scene.segments, scene.ranking
    stands_out = (importance >= ranking.threshold) & (scene.perimeters > 0)
    if ranking.unit == "objects":
        group = group_objects(scene, stands_out)
    else:
        # Patches of noise differ far less from each other than the pixels across their borders do.
        roughness = scene.along(segments.graph.borders[:, 1])
        stands_out &= scene.contrasts > np.maximum(0.5 * roughness, FAINTEST_CONTRAST)
        group = np.where(stands_out, np.arange(len(importance), dtype=np.int32), np.int32(-1))
    sums, odds = segments.graph.sums, np.log((importance + 1e-6) / (1.000001 - importance))
    places = np.concatenate([sums[:, :1], segments.geometry.moments[:, :2]], axis=1)
    pull = np.exp(PULL * odds)[:, None]
    totals = add_rows(
        np.concatenate([places, pull * places, sums[:, 1:4], sums[:, :1] * odds[:, None]], axis=1), group, len(group)
    )
    members: dict[int, list[int]] = {}
    for region, number in enumerate(group.tolist()):
        if number >= 0:
            members.setdefault(number, []).append(region)
    if not members:
        return []
    points, bounds = inner_points(segments.runs, group, totals, odds, *segments.labels.shape)
    threshold, targets = logit(ranking.threshold), []
    columns = (table.take(list(members), axis=0).tolist() for table in (totals, points, bounds))
    for regions, row, point, box in zip(members.values(), *columns, strict=True):
        area, x, y, _, _, _, lightness, red, yellow, summed_odds = row
        margin = summed_odds / area - threshold
        # Size counts in log odds, where the order survives saturation, and never takes a thing under the threshold.
        kept = min(area / (LARGE * segments.labels.size), 1) ** SIZE_POWER if ranking.unit == "objects" else 1
        colour = (lightness / area, red / area, yellow / area)
        centre = complex(x, y) / area
        targets.append(
            Target(
                threshold + margin - (1 - kept) * min(margin, USUAL_MARGIN),
                margin,
                complex(*point),
                centre,
                tuple(box),
                area,
                colour,
                regions,
            )
        )
    return sorted(targets, key=lambda target: -target.odds)[: ranking.fixations + SPARE_TARGETS]


@kernel
def inner_points(runs: Ints, group: Ints, totals: Floats, odds: Floats, height: int, width: int) -> tuple[Ints, Ints]:
    """For each group of regions, the x and y of a pixel that is deep, important and central; and the group's bounds.

    Depth is the distance to the group's outline along the pixel's row or column, so a ring's point is on the ring.
    `totals` has each group's area in column 0, and its pull and sums of pulled x and y in columns 3 to 5.
    """
    owner = np.empty((height + 2, width), np.int32)
    owner[:] = -1
    spans = np.empty((len(runs), 2), np.int32)  # the run, widened over the neighbours that are in its group
    for run in range(len(runs)):
        number = group[runs[run, 0]]
        if number >= 0:
            owner[runs[run, 1] + 1, runs[run, 2] : runs[run, 3]] = number
        joined = runs[run, 2] > 0 and group[runs[run - 1, 0]] == number
        spans[run, 0] = spans[run - 1, 0] if joined else runs[run, 2]
    above, below = np.zeros((height + 2, width), np.int32), np.zeros((height + 2, width), np.int32)
    for y in range(1, height + 1):
        up = height + 1 - y
        for x in range(width):
            above[y, x] = np.int32(1) + (above[y - 1, x] if owner[y, x] == owner[y - 1, x] else np.int32(0))
        for x in range(width):
            below[up, x] = np.int32(1) + (below[up + 1, x] if owner[up, x] == owner[up + 1, x] else np.int32(0))
    points, bounds = np.zeros((len(group), 2), np.int32), np.zeros((len(group), 4), np.int32)
    best = np.empty(len(group), np.float32)
    for number in range(len(group)):
        best[number], bounds[number, 0], bounds[number, 1] = -np.inf, width, height
    for run in range(len(runs) - 1, -1, -1):
        number, y, start, end = group[runs[run, 0]], runs[run, 1], runs[run, 2], runs[run, 3]
        spans[run, 1] = spans[run + 1, 1] if end < width and group[runs[run + 1, 0]] == number else end
        if number < 0:
            continue
        bounds[number, 0], bounds[number, 1] = min(bounds[number, 0], start), y
        bounds[number, 2], bounds[number, 3] = max(bounds[number, 2], end), max(bounds[number, 3], y + 1)
        area = totals[number, 0]
        centre_x, centre_y = totals[number, 4] / totals[number, 3], totals[number, 5] / totals[number, 3]
        deep_enough, worth = 0.2 * np.sqrt(area), 0.25 * odds[runs[run, 0]] - (y - centre_y) ** 2 / area
        if worth + 1 <= best[number]:
            continue
        for x in range(start, end):
            depth = min(min(above[y + 1, x], below[y + 1, x]), min(x + 1 - spans[run, 0], spans[run, 1] - x))
            score = worth + min(depth / deep_enough, 1.0) - (x - centre_x) ** 2 / area
            if score > best[number]:
                best[number], points[number, 0], points[number, 1] = score, x, y
    return points, bounds
