"""Contours for the `default` preset: energy in colour and at two scales, weighed by a small fitted function."""

from typing import NamedTuple

import numpy as np

from salnode.arrays import Array, Bytes, Floats, Ints
from salnode.vision.contours.energy import colour_energy, frame_sigma
from salnode.vision.contours.thresholds import SLOPE, WINDOW, local_power, noise_floor, oed_threshold
from salnode.vision.contours.tracing import Chains, Ridges, find_chains
from salnode.vision.cues import planes
from salnode.vision.importance.scene import AREA, Scene
from salnode.vision.kernels import f32, inlined, kernel, signed, substage, unsigned
from salnode.vision.kernels.graphs import squared_distance
from salnode.vision.kernels.planes import box_mean, halved, resized
from salnode.vision.kernels.simd import LANES, load, store
from salnode.vision.nn.runtime import Network, Shape
from salnode.vision.nn.tiles import PIXELS

LENIENCE = 0.63
"""Candidates pass the local threshold at this share of its slope and floor; the fitted function decides the rest."""
BROAD_WINDOW = WINDOW // 2 + 1
"""The window of the local σ, at half size."""

# The columns of a ridge point's cues. Fitted weights depend on their order and their scales.
STRENGTH = 0  # the root of the point's energy
OVER_LOCAL = 1  # its energy over the local σ
OVER_FRAME = 2  # its energy over the frame's σ
COARSE_SUPPORT = 3  # the energy at half size in the same orientation, over its own
COLOUR_STRENGTH = 4  # the root of the energy that is colour's
CALMER_SIDE = 5  # the mean strength nearby on the calmer side
BUSIER_SIDE = 6  # and on the busier side
LIGHTNESS_STEP = 7  # the difference in L* between the two sides
COLOUR_STEP = 8  # and in a* and b*
WITHIN_OBJECT = 9  # the lesser of the context map's values on the two sides
OUTLINE = 10  # the outline map's value
CONTEXT_STEP = 11  # the difference in the context map across it
REGION_STEP = 12  # the distance between the mean features of the regions on its two sides
SMALLER_REGION = 13  # the area of the smaller of those regions; 0 inside a region
TO_BORDER = 14  # the distance to the frame's edge
FRAME_STRENGTH = 15  # the root of the frame's σ
CHAIN_LENGTH = 16  # the length of the point's chain
STRAIGHTNESS = 17  # the mean resultant length of the doubled angles within `ALONG`
CHAIN_OVER_LOCAL = 18  # the mean of `OVER_LOCAL` within `ALONG`
CHAIN_LIGHTNESS_STEP = 19  # and of `LIGHTNESS_STEP`
CUES = 20

_HALFWAY_BY_CUE = {
    STRENGTH: 15,
    OVER_LOCAL: 2,
    OVER_FRAME: 2,
    COARSE_SUPPORT: 1,
    COLOUR_STRENGTH: 6,
    CALMER_SIDE: 4,
    BUSIER_SIDE: 8,
    LIGHTNESS_STEP: 15,
    COLOUR_STEP: 8,
    WITHIN_OBJECT: 1,
    OUTLINE: 0.2,
    CONTEXT_STEP: 1,
    REGION_STEP: 20,
    SMALLER_REGION: 150,
    TO_BORDER: 3,
    FRAME_STRENGTH: 12,
}
HALFWAY = np.array([_HALFWAY_BY_CUE[cue] for cue in range(CHAIN_LENGTH)], np.float32)
"""A point's own cue x is squashed to x / (x + this). There are 16, which is a whole number of vectors."""
HALFWAY_LENGTH = 12
"""The same for `CHAIN_LENGTH`, in points."""
NEAR, FAR = 1.7, 4.5
"""In pixels along the normal: where regions and the context's step are read, and where the two sides are."""
_COSINE, _SINE, _OVER_LOCAL, _LIGHTNESS_STEP = range(4)
"""The columns of the running sums along chains. The cosine and sine are of twice the normal's angle."""
SHAPE = Shape(CUES, 1, 1)
ROW = 36 * PIXELS
"""Points go through the network as a picture this wide, which is a whole number of its tiles."""
ALONG = 6
"""Points to either side along a chain over which evidence is pooled."""


