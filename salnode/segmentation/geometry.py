"""Where regions lie, measured over their runs: unbroken stretches of one label along a row."""

from typing import NamedTuple

import numpy as np

from salnode.arrays import Floats, Ints
from salnode.kernels import kernel, single, unsigned


class Geometry(NamedTuple):
    bounds: Ints
    """(regions, 4): left, top, and one past right and bottom."""
    moments: Floats
    """(regions, 5): the sums of x, y, xx, xy and yy."""
    frame_border: Floats
    """The length of each region's outline that lies on the frame's edge."""


@kernel
def find_runs(labels: Ints) -> Ints:
    """(runs, 4): label, row, first column, and one past the last."""
    height, width = labels.shape
    runs = np.empty((height * width, 4), np.int32)
    starts = np.empty(width + 1, np.int32)
    count = 0
    for y in range(height):
        row, found, previous = labels[y], np.uint64(0), -1
        for x in range(width):
            starts[found] = x
            found += np.uint64(row[x] != previous)
            previous = row[x]
        starts[found] = width
        for run in range(np.int64(found)):
            runs[count, 0], runs[count, 1], runs[count, 2], runs[count, 3] = (
                row[starts[run]],
                y,
                starts[run],
                starts[run + 1],
            )
            count += 1
    return runs[:count]


@kernel
def sum_over(runs: Ints, plane: Floats, count: int) -> Floats:
    """Each of `count` regions' sum of (height, width) `plane`."""
    sums = np.zeros(count, np.float32)
    for run in range(len(runs)):
        y, total = unsigned(runs[run, 1]), single(0)
        for x in range(unsigned(runs[run, 2]), unsigned(runs[run, 3])):
            total += plane[y, x]
        sums[runs[run, 0]] += total
    return sums


@kernel
def measure(runs: Ints, count: int, height: int, width: int) -> tuple[Ints, Floats, Floats]:
    """The fields of `Geometry`."""
    bounds = np.empty((count, 4), np.int32)
    moments, frame_border = np.zeros((count, 5), np.float32), np.zeros(count, np.float32)
    for region in range(count):
        bounds[region, 0], bounds[region, 1], bounds[region, 2], bounds[region, 3] = width, height, 0, 0
    for run in range(len(runs)):
        region, y, start, end = unsigned(runs[run, 0]), runs[run, 1], runs[run, 2], runs[run, 3]
        bounds[region, 0], bounds[region, 1] = min(bounds[region, 0], start), min(bounds[region, 1], y)
        bounds[region, 2], bounds[region, 3] = max(bounds[region, 2], end), y + 1
        length, middle = end - start, (start + end - 1) / 2
        moments[region, 0] += length * middle
        moments[region, 1] += length * y
        moments[region, 2] += length * (middle * middle + length * length / 12)
        moments[region, 3] += length * middle * y
        moments[region, 4] += length * (y * y + 1 / 12)
        frame_border[region] += length * ((y == 0) + (y == height - 1)) + (start == 0) + (end == width)
    return bounds, moments, frame_border
