"""Things worth a fixation: single regions, or the regions of one object."""

import math
from typing import NamedTuple

import numpy as np

from salnode.arrays import Array, Bytes, Floats, Ints
from salnode.vision.cues.context import APPEARANCE
from salnode.vision.cues.planes import NO_PLANE, NO_PLANES
from salnode.vision.importance.grouping import group_regions, single_regions
from salnode.vision.importance.objects import N_KINDS, THING, Objects
from salnode.vision.importance.points import inner_depths, set_points
from salnode.vision.importance.ranking import Ranked
from salnode.vision.importance.scene import AREA, CHANGE, CONTEXT, CONTRAST, MOTION, PERIMETER, STEP, Scene
from salnode.vision.kernels import f32, inlined, kernel, substage
from salnode.vision.kernels.boxes import box_area, is_cut
from salnode.vision.kernels.records import put, retyped
from salnode.vision.kernels.sigmoid import sigmoid
from salnode.vision.kernels.simd import LANES, fill, load, store
from salnode.vision.segmentation import Segments
from salnode.vision.segmentation.geometry import Geometry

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

BANDS = 3

TARGET = np.dtype(
    [
        ("logit", "f8"),  # importance as log odds
        ("margin", "f8"),  # by how much its log odds pass the threshold, before size is counted
        ("area", "f8"),
        ("activity", "f8"),  # its mean `motion` or `change`; 1 if neither is measured
        ("salience", "f8"),  # its mean `context`; 1 if that is not measured, or if it is found by its change
        ("centre", "c16"),
        ("focus", "c16"),  # its centre of importance
        ("point", "c16"),  # the spot to look at
        ("bounds", "f8", 4),  # left, top, right, bottom; a pixel's edges are at its index and its index plus 1
        ("colour", "f4", 3),
        ("kinds", "f4", N_KINDS),
        ("appearance", "f4", APPEARANCE),  # of length 1, or 0 if unknown
        ("bands", "f4", 3 * BANDS),  # its colours from top to bottom; 0 unless the camera is fixed
        ("stranger", "f8"),  # the cosine distance in appearance from which it cannot be a hidden track
        ("shared", "?"),  # whether it is one track's part of a target that several share
        ("part_of", "f8"),  # the mean area of the boxes that its regions voted for
    ],
    align=True,
)
"""In working pixels. Positions are complex numbers, x + iy."""
MEMBER, CORE_MEMBER = 1, 2
_NO_APPEARANCE = np.zeros((0, 0, APPEARANCE), np.float32)


class Targets(NamedTuple):
    """Most important first. Some may fall short of the threshold, and only keep tracks alive."""

    table: Array
    """Of `TARGET`."""
    members: Bytes
    """(targets, regions): `MEMBER`, or `CORE_MEMBER` for a region about as important as the one under the point."""


@kernel
def to_logit(chance: float) -> float:
    chance = min(max(chance, 1e-6), 1 - 1e-6)
    return math.log(chance / (1 - chance))


def find_targets(scene: Scene, ranked: Ranked, tracked: bool = True) -> Targets:
    """The regions or objects that stand out. Spare ones are of use if they are `tracked`, or some may be ignored."""
    ranking, planes, by_change = scene.ranking, scene.planes, scene.planes.change is not None
    table, members = _find_targets(
        scene.segments,
        scene.table,
        scene.objects,
        *ranked[1:],
        NO_PLANES if planes.fitted is None else planes.fitted,
        NO_PLANE if planes.ignored is None else planes.ignored,
        scene.maps.appearance if scene.maps else _NO_APPEARANCE,
        float(ranking.threshold),
        ranking.unit == "objects",
        by_change,
        not by_change and planes.bodies is None,
        CHANGE if by_change else -1 if planes.motion is None else MOTION,
        ranked.names.index("gaze") if "gaze" in ranked.names else -1,
        ranking.fixations + (SPARE_TARGETS if tracked or planes.ignored is not None else 0),
    )
    if planes.ignored is None:
        return Targets(retyped(table, TARGET), members)
    clear = np.isfinite(table["point"])
    return Targets(table[clear], members[clear])


