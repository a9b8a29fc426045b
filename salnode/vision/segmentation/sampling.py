"""Choose the pixels that stand for the picture, and give every pixel to one of them. Lau (2000), 5.2.1.

Lau draws his sample at random from the pixels away from edges. Taking the flattest pixel of each cell of a grid keeps
that aim, covers the picture evenly, and gives the same answer every time.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from salnode.arrays import Floats, Ints
from salnode.vision.kernels import f32, inlined, kernel, signed, substage, unsigned
from salnode.vision.kernels.simd import FAR, LANES, broadcast, load, store, tagged, where_less

POSITION_WEIGHT = 10.0
"""The length of the picture's longer side in feature space. Lau (2000), 6.1.1."""
REACH = 1.15
"""How far a seed claims pixels, in cells of the nominal size. It always reaches across the widest actual cell."""
QUICK_REACH = 7
"""In pixels. A row of claims then fits one or two vectors, so cells that can do with this reach have no more."""
ROWS = 5
"""Claims are worked out this many rows at a time, in registers."""
CELL_COST = 4.0
"""How far in feature space a pixel is from a sample that looks the same but lies one cell away."""


class Samples(NamedTuple):
    points: Floats
    """(samples, features + 2): the mean features of each sample's pixels, then its weighted x and y."""
    owner: Ints
    """(height, width): each pixel's sample."""


class Grid(NamedTuple):
    rows: Ints
    columns: Ints
    """The edges of the cells."""
    cell: float
    """Their nominal side."""
    reach: int
    """Of a seed, in pixels."""
    mask: int
    """The bits of a seed's number."""


@lru_cache(maxsize=64)
def sampling_grid(height: int, width: int, rate: float) -> Grid:
    """A side that holds few cells may stretch them by up to a half."""
    cell = rate**-0.5
    rows, columns = _cell_edges(height, cell), _cell_edges(width, cell)
    reach = int(REACH * cell + 1) if cell > QUICK_REACH + 1 else min(int(REACH * cell + 1), QUICK_REACH)
    reach = max(reach, int(np.diff(rows).max()) - 1, int(np.diff(columns).max()) - 1)
    return Grid(rows, columns, cell, reach, (1 << (2 * len(rows) * len(columns)).bit_length()) - 1)


