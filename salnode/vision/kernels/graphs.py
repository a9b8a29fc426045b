"""Union-find (disjoint sets) and edge lists, for the graphs of clusters, regions and objects."""

import numpy as np

from salnode.arrays import Floats, Ints
from salnode.vision.kernels import f32, inlined, kernel, unsigned


@inlined
def singletons(count: int) -> Ints:
    """Sets of one node each."""
    parent = np.empty(count, np.int32)
    for node in range(count):
        parent[node] = node
    return parent


@inlined
def root(parent: Ints, node: int) -> int:
    """The node that stands for `node`'s set."""
    while parent[node] != node:
        parent[node] = parent[parent[node]]
        node = parent[node]
    return node


@kernel
def number_sets(parent: Ints) -> tuple[Ints, int]:
    """Each node's set, numbered from 0 in order of first member, and how many sets there are."""
    number = np.empty(len(parent), np.int32)
    number[:] = -1
    count = 0
    for node in range(len(parent)):
        top = root(parent, node)
        if number[top] < 0:
            number[top] = count
            count += 1
        number[node] = number[top]
    return number, count


@kernel
def distinct_pairs(ends: Ints, rename: Ints) -> tuple[Ints, Ints]:
    """Rename the (edges, 2) `ends` and drop loops and repeats.

    Gives the distinct pairs, lower end first, and each old edge's index among them (-1 for a loop).
    """
    size = 16
    while size < 2 * len(ends):
        size *= 2
    table = np.empty(size, np.int32)
    table[:] = -1
    pairs = np.empty((len(ends), 2), np.int32)
    index = np.empty(len(ends), np.int32)
    count = 0
    for edge in range(len(ends)):
        one, other = rename[ends[edge, 0]], rename[ends[edge, 1]]
        low, high = min(one, other), max(one, other)
        if low == high:
            index[edge] = -1
            continue
        slot = ((low * 2654435761 + high * 40503) >> 3) & (size - 1)
        while table[slot] >= 0 and (pairs[table[slot], 0] != low or pairs[table[slot], 1] != high):
            slot = (slot + 1) & (size - 1)
        if table[slot] < 0:
            table[slot] = count
            pairs[count, 0], pairs[count, 1] = low, high
            count += 1
        index[edge] = table[slot]
    return pairs[:count], index


@kernel
def add_rows(table: Floats, index: Ints, count: int) -> Floats:
    """Add each row of `table` to row `index` of `count` new ones. An index of -1 drops its row."""
    totals = np.zeros((count, table.shape[1]), np.float32)
    for row in range(len(table)):
        if index[row] >= 0:
            for column in range(table.shape[1]):
                totals[unsigned(index[row]), column] += table[row, column]
    return totals


@inlined
def squared_distance(points: Floats, one: int, other: int) -> float:
    """Between two rows of `points`."""
    total = f32(0)
    for feature in range(points.shape[1]):
        total += (points[one, feature] - points[other, feature]) ** 2
    return total


@kernel
def renumbered(labels: Ints, number: Ints) -> Ints:
    """`number[labels]` for a picture of labels. numpy would first widen every index."""
    out = np.empty(labels.shape, np.int32)
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            out[y, x] = number[unsigned(labels[y, x])]
    return out
