"""Optical flow with one vector a tile, by inverse search from coarse to fine, as in OpenCV's DIS flow.

A flow is (rows, columns, 2): for each tile of a picture, the x and y from there to where it was.
"""

from typing import Any

import numpy as np

from salnode.arrays import Floats
from salnode.vision.kernels import f32, inlined, kernel
from salnode.vision.kernels.planes import halved
from salnode.vision.kernels.simd import LANES, fill, horizontal_sum, load, store, where_less

TILE = 8
MARGIN = 16
"""Round a picture, with room for a tile that has left it and for a vector's last lanes."""
FURTHEST = 6
"""In pixels of the picture halved twice: the largest shift of the whole that is looked for."""
STIFFNESS = 8.0
"""Added to a tile's summed squared gradients, so that noise alone hardly moves it."""
STEPS = 3
_IN_TILE = (np.arange(LANES) < TILE).astype(np.float32)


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


@kernel
def _whole_shift(pair: Floats) -> Floats:
    """A flow in which every tile has the whole number of pixels that suits the whole picture best."""
    _, height, pitch = pair.shape
    flow, least = np.empty((height // TILE, pitch // TILE, 2), np.float32), np.inf
    best_x = best_y = 0
    for down in range(-FURTHEST, FURTHEST + 1):
        for across in range(-FURTHEST, FURTHEST + 1):
            residual, shift = fill(0), (height + down) * pitch + across
            for y in range(MARGIN, height - MARGIN):
                for place in range(y * pitch + MARGIN, (y + 1) * pitch - MARGIN, LANES):
                    apart = load(pair, place) - load(pair, place + shift)
                    residual += where_less(apart * apart, fill(100), apart * apart, fill(100))
            cost = (horizontal_sum(residual) + 50) * (1 + 0.05 * (abs(across) + abs(down)))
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
def _between(planes: Floats, place: int, across: Any, down: Any) -> Any:
    upper, lower = load(planes, place), load(planes, place + planes.shape[2])
    upper += across * (load(planes, place + 1) - upper)
    lower += across * (load(planes, place + planes.shape[2] + 1) - lower)
    return upper + down * (lower - upper)


@kernel
def _refine(pair: Floats, coarse: Floats) -> Floats:
    """Each tile tries no flow, its parent's and two neighbours', and improves the best by Gauss-Newton steps.

    Tiles are taken in reading order and then backwards. Their mean brightness does not count.
    """
    _, height, pitch = pair.shape
    rows, columns, inside = (height - 2 * MARGIN) // TILE, (pitch - 2 * MARGIN) // TILE, load(_IN_TILE, 0)
    flow, slopes = np.empty((rows, columns, 2), np.float32), np.empty(2 * TILE * LANES, np.float32)
    per_pixel = f32(1 / TILE**2)
    for visit in range(2 * rows * columns):
        backwards = visit >= rows * columns
        tile = 2 * rows * columns - 1 - visit if backwards else visit
        row, column, behind = tile // columns, tile % columns, 1 if backwards else -1
        corner = (MARGIN + TILE * row) * pitch + MARGIN + TILE * column
        sx = sy = sxx = sxy = syy = fill(0)
        for line in range(TILE):
            place = corner + line * pitch
            across = (load(pair, place + 1) - load(pair, place - 1)) * inside * fill(0.5)
            down = (load(pair, place + pitch) - load(pair, place - pitch)) * inside * fill(0.5)
            store(slopes, 2 * line * LANES, across)
            store(slopes, (2 * line + 1) * LANES, down)
            sx, sy, sxx, sxy, syy = (
                sx + across,
                sy + down,
                sxx + across * across,
                sxy + across * down,
                syy + down * down,
            )
        gx, gy = horizontal_sum(sx), horizontal_sum(sy)
        xx, yy = horizontal_sum(sxx) - per_pixel * gx * gx, horizontal_sum(syy) - per_pixel * gy * gy
        xx, xy, yy = xx + f32(STIFFNESS), horizontal_sum(sxy) - per_pixel * gx * gy, yy + f32(STIFFNESS)
        best_x = best_y = next_x = next_y = f32(0)
        least = f32(np.inf)
        if not backwards:
            for axis in range(2):
                flow[row, column, axis] = 2 * coarse[row >> 1, column >> 1, axis]
        for attempt in range(4 + STEPS):
            x, y, other_row, other_column = (
                next_x,
                next_y,
                row + behind * (attempt == 2),
                column + behind * (attempt == 1),
            )
            if attempt == 3:
                x = y = f32(0)
            elif attempt < 3:
                if not (0 <= other_row < rows and 0 <= other_column < columns):
                    continue
                x, y = flow[other_row, other_column, 0], flow[other_row, other_column, 1]
            if attempt and abs(x - best_x) + abs(y - best_y) < (0.1 if attempt < 4 else 0.01):
                continue
            place, across, down = _source(pair, row, column, x, y)
            s = ss = sx = sy = fill(0)
            for line in range(TILE):
                apart = _between(pair, place + (height + line) * pitch, across, down) - load(
                    pair, corner + line * pitch
                )
                s, ss = s + apart, ss + apart * apart
                sx, sy = sx + apart * load(slopes, 2 * line * LANES), sy + apart * load(slopes, (2 * line + 1) * LANES)
            total = horizontal_sum(s * inside)
            cost = horizontal_sum(ss * inside) - per_pixel * total * total
            if cost < least * (0.9 if attempt < 4 else 1.0):
                bx, by = horizontal_sum(sx) - per_pixel * total * gx, horizontal_sum(sy) - per_pixel * total * gy
                least, best_x, best_y = cost, x, y
                next_x, next_y = (
                    x - (bx * yy - by * xy) / (xx * yy - xy * xy),
                    y - (by * xx - bx * xy) / (xx * yy - xy * xy),
                )
            elif attempt >= 4:
                break
        flow[row, column, 0], flow[row, column, 1] = best_x, best_y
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
                    values = _between(planes, place + (plane * height + line) * pitch, across, down)
                    store(out, (plane * rows + TILE * row + line) * (width + LANES) + TILE * column, values)
    return out
