"""Non-maximum suppression of orientation energy with sub-pixel peaks, edge linking, and hysteresis thresholding."""

from typing import Any, NamedTuple

import numpy as np

from salnode.arrays import Bools, Floats, Ints
from salnode.vision.kernels import f32, inlined, kernel, substage, unsigned
from salnode.vision.kernels.picking import marked
from salnode.vision.kernels.simd import LANES, fill, load, store, where_less


class Ridges(NamedTuple):
    """Points on ridges of energy."""

    pixels: Ints
    """Flat indices."""
    points: Floats
    """(points, 2): x and y, between pixels."""
    normals: Floats
    """(points, 2): unit vectors across the ridge."""


class Chains(NamedTuple):
    ridges: Ridges
    """Chain after chain. A closed chain ends on its first point."""
    starts: Ints
    """Where each chain starts, and where the last ends."""


@kernel
def find_chains(planes: Floats, least: Floats) -> Chains:
    """The ridges of `oriented_energy` that are above `least`, linked along their contours."""
    found = find_ridges(planes, least)
    order, starts = _follow(_choose_partners(found, least.shape[0], least.shape[1]))
    pixels = np.empty(len(order), np.int32)
    points, normals = np.empty((len(order), 2), np.float32), np.empty((len(order), 2), np.float32)
    for place in range(len(order)):
        point = unsigned(order[place])
        pixels[place] = found.pixels[point]
        for axis in range(2):
            points[place, axis], normals[place, axis] = found.points[point, axis], found.normals[point, axis]
    return Chains(Ridges(pixels, points, normals), starts)


@substage
def find_ridges(planes: Floats, least: Floats) -> Ridges:
    """In reading order: the pixels above `least` whose energy is no lower than to either side of their contour."""
    height, width = least.shape
    size, zero, whole = height * width, fill(0), fill(1)
    shifts, last = np.zeros(size, np.float32), size - width - 1 - LANES  # 1 more than a peak's shift, or else 0
    for start in range(width + 1, last + LANES if last > width else 0, LANES):
        pixel = min(start, last)
        at = 2 * size + pixel
        here, cosines, sines = load(planes, at), load(planes, pixel), load(planes, size + pixel)
        # The tangent of the normal's angle to the nearer axis.
        leans = where_less(sines, zero, zero - sines, sines) / (
            here + where_less(cosines, zero, zero - cosines, cosines)
        )
        before, after = (
            _beside(planes, at, -1, width, cosines, sines, leans),
            _beside(planes, at, 1, width, cosines, sines, leans),
        )
        shift = whole + fill(0.5) * (after - before) / (here + here - before - after)
        shift = where_less(before, here, where_less(here, after, zero, shift), zero)
        store(shifts, pixel, where_less(load(least, pixel), here, shift, zero))
    peaks, one = np.zeros(size + 8, np.uint8), f32(1)
    for pixel in range(size):
        peaks[pixel] = shifts[pixel] > 0
    for y in range(height):
        peaks[y * width] = peaks[y * width + width - 1] = 0
    pixels = marked(peaks)
    points, normals = np.empty((len(pixels), 2), np.float32), np.empty((len(pixels), 2), np.float32)
    for point in range(len(points)):
        y, x = unsigned(pixels[point]) // unsigned(width), unsigned(pixels[point]) % unsigned(width)
        cosine, sine, way = planes[0, y, x], planes[1, y, x], shifts[unsigned(pixels[point])] - one
        lean = sine / (planes[2, y, x] + abs(cosine))
        across, down = one if cosine >= 0 else lean, lean if cosine >= 0 else one
        points[point, 0], points[point, 1] = f32(x) + way * across, f32(y) + way * down
        length = np.sqrt(one + lean * lean)
        normals[point, 0], normals[point, 1] = across / length, down / length
    return Ridges(pixels, points, normals)


@inlined
def _beside(energy: Floats, at: int, way: int, width: int, cosines: Any, sines: Any, leans: Any) -> Any:
    """The energy a pixel's step along the normal, or against it for a `way` of -1."""
    straight = where_less(cosines, fill(0), load(energy, at + way * width), load(energy, at + way))
    rising = where_less(cosines, fill(0), load(energy, at + way * (width - 1)), load(energy, at - way * (width - 1)))
    return straight + leans * (where_less(sines, fill(0), rising, load(energy, at + way * (width + 1))) - straight)


