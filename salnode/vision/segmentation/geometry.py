"""Regions' boxes and image moments, from a run-length encoding of the rows of labels."""

from typing import NamedTuple

import numpy as np

from salnode.arrays import Floats, Ints
from salnode.vision.kernels import substage, unsigned
from salnode.vision.kernels.picking import marked


class Geometry(NamedTuple):
    bounds: Ints
    """(regions, 4): left, top, and one past right and bottom."""
    moments: Floats
    """(regions, 5): the sums of x, y, xx, xy and yy."""
    frame_border: Floats
    """The length of each region's outline that lies on the frame's edge."""


@substage
def find_runs(labels: Ints) -> Ints:
    """(runs, 4): label, row, first column, and one past the last."""
    height, width = labels.shape
    flat = labels.reshape(-1)
    ending, later = np.zeros(len(flat) + 8, np.uint8), flat[1:]
    for pixel in range(len(later)):
        ending[pixel] = flat[pixel] != later[pixel]
    for y in range(height):
        ending[y * width + width - 1] = 1
    lasts = marked(ending)
    runs, y, start = np.empty((len(lasts), 4), np.int32), 0, 0
    for run in range(len(lasts)):
        end = lasts[run] + 1 - y * width
        runs[run, 0], runs[run, 1], runs[run, 2], runs[run, 3] = flat[unsigned(lasts[run])], y, start, end
        y, start = y + (end == width), end * (end != width)
    return runs


@substage
def measure(runs: Ints, count: int, height: int, width: int) -> Geometry:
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
    return Geometry(bounds, moments, frame_border)
