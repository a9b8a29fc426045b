"""The last frame's targets, placed anew on regions that have been propagated to this one."""

import math

import numpy as np

from salnode.arrays import Array, Bytes, Floats, Ints
from salnode.vision.importance.targets import CORE_MEMBER, place_targets
from salnode.vision.kernels import kernel, substage, unsigned
from salnode.vision.kernels.records import put
from salnode.vision.segmentation.propagation import Pieces

LEAST_KEPT, SLIVER = 0.65, 6.0
"""A target fits if its area now, its area before, and how much of it matches are all within this ratio, give or take
these pixels."""
OFF_CORE = 100.0
"""The squared distance that it costs a point to leave its target's core."""


@substage
def carry_targets(
    before: Array, members: Bytes, logits: Floats, pieces: Pieces, needed: int
) -> tuple[Array, Bytes, bool]:
    """The fields of the `Targets` that fit; and whether, of the first `needed`, all that pass the threshold do."""
    table, count = before.copy(), len(pieces.source)
    group, own_logits = np.full(count, -1, np.int32), np.empty(count, np.float32)
    fitting, core = np.zeros(len(table) + 1, np.float32), np.zeros(count, np.bool_)
    for piece, region in enumerate(pieces.source):
        for number in range(len(table)):
            if members[number, region]:
                group[piece], core[piece] = number, members[number, region] == CORE_MEMBER
        own_logits[piece] = logits[region]
        fitting[group[piece]] += pieces.fitting[piece]
    place_targets(table, group, own_logits, pieces.areas, pieces.geometry)
    _move_points(table, before, group, core, pieces.runs)
    kept, count, whole = np.empty_like(members), 0, True
    for number, target in enumerate(table):
        least, most = min(fitting[number], before[number].area), max(target.area, before[number].area)
        if fitting[number] and least + SLIVER > LEAST_KEPT * most:
            for region in range(members.shape[1]):
                kept[count, region] = members[number, region]
            put(table, count, target)
            count += 1
        else:
            whole &= number >= needed or target.margin < 0
    return table[:count], kept[:count], whole


@kernel
def _move_points(table: Array, before: Array, group: Ints, core: Array, runs: Ints) -> None:
    """Move each point as its target's centre has moved, and then to the nearest pixel of that target."""
    wanted, least = np.empty((len(table), 2), np.int32), np.full(len(table), np.inf)
    for number, target in enumerate(table):
        point = target.point + target.centre - before[number].centre
        wanted[number, 0], wanted[number, 1] = math.floor(point.real + 0.5), math.floor(point.imag + 0.5)
    for run in range(len(runs)):
        piece = unsigned(runs[run, 0])
        number = group[piece]
        if number >= 0:
            x, y = min(max(wanted[number, 0], runs[run, 2]), runs[run, 3] - 1), runs[run, 1]
            cost = (x - wanted[number, 0]) ** 2 + (y - wanted[number, 1]) ** 2 + OFF_CORE * (not core[piece])
            if cost < least[number]:
                least[number] = cost
                table[number].point = complex(x, y)
