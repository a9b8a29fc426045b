"""Optical flow with one vector a tile: the inverse search of dense inverse search (DIS) flow, from coarse to fine.

A flow is (rows, columns, 2): for each tile of a picture, the x and y from there to where it was.
"""

from typing import Any, NamedTuple

import numpy as np

from salnode.arrays import Floats, Ints
from salnode.vision.kernels import f32, inlined, kernel, substage
from salnode.vision.kernels.planes import halved, resized
from salnode.vision.kernels.simd import LANES, fill, horizontal_sum, load, store, where_less

TILE = 8
MARGIN = 16
"""Round a picture, with room for a tile that has left it and for a vector's last lanes."""
FURTHEST = 6
"""In pixels of the picture halved twice: the largest shift of the whole that is looked for."""
STIFFNESS = 8.0
"""Added to a tile's summed squared gradients, so that noise alone hardly moves it."""
STEPS = 3
"""The most Gauss-Newton steps at each visit to a tile."""
SAME_FLOW = 0.1
"""In pixels. A candidate this close to a tile's best flow is not tried."""
CLEARLY_BETTER = 0.9
"""A candidate replaces the best flow if its cost is under this share of the best's."""
CONVERGED = 0.01
"""In pixels. A shorter Gauss-Newton step ends the descent."""
OUTLIER_COST = 100
"""The most that one pixel adds to the cost of a whole shift: a truncated quadratic."""
BASE_COST, SHIFT_COST = 50, 0.05
"""A whole shift's cost, plus the first, grows by the second for each pixel of shift, so a blank picture stays still."""
_PER_PIXEL = f32(1 / TILE**2)
_IN_TILE = (np.arange(LANES) < TILE).astype(np.float32)


class _Template(NamedTuple):
    """A tile's summed gradients, and its Hessian about their mean, with `STIFFNESS`."""

    x: float
    y: float
    xx: float
    xy: float
    yy: float


class _Match(NamedTuple):
    """How well a tile fits at a flow of `x` and `y`."""

    x: float
    y: float
    cost: float
    """The zero-mean sum of squared differences, which a change of brightness leaves as it is."""
    total: float
    """The sum of the residuals."""
    by_x: Any
    by_y: Any
    """The residuals times the gradients, as vectors still to be summed."""


@substage
def find_flow(pair: Floats) -> tuple[Floats, Floats]:
    """The flow of the first of two 64x48 grey pictures, and the second `pad_edges`."""
    wide, half = pad_edges(pair), halved(pair)
    return _refine(wide, _refine(pad_edges(half), _whole_shift(pad_edges(halved(half))))), wide[1:]


@kernel
def pad_edges(planes: Floats) -> Floats:
    """(planes, height, width), with its edges repeated over a `MARGIN`."""
    count, height, width = planes.shape
    out = np.empty((count, height + 2 * MARGIN, width + 2 * MARGIN), np.float32)
    for plane in range(count):
        for y in range(out.shape[1]):
            row, line = planes[plane, min(max(y - MARGIN, 0), height - 1)], out[plane, y]
            for x in range(0, MARGIN, LANES):
                store(line, x, fill(row[0]))
                store(line, MARGIN + width + x, fill(row[width - 1]))
            for x in range(0, width, LANES):
                store(line, MARGIN + x, load(row, x))
    return out


