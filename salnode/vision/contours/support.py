"""Contours for the `default` preset: energy in colour and at two scales, weighed by a small fitted function."""

from typing import NamedTuple

import cv2
import numpy as np

from salnode.arrays import Array, Bools, Bytes, Floats, Ints
from salnode.vision.contours.energy import colour_energy, frame_sigma
from salnode.vision.contours.thresholds import SLOPE, WINDOW, local_power, noise_floor, oed_threshold
from salnode.vision.contours.tracing import Chains, Ridges, find_ridges, link
from salnode.vision.importance.scene import Scene
from salnode.vision.kernels import f32, inlined, kernel, unsigned
from salnode.vision.kernels.graphs import squared_distance
from salnode.vision.kernels.planes import halved
from salnode.vision.kernels.simd import LANES, load, store
from salnode.vision.nn.runtime import Network, Shape

LENIENCE = 0.55
"""Candidates pass the local threshold at this share of its slope and floor; the fitted function decides the rest."""
CUES = 20
HALFWAY = np.array([15, 2, 2, 1, 6, 4, 8, 15, 8, 1, 0.2, 1, 20, 150, 3, 12], np.float32)
"""A cue x is squashed to x / (x + this)."""
SHAPE = Shape(CUES, 1, 1)
ROW = 64
"""Points go through the network as a picture this wide."""
ALONG = 6
"""Points to either side along a chain over which evidence is pooled."""


class Candidates(NamedTuple):
    ridges: Ridges
    chains: Chains
    above_noise: Bools
    """The points whose energy is more than noise."""
    cues: Bytes
    """(ridge points, CUES), and then zeros to fill the last `ROW`."""


