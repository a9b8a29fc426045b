"""Remove thin and small regions, and join those that a person would not tell apart. Lau (2000), 5.2.3."""

import numpy as np

from salnode.arrays import Floats, Ints
from salnode.vision.kernels import f32, inlined, kernel, substage, unsigned
from salnode.vision.kernels.graphs import add_rows, distinct_pairs, number_sets, root, singletons
from salnode.vision.kernels.picking import marked
from salnode.vision.kernels.simd import FAR
from salnode.vision.segmentation.regions import RegionGraph, squared_step

MAX_REGIONS = 256
SPECK = 6.0
"""Pixels under which no contrast saves a region."""
_RELUCTANCE = np.array([0, FAR, 1e6], np.float32)
"""To join a pixel that is kept, that is lost, and that has joined another."""


@substage
def remove_thin(clusters: Ints, lab: Floats) -> None:
    """A morphological opening of each cluster with a 2x2 square, in place.

    A lost pixel joins the kept neighbour nearest to it in colour, or else the nearest that has joined one.
    """
    height, width = clusters.shape
    flat, colours, pixels = clusters.reshape(-1), lab.reshape(len(lab), -1), clusters.size
    squares = np.zeros(pixels + width + 1, np.uint8)  # at each square's bottom right
    right, below, beyond, corners = flat[1:], flat[width:], flat[width + 1 :], squares[width + 1 :]
    for pixel in range(len(beyond)):
        corners[pixel] = (flat[pixel] == right[pixel]) & (flat[pixel] == below[pixel]) & (flat[pixel] == beyond[pixel])
    for y in range(height + 1):
        squares[y * width] = 0
    lost, beside, under = np.zeros(pixels + 8, np.uint8), squares[1:], squares[width:]
    for pixel in range(pixels):
        lost[pixel] = 1 ^ (squares[pixel] | beside[pixel] | under[pixel] | corners[pixel])
    for pixel in marked(lost):
        x, nearest, best = unsigned(pixel) % unsigned(width), f32(FAR), unsigned(pixel)
        ways = (-width * (pixel >= width), -1 * (x > 0), 1 * (x < width - 1), width * (pixel + width < pixels))
        for way in ways:  # without branches, which would be guessed wrong
            other = unsigned(pixel + way)
            step = squared_step(colours, unsigned(pixel), other) + _RELUCTANCE[lost[other]]
            best, nearest = other if step < nearest else best, min(step, nearest)
        flat[pixel], lost[pixel] = flat[best], 1 + (best != pixel)


@substage
def clean_up(
    graph: RegionGraph, least_area: float, keep_contrast: float, alike: float, weak: float
) -> tuple[RegionGraph, Ints]:
    """The graph after the three merges, with at most `MAX_REGIONS`, and each old region's number in it."""
    sums, pairs, borders = graph
    number, before = singletons(len(sums)), 0
    while before != len(sums):
        before, small = len(sums), absorb_small(sums, pairs, least_area, keep_contrast)
        sums, pairs, borders = joined(small, number, sums, pairs, borders)
    sums, pairs, borders = joined(join_alike(sums, pairs, alike), number, sums, pairs, borders)
    sums, pairs, borders = joined(join_weakly_parted(len(sums), pairs, borders, weak), number, sums, pairs, borders)
    return RegionGraph(sums, pairs, borders), number


@kernel
def joined(parent: Ints, followed: Ints, sums: Floats, pairs: Ints, borders: Floats) -> tuple[Floats, Ints, Floats]:
    """The `RegionGraph` in which each of `parent`'s sets is one region. The regions in `followed` are renumbered."""
    number, count = number_sets(parent)
    if count == len(parent):
        return sums, pairs, borders
    for place in range(len(followed)):
        followed[place] = number[followed[place]]
    distinct, index = distinct_pairs(pairs, number)
    return add_rows(sums, number, count), distinct, add_rows(borders, index, len(distinct))


