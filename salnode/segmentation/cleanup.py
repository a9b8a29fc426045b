"""Remove thin and small regions, and join those that a person would not tell apart. Lau (2000), 5.2.3."""

import numpy as np

from salnode.arrays import Bytes, Floats, Ints
from salnode.kernels import kernel, single, unsigned
from salnode.kernels.graphs import root, squared_distance
from salnode.segmentation.regions import RegionGraph, colour_step
from salnode.settings.sections import Segmentation

MAX_REGIONS = 256
SPECK = 6.0
"""Pixels under which no contrast saves a region."""


def remove_thin(clusters: Ints, lab: Floats) -> Ints:
    """Open each cluster with a 2x2 square. A pixel that is lost joins the kept neighbour nearest to it in colour."""
    return _reassign(clusters.ravel(), _kept_by_opening(clusters), lab.reshape(len(lab), -1)).reshape(clusters.shape)


@kernel
def _kept_by_opening(clusters: Ints) -> Bytes:
    """(height + 2, width + 2): 1 for each pixel that is in a 2x2 square of one cluster, with a margin of 0."""
    height, width = clusters.shape
    square, kept = np.zeros((height + 1, width + 1), np.uint8), np.zeros((height + 2, width + 2), np.uint8)
    for y in range(height - 1):
        for x in range(width - 1):
            here = clusters[y, x]
            same = (here == clusters[y + 1, x]) & (here == clusters[y, x + 1]) & (here == clusters[y + 1, x + 1])
            square[y + 1, x + 1] = same
    for y in range(height):
        for x in range(width):
            kept[y + 1, x + 1] = square[y, x] | square[y + 1, x] | square[y, x + 1] | square[y + 1, x + 1]
    return kept


@kernel
def _reassign(clusters: Ints, kept: Bytes, colours: Floats) -> Ints:
    height, width = kept.shape[0] - 2, kept.shape[1] - 2
    opened, lost = np.empty(len(clusters), np.int32), np.empty(width + 1, np.int32)
    for pixel in range(len(clusters)):
        opened[pixel] = clusters[pixel]
    for y in range(height):
        count = 0
        for x in range(width):
            lost[unsigned(count)] = x
            count += 1 - kept[y + 1, x + 1]
        for index in range(count):
            x = lost[index]
            pixel, nearest, best = y * width + x, single(np.inf), y * width + x
            for down, across in ((-1, 0), (0, -1), (0, 1), (1, 0)):  # without branches, which would be guessed wrong
                allowed = kept[unsigned(y + 1 + down), unsigned(x + 1 + across)]
                other = pixel + allowed * (down * width + across)
                step = colour_step(colours, unsigned(pixel), unsigned(other)) + single(1e9) * single(1 - allowed)
                best, nearest = other if step < nearest else best, min(step, nearest)
            opened[pixel] = clusters[unsigned(best)]
    return opened


def clean_up(graph: RegionGraph, settings: Segmentation) -> tuple[RegionGraph, Ints]:
    """The graph after the three merges, with at most `MAX_REGIONS`, and each old region's number in it."""
    number, means = np.arange(graph.size, dtype=np.int32), graph.means()
    least_area = settings.min_area * float(graph.areas.sum())
    keep_contrast = settings.keep_contrast or np.inf
    while True:
        smaller, step = graph.joined(absorb_small(means, graph.sums, graph.pairs, least_area, keep_contrast))
        if smaller is not graph:
            graph, number, means = smaller, step.take(number), smaller.means()
        elif graph.size <= MAX_REGIONS:
            break
        else:
            least_area, keep_contrast = max(1.5 * least_area, SPECK), 1.5 * keep_contrast
    graph, step = graph.joined(join_alike(means, graph.pairs, settings.alike))
    graph, last = graph.joined(join_weakly_parted(graph.size, graph.pairs, graph.borders, settings.weak_border))
    return graph, last.take(step).take(number)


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
def join_weakly_parted(count: int, pairs: Ints, borders: Floats, limit: float) -> Ints:
    """Join across the weakest border while its mean is under `limit`, pooling the borders of what was joined.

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
