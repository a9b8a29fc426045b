"""Objects as density peaks among the regions' votes for their object's box: Lau's clustering, in a fitted space."""

import math
from typing import NamedTuple

import numpy as np

from salnode.arrays import Floats, Ints
from salnode.kinds import KINDS
from salnode.vision.cues.context import (
    CHANNELS,
    GAZE,
    KIND,
    LEAST_GAZE,
    MOST_GAZE,
    OBJECT,
    QUALITY,
    SIDE_UNIT,
    SIDES,
    STRIDE,
)
from salnode.vision.kernels import f32, inlined, substage, unsigned
from salnode.vision.kernels.boxes import box_area, iou
from salnode.vision.kernels.simd import LANES, fill, load, store
from salnode.vision.segmentation import Segments

FAINTEST_OBJECT = 0.1
"""Cells less likely to be on an object do not vote."""
ON_OBJECT = 0.47
"""Nor do regions whose mean `objectness` is lower."""
BANDWIDTH = 0.73
"""Of the kernel, in 1 - IoU."""
ONE_OBJECT, THINGS_APART = 0.65, 0.11
"""A vote is for a peak if their IoU passes the first, less `ranking.seam`. For mere things, add the second."""
LEAST_OVERLAP, SLACK = 0.075, 1.3
"""A region that is for no peak inclines to one with this IoU, if its centre is within these pixels of its box."""
LEAST_SUPPORT, FULL_SUPPORT = 0.003, 0.4
"""The shares of a box that its votes, weighted by quality, fill for it to be an object, and a sure one."""
HALF_CONFIDENCE = 0.12
"""The confidence, which is the root of quality times support, at which a kind's factor is about half."""
N_KINDS = len(KINDS)
PERSON, ANIMAL, THING = map(KINDS.index, ("person", "animal", "thing"))
# The columns that follow a cell's channels in a region's sums.
WEIGHT, X, Y, MASS, PEAK_GAZE = range(CHANNELS, CHANNELS + 5)
POOLED = 2 * CHANNELS


class Objects(NamedTuple):
    of_region: Ints
    """Each region's object, or -1."""
    boxes: Floats
    """(objects, 4): the left, top, right and bottom that each one's regions voted for, in working pixels."""
    kinds: Floats
    """(objects, kinds): chances."""
    factors: Floats
    """(kinds + 1, regions): the factor of each kind, and then the gaze at the best spot of the region's object."""


