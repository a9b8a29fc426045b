"""What the context network should give for a sample, at each of its cells."""

import cv2
import numpy as np

from salnode.arrays import Bytes, Floats
from salnode.vision.cues.context import STRIDE
from salnode.vision.kernels import kernel
from tools.fitting.datasets import ANY_KIND, KIND_BITS, SALIENT, SINGLE, UNLABELLED, Sample

# The planes of the targets. Each `_WEIGHT` is 0 where the sample has no such label.
FIRST_QUARTER, FIRST_KIND, FIRST_SIDE = 0, 4, 8
SALIENT_WEIGHT, OUTLINE, OUTLINE_WEIGHT, GAZE, OBJECT, OBJECT_WEIGHT, KIND_WEIGHT, BOX_WEIGHT = range(12, 20)
PLANES = 20
ORDINARY_AREA, LIFT_POWER, LEAST_LIFT = 1600.0, 0.7, 0.4
"""A cell's weight is this many pixels over its object's, to this power, so that small things count."""
FULLY_LIFTED_AREA = 50.0
"""Smaller things can hardly be seen, and their weight falls again."""
RIM_POWER = 0.7
"""The cells round an object have its weight to this power."""
BACKDROP_KIND_WEIGHT = 0.7
"""What the network takes for an object, where there is none, should at least be called a mere thing."""
THING_BIT = KIND_BITS["thing"]
GAZE_SIGMA = 1.4
"""In cells: about a degree of view in OSIE."""


def targets(sample: Sample) -> Floats:
    """(PLANES, rows, columns)."""
    wanted = _from_instances(sample.instances, sample.flags, sample.marks_salient, sample.marks_all)
    if sample.looks is not None:
        rows, columns = wanted.shape[1:]
        counts = np.histogram2d(*(sample.looks.T[::-1] + 0.5) / STRIDE, (rows, columns), ((0, rows), (0, columns)))[0]
        blurred = cv2.GaussianBlur(counts, (0, 0), GAZE_SIGMA)
        wanted[GAZE] = blurred / max(blurred.sum(), 1e-9)
    return wanted


@kernel
def _from_instances(instances: Bytes, flags: Bytes, marks_salient: bool, marks_all: bool) -> Floats:
    height, width = instances.shape
    areas, bounds = np.zeros(256), np.zeros((256, 4))
    bounds[:, :2] = np.inf
    for y in range(height):
        for x in range(width):
            number = np.int64(instances[y, x])
            if number:
                areas[number] += 1
                bounds[number, 0], bounds[number, 1] = min(bounds[number, 0], x), min(bounds[number, 1], y)
                bounds[number, 2], bounds[number, 3] = max(bounds[number, 2], x + 1), y + 1
    lifts = (ORDINARY_AREA / np.maximum(areas, FULLY_LIFTED_AREA)) ** LIFT_POWER
    lifts = np.maximum(lifts * np.minimum(areas / FULLY_LIFTED_AREA, 1) ** 2, LEAST_LIFT)
    lifts[0] = lifts[UNLABELLED] = 1
    wanted, counts = np.zeros((PLANES, height // STRIDE, width // STRIDE), np.float32), np.zeros(256, np.int32)
    for row in range(height // STRIDE):
        for column in range(width // STRIDE):
            cell, top, left = wanted[:, row, column], STRIDE * row, STRIDE * column
            major, covered, lift = 0, 0, 0.0
            for down in range(STRIDE):
                for across in range(STRIDE):
                    number = np.int64(instances[top + down, left + across])
                    if number:
                        counts[number] += 1
                        covered += 1
                        if counts[number] > counts[major]:
                            major = number
                        cell[2 * (2 * down // STRIDE) + 2 * across // STRIDE] += (flags[number] & SALIENT > 0) / 4
            share, mixed = counts[major] / STRIDE**2, 0
            for y in range(max(top - 1, 0), min(top + STRIDE + 1, height)):
                for x in range(max(left - 1, 0), min(left + STRIDE + 1, width)):
                    number = np.int64(instances[y, x])
                    counts[number], lift = 0, max(lift, lifts[number])
                    mixed += number != (major if share >= 0.5 else 0)
            lift = lift if share > 0.3 or lift < 1 else lift**RIM_POWER
            known = major != UNLABELLED and (marks_all or marks_salient)
            cell[SALIENT_WEIGHT] = marks_salient * max(lift, 1) ** 0.35
            cell[OUTLINE], cell[OUTLINE_WEIGHT] = min(mixed / 10, 1), known
            cell[OBJECT], cell[OBJECT_WEIGHT] = covered / STRIDE**2, lift * known * (marks_all or covered > 0)
            kinds = THING_BIT if marks_all and not major else flags[major] & ANY_KIND
            for kind in range(4):
                cell[FIRST_KIND + kind] = kinds >> kind & 1
            if kinds and not (major or mixed):
                cell[KIND_WEIGHT] = BACKDROP_KIND_WEIGHT
            if known and major:
                cell[KIND_WEIGHT] = share * lifts[major] * (kinds != ANY_KIND)
                for axis, middle in enumerate((left + STRIDE / 2, top + STRIDE / 2)):
                    cell[FIRST_SIDE + axis] = max(middle - bounds[major, axis], 0.5)
                    cell[FIRST_SIDE + 2 + axis] = max(bounds[major, 2 + axis] - middle, 0.5)
                cell[BOX_WEIGHT] = share * lifts[major] * (flags[major] & SINGLE > 0) * (1 if marks_all else 0.4)
    return wanted
