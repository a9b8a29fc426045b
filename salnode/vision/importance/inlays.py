"""A thing that lies on a plain thing, such as a tool on a tray, votes with it. Its colour sets it apart again."""

import numpy as np

from salnode.arrays import Bools, Floats, Ints
from salnode.vision.importance.objects import N_KINDS, THING, Objects
from salnode.vision.kernels import inlined, substage
from salnode.vision.kernels.graphs import root, singletons
from salnode.vision.segmentation.regions import RegionGraph

SURE_THING, LEAST_HOST, PLAIN = 0.6, 150.0, 0.55
"""A host has this chance of being a mere thing, these pixels, and this share of them in its main colour."""
SAME_COLOUR, ODD_COLOUR, LIGHTNESS = 22.0, 30.0, 0.7
"""The ΔE within which a region has the main colour, and beyond which it is odd. Shading counts for less."""
LEAST_AREA, ENCLOSED = 10.0, 0.6
"""An odd patch lies on its host if it has these pixels, and the host has this share of its outline."""
SHARP = 0.6
"""The step across its outline must also be this share of its contrast, which a highlight's is not."""
_NO_BOX = np.array([np.inf, np.inf, 0, 0], np.float32)


@substage
def with_inlays(objects: Objects, graph: RegionGraph, colours: Floats, bounds: Ints) -> Objects:
    """One more object for each odd patch on a plain thing. The first rows of `colours` are L*, a* and b*."""
    host, (sums, pairs, borders) = objects.of_region, graph
    count, known = len(host), len(objects.boxes)
    odd, patch = np.zeros(count, np.bool_), singletons(count)
    for number in range(known):
        if objects.kinds[number, THING] > SURE_THING:
            _mark_odd(odd, host, number, colours, sums, _backdrop_of(host, number, pairs, borders))
    for one, other in pairs:
        if odd[one] and odd[other] and host[one] == host[other]:
            patch[root(patch, one)] = root(patch, other)
    areas, enclosure, sharpness = np.zeros(count), np.zeros(count), np.zeros(count)
    for region in range(count):
        patch[region] = root(patch, region)
        areas[patch[region]] += sums[region, 0]
    for border, (one, other) in enumerate(pairs):
        if patch[one] != patch[other]:
            length, contrast = borders[border, 0], np.sqrt(_squared_difference(colours, one, other))
            for top in (patch[one], patch[other]):
                enclosure[top] += length * ((host[one] == host[other]) - ENCLOSED)
                sharpness[top] += borders[border, 1] - SHARP * length * contrast
    of_region, numbers, total = host.copy(), np.zeros(count, np.int32), known
    boxes, kinds = np.empty((known + count, 4), np.float32), np.empty((known + count, N_KINDS), np.float32)
    for number in range(known):
        _set_object(boxes, kinds, number, objects.boxes[number], objects.kinds[number])
    for region, top in enumerate(patch):
        if odd[region] and areas[top] >= LEAST_AREA and min(enclosure[top], sharpness[top]) > 0:
            if not numbers[top]:
                _set_object(boxes, kinds, total, _NO_BOX, objects.kinds[host[region]])
                numbers[top], total = total, total + 1
            of_region[region] = number = numbers[top]
            for axis in range(2):
                boxes[number, axis] = min(boxes[number, axis], bounds[region, axis])
                boxes[number, 2 + axis] = max(boxes[number, 2 + axis], bounds[region, 2 + axis])
    return Objects(of_region, boxes[:total], kinds[:total], objects.factors)


@inlined
def _backdrop_of(host: Ints, number: int, pairs: Ints, borders: Floats) -> int:
    """The region outside an object that has the longest border with one of its own."""
    best, longest = 0, 0.0
    for border, (one, other) in enumerate(pairs):
        if (host[one] == number) != (host[other] == number) and borders[border, 0] > longest:
            best, longest = other if host[one] == number else one, borders[border, 0]
    return best


@inlined
def _mark_odd(odd: Bools, host: Ints, number: int, colours: Floats, sums: Floats, backdrop: int) -> None:
    """Mark the regions of an object that are far from its main colour, if it has one, and are not a hole in it."""
    main, most, area = 0, 0.0, 0.0
    for region in range(len(host)):
        if host[region] == number:
            alike, area = 0.0, area + sums[region, 0]
            for other in range(len(host)):
                if host[other] == number and _squared_difference(colours, region, other) < SAME_COLOUR**2:
                    alike += sums[other, 0]
            main, most = region if alike > most else main, max(most, alike)
    for region in range(len(host) if area >= LEAST_HOST and most >= PLAIN * area else 0):
        if host[region] == number and _squared_difference(colours, region, backdrop) > SAME_COLOUR**2:
            odd[region] = _squared_difference(colours, region, main) > ODD_COLOUR**2


@inlined
def _squared_difference(colours: Floats, one: int, other: int) -> float:
    shade = LIGHTNESS * (colours[0, one] - colours[0, other])
    return float(shade**2 + (colours[1, one] - colours[1, other]) ** 2 + (colours[2, one] - colours[2, other]) ** 2)


@inlined
def _set_object(boxes: Floats, kinds: Floats, number: int, box: Floats, chances: Floats) -> None:
    for side in range(4):
        boxes[number, side] = box[side]
    for kind in range(N_KINDS):
        kinds[number, kind] = chances[kind]
