"""Area resampling (a separable box filter), in one pass over the frame at any ratio."""

from functools import lru_cache

import numpy as np

from salnode.arrays import Bytes, Floats, Ints
from salnode.vision.kernels import kernel, unsigned
from salnode.vision.kernels.simd import LANES, broadcast, broadcast_four, fill, load_four, load_levels, prefetch, store

STRETCH = 4 * LANES
TALL = 8
_HALF = np.array([0.5], np.float32)


def shrink(image_bgr: Bytes, size: tuple[int, int], skip_rows: bool = False) -> Bytes:
    """A new picture of `size`, (width, height), in which each pixel is the mean of the area that it covers.

    If `skip_rows`, an area of `TALL` rows or more is read at every second row: a large frame's cost is in fetching it.
    """
    if image_bgr.strides[2] < 0:  # `rgb[..., ::-1]`, which numpy would copy byte by byte
        return shrink(image_bgr[..., ::-1], size, skip_rows)[..., ::-1].copy()
    height, width, _ = image_bgr.shape
    rows = np.ascontiguousarray(image_bgr).reshape(height, 3 * width)
    if 3 * width < STRETCH:  # reading one row runs on into the next ones
        rows = np.pad(rows, ((0, STRETCH), (0, 0)))
    rows.flags.writeable = False  # on this view alone, so that writable and read-only frames share one compilation
    step = 2 if skip_rows and height >= TALL * size[1] else 1
    return _average_areas(rows, step, *_taps(height, size[1], step), *_taps(width, size[0], 1))


@lru_cache(maxsize=64)
def _taps(length: int, shrunk: int, step: int) -> tuple[Ints, Floats]:
    """For each pixel of the shrunken axis: the first that it covers, and its share of that and each `step` further."""
    edges = np.arange(shrunk + 1) * length / shrunk
    first = edges[:-1].astype(np.int32)
    covered = first[:, None] + np.arange(0, int((np.ceil(edges[1:]) - first).max()), step)
    overlap = np.minimum(covered + step, edges[1:, None]) - np.maximum(covered, edges[:-1, None])
    return first, (overlap.clip(0) * shrunk / length).astype(np.float32)


@kernel
def _average_areas(rows: Bytes, step: int, tops: Ints, row_shares: Floats, lefts: Ints, column_shares: Floats) -> Bytes:
    """Four rows of the result at a time: each is summed down the frame's columns, and then all four across."""
    height, (width, taps), length = len(tops), column_shares.shape, rows.shape[1]
    room, span = length + 3 * taps + STRETCH, 3 * width + 4
    pitch = room if height > 1 else 0  # a single row may be very long
    small = np.empty((height, 3 * width), np.uint8)
    bands, lines = np.zeros(3 * pitch + room, np.float32), np.empty(4 * span, np.float32)
    for first in range(0, height, 4):
        for y in range(first, min(first + 4, height)):
            ahead = (tops[min(y + 1, height - 1)] - tops[y]) * length
            count = min(row_shares.shape[1], (len(rows) - tops[y] + step - 1) // step)
            for start in range(0, length, STRETCH):
                x = min(start, max(length - STRETCH, 0))
                a = b = c = d = fill(0)
                for tap in range(count):
                    at, share = (
                        (tops[y] + tap * step) * length + x,
                        broadcast(row_shares, y * row_shares.shape[1] + tap),
                    )
                    prefetch(rows, min(at + ahead, rows.size - 1))  # a frame is seldom cached
                    a, b = a + share * load_levels(rows, at), b + share * load_levels(rows, at + LANES)
                    c, d = c + share * load_levels(rows, at + 2 * LANES), d + share * load_levels(rows, at + 3 * LANES)
                for part, total in enumerate((a, b, c, d)):
                    store(bands, (y - first) * pitch + x + part * LANES, total)
        for x in range(width):  # only three lanes count: the next pixel overwrites the fourth
            e = f = g = h = broadcast_four(_HALF, 0)
            for tap in range(taps):
                at, part_of = 3 * (lefts[unsigned(x)] + tap), broadcast_four(column_shares, x * taps + tap)
                e, f = e + part_of * load_four(bands, at), f + part_of * load_four(bands, at + pitch)
                g, h = g + part_of * load_four(bands, at + 2 * pitch), h + part_of * load_four(bands, at + 3 * pitch)
            for part, pixel in enumerate((e, f, g, h)):
                store(lines, part * span + 3 * x, pixel)
        for y in range(first, min(first + 4, height)):
            out, line = small[y], lines[(y - first) * span :]
            for index in range(len(out)):
                out[index] = np.int32(line[index])
    return small.reshape(height, width, 3)
