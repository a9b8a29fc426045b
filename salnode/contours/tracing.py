"""Thin orientation energy to its ridges, place them between pixels, and link them into chains."""

from typing import NamedTuple

import numpy as np

from salnode.arrays import Bools, Floats, Ints
from salnode.kernels import kernel, single, unsigned


class Ridges(NamedTuple):
    """Points on ridges of energy, in reading order."""

    pixels: Ints
    """Flat indices."""
    points: Floats
    """(points, 2): x and y, between pixels."""
    normals: Floats
    """(points, 2): unit vectors across the ridge."""


class Chains(NamedTuple):
    order: Ints
    """Indices of ridge points, chain after chain. A closed chain ends on its first point."""
    starts: Ints
    """Where each chain starts in `order`, and where the last ends."""


def find_ridges(vectors: Floats, energy: Floats, least: Floats) -> Ridges:
    """The pixels above `least` whose energy is no lower than that to either side of their contour."""
    return Ridges(*_thin(vectors, energy, least))


@kernel
def _thin(vectors: Floats, energy: Floats, least: Floats) -> tuple[Ints, Floats, Floats]:
    height, width = energy.shape
    pixels = np.empty(height * width + 1, np.int32)
    shifts, shift = np.empty(height * width + 1, np.float32), np.empty(width, np.float32)
    count, one, half = np.uint64(0), single(1), single(0.5)
    for above in range(height - 2):
        y, below = above + 1, above + 2
        for x in range(width - 2):
            here, cosine, sine = energy[y, x + 1], vectors[0, y, x + 1], vectors[1, y, x + 1]
            north_west, north, north_east = energy[above, x], energy[above, x + 1], energy[above, x + 2]
            south_west, south, south_east = energy[below, x], energy[below, x + 1], energy[below, x + 2]
            west, east = energy[y, x], energy[y, x + 2]
            lean = abs(sine) / (here + abs(cosine))  # the tangent of the normal's angle to the nearer axis
            upright, falling = cosine >= 0, sine >= 0
            before = (one - lean) * (west if upright else north)
            before += lean * (north_west if falling else (south_west if upright else north_east))
            after = (one - lean) * (east if upright else south)
            after += lean * (south_east if falling else (north_east if upright else south_west))
            peak = (here > before) & (here >= after) & (here > least[y, x + 1])
            shift[x] = half * (after - before) / (here + here - before - after) if peak else one
        for x in range(width - 2):
            pixels[count], shifts[count] = y * width + x + 1, shift[x]
            count += np.uint64(shift[x] < one)
    points, normals = np.empty((np.int64(count), 2), np.float32), np.empty((np.int64(count), 2), np.float32)
    for point in range(len(points)):
        y, x = unsigned(pixels[point]) // unsigned(width), unsigned(pixels[point]) % unsigned(width)
        cosine, sine = vectors[0, y, x], vectors[1, y, x]
        lean = sine / (energy[y, x] + abs(cosine))
        across, down = (one, lean) if cosine >= 0 else (lean, one)
        points[point, 0], points[point, 1] = x + shifts[point] * across, y + shifts[point] * down
        length = np.sqrt(one + lean * lean)
        normals[point, 0], normals[point, 1] = across / length, down / length
    return pixels[: len(points)], points, normals


def link(ridges: Ridges, shape: tuple[int, ...]) -> Chains:
    """Join each point to the next one along its contour on either side, where that one chooses it too."""
    return Chains(*_follow(_choose_partners(*ridges, *shape)))