def find_candidates(lab: Floats, scene: Scene, strictness: float = 1.0) -> Candidates:
    """Ridges of energy in lightness and colour, with what speaks for and against each point."""
    assert scene.planes.context is not None and scene.planes.outline is not None
    fine = colour_energy(lab)
    energy, half, pooled = fine[2], halved(lab), halved(fine[2:3])[0]
    overall, local = frame_sigma(energy), local_power(pooled, WINDOW // 2)
    floor = noise_floor(energy, overall)
    least = oed_threshold(local, overall, SLOPE, LENIENCE * min(strictness, 1.0), floor / 2)
    ridges = find_ridges(fine, np.asarray(cv2.resize(least, energy.shape[::-1]), np.float32))
    chains = link(ridges, energy.shape)
    broad = half, colour_energy(half), local, cv2.blur(np.sqrt(pooled), (3, 3))
    regions = scene.segments.labels, scene.means, scene.areas
    cues = _describe(*ridges, fine, overall, *broad, scene.planes.context, scene.planes.outline, *regions)
    return Candidates(
        ridges, chains, energy.take(ridges.pixels) > floor, _with_chain_cues(cues, ridges.normals, *chains)
    )


def contour_logits(network: Network, candidates: Candidates) -> Floats:
    """Each ridge point's log odds of being a contour that a person would draw, pooled along its chain."""
    logits = network(candidates.cues.reshape(-1, ROW, CUES))[0][..., 0].ravel()
    return pool_along(logits[: len(candidates.ridges.pixels)], *candidates.chains)


@inlined
def _beside(x: float, y: float, dx: float, dy: float, height: int, width: int) -> tuple[int, int]:
    row, column = int(y + dy + f32(0.5)), int(x + dx + f32(0.5))
    return unsigned(min(max(row, 0), height - 1)), unsigned(min(max(column, 0), width - 1))


@kernel
def _describe(
    pixels: Ints,
    points: Floats,
    normals: Floats,
    fine: Floats,
    overall: float,
    half: Floats,
    coarse: Floats,
    power: Floats,
    busy: Array,
    context: Floats,
    outline: Floats,
    labels: Ints,
    means: Floats,
    areas: Floats,
) -> Floats:
    """The first 16 cues. At half size are: L*a*b*, its `coarse` energy, the local `power`, and how `busy` it is."""
    height, width = labels.shape
    cues = np.empty((len(pixels), CUES), np.float32)
    near, far, zero = f32(1.7), f32(4.5), f32(0)
    for point in range(len(pixels)):
        x, y, dx, dy = points[point, 0], points[point, 1], normals[point, 0], normals[point, 1]
        row, column = unsigned(pixels[point]) // unsigned(width), unsigned(pixels[point]) % unsigned(width)
        here, y0, x0 = fine[2, row, column], unsigned(row >> 1), unsigned(column >> 1)
        cues[point, 0], cues[point, 1], cues[point, 2] = (
            np.sqrt(here),
            here / np.sqrt(abs(power[y0, x0]) + f32(1e-6)),
            here / f32(overall),
        )
        cues[point, 3] = max(coarse[0, y0, x0] * (dx * dx - dy * dy) + coarse[1, y0, x0] * (dx + dx) * dy, zero) / here
        cues[point, 4] = np.sqrt(fine[3, row, column])
        y1, x1 = _beside(x, y, far * dx, far * dy, height, width)
        y2, x2 = _beside(x, y, -far * dx, -far * dy, height, width)
        cues[point, 9], cues[point, 10] = min(context[y1, x1], context[y2, x2]), outline[row, column]
        y1, x1, y2, x2 = unsigned(y1 >> 1), unsigned(x1 >> 1), unsigned(y2 >> 1), unsigned(x2 >> 1)
        cues[point, 5], cues[point, 6] = (
            min(busy[y1, x1], busy[y2, x2]),
            max(busy[y1, x1], busy[y2, x2]),
        )
        cues[point, 7] = abs(half[0, y1, x1] - half[0, y2, x2])
        cues[point, 8] = np.sqrt((half[1, y1, x1] - half[1, y2, x2]) ** 2 + (half[2, y1, x1] - half[2, y2, x2]) ** 2)
        y1, x1 = _beside(x, y, near * dx, near * dy, height, width)
        y2, x2 = _beside(x, y, -near * dx, -near * dy, height, width)
        one, other = labels[y1, x1], labels[y2, x2]
        cues[point, 11], cues[point, 12] = (
            abs(context[y1, x1] - context[y2, x2]),
            np.sqrt(squared_distance(means, one, other)),
        )
        cues[point, 13] = min(areas[unsigned(one)], areas[unsigned(other)]) * f32(one != other)
        cues[point, 14], cues[point, 15] = min(min(x, width - 1 - x), min(y, height - 1 - y)), np.sqrt(overall)
    for point in range(len(pixels)):
        for cue in range(0, len(HALFWAY), LANES):
            raw = load(cues, point * CUES + cue)
            store(cues, point * CUES + cue, raw / (raw + load(HALFWAY, cue)))
    return cues


@kernel
def _with_chain_cues(cues: Floats, normals: Floats, order: Ints, starts: Ints) -> Bytes:
    """All cues as bytes. The last four are the chain's length; and nearby its straightness, strength and contrast."""
    running = np.zeros((len(order) + 1, 4), np.float32)
    for place in range(len(order)):
        point = unsigned(order[place])
        dx, dy = normals[point, 0], normals[point, 1]
        running[place + 1, 0], running[place + 1, 1] = (
            running[place, 0] + dx * dx - dy * dy,
            running[place, 1] + (dx + dx) * dy,
        )
        running[place + 1, 2], running[place + 1, 3] = (
            running[place, 2] + cues[point, 1],
            running[place, 3] + cues[point, 7],
        )
    for chain in range(len(starts) - 1):
        begin, end = starts[chain], starts[chain + 1]
        for place in range(begin, end):
            first, last = unsigned(max(place - ALONG, begin)), unsigned(min(place + ALONG + 1, end))
            point, share = unsigned(order[place]), f32(1) / f32(last - first)
            turn = (running[last, 0] - running[first, 0]) ** 2 + (running[last, 1] - running[first, 1]) ** 2
            cues[point, 16], cues[point, 17] = f32(end - begin) / f32(end - begin + 12), share * np.sqrt(turn)
            cues[point, 18] = share * (running[last, 2] - running[first, 2])
            cues[point, 19] = share * (running[last, 3] - running[first, 3])
    flat, levels = cues.reshape(-1), np.zeros((len(cues) // ROW + 1) * ROW * CUES, np.uint8)
    for index in range(len(flat)):
        levels[index] = np.int32(f32(255) * min(flat[index], f32(1)) + f32(0.5))
    return levels.reshape(-1, CUES)


@kernel
def pool_along(values: Floats, order: Ints, starts: Ints) -> Floats:
    """Each point's mean of `values` over the points of its chain within `ALONG` of it."""
    running, pooled = np.zeros(len(order) + 1), np.empty(len(values), np.float32)
    for place in range(len(order)):
        running[place + 1] = running[place] + values[order[place]]
    for chain in range(len(starts) - 1):
        for place in range(starts[chain], starts[chain + 1]):
            first, last = max(place - ALONG, starts[chain]), min(place + ALONG + 1, starts[chain + 1])
            pooled[order[place]] = (running[last] - running[first]) / (last - first)
    return pooled
