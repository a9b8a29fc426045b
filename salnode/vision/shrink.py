"""Area resampling (a separable box filter) of a frame or a part of it, in one pass at any ratio."""

import math
from functools import lru_cache

import numpy as np

from salnode.arrays import Bytes, Floats, Ints
from salnode.vision.kernels import kernel, unsigned
from salnode.vision.kernels.planes import STRETCH
from salnode.vision.kernels.simd import LANES, broadcast, broadcast_four, fill, load_four, load_levels, prefetch, store

TALL = 8
ROWS_OF_A_WINDOW = 2
"""About this many rows of the frame are read for each of a window's, however many that covers."""
_HALF = np.array([0.5], np.float32)
_Taps = tuple[int, Ints, Floats, Ints, Floats]
"""The step from one row that is read to the next; then `_taps` down and across."""


def shrink(image_bgr: Bytes, size: tuple[int, int], skip_rows: bool = False) -> Bytes:
    """A new picture of `size`, (width, height), in which each pixel is the mean of the area that it covers.

    If `skip_rows`, an area of `TALL` rows or more is read at every second row: a large frame's cost is in fetching it.
    """
    height, width, _ = image_bgr.shape
    return _resampled(image_bgr, _whole_taps(height, width, size, skip_rows))


def window(image_bgr: Bytes, x: float, y: float, width: float, height: float, size: tuple[int, int]) -> Bytes:
    """The box of this centre and extent, resized to `size`. Past the picture, its edges are repeated."""
    step = max(int(height / size[1] / ROWS_OF_A_WINDOW), 1)
    down = _taps(len(image_bgr), float(y - height / 2), float(height), size[1], step)
    across = _taps(image_bgr.shape[1], float(x - width / 2), float(width), size[0], 1)
    return _resampled(image_bgr, (step, *down, *across))


def _resampled(image_bgr: Bytes, taps: _Taps) -> Bytes:
    if image_bgr.strides[2] < 0:  # `rgb[..., ::-1]`, which numpy would copy byte by byte
        return _resampled(image_bgr[..., ::-1], taps)[..., ::-1].copy()
    rows = np.ascontiguousarray(image_bgr).reshape(len(image_bgr), -1)
    if rows.shape[1] < STRETCH:  # reading one row runs on into the next ones
        rows = np.pad(rows, ((0, STRETCH), (0, 0)))
    rows.setflags(write=False)  # on this view alone, so that writable and read-only frames share one compilation
    return _average_areas(rows, *taps)


@lru_cache(maxsize=64)
def _whole_taps(height: int, width: int, size: tuple[int, int], skip_rows: bool) -> _Taps:
    step = 2 if skip_rows and height >= TALL * size[1] else 1
    return step, *_taps(height, 0.0, float(height), size[1], step), *_taps(width, 0.0, float(width), size[0], 1)


@kernel
def _taps(length: int, start: float, extent: float, count: int, step: int) -> tuple[Ints, Floats]:
    """For each of `count` pixels along an `extent` of an axis: the first that it covers, and its share of that and each
    `step` further. One that is enlarged covers a whole pixel, which makes the filter bilinear."""
    side, lows, firsts, taps = min(max(extent / count, 1.0), length), np.empty(count), np.empty(count, np.int32), 1
    for index in range(count):
        low = start + index * extent / count + (extent / count - side) / 2
        firsts[index] = lows[index] = min(low, length - side) if low > 0 else 0.0  # also for NaN
        taps = max(taps, math.ceil((lows[index] + side - firsts[index]) / step - 1e-9))
    shares = np.empty((count, taps), np.float32)
    for index, low in enumerate(lows):
        for tap in range(taps):
            edge = firsts[index] + tap * step
            shares[index, tap] = max(min(edge + step, low + side) - max(edge, low), 0.0) / side
    return firsts, shares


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
            for start in range(3 * lefts[0], min(3 * (lefts[-1] + taps), length), STRETCH):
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