@kernel
def _choose_partners(pixels: Ints, points: Floats, normals: Floats, height: int, width: int) -> Ints:
    """(points, 2): the best neighbour behind and ahead of each point if the choice is mutual, or else -1.

    Until then points are numbered from 1 and prices are negative, so that 0 means none.
    """
    at = np.zeros(height * width, np.int32)
    pairs = np.empty((4 * len(pixels) + 1, 2), np.int32)
    count = 0
    for point in range(len(pixels)):
        at[unsigned(pixels[point])] = 1 + point
        for step in (1, width - 1, width, width + 1):  # ridges keep off the frame's edge, so these exist
            other = at[unsigned(pixels[point] - step)] - 1
            pairs[unsigned(count), 0], pairs[unsigned(count), 1] = point, other
            count += other >= 0
    partner, cost = np.zeros((len(pixels), 2), np.int32), np.zeros((len(pixels), 2), np.float32)
    for pair in range(count):
        point, other = unsigned(pairs[pair, 0]), unsigned(pairs[pair, 1])
        dx, dy = points[other, 0] - points[point, 0], points[other, 1] - points[point, 1]
        ahead = dx * normals[point, 1] - dy * normals[point, 0]
        back = dy * normals[other, 0] - dx * normals[other, 1]
        agreement = abs(normals[point, 0] * normals[other, 0] + normals[point, 1] * normals[other, 1])
        length, along = np.sqrt(dx * dx + dy * dy), abs(ahead) + abs(back)
        price = single(3 * length - along - agreement - 10) * single((agreement > 0.5) & (along > 0.8 * length))
        for one, side, chosen in ((point, unsigned(ahead > 0), other), (other, unsigned(back > 0), point)):
            partner[one, side] = 1 + chosen if price < cost[one, side] else partner[one, side]
            cost[one, side] = min(price, cost[one, side])
    links = np.empty((len(pixels), 2), np.int32)
    for point in range(len(pixels)):
        for side in range(2):
            other = partner[point, side] - 1
            mutual = (partner[other, 0] == 1 + point) | (partner[other, 1] == 1 + point)
            links[point, side] = other if mutual else -1
    return links


@kernel
def _follow(links: Ints) -> tuple[Ints, Ints]:
    count = len(links)
    order, starts = np.empty(2 * count, np.int32), np.empty(count + 1, np.int32)
    seen = np.zeros(count, np.int32)
    length = chains = 0
    for loops in range(2):  # open chains from their ends; what is then left is closed
        for first in range(count):
            if seen[first] | ((loops == 0) & (min(links[first, 0], links[first, 1]) >= 0)):
                continue
            starts[chains], chains = length, chains + 1
            previous, point = links[first, 0] if loops else -1, first
            while point >= 0:
                here = unsigned(point)
                order[unsigned(length)], length = point, length + 1
                if seen[here]:
                    break
                seen[here] = 1
                previous, point = point, links[here, 0] + links[here, 1] - previous
    starts[chains] = length
    return order[:length], starts[: chains + 1]


class Polylines(NamedTuple):
    points: Floats
    """(points, 2): x and y, line after line."""
    starts: Ints
    """Where each line starts in `points`, and where the last ends."""


@kernel
def strong_stretches(
    points: Floats, order: Ints, starts: Ints, weak: Bools, strong: Bools, shortest: int
) -> tuple[Floats, Ints]:
    """The fields of `Polylines`: each unbroken stretch of `weak` points along a chain that holds a `strong` one.

    A ridge runs right through its last pixels, so an open line gains half a step at each end.
    """
    lines, line_starts = np.empty((2 * len(order), 2), np.float32), np.zeros(len(order) + 1, np.int32)
    count = length = 0
    for chain in range(len(starts) - 1):
        first, anchored = starts[chain], False
        for end in range(starts[chain], starts[chain + 1] + 1):
            if end < starts[chain + 1] and weak[order[end]]:
                anchored |= strong[order[end]]
                continue
            if anchored and end - first >= shortest:
                tip = int(order[first] != order[end - 1])
                last = length + end - first + 2 * tip - 1
                for axis in range(2):
                    for place in range(first, end):
                        lines[length + tip + place - first, axis] = points[order[place], axis]
                    if tip:
                        lines[length, axis] = 1.5 * lines[length + 1, axis] - 0.5 * lines[length + 2, axis]
                        lines[last, axis] = 1.5 * lines[last - 1, axis] - 0.5 * lines[last - 2, axis]
                count, length = count + 1, last + 1
                line_starts[count] = length
            first, anchored = end + 1, False
    return lines[:length], line_starts[: count + 1]
