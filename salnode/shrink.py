"""Shrink a frame by averaging areas, in one pass over it at any ratio."""

from functools import lru_cache

import numpy as np

from salnode.arrays import Bytes, Floats, Ints
from salnode.kernels import kernel, single, unsigned
from salnode.kernels.lanes import LANES, fill, load, prefetch, spread, store


def shrink(image_bgr: Bytes, size: tuple[int, int]) -> Bytes:
    """A new picture of `size`, (width, height), in which each pixel is the mean of the area that it covers."""
    height, width, _ = image_bgr.shape
    rows = np.ascontiguousarray(image_bgr).reshape(height, 3 * width)
    rows.flags.writeable = False  # on this view alone, so that writable and read-only frames share one compilation
    return _average_areas(rows, *_taps(height, size[1]), *_taps(width, size[0]))


@lru_cache(maxsize=64)
def _taps(length: int, shrunk: int) -> tuple[Ints, Floats]:
    """For each pixel of the shrunken axis: the first pixel that it covers, and its share of that and the next ones."""
    edges = np.arange(shrunk + 1) * length / shrunk
    first = edges[:-1].astype(np.int32)
    covered = first[:, None] + np.arange(int((np.ceil(edges[1:]) - first).max()))
    overlap = np.minimum(covered + 1, edges[1:, None]) - np.maximum(covered, edges[:-1, None])
    return first, (overlap.clip(0) * shrunk / length).astype(np.float32)


@kernel
def _average_areas(rows: Bytes, tops: Ints, row_shares: Floats, lefts: Ints, column_shares: Floats) -> Bytes:
    width, taps = column_shares.shape
    last, lines_ahead = len(rows) - 1, 1 + row_shares.shape[1] * rows.shape[1] // (32 * width)
    small = np.empty((len(tops), 3 * width), np.uint8)
    band = np.zeros(rows.shape[1] + 3 * taps + LANES, np.float32)
    line = np.empty(3 * width + LANES, np.float32)
    for y in range(len(tops)):
        band[:] = 0
        for tap in range(0, row_shares.shape[1], 2):
            upper, lower = rows[min(tops[y] + tap, last)], rows[min(tops[y] + tap + 1, last)]
            upper_share = row_shares[y, tap]
            lower_share = row_shares[y, tap + 1] if tap + 1 < row_shares.shape[1] else single(0)
            for index in range(len(upper)):
                band[index] += upper_share * single(upper[index]) + lower_share * single(lower[index])
        ahead = (tops[y] + row_shares.shape[1]) * rows.shape[1]
        for x in range(0, width, 2):  # only the first three lanes count: the next pixel overwrites the rest
            for _ in range(lines_ahead):  # a frame is seldom in the cache, and this loop leaves the memory idle
                prefetch(rows, min(ahead, rows.size - 1))
                ahead += 64
            beside = min(x + 1, width - 1)
            one = other = fill(0.5)
            for tap in range(taps):
                one += spread(column_shares, x * taps + tap) * load(band, 3 * (lefts[unsigned(x)] + tap))
                other += spread(column_shares, beside * taps + tap) * load(band, 3 * (lefts[unsigned(beside)] + tap))
            store(line, 3 * x, one)
            store(line, 3 * beside, other)
        out = small[y]
        for index in range(len(out)):
            out[index] = np.int32(line[index])
    return small.reshape(len(tops), width, 3)
