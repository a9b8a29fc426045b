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
LARGE = 0.1
"""An object covering less of the frame than this ranks below an equally important one that is larger."""


class Target(NamedTuple):
    """In working pixels. Positions are complex numbers, x + iy."""

    importance: float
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
        group = np.where(stands_out, np.arange(len(importance), dtype=np.int32), np.int32(-1))
    areas = segments.graph.sums[:, :1]
    table = np.concatenate(
        [segments.graph.sums[:, :4], segments.geometry.moments[:, :2], areas * importance[:, None]], axis=1
    )
    totals = add_rows(table, group, len(group))
    members: dict[int, list[int]] = {}
    for region, number in enumerate(group.tolist()):
        if number >= 0:
            members.setdefault(number, []).append(region)
    if not members:
        return []
    rows = dict(zip(members, totals.take(list(members), axis=0).tolist(), strict=True))
    worth = {number: row[6] / row[0] for number, row in rows.items()}
    if ranking.unit == "objects":
        for number, row in rows.items():
            worth[number] = _allow_for_size(worth[number], row[0] / segments.labels.size, ranking.threshold)
    points, bounds = inner_points(segments.runs, group, totals, importance, *segments.labels.shape)
    targets = []
    for number in sorted(worth, key=worth.__getitem__, reverse=True)[: ranking.fixations + SPARE_TARGETS]:
        area, lightness, red, yellow, x, y, _ = rows[number]
        colour = (lightness / area, red / area, yellow / area)
        point, box = complex(*points[number].tolist()), tuple(bounds[number].tolist())
        targets.append(Target(worth[number], point, complex(x, y) / area, box, area, colour, members[number]))
    return targets


def _allow_for_size(importance: float, share: float, threshold: float) -> float:
    """Draw a small object's importance toward the threshold, in log odds, where the order survives saturation."""
    kept = 0.55 + 0.45 * math.sqrt(min(share / LARGE, 1))
    return 1 / (1 + math.exp(-kept * logit(importance) - (1 - kept) * logit(threshold)))


@kernel
def inner_points(
    runs: Ints, group: Ints, totals: Floats, importance: Floats, height: int, width: int
) -> tuple[Ints, Ints]:
    """For each group of regions, the x and y of a pixel that is deep, important and central; and the group's bounds.

    Depth is the distance to the group's outline along the pixel's row or column, so a ring's point is on the ring.
    `totals` has each group's area in column 0 and its sums of x and y in columns 4 and 5.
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
        centre_x, centre_y, deep_enough = totals[number, 4] / area, totals[number, 5] / area, 0.25 * np.sqrt(area)
        worth = importance[runs[run, 0]] / deep_enough
        if worth * deep_enough - 0.3 * (y - centre_y) ** 2 / area <= best[number]:
            continue
        for x in range(start, end):
            depth = min(min(above[y + 1, x], below[y + 1, x]), min(x + 1 - spans[run, 0], spans[run, 1] - x))
            score = worth * min(depth, deep_enough) - 0.3 * ((x - centre_x) ** 2 + (y - centre_y) ** 2) / area
            if score > best[number]:
                best[number], points[number, 0], points[number, 1] = score, x, y
    return points, bounds