@substage
def _whole_shift(pair: Floats) -> Floats:
    """Exhaustive block matching of the whole picture: a flow in which every tile has its best whole-pixel shift."""
    _, height, pitch = pair.shape
    flow, least = np.empty((height // TILE, pitch // TILE, 2), np.float32), np.inf
    best_x = best_y = 0
    for down in range(-FURTHEST, FURTHEST + 1):
        for across in range(-FURTHEST, FURTHEST + 1):
            residual, shift = fill(0), (height + down) * pitch + across
            for y in range(MARGIN, height - MARGIN):
                for place in range(y * pitch + MARGIN, (y + 1) * pitch - MARGIN, LANES):
                    apart = load(pair, place) - load(pair, place + shift)
                    residual += where_less(apart * apart, fill(OUTLIER_COST), apart * apart, fill(OUTLIER_COST))
            cost = (horizontal_sum(residual) + BASE_COST) * (1 + SHIFT_COST * (abs(across) + abs(down)))
            if cost < least:
                least, best_x, best_y = cost, across, down
    for row in range(flow.shape[0]):
        for column in range(flow.shape[1]):
            flow[row, column, 0], flow[row, column, 1] = best_x, best_y
    return flow


@inlined
def _source(planes: Floats, row: int, column: int, x: float, y: float) -> tuple[int, Any, Any]:
    """Where a tile's corner is when moved by x and y: a flat index, and how far on from it across and down."""
    left = min(max(f32(MARGIN + TILE * column) + x, f32(0)), f32(planes.shape[2] - MARGIN - 1))
    top = min(max(f32(MARGIN + TILE * row) + y, f32(0)), f32(planes.shape[1] - MARGIN))
    return int(top) * planes.shape[2] + int(left), fill(left - f32(int(left))), fill(top - f32(int(top)))


@inlined
def _bilinear(planes: Floats, place: int, across: Any, down: Any) -> Any:
    upper, lower = load(planes, place), load(planes, place + planes.shape[2])
    upper += across * (load(planes, place + 1) - upper)
    lower += across * (load(planes, place + planes.shape[2] + 1) - lower)
    return upper + down * (lower - upper)


@inlined
def _corner(pair: Floats, row: int, column: int) -> int:
    """The flat index of a tile's first pixel."""
    return (MARGIN + TILE * row) * pair.shape[2] + MARGIN + TILE * column  # type: ignore[no-any-return]


@inlined
def _linearise(pair: Floats, corner: int, slopes: Floats) -> _Template:
    """The `_Template` of a tile. Its gradients go into `slopes`: for each line, a vector across and a vector down."""
    pitch, inside = pair.shape[2], load(_IN_TILE, 0)
    sum_x = sum_y = sum_xx = sum_xy = sum_yy = fill(0)
    for line in range(TILE):
        place = corner + line * pitch
        across = (load(pair, place + 1) - load(pair, place - 1)) * inside * fill(0.5)
        down = (load(pair, place + pitch) - load(pair, place - pitch)) * inside * fill(0.5)
        store(slopes, 2 * line * LANES, across)
        store(slopes, (2 * line + 1) * LANES, down)
        sum_x, sum_y = sum_x + across, sum_y + down
        sum_xx, sum_xy, sum_yy = sum_xx + across * across, sum_xy + across * down, sum_yy + down * down
    x, y = horizontal_sum(sum_x), horizontal_sum(sum_y)
    xx, yy = horizontal_sum(sum_xx) - _PER_PIXEL * x * x, horizontal_sum(sum_yy) - _PER_PIXEL * y * y
    return _Template(x, y, xx + f32(STIFFNESS), horizontal_sum(sum_xy) - _PER_PIXEL * x * y, yy + f32(STIFFNESS))


@inlined
def _compare(pair: Floats, slopes: Floats, row: int, column: int, x: float, y: float) -> _Match:
    """A tile of the first picture against the second picture, x and y further on."""
    _, height, pitch = pair.shape
    corner, inside = _corner(pair, row, column), load(_IN_TILE, 0)
    place, across, down = _source(pair, row, column, x, y)
    sums = squares = by_x = by_y = fill(0)
    for line in range(TILE):
        moved = _bilinear(pair, place + (height + line) * pitch, across, down)
        residual = moved - load(pair, corner + line * pitch)
        sums, squares = sums + residual, squares + residual * residual
        by_x += residual * load(slopes, 2 * line * LANES)
        by_y += residual * load(slopes, (2 * line + 1) * LANES)
    total = horizontal_sum(sums * inside)
    cost = horizontal_sum(squares * inside) - _PER_PIXEL * total * total
    return _Match(x, y, cost, total, by_x, by_y)


@inlined
def _gauss_newton_step(tile: _Template, match: _Match) -> tuple[float, float]:
    """The flow that solves the 2x2 normal equations at `match`."""
    x = horizontal_sum(match.by_x) - _PER_PIXEL * match.total * tile.x
    y = horizontal_sum(match.by_y) - _PER_PIXEL * match.total * tile.y
    determinant = tile.xx * tile.yy - tile.xy * tile.xy
    return match.x - (x * tile.yy - y * tile.xy) / determinant, match.y - (y * tile.xx - x * tile.xy) / determinant


@inlined
def _propagate(pair: Floats, slopes: Floats, flow: Floats, row: int, column: int, behind: int) -> _Match:
    """The best of a tile's own flow, that of its two neighbours that lie `behind` it (1 or -1), and no flow."""
    best = _compare(pair, slopes, row, column, flow[row, column, 0], flow[row, column, 1])
    for down, across in ((0, behind), (behind, 0), (0, 0)):
        x = y = f32(0)
        if down or across:
            if not (0 <= row + down < flow.shape[0] and 0 <= column + across < flow.shape[1]):
                continue
            x, y = flow[row + down, column + across, 0], flow[row + down, column + across, 1]
        if abs(x - best.x) + abs(y - best.y) >= SAME_FLOW:
            match = _compare(pair, slopes, row, column, x, y)
            if match.cost < best.cost * CLEARLY_BETTER:
                best = match
    return best


@inlined
def _descend(pair: Floats, slopes: Floats, tile: _Template, row: int, column: int, best: _Match) -> _Match:
    """Take up to `STEPS` Gauss-Newton steps, while they lower the cost."""
    for _ in range(STEPS):
        x, y = _gauss_newton_step(tile, best)
        if abs(x - best.x) + abs(y - best.y) < CONVERGED:
            break
        match = _compare(pair, slopes, row, column, x, y)
        if not match.cost < best.cost:
            break
        best = match
    return best


@kernel
def _refine(pair: Floats, coarse: Floats) -> Floats:
    """The flow at one level of the pyramid, from that of the level above, by inverse compositional Lucas-Kanade.

    Tiles are taken in reading order and then backwards, so that a good flow propagates both ways.
    """
    rows, columns = (pair.shape[1] - 2 * MARGIN) // TILE, (pair.shape[2] - 2 * MARGIN) // TILE
    flow, slopes = np.empty((rows, columns, 2), np.float32), np.empty(2 * TILE * LANES, np.float32)
    for row in range(rows):
        for column in range(columns):
            for axis in range(2):
                flow[row, column, axis] = 2 * coarse[row >> 1, column >> 1, axis]
    for behind in (-1, 1):
        for visit in range(rows * columns):
            number = visit if behind < 0 else rows * columns - 1 - visit
            row, column = number // columns, number % columns
            tile = _linearise(pair, _corner(pair, row, column), slopes)
            best = _descend(pair, slopes, tile, row, column, _propagate(pair, slopes, flow, row, column, behind))
            flow[row, column, 0], flow[row, column, 1] = best.x, best.y
    return flow


@kernel
def warp(planes: Floats, flow: Floats) -> Floats:
    """What `pad_edges` planes hold where each pixel was, with `LANES` spare columns."""
    count, height, pitch = planes.shape
    rows, width = TILE * flow.shape[0], TILE * flow.shape[1]
    out = np.empty((count, rows, width + LANES), np.float32)
    for column in range(flow.shape[1]):  # a vector may be wider than a tile: the next column overwrites the rest
        for row in range(flow.shape[0]):
            place, across, down = _source(planes, row, column, flow[row, column, 0], flow[row, column, 1])
            for plane in range(count):
                for line in range(TILE):
                    values = _bilinear(planes, place + (plane * height + line) * pitch, across, down)
                    store(out, (plane * rows + TILE * row + line) * (width + LANES) + TILE * column, values)
    return out


@substage
def block_shifts(flow: Floats, height: int, width: int, block_height: int, block_width: int) -> Ints:
    """A flow, interpolated for each block of a picture of another size, in whole pixels of that picture."""
    rows, columns = (height + block_height - 1) // block_height, (width + block_width - 1) // block_width
    shifts, plane = np.empty((rows, columns, 2), np.int32), np.empty(flow.shape[:2], np.float32)
    for axis, scale in enumerate((width / (TILE * flow.shape[1]), height / (TILE * len(flow)))):
        for row in range(len(flow)):
            for column in range(flow.shape[1]):
                plane[row, column] = scale * flow[row, column, axis]
        spread = resized(plane, rows, columns)
        for row in range(rows):
            for column in range(columns):
                shifts[row, column, axis] = np.floor(spread[row, column] + f32(0.5))
    return shifts
