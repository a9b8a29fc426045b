"""Contours for the `default` preset: energy in colour and at two scales, weighed by a small fitted function."""

from typing import NamedTuple

import cv2
import numpy as np

from salnode.arrays import Array, Floats, Ints
from salnode.contours.energy import Filters, energy_vectors, frame_sigma, gabor_bank, gaussian, magnitude, make_filters
from salnode.contours.thresholds import FAINTEST_STEP, local_sigma, oed_threshold
from salnode.contours.tracing import Chains, Ridges, find_ridges, link
from salnode.importance.network import Network
from salnode.importance.scene import Scene
from salnode.kernels import inlined, kernel, single, unsigned


def _sharp_filters() -> Filters:
    """3x3 Gabor filters that part edges two pixels apart. Blind to flat grey, they need no difference of Gaussians."""
    bank = gabor_bank(wavelength=5, envelope=0.7, radius=1)
    return make_filters(bank - gaussian(0.7, 1)[..., None, None] * bank.sum(axis=(0, 1)))


SHARP = _sharp_filters()
COLOUR_GAIN, COARSE_GAIN = 0.7, 0.15
LENIENCE = 0.2
"""Candidates pass the local threshold at this share of its slope and floor; the fitted function decides the rest."""
CUES = 20
CHANNELS = (CUES, 1)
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
    size = lab.shape[:0:-1]
    half = np.array([cv2.pyrDown(plane) for plane in lab])
    coarse = energy_vectors(half[0], SHARP)
    colour = energy_vectors(lab[1], SHARP)
    colour += energy_vectors(lab[2], SHARP)
    vectors = energy_vectors(lab[0], SHARP)
    for whole, chroma, broad in zip(vectors, colour, coarse, strict=True):
        whole += cv2.addWeighted(chroma, COLOUR_GAIN, cv2.pyrUp(broad, dstsize=size), COARSE_GAIN, 0)
    energy = magnitude(vectors)
    local, overall = local_sigma(energy), frame_sigma(energy)
    ridges = find_ridges(
        vectors, energy, np.maximum(LENIENCE * oed_threshold(local, overall, 1.37), FAINTEST_STEP**2 / 2)
    )
    chains = link(ridges, energy.shape)
    busy = cv2.blur(np.sqrt(energy), (5, 5))
    planes = (energy, local, busy, scene.planes["context"], scene.planes["outline"])
    segments = scene.segments
    cues = _describe(*ridges, planes, half, coarse, colour, overall, segments.labels, scene.means, segments.graph.sums)
    _add_chain_cues(cues, ridges.normals, *chains)
    return Candidates(ridges, chains, energy, cues)


