"""Which regions make up each target. A group is named by one of its regions, and -1 is none."""

import numpy as np

from salnode.arrays import Floats, Ints
from salnode.vision.importance.objects import PERSON
from salnode.vision.kernels import f32, inlined, substage
from salnode.vision.kernels.boxes import holds
from salnode.vision.kernels.graphs import root, singletons

FAINTEST_CONTRAST = 5.0
FAINTEST_EDGE, SOFT_CONTRAST = 3.0, 10.0
"""In ΔE. An object needs a region with the first as both its contrast and its outline's step, or with the second as
its contrast. On a bare, mottled wall the network may find one that has neither."""
WELL_LIT, DIMMEST = 40.0, 0.1
"""Under this L*, those two fall in proportion, to this share."""
PART_HEIGHT, PART_WITHIN = 0.6, 0.7
"""A person under this share of another's height, and with this share of its width in that one's, may be a part."""
FRINGE = 0.5
"""A patch under this share of its neighbour's area is a fringe of that."""
HOPELESS = 0.3
"""A region with less than this share of the threshold is part of no target."""


@substage
def single_regions(importance: Floats, threshold: float, perimeters: Floats, contrasts: Floats, steps: Floats) -> Ints:
    """A group for each salient region. Patches of noise differ far less from each other than across their borders."""
    group = np.full(len(importance), -1, np.int32)
    for region in range(len(group)):
        real = perimeters[region] > 0 and contrasts[region] > max(0.5 * steps[region], FAINTEST_CONTRAST)
        if real and importance[region] >= f32(threshold):
            group[region] = region
    return group


@substage
def group_regions(
    of_region: Ints,
    boxes: Floats,
    kinds: Floats,
    only_people_part: bool,
    importance: Floats,
    threshold: float,
    contrasts: Floats,
    steps: Floats,
    sums: Floats,
    pairs: Ints,
    borders: Floats,
    moments: Floats,
) -> Ints:
    """Each region's group, named by one of its regions, or -1.

    Regions that voted for one object are a group. Other salient ones form connected patches. A patch joins the object
    that it borders most if it lies in that one's box or is a fringe of it, and is otherwise a group of its own.
    If `only_people_part`, as where what changes together is one thing, other objects count as patches.
    """
    count = len(of_region)
    parent, first = singletons(count), np.full(len(boxes), -1, np.int32)
    voted, salient = np.full(count, -1, np.int32), np.empty(count, np.bool_)
    for region, number in enumerate(of_region):
        salient[region] = importance[region] >= threshold and count > 1
        if number >= 0 and importance[region] > HOPELESS * threshold:
            first[number] = parent[region] = region if first[number] < 0 else first[number]
            if only_people_part and not _is_whole_person(boxes, kinds, number):
                salient[region] = True
            else:
                voted[region] = number
    for one, other in pairs:
        if salient[one] and salient[other] and voted[one] < 0 and voted[other] < 0:
            parent[root(parent, one)] = root(parent, other)
    areas, centres = np.zeros(count), np.zeros(count, np.complex128)
    for region in range(count):
        top = parent[region] = root(parent, region)
        areas[top] += sums[region, 0]
        centres[top] += complex(moments[region, 0], moments[region, 1])
    shared = np.zeros((count, len(boxes) + 1), np.float32)
    for border, (one, other) in enumerate(pairs):
        for own, theirs in ((one, other), (other, one)):
            if voted[own] < 0 and salient[own] and voted[theirs] >= 0:
                shared[parent[own], voted[theirs]] += borders[border, 0]
    group, visible = np.full(count, -1, np.int32), np.zeros(count + 1, np.bool_)
    for region in range(count):
        top = parent[region]
        if voted[region] >= 0 or salient[region]:
            group[region], beside = top, shared[top].argmax()
            length = shared[top, beside]
            if length > 0 and (
                holds(boxes[beside], centres[top] / areas[top]) or areas[top] < FRINGE * areas[first[beside]]
            ):
                group[region] = first[beside]
            visible[group[region]] |= _is_visible(contrasts[region], steps[region], sums[region, 1] / sums[region, 0])
    for region in range(count):
        group[region] = group[region] if visible[group[region]] else -1
    return group


@inlined
def _is_visible(contrast: float, step: float, lightness: float) -> bool:
    lit = min(max(lightness / WELL_LIT, DIMMEST), 1.0)
    return min(contrast, step) > lit * FAINTEST_EDGE or contrast > lit * SOFT_CONTRAST


@inlined
def _is_whole_person(boxes: Floats, kinds: Floats, number: int) -> bool:
    own = boxes[number]
    for other, box in enumerate(boxes):
        short = own[3] - own[1] < PART_HEIGHT * (box[3] - box[1])
        within = min(own[2], box[2]) - max(own[0], box[0]) > PART_WITHIN * (own[2] - own[0])
        if short and within and kinds[other, PERSON] > 0.5 and min(own[3], box[3]) > max(own[1], box[1]) - 2:
            return False
    return bool(kinds[number, PERSON] > 0.5)
