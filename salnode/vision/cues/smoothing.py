"""Motion-compensated temporal smoothing of the context maps, so that they are steady without lagging."""

import numpy as np

from salnode.arrays import Floats
from salnode.vision.cues.context import CHANNELS, SALIENT
from salnode.vision.cues.flow import TILE
from salnode.vision.kernels import f32, kernel, unsigned
from salnode.vision.kernels.simd import LANES, fill, load, store

FURTHEST = 12.0
"""In pixels of the flow's grid. A longer flow is more often one thing on a bare wall mistaken for another."""


@kernel
def blend_along_flow(cells: Floats, before: Floats, flow: Floats, kept: Floats, frames: int) -> Floats:
    """`cells`, mixed with what the last frame's held where each cell was then.

    `kept` is the share of the past that one frame keeps, at each pixel of the flow's grid. The cells stand for so many
    `frames`: 0 if they hold nothing new, and then what comes into view is empty.
    The flow sees only grey, so a cell that has plainly become salient keeps less.
    """
    rows, columns, _ = cells.shape
    (height, width), blended = kept.shape, np.empty_like(cells)
    to_row, to_column = f32(rows / height), f32(columns / width)
    grid_x = ((2 * np.arange(columns) + 1) * width // (2 * columns)).astype(np.uint32)
    for row in range(rows):
        grid_y = unsigned((2 * row + 1) * height // (2 * rows))
        for column in range(columns):
            tile = flow[grid_y // TILE, grid_x[column] // TILE]
            x, y = f32(column) + tile[0] * to_column, f32(row) + tile[1] * to_row
            near = abs(tile[0]) + abs(tile[1]) < FURTHEST
            was_in_view = fill(near & (-0.5 < x < columns - 0.5) & (-0.5 < y < rows - 0.5))
            x, y = min(max(x, f32(0)), f32(columns - 1.001)), min(max(y, f32(0)), f32(rows - 1.001))
            across, down, past = fill(x - f32(int(x))), fill(y - f32(int(y))), kept[grid_y, grid_x[column]]
            rise = max(cells[row, column, SALIENT] - before[int(y + f32(0.5)), int(x + f32(0.5)), SALIENT], f32(0))
            share = fill(past**frames * (f32(1) - rise**3) if frames else f32(1))
            for first in range(0, CHANNELS, LANES):
                source, target = (
                    (int(y) * columns + int(x)) * CHANNELS + first,
                    (row * columns + column) * CHANNELS + first,
                )
                upper, lower = load(before, source), load(before, source + columns * CHANNELS)
                upper += across * (load(before, source + CHANNELS) - upper)
                lower += across * (load(before, source + (columns + 1) * CHANNELS) - lower)
                now = load(cells, target) * fill(frames > 0)
                store(blended, target, now + share * was_in_view * (upper + down * (lower - upper) - now))
    return blended