class Candidates(NamedTuple):
    chains: Chains
    planes: Floats
    """Their `colour_energy`."""
    noise_floor: float
    cues: Bytes
    """(ridge points, CUES), and then zeros to fill the last `ROW`."""


def find_candidates(lab: Floats, scene: Scene, strictness: float = 1.0) -> Candidates:
    """Ridges of energy in lightness and colour, with what speaks for and against each point."""
    assert scene.planes.fitted is not None
    known = scene.planes.fitted, scene.segments.labels, scene.means, scene.table
    return _find_candidates(lab, min(strictness, 1.0), *known)


@kernel
def _find_candidates(
    lab: Floats, strictness: float, fitted: Floats, labels: Ints, means: Floats, table: Floats
) -> Candidates:
    context, outline, areas = fitted[planes.CONTEXT], fitted[planes.OUTLINE], table[AREA]
    fine = colour_energy(lab)
    energy, half, pooled = fine[2], halved(lab), halved(fine[2:3])[0]
    overall, power = frame_sigma(energy), local_power(pooled, signed(BROAD_WINDOW))
    floor = noise_floor(energy, overall)
    least = resized(oed_threshold(power, overall, SLOPE, LENIENCE * strictness, floor / 2), lab.shape[1], lab.shape[2])
    chains = find_chains(fine, least)
    for y in range(len(pooled)):
        for x in range(pooled.shape[1]):
            pooled[y, x] = np.sqrt(pooled[y, x])
    coarse, busy = colour_energy(half), box_mean(pooled, signed(3))
    cues = _describe(chains.ridges, fine, overall, half, coarse, power, busy, context, outline, labels, means, areas)
    return Candidates(chains, fine, floor, _with_chain_cues(cues, chains.ridges.normals, chains.starts))


def contour_logits(network: Network, candidates: Candidates) -> Floats:
    """In the first column: each ridge point's log odds of being a contour that a person would draw."""
    outputs = network.padded(candidates.cues.reshape(-1, ROW, CUES))
    return outputs.reshape(-1, outputs.shape[2])


@inlined
def _beside(x: float, y: float, dx: float, dy: float, height: int, width: int) -> tuple[int, int]:
    row, column = int(y + dy + f32(0.5)), int(x + dx + f32(0.5))
    return unsigned(min(max(row, 0), height - 1)), unsigned(min(max(column, 0), width - 1))