def weigh(network: Network, candidates: Candidates) -> Floats:
    """Each ridge point's log odds of being a contour that a person would draw, pooled along its chain."""
    count = len(candidates.cues)
    rows = np.zeros((1, -(-(count + 1) // 512) * 512, CUES), np.float32)  # few sizes, so few sets of buffers
    rows[0, :count] = candidates.cues
    return pool_along(network(rows)[0, :count, 0].copy(), *candidates.chains)


@inlined
def _squash(value: float, middle: float) -> float:
    return single(value) / (single(value) + single(middle))


@inlined
def _beside(x: float, y: float, dx: float, dy: float, height: int, width: int) -> tuple[int, int]:
    row, column = int(y + dy + single(0.5)), int(x + dx + single(0.5))
    return unsigned(min(max(row, 0), height - 1)), unsigned(min(max(column, 0), width - 1))


@kernel
def _describe(
    pixels: Ints,
    points: Floats,
    normals: Floats,
    planes: tuple[Array, ...],
    half: Floats,
    coarse: Floats,
    colour: Floats,
    overall: float,
    labels: Ints,
    means: Floats,
    sums: Floats,
) -> Floats:
    energy, local, busy, context, outline = planes
    height, width = energy.shape
    cues = np.zeros((len(pixels), CUES), np.float32)
    near, far, zero = single(1.7), single(4.5), single(0)
    for point in range(len(pixels)):
        x, y, dx, dy, cue = points[point, 0], points[point, 1], normals[point, 0], normals[point, 1], cues[point]
        row, column = unsigned(pixels[point]) // unsigned(width), unsigned(pixels[point]) % unsigned(width)
        here, cosine, sine = energy[row, column], dx * dx - dy * dy, (dx + dx) * dy
        y0, x0 = row // 2, column // 2
        cue[0] = _squash(np.sqrt(here), 15)
        cue[1] = _squash(here, 2 * local[row, column])
        cue[2] = _squash(here, 2 * overall)
        cue[3] = _squash(max(coarse[0, y0, x0] * cosine + coarse[1, y0, x0] * sine, zero), here)
        cue[4] = _squash(np.sqrt(max(colour[0, row, column] * cosine + colour[1, row, column] * sine, zero)), 6)
        y1, x1 = _beside(x, y, far * dx, far * dy, height, width)
        y2, x2 = _beside(x, y, -far * dx, -far * dy, height, width)
        cue[5] = _squash(min(busy[y1, x1], busy[y2, x2]), 4)
        cue[6] = _squash(max(busy[y1, x1], busy[y2, x2]), 8)
        cue[7] = _squash(abs(half[0, y1 // 2, x1 // 2] - half[0, y2 // 2, x2 // 2]), 15)
        red, yellow = (
            half[1, y1 // 2, x1 // 2] - half[1, y2 // 2, x2 // 2],
            half[2, y1 // 2, x1 // 2] - half[2, y2 // 2, x2 // 2],
        )
        cue[8] = _squash(np.sqrt(red * red + yellow * yellow), 8)
        cue[9] = min(context[y1, x1], context[y2, x2])
        cue[10] = _squash(outline[row, column], 0.2)
        y1, x1 = _beside(x, y, near * dx, near * dy, height, width)
        y2, x2 = _beside(x, y, -near * dx, -near * dy, height, width)
        cue[11] = abs(context[y1, x1] - context[y2, x2])
        one, other = unsigned(labels[y1, x1]), unsigned(labels[y2, x2])
        apart = (means[one, 0] - means[other, 0]) ** 2 + (means[one, 1] - means[other, 1]) ** 2
        cue[12] = _squash(np.sqrt(apart + (means[one, 2] - means[other, 2]) ** 2), 20)
        cue[13] = _squash(min(sums[one, 0], sums[other, 0]), 150) if one != other else zero
        cue[14] = _squash(min(min(x, width - 1 - x), min(y, height - 1 - y)), 3)
        cue[15] = _squash(np.sqrt(overall), 12)
    return cues


@kernel
def _add_chain_cues(cues: Floats, normals: Floats, order: Ints, starts: Ints) -> None:
    """The last four cues: the chain's length; and near the point its straightness, strength and contrast."""
    running = np.zeros((len(order) + 1, 4), np.float32)
    for place in range(len(order)):
        point = unsigned(order[place])
        dx, dy = normals[point, 0], normals[point, 1]
        for column, value in enumerate((dx * dx - dy * dy, (dx + dx) * dy, cues[point, 1], cues[point, 7])):
            running[place + 1, column] = running[place, column] + value
    for chain in range(len(starts) - 1):
        for place in range(starts[chain], starts[chain + 1]):
            first, last = max(place - ALONG, starts[chain]), min(place + ALONG + 1, starts[chain + 1])
            cue, before, after, share = (
                cues[order[place]],
                running[first],
                running[last],
                single(1 / (last - first)),
            )
            cue[16] = _squash(starts[chain + 1] - starts[chain], 12)
            cue[17] = share * np.sqrt((after[0] - before[0]) ** 2 + (after[1] - before[1]) ** 2)
            cue[18], cue[19] = share * (after[2] - before[2]), share * (after[3] - before[3])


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
