"""Things worth a fixation: single regions, or the regions of one object."""

import math
from typing import NamedTuple

import numpy as np

from salnode.arrays import Floats, Ints
from salnode.vision.importance.grouping import group_objects
from salnode.vision.importance.scene import Scene
from salnode.vision.kernels import kernel, unsigned

SPARE_TARGETS = 6
"""Beyond the path's length, so that a track just off the path keeps its id."""
FAINTEST_CONTRAST = 5.0
PULL = 0.5
"""A region pulls its object's point and importance toward its own by its odds to this power."""
DEEP = 0.1
"""A point is deep enough at 2 pixels plus this times the root of the area."""
DEPTH_WORTH, LOGIT_WORTH, DOUBT_COST, CENTRE_WORTH = 1.5, 0.25, 8.0, 0.6
"""In a point's score: full depth; each of its region's log odds; the root of 1 - `context`; being at the centre."""
CORE = 1.0
"""The log odds by which a region may fall short of the one under the point, and still be as good to aim at."""
USUAL_MARGIN = 9.0
"""Log odds beyond these come from a preference, and count in full at any size."""
SIZE_POWER, CUT_POWER = 0.16, 1.5
"""A small thing that the frame cuts may be the corner of anything, so its size counts against it more."""
LARGE = 0.1
"""An object covering less of the frame than this ranks below an equally important one that is larger."""


class Target(NamedTuple):
    """In working pixels. Positions are complex numbers, x + iy."""

    logit: float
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
    core: list[int]
    """Those of its regions that are about as important as the one under `point`."""


def to_logit(chance: float) -> float:
    chance = min(max(chance, 1e-6), 1 - 1e-6)
    return math.log(chance / (1 - chance))


def find_targets(scene: Scene, importance: Floats) -> list[Target]:
    """The regions or objects that stand out, most important first."""
    segments, ranking = scene.segments, scene.ranking
    salient = (importance >= ranking.threshold) & (scene.perimeters > 0)
    if ranking.unit == "objects":
        group = group_objects(scene, salient)
    else:
        # Patches of noise differ far less from each other than the pixels across their borders do.
        salient &= scene.contrasts > np.maximum(0.5 * scene.steps, FAINTEST_CONTRAST)
        group = np.arange(1, len(importance) + 1, dtype=np.int32) * salient - 1
    totals, logits = _add_up(group, importance, segments.graph.sums, segments.geometry.moments)
    members: dict[int, list[int]] = {}
    for region, number in enumerate(group.tolist()):
        if number >= 0:
            members.setdefault(number, []).append(region)
    if not members:
        return []
    height, width = segments.labels.shape
    sure = scene.planes["context"] if "context" in scene.planes else np.ones(segments.labels.shape, np.float32)
    points, bounds = inner_points(segments.runs, group, totals, logits, sure)
    threshold, region_logits, targets = to_logit(ranking.threshold), logits.tolist(), []
    for number, regions in members.items():
        area, x, y, pull, _, _, lightness, red, yellow, pulled_logit = totals[number].tolist()
        point, box = complex(*points[number].tolist()), tuple(bounds[number].tolist())
        margin = pulled_logit / pull - threshold
        # Size counts in log odds, where the order survives saturation, and never takes a thing under the threshold.
        kept = min(area / (LARGE * segments.labels.size), 1) ** SIZE_POWER if ranking.unit == "objects" else 1
        if kept < 1 and (min(box[:2]) == 0 or box[2] == width or box[3] == height):
            kept *= kept**CUT_POWER
        colour = (lightness / area, red / area, yellow / area)
        least = region_logits[segments.labels.item(int(point.imag), int(point.real))] - CORE
        core = [region for region in regions if region_logits[region] >= least]
        worth = threshold + margin - (1 - kept) * min(margin, USUAL_MARGIN)
        targets.append(Target(worth, margin, point, complex(x, y) / area, box, area, colour, regions, core))
    return sorted(targets, key=lambda target: -target.logit)[: ranking.fixations + SPARE_TARGETS]


@kernel
def _add_up(group: Ints, importance: Floats, sums: Floats, moments: Floats) -> tuple[Floats, Floats]:
    """Each group's sums over its pixels of: 1, x and y; those times their pull; L*, a*, b*; pulled log odds.

    Also each region's log odds.
    """
    totals, logits = np.zeros((len(group), 10), np.float32), np.zeros(len(group), np.float32)
    for region in range(len(group)):
        if group[region] >= 0:
            number, area = unsigned(group[region]), sums[region, 0]
            logits[region] = math.log((importance[region] + 1e-6) / (1.000001 - importance[region]))
            for column in range(3):
                place = moments[region, column - 1] if column else area
                totals[number, column] += place
                totals[number, 3 + column] += place * math.exp(PULL * logits[region])
                totals[number, 6 + column] += sums[region, 1 + column]
            totals[number, 9] += area * math.exp(PULL * logits[region]) * logits[region]
    return totals, logits


@kernel
def inner_points(runs: Ints, group: Ints, totals: Floats, logits: Floats, sure: Floats) -> tuple[Ints, Ints]:
    """For each group of regions, the x and y of a pixel that is deep, important and central; and the group's bounds.

    Depth is the distance to the group's outline along the pixel's row or column, so a ring's point is on the ring.
    `totals` has each group's area in column 0, and its pull and sums of pulled x and y in columns 3 to 5.
    """
    height, width = sure.shape
    owner = np.zeros((height + 2, width), np.int32)
    spans = np.empty((len(runs), 2), np.int32)  # the run, widened over the neighbours that are in its group
    for run in range(len(runs)):
        number = group[runs[run, 0]]
        if number >= 0:
            for x in range(runs[run, 2], runs[run, 3]):
                owner[runs[run, 1] + 1, unsigned(x)] = 1 + number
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
        deep_enough, worth, down = 2 + DEEP * np.sqrt(area), LOGIT_WORTH * logits[runs[run, 0]], (y - centre_y) ** 2
        if worth + DEPTH_WORTH + CENTRE_WORTH - down / area <= best[number]:
            continue
        for x in range(start, end):
            depth = min(min(above[y + 1, x], below[y + 1, x]), min(x + 1 - spans[run, 0], spans[run, 1] - x))
            off_centre = down + (x - centre_x) ** 2
            score = worth + DEPTH_WORTH * min(depth / deep_enough, 1.0) - DOUBT_COST * np.sqrt(max(1 - sure[y, x], 0))
            score += CENTRE_WORTH / (1 + off_centre / 4) - off_centre / area
            if score > best[number]:
                best[number], points[number, 0], points[number, 1] = score, x, y
    return points, bounds