@substage
def _describe(
    ridges: Ridges,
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
    """(points, CUES), with the cues before `CHAIN_LENGTH` filled in.

    At half size are: L*a*b*, its `coarse` energy, the local `power`, and how `busy` it is.
    """
    (pixels, points, normals), (height, width) = ridges, labels.shape
    cues = np.empty((len(pixels), CUES), np.float32)
    near, far, zero = f32(NEAR), f32(FAR), f32(0)
    for point in range(len(pixels)):
        x, y, dx, dy = points[point, 0], points[point, 1], normals[point, 0], normals[point, 1]
        row, column = unsigned(pixels[point]) // unsigned(width), unsigned(pixels[point]) % unsigned(width)
        here, y0, x0 = fine[2, row, column], unsigned(row >> 1), unsigned(column >> 1)
        cues[point, STRENGTH] = np.sqrt(here)
        cues[point, OVER_LOCAL] = here / np.sqrt(abs(power[y0, x0]) + f32(1e-6))
        cues[point, OVER_FRAME] = here / f32(overall)
        cues[point, COARSE_SUPPORT] = (
            max(coarse[0, y0, x0] * (dx * dx - dy * dy) + coarse[1, y0, x0] * (dx + dx) * dy, zero) / here
        )
        cues[point, COLOUR_STRENGTH] = np.sqrt(fine[3, row, column])
        y1, x1 = _beside(x, y, far * dx, far * dy, height, width)
        y2, x2 = _beside(x, y, -far * dx, -far * dy, height, width)
        cues[point, WITHIN_OBJECT] = min(context[y1, x1], context[y2, x2])
        cues[point, OUTLINE] = outline[row, column]
        y1, x1, y2, x2 = unsigned(y1 >> 1), unsigned(x1 >> 1), unsigned(y2 >> 1), unsigned(x2 >> 1)
        cues[point, CALMER_SIDE] = min(busy[y1, x1], busy[y2, x2])
        cues[point, BUSIER_SIDE] = max(busy[y1, x1], busy[y2, x2])
        cues[point, LIGHTNESS_STEP] = abs(half[0, y1, x1] - half[0, y2, x2])
        cues[point, COLOUR_STEP] = np.sqrt(
            (half[1, y1, x1] - half[1, y2, x2]) ** 2 + (half[2, y1, x1] - half[2, y2, x2]) ** 2
        )
        y1, x1 = _beside(x, y, near * dx, near * dy, height, width)
        y2, x2 = _beside(x, y, -near * dx, -near * dy, height, width)
        one, other = labels[y1, x1], labels[y2, x2]
        cues[point, CONTEXT_STEP] = abs(context[y1, x1] - context[y2, x2])
        cues[point, REGION_STEP] = np.sqrt(squared_distance(means, one, other))
        cues[point, SMALLER_REGION] = min(areas[unsigned(one)], areas[unsigned(other)]) * f32(one != other)
        cues[point, TO_BORDER] = min(min(x, width - 1 - x), min(y, height - 1 - y))
        cues[point, FRAME_STRENGTH] = np.sqrt(overall)
    for point in range(len(pixels)):
        for cue in range(0, len(HALFWAY), LANES):
            raw = load(cues, point * CUES + cue)
            store(cues, point * CUES + cue, raw / (raw + load(HALFWAY, cue)))
    return cues


@substage
def _with_chain_cues(cues: Floats, normals: Floats, starts: Ints) -> Bytes:
    """Fill in the cues from `CHAIN_LENGTH` on, as box filters along each chain, and give all cues as bytes."""
    running, cosine, sine, over_local, step = np.empty((len(cues) + 1, 4), np.float32), f32(0), f32(0), f32(0), f32(0)
    running[0] = 0
    for point in range(len(cues)):
        dx, dy = normals[point, 0], normals[point, 1]
        running[point + 1, _COSINE] = cosine = cosine + (dx * dx - dy * dy)
        running[point + 1, _SINE] = sine = sine + (dx + dx) * dy
        running[point + 1, _OVER_LOCAL] = over_local = over_local + cues[point, OVER_LOCAL]
        running[point + 1, _LIGHTNESS_STEP] = step = step + cues[point, LIGHTNESS_STEP]
    for chain in range(len(starts) - 1):
        begin, end = starts[chain], starts[chain + 1]
        for place in range(begin, end):
            first, last = unsigned(max(place - ALONG, begin)), unsigned(min(place + ALONG + 1, end))
            point, share = unsigned(place), f32(1) / f32(last - first)
            cosine = running[last, _COSINE] - running[first, _COSINE]
            sine = running[last, _SINE] - running[first, _SINE]
            cues[point, CHAIN_LENGTH] = f32(end - begin) / f32(end - begin + HALFWAY_LENGTH)
            cues[point, STRAIGHTNESS] = share * np.sqrt(cosine**2 + sine**2)
            cues[point, CHAIN_OVER_LOCAL] = share * (running[last, _OVER_LOCAL] - running[first, _OVER_LOCAL])
            cues[point, CHAIN_LIGHTNESS_STEP] = share * (
                running[last, _LIGHTNESS_STEP] - running[first, _LIGHTNESS_STEP]
            )
    flat, levels = cues.reshape(-1), np.zeros((len(cues) // ROW + 1) * ROW * CUES, np.uint8)
    for index in range(len(flat)):
        levels[index] = np.int32(f32(255) * min(flat[index], f32(1)) + f32(0.5))
    return levels.reshape(-1, CUES)


@substage
def pool_along(values: Floats, starts: Ints) -> Floats:
    """Each point's mean of the first column of `values`, over the points of its chain within `ALONG` of it."""
    running, pooled, total = np.zeros(starts[-1] + 1), np.empty(starts[-1], np.float32), 0.0
    for point in range(len(pooled)):
        running[point + 1] = total = total + values[point, 0]
    for chain in range(len(starts) - 1):
        begin, end = starts[chain], starts[chain + 1]
        for point in range(begin, end):
            first, last = unsigned(max(point - ALONG, begin)), unsigned(min(point + ALONG + 1, end))
            pooled[unsigned(point)] = f32(running[last] - running[first]) / f32(last - first)
    return pooled