def _cell_edges(length: int, cell: float) -> Ints:
    cells = max(1, round(length / cell))
    return (np.arange(cells + 1) * length // cells).astype(np.int32)


@substage
def take_samples(features: Floats, grid: Grid, outlier: float) -> Samples:
    """Sample (features, height, width), with extra samples on small things that the grid misses."""
    (count, height, width), (rows, columns, cell, reach, mask) = features.shape, grid
    claims, wide = np.full((max(height, ROWS), max(width, LANES)), FAR, np.float32), features
    if width < LANES or height < ROWS:
        wide = np.zeros((count, len(claims), claims.shape[1]), np.float32)
        for feature in range(count):
            for y in range(height):
                for x in range(width):
                    wide[feature, y, x] = features[feature, y, x]
    steepness, seeds, taken = edge_strength(features), np.empty(2 * len(rows) * len(columns), np.int32), signed(0)
    for limit in (np.inf, -(outlier**2)):
        if taken and not outlier:
            break
        for y in range(height if taken else 0):  # a pixel on an edge is far from the samples too, but it is also steep
            for x in range(width):
                steepness[y, x] -= claims[y, x]
        chosen = least_in_cells(steepness, rows, columns, limit)
        claim_pixels(wide, width, chosen, taken, cell, reach, mask, claims)
        for seed in chosen:
            seeds[taken], taken = seed, taken + 1
    owners, tags = np.empty((height, width), np.int32), claims.view(np.int32)
    for y in range(height):
        for x in range(width):
            owners[y, x] = tags[y, x] & mask
    stride, weight = 3 if cell > 4 else 1, POSITION_WEIGHT / max(height, width)  # a third of a large cell has its mean
    points = sample_points(features.reshape(count, -1), owners.reshape(-1), seeds[:taken], stride, width, weight)
    return Samples(points, owners)


@kernel
def edge_strength(features: Floats) -> Floats:
    """(height, width): the squared change of colour across each pixel, side to side plus top to bottom."""
    _, height, width = features.shape
    strength = np.zeros((height, width), np.float32)
    for y in range(height):
        above, below = unsigned(max(y - 1, 0)), unsigned(min(y + 1, height - 1))
        for channel in range(3):
            for x in range(width):
                strength[y, x] += (features[channel, below, x] - features[channel, above, x]) ** 2
            for x in range(width - 2):
                strength[y, x + 1] += (features[channel, y, x + 2] - features[channel, y, x]) ** 2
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
    features: Floats, width: int, seeds: Ints, first: int, cell: float, reach: int, mask: int, claims: Floats
) -> None:
    """SLIC's assignment step: each seed, numbered from `first`, takes the pixels in `reach` that it is nearest to.

    A pixel's claim is its squared distance, `tagged` with the seed's number. `features` and `claims` are at least
    `LANES` wide and `ROWS` high. Seeds are flat indices at `width`.
    """
    count, height, pitch = features.shape
    step_cost = (CELL_COST / cell) ** 2
    across = np.empty(2 * (reach + LANES) + 1, np.float32)
    for place in range(len(across)):
        offset = place - reach - LANES
        across[place] = step_cost * offset**2 + 1e-20 if abs(offset) <= reach else 2 * FAR  # a tagged 0 is denormal
    for index in range(len(seeds)):
        seed_y, seed_x = (
            signed(unsigned(seeds[index]) // unsigned(width)),
            signed(unsigned(seeds[index]) % unsigned(width)),
        )
        for start in range(max(seed_x - reach, 0), min(seed_x + reach + 1, width), LANES):
            x = min(start, pitch - LANES)
            sideways = load(across, x - seed_x + reach + LANES)
            for top in range(max(seed_y - reach, 0), min(seed_y + reach + 1, height), ROWS):
                y = min(top, height - ROWS)
                down, pixel = y - seed_y + reach + LANES, y * pitch + x
                a, b = sideways + broadcast(across, down), sideways + broadcast(across, down + 1)
                c, d = sideways + broadcast(across, down + 2), sideways + broadcast(across, down + 3)
                e = sideways + broadcast(across, down + 4)
                for plane in range(count):
                    own = broadcast(features, (plane * height + seed_y) * pitch + seed_x)
                    at = plane * height * pitch + pixel
                    a, b = a + _squared(features, at, own), b + _squared(features, at + pitch, own)
                    c, d = c + _squared(features, at + 2 * pitch, own), d + _squared(features, at + 3 * pitch, own)
                    e += _squared(features, at + 4 * pitch, own)
                for row, apart in enumerate((a, b, c, d, e)):
                    claim, nearest = tagged(apart, mask, first + index), load(claims, pixel + row * pitch)
                    store(claims, pixel + row * pitch, where_less(claim, nearest, claim, nearest))


@inlined
def _squared(features: Floats, at: int, own: Any) -> Any:
    difference = load(features, at) - own
    return difference * difference


@kernel
def sample_points(features: Floats, owners: Ints, seeds: Ints, stride: int, width: int, weight: float) -> Floats:
    """The field of `Samples`, from every `stride`th of (features, pixels). A sample may have nothing but its seed."""
    count = len(features)
    points, sums = np.empty((len(seeds), count + 2), np.float32), np.zeros((len(seeds), count + 1), np.float32)
    for place in range(0, len(owners), stride):  # written out, since a loop over so few costs more than its sums
        pixel = unsigned(place)
        sample = unsigned(owners[pixel])
        sums[sample, 0] += f32(1)
        sums[sample, 1] += features[0, pixel]
        sums[sample, 2] += features[1, pixel]
        sums[sample, 3] += features[2, pixel]
        if count > 3:
            sums[sample, 4] += features[3, pixel]
        if count > 5:
            sums[sample, 5] += features[4, pixel]
            sums[sample, 6] += features[5, pixel]
    for feature in range(4 if count < 6 else 6, count):
        for place in range(0, len(owners), stride):
            sums[unsigned(owners[place]), 1 + feature] += features[feature, place]
    for sample in range(len(seeds)):
        seed, share = unsigned(seeds[sample]), f32(1) / (sums[sample, 0] + f32(1))
        for feature in range(count):
            points[sample, feature] = (sums[sample, 1 + feature] + features[feature, seed]) * share
        points[sample, count] = weight * (seed % unsigned(width))
        points[sample, count + 1] = weight * (seed // unsigned(width))
    return points