@kernel
def _find_targets(
    segments: Segments,
    regions: Floats,
    objects: Objects,
    weights: Floats,
    factors: Floats,
    importance: Floats,
    logits: Floats,
    fitted: Floats,
    ignored: Floats,
    appearance: Floats,
    threshold: float,
    by_objects: bool,
    by_change: bool,
    by_colour: bool,
    activity_row: int,
    gaze_row: int,
    limit: int,
) -> tuple[Array, Bytes]:
    """Unless `by_colour`, a step in change or depth makes a thing visible too. A row that is not there is -1."""
    (height, width), runs, (sums, pairs, borders) = segments.labels.shape, segments.runs, segments.graph
    contrasts, steps, ones = regions[CONTRAST], regions[STEP], np.ones(len(logits), np.float32)
    if by_objects:
        voted, boxes, kinds, _ = objects
        seen, moments = contrasts if by_colour else steps, segments.geometry.moments
        group = group_regions(
            voted, boxes, kinds, by_change, importance, threshold, seen, steps, sums, pairs, borders, moments
        )
    else:
        group = single_regions(importance, threshold, regions[PERIMETER], contrasts, steps)
    activity = ones if activity_row < 0 else regions[activity_row]
    salience = ones if by_change or not len(fitted) else regions[CONTEXT]
    every = np.zeros(len(group), TARGET)  # one for each number that may name a group
    place_targets(every, group, logits, regions[AREA], segments.geometry)
    _measure(every, group, logits, activity, salience, sums, segments.geometry.moments, objects)
    looked_at, worth = (ones, 0.0) if gaze_row < 0 else (factors[gaze_row], EYE_CATCHING_WORTH * weights[gaze_row])
    table = _most_important(every, group, to_logit(threshold), by_objects, looked_at, worth, height, width, limit)
    set_points(table, group, logits, regions, runs, inner_depths(runs, group, height, width), fitted, ignored)
    if len(appearance):
        _pool_appearance(table, group, runs, appearance, height, width)
    return table, _members(table, group, logits, segments.labels)


@kernel
def place_targets(table: Array, group: Ints, logits: Floats, areas: Floats, geometry: Geometry) -> None:
    """Set each target's area, centre and bounds to those of its `group` of regions."""
    (bounds, moments, _), solids = geometry, np.zeros(len(table))
    for target in table:
        target.area, target.centre = 0.0, 0j
    for region, number in enumerate(group):
        if number < 0:
            continue
        target, solid = table[number], sigmoid(logits[region]) ** SOLIDITY
        for side in range(4):
            edge = bounds[region, side]
            outer = edge < target.bounds[side] if side < 2 else edge > target.bounds[side]
            target.bounds[side] = edge if outer or not target.area else target.bounds[side]
        target.area += areas[region]
        target.centre += solid * complex(moments[region, 0], moments[region, 1])
        solids[number] += solid * areas[region]
    for number, target in enumerate(table):
        if target.area:
            target.centre /= solids[number]


@substage
def _measure(
    table: Array,
    group: Ints,
    logits: Floats,
    activity: Floats,
    salience: Floats,
    sums: Floats,
    moments: Floats,
    objects: Objects,
) -> None:
    """Fill in the rest of each target, short of its margin, point and appearance."""
    (voted, boxes, kinds, _), pulls = objects, np.zeros(len(group))
    for region in range(len(group)):
        if group[region] < 0:
            continue
        target, area, pull = table[group[region]], sums[region, 0], math.exp(PULL * logits[region])
        target.focus += pull * complex(moments[region, 0], moments[region, 1])
        target.logit += pull * area * logits[region]
        target.activity += area * activity[region]
        target.salience += area * salience[region]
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
            target.focus /= pulls[number]
            target.logit, target.activity = target.logit / pulls[number], target.activity / target.area
            for channel in range(3):
                target.colour[channel] /= target.area
            target.stranger, target.salience = STRANGER, target.salience / target.area
            target.part_of, total = target.part_of / target.area, target.kinds.sum()
            for kind in range(N_KINDS):
                target.kinds[kind] /= total


@substage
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
        put(chosen, count, table[best])
        place[best], ranks[best] = count, -np.inf
        count += 1
    for region in range(len(group)):
        group[region] = place[group[region]]
    return chosen[:count]


@substage
def _pool_appearance(table: Array, group: Ints, runs: Ints, features: Floats, height: int, width: int) -> None:
    """Each target's mean of the (rows, columns, APPEARANCE) `features`, scaled to length 1."""
    rows, columns, _ = features.shape
    sums, cell_width = np.zeros((len(table), APPEARANCE), np.float32), f32(width / columns)
    for run in range(len(runs)):
        number, row, start, end = group[runs[run, 0]], runs[run, 1] * rows // height, runs[run, 2], runs[run, 3]
        for column in range(start * columns // width, (end * columns + width - 1) // width if number >= 0 else 0):
            covered = fill(min(f32(end), f32(column + 1) * cell_width) - max(f32(start), f32(column) * cell_width))
            for first in range(0, APPEARANCE, LANES):
                at, cell = number * APPEARANCE + first, load(features, (row * columns + column) * APPEARANCE + first)
                store(sums, at, load(sums, at) + covered * cell)
    for number, target in enumerate(table):
        normalise(sums[number])
        for index in range(APPEARANCE):
            target.appearance[index] = sums[number, index]


@inlined
def normalise(vector: Floats) -> None:
    """Scale to length 1, in place. Zeros stay."""
    squares = f32(1e-30)
    for value in vector:
        squares += value * value
    for index in range(len(vector)):
        vector[index] /= np.sqrt(squares)


@substage
def _members(table: Array, group: Ints, logits: Floats, labels: Ints) -> Bytes:
    members = np.zeros((len(table), len(group)), np.uint8)
    for region, number in enumerate(group):
        if number >= 0 and np.isfinite(table[number].point):
            point = table[number].point
            least = logits[labels[int(point.imag), int(point.real)]] - CORE
            members[number, region] = CORE_MEMBER if logits[region] >= least else MEMBER
    return members
