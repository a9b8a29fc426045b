"""Things worth a fixation: single regions, or the regions of one object."""

import math
from typing import NamedTuple

import numpy as np

from salnode.arrays import Array, Bytes, Floats, Ints
from salnode.vision.cues.context import APPEARANCE
from salnode.vision.importance.grouping import group_regions, single_regions
from salnode.vision.importance.objects import N_KINDS, THING
from salnode.vision.importance.points import inner_points
from salnode.vision.importance.ranking import Ranked
from salnode.vision.importance.scene import Scene
from salnode.vision.kernels import f32, inlined, kernel, unsigned
from salnode.vision.kernels.boxes import box_area, is_cut
from salnode.vision.kernels.sigmoid import sigmoid
from salnode.vision.segmentation.cleanup import MAX_REGIONS

SPARE_TARGETS = 12
"""Beyond the path's length, so that a track just off the path keeps its id."""
STRANGER = 0.45
UNVOTED = 0.1
"""A region that is on no object counts this much toward its target being a mere thing."""
PULL = 1.2
"""A region pulls its object's point and importance toward its own by its odds to this power."""
SOLIDITY = 2
"""It counts toward the centre by its importance to this power, so that a halo of backdrop hardly moves that."""
CORE = 1.0
"""The log odds by which a region may fall short of the one under the point, and still be as good to aim at."""
LARGE, SIZE_POWER, CUT_POWER = 0.1, 0.16, 2.4
"""A smaller share of the frame keeps only its ratio to this, to a power, of its margin; to a further one if cut."""
CUT_THING = 0.8
"""The share of its margin that a mere thing keeps at the frame's edge, where it is often the robot or the furniture."""
USUAL_MARGIN = 3.8
"""Log odds beyond these come from a preference, and count in full at any size."""
EYE_CATCHING, EYE_CATCHING_WORTH = 0.6, 5.0
"""`gaze` above the first counts this many times again, so that the path begins where people look."""

TARGET = np.dtype(
    [
        ("logit", "f8"),  # importance as log odds
        ("margin", "f8"),  # by how much its log odds pass the threshold, before size is counted
        ("area", "f8"),
        ("activity", "f8"),  # its mean `motion` or `change`; 1 if neither is measured
        ("centre", "c16"),
        ("focus", "c16"),  # its centre of importance
        ("point", "c16"),  # the spot to look at
        ("bounds", "f8", 4),  # left, top, right, bottom; a pixel's edges are at its index and its index plus 1
        ("colour", "f4", 3),
        ("kinds", "f4", N_KINDS),
        ("appearance", "f4", APPEARANCE),  # of length 1, or 0 if unknown
        ("stranger", "f8"),  # the cosine distance in appearance from which it cannot be a hidden track
        ("shared", "?"),  # whether it is one track's part of a target that several share
        ("part_of", "f8"),  # the mean area of the boxes that its regions voted for
    ],
    align=True,
)
"""In working pixels. Positions are complex numbers, x + iy."""
MEMBER, CORE_MEMBER = 1, 2
_ALL_ACTIVE = np.ones(MAX_REGIONS, np.float32)


class Targets(NamedTuple):
    """Most important first. Some may fall short of the threshold, and only keep tracks alive."""

    table: Array
    """Of `TARGET`."""
    members: Bytes
    """(targets, regions): `MEMBER`, or `CORE_MEMBER` for a region about as important as the one under the point."""


def to_logit(chance: float) -> float:
    chance = min(max(chance, 1e-6), 1 - 1e-6)
    return math.log(chance / (1 - chance))


def find_targets(scene: Scene, ranked: Ranked) -> Targets:
    """The regions or objects that stand out."""
    segments, ranking, planes = scene.segments, scene.ranking, scene.planes
    graph, geometry, by_objects = segments.graph, segments.geometry, ranking.unit == "objects"
    objects, (height, width) = scene.objects, segments.labels.shape
    if by_objects:
        votes = objects.of_region, objects.boxes, objects.kinds, planes.change is not None
        by_colour = planes.change is None and planes.bodies is None  # if not, a step in either of those will do
        looks = ranked.importance, float(ranking.threshold), scene.contrasts if by_colour else scene.steps, scene.steps
        group = group_regions(*votes, *looks, *graph, geometry.moments)
    else:
        group = single_regions(
            ranked.importance, float(ranking.threshold), scene.perimeters, scene.contrasts, scene.steps
        )
    activity = scene.mean_of(planes.motion if planes.change is None else planes.change)
    activity = _ALL_ACTIVE if activity is None else activity
    regions = graph.sums, geometry.bounds, geometry.moments
    table = _measure(group, ranked.logits, activity, *regions, objects.of_region, objects.boxes, objects.kinds)
    limit, threshold = ranking.fixations + SPARE_TARGETS, to_logit(ranking.threshold)
    gaze = ranked.names.index("gaze") if "gaze" in ranked.names else -1
    looked_at, worth = (_ALL_ACTIVE, 0.0) if gaze < 0 else (ranked.factors[gaze], float(ranked.weights[gaze]))
    table = _most_important(
        table, group, threshold, by_objects, looked_at, worth * EYE_CATCHING_WORTH, height, width, limit
    )
    inner_points(table, group, ranked.logits, segments.runs, scene)
    if scene.maps:
        _pool_appearance(table, group, segments.runs, scene.maps.appearance, height, width)
    targets = Targets(table, _members(table, group, ranked.logits, segments.labels))
    if planes.ignored is None:
        return targets
    clear = np.isfinite(table["point"])
    return Targets(table[clear], targets.members[clear])


