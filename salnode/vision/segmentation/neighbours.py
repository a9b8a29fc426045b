"""Searches among samples: for each one's nearest neighbours, and for all within a kernel's reach.

Points are put in order along their widest feature. `LANES` of them in a row then search together, up and down that
order, until that feature alone puts a candidate too far away.
"""

from typing import Any

import numpy as np

from salnode.arrays import Floats, Ints
from salnode.vision.kernels import f32, inlined, kernel, unsigned
from salnode.vision.kernels.simd import (
    FAR,
    LANES,
    any_less,
    broadcast,
    fill,
    load,
    store,
    tagged,
    vector_sqrt,
    where_less,
)


@kernel
def in_order(points: Floats) -> tuple[Floats, Ints, float]:
    """The points as columns, widest feature first, and filled up to whole vectors with distant ones.

    Also the point in each column, and the width of a bucket: within one, the first feature is in no order.
    """
    count, features = points.shape
    widest, widest_variance, least, most = 0, -1.0, f32(0), f32(0)
    for feature in range(features):
        total = squares = 0.0
        low = high = points[0, feature]
        for point in range(count):
            value = points[point, feature]
            total, squares, low, high = total + value, squares + value * value, min(low, value), max(high, value)
        if squares - total * total / count > widest_variance:
            widest, widest_variance, least, most = feature, squares - total * total / count, low, high
    width = (most - least + f32(1e-3)) / f32(count)
    bucket, starts = np.empty(count, np.int32), np.zeros(count + 2, np.int32)
    for point in range(count):
        bucket[point] = min(int((points[point, widest] - least) / width), count)
        starts[bucket[point] + 1] += 1
    for index in range(count):
        starts[index + 1] += starts[index]
    columns = np.empty((features, (count + LANES - 1) // LANES * LANES), np.float32)
    for feature in range(features):
        store(columns, (feature + 1) * columns.shape[1] - LANES, fill(1e9))
    order = np.empty(count, np.int32)
    for point in range(count):
        place = unsigned(starts[bucket[point]])
        order[place], starts[bucket[point]] = point, place + 1
        for feature in range(features):
            columns[feature, place] = points[point, feature]
        columns[widest, place], columns[0, place] = points[point, 0], points[point, widest]
    return columns, order, width


@inlined
def _squared_distances(columns: Floats, seekers: int, candidates: int) -> Any:
    """From the points in a vector's worth of columns to each of eight others."""
    d0 = d1 = d2 = d3 = d4 = d5 = d6 = d7 = fill(0)
    for feature in range(len(columns)):
        own, at = load(columns, feature * columns.shape[1] + seekers), feature * columns.shape[1] + candidates
        a, b, c, d = (
            broadcast(columns, at),
            broadcast(columns, at + 1),
            broadcast(columns, at + 2),
            broadcast(columns, at + 3),
        )
        a, b, c, d = own - a, own - b, own - c, own - d
        d0, d1, d2, d3 = d0 + a * a, d1 + b * b, d2 + c * c, d3 + d * d
        a, b, c, d = (
            broadcast(columns, at + 4),
            broadcast(columns, at + 5),
            broadcast(columns, at + 6),
            broadcast(columns, at + 7),
        )
        a, b, c, d = own - a, own - b, own - c, own - d
        d4, d5, d6, d7 = d4 + a * a, d5 + b * b, d6 + c * c, d7 + d * d
    return d0, d1, d2, d3, d4, d5, d6, d7


@inlined
def _sorted(one: Any, other: Any) -> Any:
    return where_less(one, other, one, other), where_less(other, one, one, other)


@kernel
def nearest_neighbours(columns: Floats, order: Ints, bucket: float, k: int, reach: float) -> tuple[Ints, float]:
    """Each point's `k` nearest others, nearest first, or itself for one beyond `reach`; and the last's mean square.

    A distance carries its column in its last bits, so that keeping the nearest takes only `min` and `max`. That
    rounds it by a part in 8,000 for 1,000 points.
    """
    count, blocks, mask, total = len(order), columns.shape[1] // LANES, 1, 0.0
    while mask < columns.shape[1]:
        mask += mask + 1
    neighbours = np.empty((count, k), np.int32)
    best, found = np.empty(((k + 7) // 8 * 8, LANES), np.float32), np.empty((LANES + 1, LANES), np.float32)
    keys = best.view(np.int32)
    for block in range(blocks if k else 0):
        start = block * LANES
        for slot in range(len(best)):
            store(best, slot * LANES, fill(FAR))
        own = load(columns, start)
        own = where_less(own, fill(1e8), own, broadcast(columns, start))
        up, down, other = block + 1, block - 1, block
        while True:
            worst, kept = where_less(load(columns, start), fill(1e8), load(best, (k - 1) * LANES), fill(0)), 0
            for first in range(other * LANES, (other + 1) * LANES, 8):
                for offset, apart in enumerate(_squared_distances(columns, start, first)):
                    store(found, kept * LANES, tagged(apart, mask, first + offset))
                    kept += any_less(apart, worst)
            for lane in range(LANES if other == block else 0):
                found[lane, lane] = FAR
            for at in range(0, best.size, 8 * LANES):  # what eight slots push out goes on to the next eight
                b0, b1, b2 = load(best, at), load(best, at + LANES), load(best, at + 2 * LANES)
                b3, b4, b5 = load(best, at + 3 * LANES), load(best, at + 4 * LANES), load(best, at + 5 * LANES)
                b6, b7 = load(best, at + 6 * LANES), load(best, at + 7 * LANES)
                for index in range(kept):
                    b0, key = _sorted(b0, load(found, index * LANES))
                    b1, key = _sorted(b1, key)
                    b2, key = _sorted(b2, key)
                    b3, key = _sorted(b3, key)
                    b4, key = _sorted(b4, key)
                    b5, key = _sorted(b5, key)
                    b6, key = _sorted(b6, key)
                    b7, key = _sorted(b7, key)
                    store(found, index * LANES, key)
                for slot, key in enumerate((b0, b1, b2, b3, b4, b5, b6, b7)):
                    store(best, at + slot * LANES, key)
            limit = vector_sqrt(worst) + fill(bucket)
            if up < blocks and not any_less(broadcast(columns, up * LANES) - own, limit):
                up = blocks
            if down >= 0 and not any_less(own - broadcast(columns, down * LANES + LANES - 1), limit):
                down = -1
            if up < blocks and (down < 0 or up - block <= block - down):
                other, up = up, up + 1
            elif down >= 0:
                other, down = down, down - 1
            else:
                break
        for lane in range(min(LANES, count - start)):
            point, total = order[start + lane], total + best[k - 1, lane]
            for slot in range(k):
                place = keys[slot, lane] & mask if best[slot, lane] < reach * reach else start + lane
                neighbours[unsigned(point), slot] = order[unsigned(place)]
    return neighbours, total / count


@kernel
def epanechnikov_density(columns: Floats, order: Ints, bucket: float, squared_bandwidth: float) -> Floats:
    """The kernel summed over all points, at each point."""
    count, limit, first = len(order), np.sqrt(squared_bandwidth) + 2 * bucket, 0
    density, totals = np.empty(count, np.float32), np.empty(LANES, np.float32)
    for start in range(0, count, LANES):
        while first + 8 < start and columns[0, first + 7] < columns[0, start] - limit:
            first += 8
        total, highest = fill(0), columns[0, min(start + LANES, count) - 1] + limit
        for place in range(first, count, 8):
            if columns[0, place] > highest:
                break
            for apart in _squared_distances(columns, start, place):
                height = fill(1) - apart * fill(1 / squared_bandwidth)
                total += where_less(fill(0), height, height, fill(0))
        store(totals, 0, total)
        for lane in range(min(LANES, count - start)):
            density[order[start + lane]] = totals[lane]
    return density
