"""Remove thin and small regions, and join those that a person would not tell apart. Lau (2000), 5.2.3."""

import numpy as np

from salnode.arrays import Floats, Ints
from salnode.kernels import kernel
from salnode.kernels.graphs import root, squared_distance
from salnode.segmentation.regions import RegionGraph, colour_step
from salnode.settings.sections import Segmentation

MAX_REGIONS = 256
SPECK = 6.0
"""Pixels under which no contrast saves a region."""


@kernel
def remove_thin(clusters: Ints, lab: Floats) -> Ints:
    """Open each cluster with a 2x2 square. A pixel that is lost joins the kept neighbour nearest to it in colour."""
    height, width = clusters.shape
    square = np.zeros((height + 1, width + 1), np.uint8)
    for y in range(height - 1):
        out, upper, lower, right, corner = (
            square[y + 1, 1:],
            clusters[y],
            clusters[y + 1],
            clusters[y, 1:],
            clusters[y + 1, 1:],
        )
        for x in range(width - 1):
            out[x] = (upper[x] == lower[x]) & (upper[x] == right[x]) & (upper[x] == corner[x])
    kept = np.zeros((height + 2, width + 2), np.uint8)
    opened = np.empty((height, width), np.int32)
    for y in range(height):
        out, above, below, above_right, below_right = (
            kept[y + 1, 1:],
            square[y],
            square[y + 1],
            square[y, 1:],
            square[y + 1, 1:],
        )
        for x in range(width):
            out[x] = above[x] | below[x] | above_right[x] | below_right[x]
        for x in range(width):
            opened[y, x] = clusters[y, x]
    colours = lab.reshape(len(lab), height * width)
    for y in range(height):
        for x in range(width):
            if kept[y + 1, x + 1]:
                continue
            nearest = np.inf
            for other_y, other_x in ((y - 1, x), (y, x - 1), (y, x + 1), (y + 1, x)):
                if kept[other_y + 1, other_x + 1]:
                    step = colour_step(colours, y * width + x, other_y * width + other_x)
                    if step < nearest:
                        nearest, opened[y, x] = step, clusters[other_y, other_x]
    return opened


def clean_up(graph: RegionGraph, settings: Segmentation) -> tuple[RegionGraph, Ints]:
    """The graph after the three merges, with at most `MAX_REGIONS`, and each old region's number in it."""
    number = np.arange(graph.size, dtype=np.int32)
    least_area = settings.min_area * float(graph.areas.sum())
    keep_contrast = settings.keep_contrast or np.inf
    while True:
        count = graph.size
        graph, step = graph.joined(absorb_small(graph.means(), graph.sums, graph.pairs, least_area, keep_contrast))
        number = step[number]
        if graph.size == count:
            if count <= MAX_REGIONS:
                break
            least_area, keep_contrast = max(1.5 * least_area, SPECK), 1.5 * keep_contrast
    graph, step = graph.joined(join_alike(graph.means(), graph.pairs, settings.alike))
    floors = np.zeros(graph.size, np.float32)
    graph, last = graph.joined(join_weakly_parted(floors, graph.pairs, graph.borders, settings.weak_border))
    return graph, last[step][number]


@kernel
def absorb_small(means: Floats, sums: Floats, pairs: Ints, least_area: float, keep_contrast: float) -> Ints:
    """Join each small region to the neighbour that it is most like, unless even that one is `keep_contrast` away."""
    parent, closest = np.empty(len(means), np.int32), np.empty(len(means), np.int32)
    distance = np.empty(len(means), np.float32)
    for region in range(len(means)):
        parent[region], closest[region], distance[region] = region, region, np.inf
    for border in range(len(pairs)):
        one, other = pairs[border, 0], pairs[border, 1]
        apart = squared_distance(means, one, other)
        if apart < distance[one]:
            closest[one], distance[one] = other, apart
        if apart < distance[other]:
            closest[other], distance[other] = one, apart
    for region in range(len(means)):
        if sums[region, 0] < least_area and (sums[region, 0] < SPECK or distance[region] < keep_contrast**2):
            parent[root(parent, region)] = root(parent, closest[region])
    return parent


@kernel
def join_alike(means: Floats, pairs: Ints, limit: float) -> Ints:
    """Join neighbours whose colour and texture are within `limit`."""
    parent = np.empty(len(means), np.int32)
    for region in range(len(means)):
        parent[region] = region
    for border in range(len(pairs)):
        if squared_distance(means, pairs[border, 0], pairs[border, 1]) < limit**2:
            parent[root(parent, pairs[border, 0])] = root(parent, pairs[border, 1])
    return parent


@kernel
def join_weakly_parted(floors: Floats, pairs: Ints, borders: Floats, limit: float) -> Ints:
    """Join across the weakest border that rises less than `limit` above the floor on either side, until none does.

    `borders` is (borders, 2): length, and summed strength. Joined regions keep the lower of their `floors`, which are
    overwritten, and pool their borders, so that one weak stretch does not open a long border.
    """
    count = len(floors)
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
        weakest, least = -1, np.inf
        for border in range(live):
            strength = pooled[border, 1] / pooled[border, 0]
            if strength < min(least, limit + max(floors[ends[border, 0]], floors[ends[border, 1]])):
                weakest, least = border, strength
        if weakest < 0:
            return parent
        joined, gone = ends[weakest, 0], ends[weakest, 1]
        parent[gone], floors[joined], kept = joined, min(floors[joined], floors[gone]), 0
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
