"""Contours for the `default` preset: energy in colour and at two scales, weighed by a small fitted function."""

from typing import NamedTuple

import cv2
import numpy as np

from salnode.arrays import Floats, Ints
from salnode.contours.energy import colour_energy, frame_sigma
from salnode.contours.thresholds import FAINTEST_STEP, WINDOW, local_sigma, oed_threshold
from salnode.contours.tracing import Chains, Ridges, find_ridges, link
from salnode.importance.network import ONE, Network
from salnode.importance.scene import Scene
from salnode.kernels import inlined, kernel, single, unsigned
from salnode.kernels.graphs import squared_distance

LENIENCE = 0.4
"""Candidates pass the local threshold at this share of its slope and floor; the fitted function decides the rest."""
CUES = 20
HALFWAY = np.array([15, 2, 2, 1, 6, 4, 8, 15, 8, 1, 0.2, 1, 20, 150, 3, 12], np.float32)
"""A cue x is squashed to x / (x + this)."""
CHANNELS = (CUES, 1)
BATCH = 768
"""Points that go through the network at once. One size keeps its buffers few and small."""
ALONG = 6
"""Points to either side along a chain over which evidence is pooled."""


class Candidates(NamedTuple):
    ridges: Ridges
    chains: Chains
    energy: Floats
    cues: Floats
    """(ridge points, CUES), each from about 0 to 1."""


def find_candidates(lab: Floats, scene: Scene) -> Candidates:
    """Ridges of energy in lightness and colour, with what speaks for and against each point."""
    fine = colour_energy(lab)
    energy, half = fine[2], np.array([cv2.pyrDown(plane) for plane in lab])
    overall, pooled = frame_sigma(energy), cv2.resize(energy, half.shape[:0:-1], interpolation=cv2.INTER_LINEAR)
    local, busy = local_sigma(pooled, WINDOW // 2), cv2.blur(np.sqrt(pooled), (3, 3))
    least = np.maximum(LENIENCE * oed_threshold(local, overall, 1.37), FAINTEST_STEP**2 / 2)
    ridges = find_ridges(fine[:2], energy, np.asarray(cv2.resize(least, energy.shape[::-1]), np.float32))
    chains = link(ridges, energy.shape)
    broad = np.concatenate([half, colour_energy(half)[:2], local[None], busy[None]])
    maps = fine, broad, scene.planes["context"], scene.planes["outline"]
    cues = _describe(*ridges, *maps, overall, scene.segments.labels, scene.means, scene.areas)
    _add_chain_cues(cues, ridges.normals, *chains)
    return Candidates(ridges, chains, energy, cues)


def weigh(network: Network, candidates: Candidates) -> Floats:
    """Each ridge point's log odds of being a contour that a person would draw, pooled along its chain."""
    count = len(candidates.cues)
    batches = np.zeros((-(-count // BATCH), 1, BATCH, CUES), np.int16)
    batches.reshape(-1, CUES)[:count] = candidates.cues * ONE
    odds = np.empty((len(batches), BATCH), np.float32)
    for batch, out in zip(batches, odds, strict=True):
        out[:] = network(batch)[0, :, 0]
    return pool_along(odds.ravel()[:count] * np.float32(1 / ONE), *candidates.chains)


@inlined
def _beside(x: float, y: float, dx: float, dy: float, height: int, width: int) -> tuple[int, int]:
    row, column = int(y + dy + single(0.5)), int(x + dx + single(0.5))
    return unsigned(min(max(row, 0), height - 1)), unsigned(min(max(column, 0), width - 1))


@kernel
def _describe(
    pixels: Ints,
    points: Floats,
    normals: Floats,
    fine: Floats,
    broad: Floats,
    context: Floats,
    outline: Floats,
    overall: float,
    labels: Ints,
    means: Floats,
    areas: Floats,
) -> Floats:
    """The first 16 cues. `broad` is at half size: L*, a*, b*, energy vectors, local σ, and how busy the picture is."""
    height, width = labels.shape
    cues = np.empty((len(pixels), CUES), np.float32)
    near, far, zero = single(1.7), single(4.5), single(0)
    for point in range(len(pixels)):
        x, y, dx, dy = points[point, 0], points[point, 1], normals[point, 0], normals[point, 1]
        row, column = unsigned(pixels[point]) // unsigned(width), unsigned(pixels[point]) % unsigned(width)
        here, y0, x0 = fine[2, row, column], unsigned(row >> 1), unsigned(column >> 1)
        cues[point, 0], cues[point, 1], cues[point, 2] = np.sqrt(here), here / broad[5, y0, x0], here / single(overall)
        cues[point, 3] = max(broad[3, y0, x0] * (dx * dx - dy * dy) + broad[4, y0, x0] * (dx + dx) * dy, zero) / here
        cues[point, 4] = np.sqrt(fine[3, row, column])
        y1, x1 = _beside(x, y, far * dx, far * dy, height, width)
        y2, x2 = _beside(x, y, -far * dx, -far * dy, height, width)
        cues[point, 9], cues[point, 10] = min(context[y1, x1], context[y2, x2]), outline[row, column]
        y1, x1, y2, x2 = unsigned(y1 >> 1), unsigned(x1 >> 1), unsigned(y2 >> 1), unsigned(x2 >> 1)
        cues[point, 5], cues[point, 6] = (
            min(broad[6, y1, x1], broad[6, y2, x2]),
            max(broad[6, y1, x1], broad[6, y2, x2]),
        )
        cues[point, 7] = abs(broad[0, y1, x1] - broad[0, y2, x2])
        cues[point, 8] = np.sqrt(
            (broad[1, y1, x1] - broad[1, y2, x2]) ** 2 + (broad[2, y1, x1] - broad[2, y2, x2]) ** 2
        )
        y1, x1 = _beside(x, y, near * dx, near * dy, height, width)
        y2, x2 = _beside(x, y, -near * dx, -near * dy, height, width)
        one, other = labels[y1, x1], labels[y2, x2]
        cues[point, 11], cues[point, 12] = (
            abs(context[y1, x1] - context[y2, x2]),
            np.sqrt(squared_distance(means, one, other)),
        )
        cues[point, 13] = min(areas[unsigned(one)], areas[unsigned(other)]) * single(one != other)
        cues[point, 14], cues[point, 15] = min(min(x, width - 1 - x), min(y, height - 1 - y)), np.sqrt(overall)
        for cue in range(len(HALFWAY)):
            cues[point, cue] /= cues[point, cue] + HALFWAY[cue]
    return cues


@kernel
def _add_chain_cues(cues: Floats, normals: Floats, order: Ints, starts: Ints) -> None:
    """The last four cues: the chain's length; and near the point its straightness, strength and contrast."""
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
            point, share = unsigned(order[place]), single(1) / single(last - first)
            turn = (running[last, 0] - running[first, 0]) ** 2 + (running[last, 1] - running[first, 1]) ** 2
            cues[point, 16], cues[point, 17] = single(end - begin) / single(end - begin + 12), share * np.sqrt(turn)
            cues[point, 18] = share * (running[last, 2] - running[first, 2])
            cues[point, 19] = share * (running[last, 3] - running[first, 3])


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
