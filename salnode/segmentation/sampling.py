"""Choose the pixels that stand for the picture, and give every pixel to one of them. Lau (2000), 5.2.1.

Lau draws his sample at random from the pixels away from edges. Taking the flattest pixel of each cell of a grid keeps
that aim, covers the picture evenly, and gives the same answer every time.
"""

from typing import NamedTuple

import numpy as np

from salnode.arrays import Floats, Ints
from salnode.kernels import kernel, single, unsigned
from salnode.kernels.lanes import LANES, fill, load, spread, store, where_less
from salnode.settings.sections import Segmentation

POSITION_WEIGHT = 10.0
"""The length of the picture's longer side in feature space. Lau (2000), 6.1.1."""
CELL_COST = 4.0
"""How far in feature space a pixel is from a sample that looks the same but lies one cell away."""


class Samples(NamedTuple):
    points: Floats
    """(samples, features + 2): the mean features of each sample's pixels, then its weighted x and y."""
    owner: Ints
    """(height, width): each pixel's sample."""


def take_samples(features: Floats, settings: Segmentation) -> Samples:
    """Sample (features, height, width), with extra samples on small things that the grid misses."""
    count, height, width = features.shape
    cell = settings.sample_rate**-0.5
    rows, columns = (_cell_edges(length, cell) for length in (height, width))
    padded = np.zeros((count, height * width + LANES), np.float32)
    padded[:, :-LANES] = features.reshape(count, -1)
    distance = np.full(height * width + LANES, np.inf, np.float32)
    owner = np.zeros_like(distance)
    steepness = edge_strength(features)
    seeds = least_in_cells(steepness, rows, columns, np.inf)
    claim_pixels(padded, width, seeds, 0, cell, distance, owner)
    if settings.outlier:
        # A pixel on an edge is far from the samples too, but it is also steep.
        missed = steepness - distance[:-LANES].reshape(height, width)
        extra = least_in_cells(missed, rows, columns, -(settings.outlier**2))
        claim_pixels(padded, width, extra, len(seeds), cell, distance, owner)
        seeds = np.concatenate([seeds, extra])
    owners = owner[:-LANES].astype(np.int32).reshape(height, width)
    return Samples(_sample_points(features, owners, seeds), owners)


def _cell_edges(length: int, cell: float) -> Ints:
    cells = max(1, round(length / cell))
    return np.arange(cells + 1, dtype=np.int32) * length // cells


@kernel
def edge_strength(features: Floats) -> Floats:
    """(height, width): the squared change of colour across each pixel, side to side plus top to bottom."""
    _, height, width = features.shape
    strength = np.zeros((height, width), np.float32)
    for channel in range(3):
        for y in range(height):
            out, row = strength[y], features[channel, y]
            above, below = features[channel, max(y - 1, 0)], features[channel, min(y + 1, height - 1)]
            for x in range(width):
                out[x] += (below[x] - above[x]) ** 2
            inner, right = out[1:], row[2:]
            for x in range(width - 2):
                inner[x] += (right[x] - row[x]) ** 2
    return strength


@kernel
def least_in_cells(cost: Floats, rows: Ints, columns: Ints, limit: float) -> Ints:
    """The flat index of each cell's least costly pixel, if that is under `limit`. Ties go to the middle of the cell."""
    width = cost.shape[1]
    chosen = np.empty((len(rows) - 1) * (len(columns) - 1), np.int32)
    least, least_row = np.empty(width, np.float32), np.empty(width, np.int32)
    count = 0
    for band in range(len(rows) - 1):
        middle = (rows[band] + rows[band + 1]) // 2
        for x in range(width):
            least[x], least_row[x] = cost[middle, x], middle
        for y in range(rows[band], rows[band + 1]):
            line = cost[y]
            for x in range(width):
                least_row[x] = np.int32(y) if line[x] < least[x] else least_row[x]
                least[x] = min(least[x], line[x])
        for cell in range(len(columns) - 1):
            best = (columns[cell] + columns[cell + 1]) // 2
            lowest = least[best]
            for x in range(columns[cell], columns[cell + 1]):
                best = x if least[x] < lowest else best
                lowest = min(lowest, least[x])
            chosen[count] = least_row[best] * width + best
            count += lowest < limit
    return chosen[:count]


@kernel
def claim_pixels(
    features: Floats, width: int, seeds: Ints, first: int, cell: float, distance: Floats, owner: Floats
) -> None:
    """Let each seed, numbered from `first`, take the pixels within 1.5 cells to which it is the nearest so far.

    `features` is (features, pixels); it, the squared `distance` and `owner` have `LANES` spare pixels at the end.
    """
    count, pitch = features.shape
    height = (pitch - LANES) // width
    reach = max(2, int(1.5 * cell))
    step_cost = (CELL_COST / cell) ** 2
    side = 2 * reach + 1
    across = np.empty(side + LANES, np.float32)
    for index in range(len(seeds)):
        seed, number = seeds[index], fill(first + index)
        seed_y, seed_x = seed // width, seed % width
        left, right = max(seed_x - reach, 0), min(seed_x + reach + 1, width)
        for offset in range(len(across)):
            across[offset] = single(step_cost) * single(left + offset - seed_x) ** 2
        across[right - left :] = np.inf
        for y in range(max(seed_y - reach, 0), min(seed_y + reach + 1, height)):
            down = fill(step_cost * (y - seed_y) ** 2)
            for x in range(left, right, LANES):
                pixel = y * width + x
                apart = load(across, x - left) + down
                for feature in range(count):
                    difference = load(features, feature * pitch + pixel) - spread(features, feature * pitch + seed)
                    apart += difference * difference
                nearest = load(distance, pixel)
                store(owner, pixel, where_less(apart, nearest, number, load(owner, pixel)))
                store(distance, pixel, where_less(apart, nearest, apart, nearest))


def _sample_points(features: Floats, owner: Ints, seeds: Ints) -> Floats:
    height, width = owner.shape
    sums = label_sums(features, owner, len(seeds))
    points = np.empty((len(seeds), len(features) + 2), np.float32)
    np.divide(sums[:, 1:], sums[:, :1], out=points[:, :-2])
    points[:, -1], points[:, -2] = np.divmod(seeds, width)
    points[:, -2:] *= POSITION_WEIGHT / max(height, width)
    return points


@kernel
def label_sums(planes: Floats, labels: Ints, count: int) -> Floats:
    """(count, 1 + planes): for each label its number of pixels, then the sum over them of each plane."""
    height, width = labels.shape
    sums = np.zeros((count, 1 + len(planes)), np.float32)
    flat, values = labels.reshape(-1), planes.reshape(len(planes), height * width)
    for pixel in range(len(flat)):
        total = sums[unsigned(flat[pixel])]
        total[0] += single(1)
        for plane in range(len(values)):
            total[1 + plane] += values[plane, pixel]
    return sums