@inlined
def _dissimilarity(sums: Floats, one: int, other: int) -> float:
    """The squared distance between two regions' mean features."""
    total, own, theirs = f32(0), f32(1) / sums[one, 0], f32(1) / sums[other, 0]
    for feature in range(1, sums.shape[1]):
        total += (sums[one, feature] * own - sums[other, feature] * theirs) ** 2
    return total


@kernel
def absorb_small(sums: Floats, pairs: Ints, least_area: float, keep_contrast: float) -> Ints:
    """Join each small region to the neighbour that it is most like, unless even that one is `keep_contrast` away.

    Both limits rise until no more than `MAX_REGIONS` escape.
    """
    parent, closest = np.empty(len(sums), np.int32), np.empty(len(sums), np.int32)
    distance = np.empty(len(sums), np.float32)
    for region in range(len(sums)):
        parent[region], closest[region], distance[region] = region, region, np.inf
    for border in range(len(pairs)):
        one, other = unsigned(pairs[border, 0]), unsigned(pairs[border, 1])
        apart = _dissimilarity(sums, one, other)
        for own, theirs in ((one, other), (other, one)):
            closest[own] = np.int32(theirs) if apart < distance[own] else closest[own]
            distance[own] = min(apart, distance[own])
    absorbed = np.empty(len(sums), np.uint8)
    while True:
        escaped = 0
        for region in range(len(sums)):
            area = sums[region, 0]
            absorbed[region] = (area < least_area) & ((area < SPECK) | (distance[region] < keep_contrast**2))
            escaped += absorbed[region] == 0
        if escaped <= MAX_REGIONS:
            break
        least_area, keep_contrast = max(1.5 * least_area, SPECK), 1.5 * keep_contrast
    for region in range(len(sums)):
        if absorbed[region]:
            parent[root(parent, region)] = root(parent, closest[region])
    return parent


@kernel
def join_alike(sums: Floats, pairs: Ints, limit: float) -> Ints:
    """Single linkage: join neighbours whose colour and texture are within `limit`."""
    parent = singletons(len(sums))
    for border in range(len(pairs)):
        if _dissimilarity(sums, unsigned(pairs[border, 0]), unsigned(pairs[border, 1])) < limit**2:
            parent[root(parent, pairs[border, 0])] = root(parent, pairs[border, 1])
    return parent


@kernel
def join_weakly_parted(count: int, pairs: Ints, borders: Floats, limit: float) -> Ints:
    """Greedy agglomeration: join across the weakest border while its mean is under `limit`, pooling the borders.

    `borders` is (borders, 2): length, and summed strength. Pooling stops one weak stretch from opening a long border.
    """
    parent = np.empty(count, np.int32)
    slot = np.empty(count, np.int32)
    for region in range(count):
        parent[region], slot[region] = region, -1
    ends, pooled = np.empty((len(pairs), 2), np.int32), np.empty((len(pairs), 2), np.float32)
    for border in range(len(pairs)):
        for side in range(2):
            ends[border, side], pooled[border, side] = pairs[border, side], borders[border, side]
    live = len(pairs)
    while True:
        weakest, least = -1, limit
        for border in range(live):
            if pooled[border, 1] < least * pooled[border, 0]:
                weakest, least = border, pooled[border, 1] / pooled[border, 0]
        if weakest < 0:
            return parent
        joined, gone = ends[weakest, 0], ends[weakest, 1]
        parent[gone], kept = joined, 0
        slot[:] = -1
        for border in range(live):
            one = joined if ends[border, 0] == gone else ends[border, 0]
            other = joined if ends[border, 1] == gone else ends[border, 1]
            if one == other:
                continue
            if one == joined or other == joined:
                beyond = one + other - joined
                if slot[beyond] >= 0:
                    pooled[slot[beyond], 0] += pooled[border, 0]
                    pooled[slot[beyond], 1] += pooled[border, 1]
                    continue
                slot[beyond] = kept
            ends[kept, 0], ends[kept, 1], pooled[kept, 0], pooled[kept, 1] = (
                one,
                other,
                pooled[border, 0],
                pooled[border, 1],
            )
            kept += 1
        live = kept