@substage
def _choose_partners(ridges: Ridges, height: int, width: int) -> Ints:
    """(points, 2): the best neighbour behind and ahead of each point if the choice is mutual, or else -1.

    Until then a choice is one integer, with its worth above and its point below, numbered from 1. So `max` chooses.
    """
    (pixels, points, normals), at = ridges, np.zeros(height * width, np.int32)
    pairs, count = np.empty((2, 4 * len(pixels) + 1), np.uint32), 0
    for point in range(len(pixels)):
        at[unsigned(pixels[point])] = 1 + point
    for point in range(len(pixels)):
        for step in (1, width - 1, width, width + 1):  # ridges keep off the frame's edge, so these exist
            other = at[unsigned(pixels[point] - step)] - 1
            pairs[0, unsigned(count)], pairs[1, unsigned(count)] = point, other
            count += other >= 0
    worths, sides = np.empty(count, np.int32), np.empty((2, count), np.uint8)
    for pair in range(count):
        point, other = pairs[0, pair], pairs[1, pair]
        dx, dy = points[other, 0] - points[point, 0], points[other, 1] - points[point, 1]
        ahead = dx * normals[point, 1] - dy * normals[point, 0]
        back = dy * normals[other, 0] - dx * normals[other, 1]
        agreement = abs(normals[point, 0] * normals[other, 0] + normals[point, 1] * normals[other, 1])
        length, along = np.sqrt(dx * dx + dy * dy), abs(ahead) + abs(back)
        fits = (agreement > f32(0.5)) & (along > f32(0.8) * length)
        worths[pair] = (f32(10) + along + agreement - f32(3) * length) * f32(fits) * f32(2**24)
        sides[0, pair], sides[1, pair] = ahead > 0, back > 0
    best = np.zeros((len(pixels), 2), np.int64)
    for pair in range(count):  # a loop of its own, in which each address is known early
        for end in range(2):
            choice = (np.int64(worths[pair]) << 32 | 1 + np.int64(pairs[1 - end, pair])) * (worths[pair] > 0)
            best[pairs[end, pair], sides[end, pair]] = max(best[pairs[end, pair], sides[end, pair]], choice)
    links = np.empty((len(pixels), 2), np.int32)
    for point in range(len(pixels)):
        for side in range(2):
            other = np.int32(best[point, side]) - 1
            theirs = unsigned(max(other, 0))
            mutual = (np.int32(best[theirs, 0]) == 1 + point) | (np.int32(best[theirs, 1]) == 1 + point)
            links[point, side] = other | (mutual - 1)
    return links


@substage
def _follow(links: Ints) -> tuple[Ints, Ints]:
    """The points that have a link, chain after chain; and `Chains.starts`."""
    count = len(links)
    order, starts = np.empty(2 * count, np.int32), np.empty(count + 1, np.int32)
    seen = np.empty(count, np.int32)
    for point in range(count):
        seen[point] = max(links[point, 0], links[point, 1]) < 0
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


@substage
def strong_stretches(chains: Chains, weak: Bools, strong: Bools, shortest: int) -> Polylines:
    """Each unbroken stretch of `weak` points along a chain that holds a `strong` one.

    A ridge runs right through its last pixels, so an open line gains half a step at each end.
    """
    (pixels, points, _), starts = chains
    lines, line_starts = np.empty((2 * len(points), 2), np.float32), np.zeros(len(points) + 1, np.int32)
    count = length = 0
    for chain in range(len(starts) - 1):
        first, anchored = starts[chain], False
        for end in range(starts[chain], starts[chain + 1] + 1):
            if end < starts[chain + 1] and weak[unsigned(end)]:
                anchored |= strong[unsigned(end)]
                continue
            if anchored and end - first >= shortest:
                tip = int(pixels[first] != pixels[end - 1])
                last = length + end - first + 2 * tip - 1
                for place in range(first, end):
                    into, point = unsigned(length + tip + place - first), unsigned(place)
                    lines[into, 0], lines[into, 1] = points[point, 0], points[point, 1]
                for axis in range(2 * tip):
                    lines[length, axis] = 1.5 * lines[length + 1, axis] - 0.5 * lines[length + 2, axis]
                    lines[last, axis] = 1.5 * lines[last - 1, axis] - 0.5 * lines[last - 2, axis]
                count, length = count + 1, last + 1
                line_starts[count] = length
            first, anchored = end + 1, False
    return Polylines(lines[:length], line_starts[: count + 1])