@substage
def pool_votes(cells: Floats, labels: Ints, count: int) -> Floats:
    """(regions, POOLED): sums over each region's quarters of cells, each weighted by its quality squared."""
    rows, columns, _ = cells.shape
    height, width = labels.shape
    sums = np.zeros((count, POOLED), np.float32)
    pixel_x = ((2 * np.arange(2 * columns) + 1) * width // (4 * columns)).astype(np.uint32)
    for row in range(rows):
        upper, lower = labels[(4 * row + 1) * height // (4 * rows)], labels[(4 * row + 3) * height // (4 * rows)]
        for column in range(columns):
            if cells[row, column, OBJECT] < FAINTEST_OBJECT:
                continue
            quality, left, right = cells[row, column, QUALITY], pixel_x[2 * column], pixel_x[2 * column + 1]
            weight, gaze = quality * quality, cells[row, column, GAZE] - f32(LEAST_GAZE)
            for label in (upper[left], upper[right], lower[left], lower[right]):
                region = unsigned(label)
                for first in range(0, CHANNELS, LANES):
                    at, cell = region * POOLED + first, load(cells, (row * columns + column) * CHANNELS + first)
                    store(sums, at, load(sums, at) + fill(weight) * cell)
                sums[region, WEIGHT] += weight
                sums[region, X] += weight * f32(column + 0.5)
                sums[region, Y] += weight * f32(row + 0.5)
                sums[region, MASS] += quality / f32(4)
                sums[region, PEAK_GAZE] = max(sums[region, PEAK_GAZE], gaze)
    return sums


@substage
def find_objects(segments: Segments, cells: Floats, objectness: Floats, seam: float) -> Objects:
    """`objectness` is each region's mean. The higher `seam` is, the more two votes must differ to be two objects."""
    labels, moments, (region_sums, pairs, _) = segments.labels, segments.geometry.moments, segments.graph
    sums, scale = pool_votes(cells, labels, len(moments)), (labels.shape[1] / cells.shape[1], len(labels) / len(cells))
    voters = np.flatnonzero((objectness > ON_OBJECT) & (sums[:, WEIGHT] > 0))
    votes, masses = np.empty((len(voters), 4), np.float32), np.empty(len(voters), np.float32)
    limits = np.empty(len(voters), np.float32)
    for voter, region in enumerate(voters):
        limits[voter] = ONE_OBJECT - seam + THINGS_APART * sums[region, KIND + THING] / sums[region, WEIGHT]
        masses[voter] = sums[region, MASS] * scale[0] * scale[1]
        for axis in range(2):
            middle, share = sums[region, X + axis], scale[axis] / sums[region, WEIGHT]
            votes[voter, axis] = share * (middle - SIDE_UNIT / STRIDE * sums[region, SIDES + axis])
            votes[voter, 2 + axis] = share * (middle + SIDE_UNIT / STRIDE * sums[region, SIDES + 2 + axis])
    boxes, support = density_peaks(votes, masses, limits)
    of_region, totals = np.full(len(sums), -1, np.int32), np.zeros((len(boxes), POOLED), np.float32)
    inclined = np.full(len(sums), -1, np.int32)
    for voter, region in enumerate(voters):
        x, y = moments[region, 0] / region_sums[region, 0] + 0.5, moments[region, 1] / region_sums[region, 0] + 0.5
        inclined[region] = best = _best_peak(votes[voter], x, y, boxes)
        if best >= 0 and iou(votes[voter], boxes[best]) > limits[voter]:
            of_region[region] = best
    _spread(of_region, inclined, pairs)
    for region in voters:
        chosen = of_region[region]
        if chosen >= 0:
            for column in range(PEAK_GAZE):
                totals[chosen, column] += sums[region, column]
            totals[chosen, PEAK_GAZE] = max(totals[chosen, PEAK_GAZE], sums[region, PEAK_GAZE])
    kinds, factors = np.zeros((len(boxes), N_KINDS), np.float32), np.zeros((N_KINDS + 1, len(sums)), np.float32)
    confidence = np.empty(len(boxes), np.float32)
    for number in range(len(boxes)):
        weight = max(totals[number, WEIGHT], 1e-30)
        confidence[number] = math.sqrt(totals[number, QUALITY] / weight * min(support[number], FULL_SUPPORT))
        for kind in range(N_KINDS):
            kinds[number, kind] = totals[number, KIND + kind] / weight
    for region in voters:
        number = of_region[region]
        if number >= 0:
            sure = (
                confidence[number] / (confidence[number] + HALF_CONFIDENCE) * (1 + HALF_CONFIDENCE / FULL_SUPPORT**0.5)
            )
            for kind in range(N_KINDS):
                factors[kind, region] = kinds[number, kind] * sure
            factors[N_KINDS, region] = totals[number, PEAK_GAZE] / (MOST_GAZE - LEAST_GAZE)
    return Objects(of_region, boxes, kinds, factors)


@inlined
def _spread(of_region: Ints, inclined: Ints, pairs: Ints) -> None:
    """Hysteresis: a region that is only inclined to an object joins it if it touches one that has."""
    grown = True
    while grown:
        grown = False
        for border in range(len(pairs)):
            one, other = pairs[border, 0], pairs[border, 1]
            if inclined[one] == inclined[other] and of_region[one] != of_region[other]:
                of_region[one] = of_region[other] = inclined[one]
                grown = True


@inlined
def _epanechnikov(overlap: float) -> float:
    return max(f32(1) - ((f32(1) - overlap) / f32(BANDWIDTH)) ** 2, f32(0))


@inlined
def density_peaks(votes: Floats, masses: Floats, limits: Floats) -> tuple[Floats, Floats]:
    """The boxes at which (votes, 4) are densest, and the share of each box that its votes' masses fill.

    Distance is 1 - IoU. The densest vote left takes one mean-shift step, and claims each vote whose IoU with it
    passes that vote's limit.
    """
    count = len(votes)
    density, sides = np.zeros(count, np.float32), np.empty((4, count), np.float32)
    for vote in range(count):
        for side in range(4):
            sides[side, vote] = votes[vote, side]
    for other in range(count):
        box = votes[other, 0], votes[other, 1], votes[other, 2], votes[other, 3]
        for one in range(count):
            own = sides[0, one], sides[1, one], sides[2, one], sides[3, one]
            density[one] += _epanechnikov(iou(own, box)) * masses[other]
    boxes, support, found = np.zeros((count, 4), np.float32), np.zeros(count, np.float32), 0
    while count and density.max() > 0:
        densest, box, total, claimed = density.argmax(), boxes[found], 0.0, 0.0
        box[:] = 0
        for vote in range(count):
            if density[vote] > 0:
                weight = masses[vote] * _epanechnikov(iou(votes[densest], votes[vote]))
                total += weight
                for side in range(4):
                    box[side] += weight * votes[vote, side]
        for side in range(4):
            box[side] /= total
        for vote in range(count):
            if density[vote] > 0 and (vote == densest or iou(box, votes[vote]) > limits[vote]):
                density[vote], claimed = 0, claimed + masses[vote]
        support[found] = claimed / box_area(box)
        if claimed > LEAST_SUPPORT * box_area(box):
            found += 1
    return boxes[:found], support[:found]


@inlined
def _best_peak(vote: Floats, x: float, y: float, boxes: Floats) -> int:
    """Of the boxes that hold a region's centre, the one that its vote overlaps most; or -1."""
    best, most = -1, LEAST_OVERLAP
    for number, box in enumerate(boxes):
        outside, overlap = max(max(box[0] - x, x - box[2]), max(box[1] - y, y - box[3])), iou(vote, box)
        if outside < SLACK and overlap > most:
            best, most = number, overlap
    return best
