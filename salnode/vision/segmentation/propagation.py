"""Label propagation: the last frame's regions, moved along the flow and fitted to this frame's colours."""

from typing import NamedTuple

import numpy as np

from salnode.arrays import Floats, Ints
from salnode.vision.kernels import flag, inlined, kernel, signed, substage, unsigned
from salnode.vision.kernels.graphs import number_sets, renumbered
from salnode.vision.kernels.picking import marked
from salnode.vision.kernels.planes import padded
from salnode.vision.kernels.simd import FAR, LANES, fill, load, store, where_less
from salnode.vision.segmentation.cleanup import remove_thin
from salnode.vision.segmentation.geometry import Geometry, find_runs, measure
from salnode.vision.segmentation.regions import join_runs

BLOCK_WIDTH, BLOCK_HEIGHT = 16, 4
"""The pixels that share one shift."""
SEARCH = 2
_STEPS = np.array([(0, 0), (-1, 0), (1, 0), (0, -1), (0, 1), (-SEARCH, 0), (SEARCH, 0), (0, -SEARCH), (0, SEARCH)])
"""Where a pixel's match is looked for, from where the flow puts it."""
STEP_COST = 4.0
"""The ΔE that a pixel of such a step counts as."""
MISFIT = 20.0
"""A pixel with no match within this ΔE shows something else."""


class Pieces(NamedTuple):
    """The connected components of labels that have been propagated."""

    labels: Ints
    """(height, width): each pixel's piece."""
    source: Ints
    """Each piece's label."""
    areas: Floats
    fitting: Floats
    """How much of that area matched the last frame."""
    runs: Ints
    geometry: Geometry


@kernel
def propagate(labels: Ints, before: Floats, lab: Floats, shifts: Ints) -> tuple[Ints, Pieces]:
    """The `labels` of the L*a*b* picture `before`, on `lab`; and their pieces. Each block was `shifts` further on."""
    moved, misfits = _match(labels, before, lab, shifts)
    remove_thin(moved, lab)
    stretches, parent = join_runs(moved)
    number, count = number_sets(parent)
    pieces = renumbered(stretches, number)
    runs, source = find_runs(pieces), np.empty(count, np.int32)
    areas = np.zeros(count, np.float32)
    for run in range(len(runs)):
        piece, y, start = unsigned(runs[run, 0]), unsigned(runs[run, 1]), unsigned(runs[run, 2])
        source[piece] = moved[y, start]
        areas[piece] += runs[run, 3] - runs[run, 2]
    fitting, flat = areas.copy(), pieces.reshape(-1)
    for pixel in misfits:
        fitting[unsigned(flat[unsigned(pixel)])] -= 1
    return moved, Pieces(pieces, source, areas, fitting, runs, measure(runs, count, len(moved), moved.shape[1]))


@substage
def _match(labels: Ints, before: Floats, lab: Floats, shifts: Ints) -> tuple[Ints, Ints]:
    """Give each pixel the label of its best match. Also the flat indices of those that fit badly."""
    (height, width), margin = labels.shape, 0
    for shift in shifts.reshape(-1):
        margin = max(margin, abs(signed(shift)))
    margin += SEARCH
    light, red, yellow = _wide(before[0], margin), _wide(before[1], margin), _wide(before[2], margin)
    tags, pitch, pixels = _wide(labels.view(np.float32), margin), light.shape[1], height * width
    moved, costs = np.empty(pixels, np.int32), np.empty(pixels, np.float32)
    chosen = moved.view(np.float32)
    for y in range(height):
        for start in range(0, width, LANES):
            x = min(start, width - LANES)
            row, column, pixel = unsigned(y) // BLOCK_HEIGHT, unsigned(start) // BLOCK_WIDTH, y * width + x
            there = (margin + y + shifts[row, column, 1]) * pitch + margin + x + shifts[row, column, 0]
            own_light, own_red, own_yellow = load(lab, pixel), load(lab, pixels + pixel), load(lab, 2 * pixels + pixel)
            least, best = fill(FAR), fill(0)
            for step in range(len(_STEPS)):
                across, down = _STEPS[step, 0], _STEPS[step, 1]
                at = there + down * pitch + across
                a, b, c = load(light, at) - own_light, load(red, at) - own_red, load(yellow, at) - own_yellow
                cost = fill(STEP_COST**2 * (across * across + down * down)) + a * a + b * b + c * c
                least, best = where_less(cost, least, cost, least), where_less(cost, least, load(tags, at), best)
            store(chosen, pixel, best)
            store(costs, pixel, least)
    misfit = np.zeros(pixels + 8, np.uint8)
    for pixel in range(pixels):
        misfit[pixel] = costs[pixel] > MISFIT**2
    return moved.reshape(height, width), marked(misfit)


@inlined
def _wide(plane: Floats, margin: int) -> Floats:
    return padded(plane, margin, signed(0), flag(False))
