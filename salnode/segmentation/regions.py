"""From a picture of cluster numbers to a graph of connected regions."""

from typing import NamedTuple

import numpy as np

from salnode.arrays import Floats, Ints
from salnode.kernels import inlined, kernel, single, unsigned
from salnode.kernels.graphs import add_rows, distinct_pairs, number_sets, renumbered, root
from salnode.segmentation.sampling import label_sums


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

    def means(self) -> Floats:
        """(regions, features)."""
        return self.sums[:, 1:] / self.sums[:, :1]

    def joined(self, parent: Ints) -> tuple["RegionGraph", Ints]:
        """The graph in which each of `parent`'s sets is one region, and each old region's number in it."""
        number, count = number_sets(parent)
        if count == len(parent):
            return self, number
        pairs, index = distinct_pairs(self.pairs, number)
        return RegionGraph(add_rows(self.sums, number, count), pairs, add_rows(self.borders, index, len(pairs))), number


def connect_regions(clusters: Ints, features: Floats, lab: Floats) -> tuple[Ints, RegionGraph]:
    """Split (height, width) `clusters` into 4-connected regions. Gives each pixel's region, and their graph."""
    runs, parent = join_runs(clusters)
    number, count = number_sets(parent)
    labels = renumbered(runs, number)
    ends, steps = border_steps(labels, border_pixels(labels), lab.reshape(len(lab), -1))
    pairs, index = distinct_pairs(ends, np.arange(count, dtype=np.int32))
    sums = label_sums(features.reshape(len(features), -1), labels.ravel(), count, 1)
    return labels, RegionGraph(sums, pairs, add_rows(steps, index, len(pairs)))


@kernel
def join_runs(clusters: Ints) -> tuple[Ints, Ints]:
    """Number each row's runs of equal value, and join those that touch. Gives each pixel's run, and the runs' sets."""
    height, width = clusters.shape
    labels = np.empty((height, width), np.int32)
    parent = np.empty(height * width, np.int32)
    meetings = np.empty(width + 1, np.int32)
    run = -1
    for y in range(height):
        row, out, previous = clusters[y], labels[y], -1
        for x in range(width):
            run += row[x] != previous
            out[x], parent[run], previous = run, run, row[x]
        if y == 0:
            continue
        above, runs_above = clusters[y - 1], labels[y - 1]
        met, previous = 0, -1
        for x in range(width):  # the columns where a run first meets one of its kind above
            meetings[met] = x
            met += (row[x] == above[x]) & (out[x] + runs_above[x] != previous)
            previous = out[x] + runs_above[x]
        for meeting in range(met):
            x = meetings[meeting]
            parent[root(parent, out[x])] = root(parent, runs_above[x])
    return labels, parent[: run + 1]


@kernel
def border_pixels(labels: Ints) -> Ints:
    """(crossings, 2): the flat indices of every two side-by-side or stacked pixels whose labels differ."""
    height, width = labels.shape
    flat = labels.reshape(-1)
    crossings = np.empty((2 * height * width + 1, 2), np.int32)
    count = np.uint64(0)
    for step in (1, width):
        for y in range(height - 1 if step == width else height):
            for pixel in range(np.uint64(y * width), np.uint64(y * width + (width if step == width else width - 1))):
                other = np.uint64(pixel + np.uint64(step))
                crossings[count, 0], crossings[count, 1] = pixel, other
                count += np.uint64(flat[pixel] != flat[other])
        if width == 1:
            break
    return crossings[:count]


@inlined
def colour_step(lab: Floats, one: int, other: int) -> float:
    """The distance between two pixels of (planes, pixels) `lab`, which may have guides after its colours."""
    total = single(0)
    for plane in range(len(lab)):
        total += (lab[plane, one] - lab[plane, other]) ** 2
    return np.sqrt(total)  # type: ignore[no-any-return]


@kernel
def border_steps(labels: Ints, crossings: Ints, planes: Floats) -> tuple[Ints, Floats]:
    """For each of `border_pixels`: the two regions, and a length of 1 beside the step in (planes, pixels) `planes`."""
    ends, steps = np.empty((len(crossings), 2), np.int32), np.empty((len(crossings), 2), np.float32)
    flat = labels.ravel()
    for step in range(len(ends)):
        one, other = unsigned(crossings[step, 0]), unsigned(crossings[step, 1])
        steps[step, 0], steps[step, 1] = 1, colour_step(planes, one, other)
        ends[step, 0], ends[step, 1] = flat[one], flat[other]
    return ends, steps
