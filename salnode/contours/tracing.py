"""Thin orientation energy to its ridges, place them between pixels, and link them into chains."""

from typing import NamedTuple

import numpy as np

from salnode.arrays import Bools, Floats, Ints
from salnode.kernels import inlined, kernel, single, unsigned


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
    for y in range(1, height - 1):
        above, row, below, floor = energy[y - 1], energy[y], energy[y + 1], least[y]
        cosines, sines = vectors[0, y], vectors[1, y]
        for x in range(width - 2):
            here, cosine, sine = row[x + 1], cosines[x + 1], sines[x + 1]
            north_west, north, north_east, west, east = above[x], above[x + 1], above[x + 2], row[x], row[x + 2]
            south_west, south, south_east = below[x], below[x + 1], below[x + 2]
            lean = abs(sine) / (here + abs(cosine))  # the tangent of the normal's angle to the nearer axis
            upright, falling = cosine >= 0, sine >= 0
            before = (one - lean) * (west if upright else north)
            before += lean * (north_west if falling else (south_west if upright else north_east))
            after = (one - lean) * (east if upright else south)
            after += lean * (south_east if falling else (north_east if upright else south_west))
            peak = (here > before) & (here >= after) & (here > floor[x + 1])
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
    """(points, 2): the best neighbour behind and ahead of each point, or -1."""
    at = np.empty(height * width, np.int32)
    at[:] = -1
    partner, cost = np.empty((len(pixels), 2), np.int32), np.empty((len(pixels), 2), np.float32)
    partner[:], cost[:] = -1, np.inf
    for point in range(len(pixels)):
        at[pixels[point]] = point
        for step in (1, width - 1, width, width + 1):  # ridges keep off the frame's edge, so these exist
            other = at[pixels[point] - step]
            if other < 0:
                continue
            dx, dy = points[other, 0] - points[point, 0], points[other, 1] - points[point, 1]
            ahead = dx * normals[point, 1] - dy * normals[point, 0]
            back = dy * normals[other, 0] - dx * normals[other, 1]
            agreement = abs(normals[point, 0] * normals[other, 0] + normals[point, 1] * normals[other, 1])
            length = np.sqrt(dx * dx + dy * dy)
            if agreement > 0.5 and abs(ahead) + abs(back) > 0.8 * length:
                price = 3 * length - abs(ahead) - abs(back) - agreement
                side, other_side = int(ahead > 0), int(back > 0)
                if price < cost[point, side]:
                    partner[point, side], cost[point, side] = other, price
                if price < cost[other, other_side]:
                    partner[other, other_side], cost[other, other_side] = point, price
    return partner


@inlined
def _linked(partner: Ints, point: int, side: int) -> int:
    other = partner[point, side]
    return other if other >= 0 and (partner[other, 0] == point or partner[other, 1] == point) else -1


@kernel
def _follow(partner: Ints) -> tuple[Ints, Ints]:
    count = len(partner)
    order, starts = np.empty(2 * count, np.int32), np.empty(count + 1, np.int32)
    links = np.empty((count, 2), np.int32)
    for point in range(count):
        links[point, 0], links[point, 1] = _linked(partner, point, 0), _linked(partner, point, 1)
    seen = np.zeros(count, np.uint8)
    length = chains = 0
    for loops in range(2):  # open chains from their ends; what is then left is closed
        for first in range(count):
            if seen[first] or (not loops and min(links[first, 0], links[first, 1]) >= 0):
                continue
            starts[chains], chains = length, chains + 1
            previous, point = links[first, 0] if loops else -1, first
            while point >= 0:
                order[length], length = point, length + 1
                if seen[point]:
                    break
                seen[point] = 1
                previous, point = point, links[point, 1] if links[point, 0] == previous else links[point, 0]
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
