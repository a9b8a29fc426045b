"""Connected-component labelling by runs and union-find, and the region adjacency graph."""

from typing import NamedTuple

import numpy as np

from salnode.arrays import Floats, Ints
from salnode.vision.kernels import inlined, kernel, substage, unsigned
from salnode.vision.kernels.graphs import add_rows, distinct_pairs, number_sets, renumbered, root, singletons
from salnode.vision.kernels.picking import marked
from salnode.vision.kernels.planes import as_stack


class RegionGraph(NamedTuple):
    sums: Floats
    """(regions, 1 + features): area, then each feature's sum."""
    pairs: Ints
    """(borders, 2): the regions that touch."""
    borders: Floats
    """(borders, 2): each border's length, and the sum along it of the step in colour across it."""

    @property
    def size(self) -> int:
        return len(self.sums)

    @property
    def areas(self) -> Floats:
        return self.sums[:, 0]


@substage
def connect_regions(clusters: Ints, features: Floats, lab: Floats) -> tuple[Ints, Ints, RegionGraph]:
    """Split (height, width) `clusters` into 4-connected regions.

    Gives each pixel's region, their `border_pixels`, and their graph.
    """
    runs, parent = join_runs(clusters)
    number, count = number_sets(parent)
    labels = renumbered(runs, number)
    crossings = border_pixels(labels)
    ends, steps = border_steps(labels, crossings, lab.reshape(len(lab), -1))
    pairs, index = distinct_pairs(ends, singletons(count))
    sums = sums_within(labels, crossings, features, count)
    return labels, crossings, RegionGraph(sums, pairs, add_rows(steps, index, len(pairs)))


@inlined
def join_runs(clusters: Ints) -> tuple[Ints, Ints]:
    """Number each row's runs of equal value, and join those that touch. Gives each pixel's run, and the runs' sets."""
    width, flat = clusters.shape[1], clusters.reshape(-1)
    begins, later = np.empty(len(flat), np.uint8), flat[1:]
    for pixel in range(len(later)):
        begins[pixel + 1] = later[pixel] != flat[pixel]
    for y in range(len(clusters)):
        begins[y * width] = 1
    runs, count = np.empty(len(flat), np.int32), 0
    for pixel in range(len(flat)):
        count += begins[pixel]
        runs[pixel] = count - 1
    meets, below, begins_below = np.zeros(len(flat) + 8, np.uint8), flat[width:], begins[width:]
    for pixel in range(len(below)):  # where a run first meets one of its kind below
        meets[pixel] = (below[pixel] == flat[pixel]) & (begins[pixel] | begins_below[pixel])
    parent = singletons(count)
    for pixel in marked(meets):
        parent[root(parent, runs[unsigned(pixel + width)])] = root(parent, runs[unsigned(pixel)])
    return runs.reshape(clusters.shape), parent


@kernel
def border_pixels(labels: Ints) -> Ints:
    """(crossings, 2): the flat indices of every two side-by-side pixels whose labels differ, then of stacked ones."""
    width, pixels, flat = labels.shape[1], labels.size, labels.reshape(-1)
    differs = np.zeros(2 * pixels + 8, np.uint8)
    for side in range(2):
        others, flags = flat[width if side else 1 :], differs[side * pixels :]
        for pixel in range(len(others)):
            flags[pixel] = flat[pixel] != others[pixel]
    for y in range(len(labels)):
        differs[y * width + width - 1] = 0
    found = marked(differs)
    crossings = np.empty((len(found), 2), np.int32)
    for index in range(len(found)):
        stacked = found[index] >= pixels
        crossings[index, 0] = found[index] - stacked * pixels
        crossings[index, 1] = crossings[index, 0] + (width if stacked else 1)
    return crossings


@inlined
def border_steps(labels: Ints, crossings: Ints, planes: Floats) -> tuple[Ints, Floats]:
    """For each of `border_pixels`: the two regions, and a length of 1 beside the step in (planes, pixels) `planes`."""
    ends, steps = np.empty((len(crossings), 2), np.int32), np.empty((len(crossings), 2), np.float32)
    flat = labels.reshape(-1)
    for step in range(len(ends)):
        one, other = unsigned(crossings[step, 0]), unsigned(crossings[step, 1])
        steps[step, 0], steps[step, 1] = 1, np.sqrt(squared_step(planes, one, other))
        ends[step, 0], ends[step, 1] = flat[one], flat[other]
    return ends, steps


@inlined
def squared_step(lab: Floats, one: int, other: int) -> float:
    """Between two pixels of (planes, pixels) `lab`, which may have guides after its colours."""
    total = (lab[0, one] - lab[0, other]) ** 2 + (lab[1, one] - lab[1, other]) ** 2 + (lab[2, one] - lab[2, other]) ** 2
    plane = 3
    while plane < len(lab):
        total, plane = total + (lab[plane, one] - lab[plane, other]) ** 2, plane + 1
    return total  # type: ignore[no-any-return]


@kernel
def sums_within(labels: Ints, crossings: Ints, planes: Floats, count: int) -> Floats:
    """(count, 1 + planes): each label's area, then its sum of each of (planes, height, width).

    By Green's theorem: a column's running sum is credited to a label where the column leaves it, and debited where
    it enters. `crossings` are the `border_pixels` of these labels or of finer ones.
    """
    kinds, height, width = planes.shape
    flat, crossing = labels.reshape(-1), len(crossings)
    while crossing and crossings[crossing - 1, 1] - crossings[crossing - 1, 0] == width:
        crossing -= 1
    running, sums = np.zeros((kinds, width), np.float32), np.zeros((count + 1, 1 + kinds))
    for y in range(height):
        for kind in range(kinds):
            for x in range(width):
                running[kind, x] += planes[kind, y, x]
        x = 0
        while x < width if y == height - 1 else crossing < len(crossings) and crossings[crossing, 0] < (y + 1) * width:
            pixel = y * width + x if y == height - 1 else np.int64(crossings[crossing, 0])
            above, below = unsigned(flat[pixel]), unsigned(count if y == height - 1 else flat[pixel + width])
            sums[above, 0] += y + 1
            sums[below, 0] -= y + 1
            for kind in range(kinds):
                value = running[kind, unsigned(pixel - y * width)]
                sums[above, 1 + kind] += value
                sums[below, 1 + kind] -= value
            x, crossing = x + 1, crossing + 1
    totals = np.empty((count, 1 + kinds), np.float32)
    for label in range(count):
        for kind in range(1 + kinds):
            totals[label, kind] = sums[label, kind]
    return totals


@kernel
def mean_within(labels: Ints, crossings: Ints, plane: Floats, count: int) -> Floats:
    """Each label's mean of a plane."""
    sums, means = sums_within(labels, crossings, as_stack(plane), count), np.empty(count, np.float32)
    for label in range(count):
        means[label] = sums[label, 1] / sums[label, 0]
    return means