@kernel
def _measure(
    group: Ints,
    logits: Floats,
    activity: Floats,
    sums: Floats,
    bounds: Ints,
    moments: Floats,
    voted: Ints,
    boxes: Floats,
    kinds: Floats,
) -> Array:
    """A `TARGET` for each number that may name a group, short of its margin, point and appearance."""
    table: Array = np.zeros(len(group), TARGET)
    pulls, solids = np.zeros(len(group)), np.zeros(len(group))
    for region in range(len(group)):
        if group[region] < 0:
            continue
        target, area, pull = table[group[region]], sums[region, 0], math.exp(PULL * logits[region])
        for side in range(4):
            edge = bounds[region, side]
            outer = edge < target.bounds[side] if side < 2 else edge > target.bounds[side]
            target.bounds[side] = edge if outer or not target.area else target.bounds[side]
        place = complex(moments[region, 0], moments[region, 1])
        solid = sigmoid(logits[region]) ** SOLIDITY
        target.area, target.centre = target.area + area, target.centre + solid * place
        target.focus, solids[group[region]] = target.focus + pull * place, solids[group[region]] + solid * area
        target.logit += pull * area * logits[region]
        target.activity += area * activity[region]
        pulls[group[region]] += pull * area
        for channel in range(3):
            target.colour[channel] += sums[region, 1 + channel]
        if voted[region] < 0:
            target.kinds[THING] += UNVOTED * area
            continue
        target.part_of += area * box_area(boxes[voted[region]])
        for kind in range(N_KINDS):
            target.kinds[kind] += area * kinds[voted[region], kind]
    for number, target in enumerate(table):
        if target.area:
            target.centre, target.focus = target.centre / solids[number], target.focus / pulls[number]
            target.logit, target.activity = target.logit / pulls[number], target.activity / target.area
            for channel in range(3):
                target.colour[channel] /= target.area
            target.stranger = STRANGER
            target.part_of, total = target.part_of / target.area, target.kinds.sum()
            for kind in range(N_KINDS):
                target.kinds[kind] /= total
    return table


@kernel
def _most_important(
    table: Array,
    group: Ints,
    threshold: float,
    size_counts: bool,
    looked_at: Floats,
    gaze_worth: float,
    height: int,
    width: int,
    limit: int,
) -> Array:
    """The first `limit` targets, with `group` renumbered to index them.

    Size counts in log odds, where the order survives saturation, and never takes a thing under the threshold.
    """
    ranks, gaze = np.full(len(table), -np.inf), np.zeros(len(table) + 1, np.float32)
    for region, number in enumerate(group):
        gaze[number] = max(gaze[number], looked_at[region])
    for number, target in enumerate(table):
        if target.area:
            target.margin = target.logit - threshold if size_counts else max(target.logit - threshold, 0.0)
            kept = min(target.area / (LARGE * height * width), 1.0) ** SIZE_POWER if size_counts else 1.0
            if is_cut(target.bounds, height, width):
                kept *= kept**CUT_POWER
                kept *= 1 - (1 - CUT_THING) * target.kinds[THING] * size_counts
            target.logit += gaze_worth * max(gaze[number] - EYE_CATCHING, 0.0) * (target.margin > 0)
            ranks[number] = target.logit = target.logit - (1 - kept) * min(max(target.margin, 0.0), USUAL_MARGIN)
    chosen, place, count = np.empty(limit, TARGET), np.full(len(table) + 1, -1, np.int32), 0
    while count < limit and ranks.max() > -np.inf:
        best = ranks.argmax()
        chosen[count], place[best], ranks[best] = table[best], count, -np.inf
        count += 1
    for region in range(len(group)):
        group[region] = place[group[region]]
    return chosen[:count]


@kernel
def _pool_appearance(table: Array, group: Ints, runs: Ints, features: Floats, height: int, width: int) -> None:
    """Each target's mean of the (rows, columns, APPEARANCE) `features`, scaled to length 1."""
    rows, columns, _ = features.shape
    cover = np.zeros((len(table), columns), np.float32)
    sums, to_column, row = np.zeros((len(table), APPEARANCE), np.float32), f32(columns / width), 0
    for run in range(len(runs) + 1):
        next_row = runs[run, 1] * rows // height if run < len(runs) else rows
        if next_row != row:
            _add_covered(sums, cover, features[row])
            row = next_row
        if run < len(runs) and group[runs[run, 0]] >= 0:
            number = group[runs[run, 0]]
            for x in range(runs[run, 2], runs[run, 3]):
                cover[unsigned(number), unsigned(f32(x) * to_column)] += 1
    for number, target in enumerate(table):
        normalise(sums[number])
        for index in range(APPEARANCE):
            target.appearance[index] = sums[number, index]


@inlined
def _add_covered(sums: Floats, cover: Floats, features: Floats) -> None:
    for number in range(len(cover)):
        for column in range(cover.shape[1]):
            if cover[number, column]:
                weight, cover[number, column] = cover[number, column], 0
                for index in range(APPEARANCE):
                    sums[number, index] += weight * features[column, index]


@inlined
def normalise(vector: Floats) -> None:
    """Scale to length 1, in place. Zeros stay."""
    squares = f32(1e-30)
    for value in vector:
        squares += value * value
    for index in range(len(vector)):
        vector[index] /= np.sqrt(squares)


@kernel
def _members(table: Array, group: Ints, logits: Floats, labels: Ints) -> Bytes:
    members = np.zeros((len(table), len(group)), np.uint8)
    for region, number in enumerate(group):
        if number >= 0 and np.isfinite(table[number].point):
            point = table[number].point
            least = logits[labels[int(point.imag), int(point.real)]] - CORE
            members[number, region] = CORE_MEMBER if logits[region] >= least else MEMBER
    return members
