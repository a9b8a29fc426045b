"""Group the regions that stand out into objects. Lau (2000), 7.1, proposes it."""

import heapq
from dataclasses import dataclass, field

import numpy as np

from salnode.arrays import Array, Bools, Floats, Ints
from salnode.vision.importance.scene import Scene
from salnode.vision.kernels import kernel, unsigned
from salnode.vision.kernels.graphs import add_rows, distinct_pairs, number_sets
from salnode.vision.segmentation.cleanup import join_weakly_parted
from salnode.vision.segmentation.regions import squared_step

UNLIKE = 70.0
"""A seam counts in proportion to the distance in colour across it, up to this."""
WHOLE = 0.005
"""A piece that covers this share of the frame is an object, unless it is a sliver."""
SMALLEST = 10
"""Working pixels."""
PEER, FREE, ENCLOSED = 0.24, 0.35, 0.6
"""Shares of a piece's outline: against a like or equal piece, to be part of the same thing; against any pieces, to
count as only touching; against a larger one, to count as lying on it."""
SAME_HUE, PALE, COLOURED = 0.93, 0.5, 15.0
"""A highlight or shaded side: the cosine between the hues, the share of chroma kept, and the least chroma for a hue."""
THICK, THIN = 1.3, 0.65
"""Area over outline, under which a large piece and a small one are slivers."""


@dataclass
class _Piece:
    area: float
    outline: float
    colour: list[float]
    """L*, a* and b*, summed over its pixels."""
    bounds: list[int]
    shared: dict[int, float] = field(default_factory=dict)
    """Its border's length with each piece that it touches."""

    @property
    def tint(self) -> complex:
        return complex(*self.colour[1:]) / self.area


def group_objects(scene: Scene, salient: Bools) -> Ints:
    """Each region's object, or -1.

    Regions that touch are one piece unless a seam runs between them. The seam map is too coarse for small pieces,
    so their shapes decide whether they are things of their own.
    """
    labels = scene.segments.labels
    seam = scene.planes["seam"] if "seam" in scene.planes else np.zeros(labels.shape, np.float32)
    ends, steps = seams_between(labels.ravel(), scene.segments.crossings, salient, seam.ravel())
    pairs, index = distinct_pairs(ends, np.arange(len(salient), dtype=np.int32))
    borders = add_rows(steps, index, len(pairs))
    _discount_alike(borders, pairs, scene.colours)
    piece, count = number_sets(join_weakly_parted(len(salient), pairs, borders, scene.ranking.seam))
    touching, index = distinct_pairs(pairs, piece)
    if len(touching):
        inner = np.bincount(piece.take(pairs[:, 0]), borders[:, 0] * (index < 0), count)
        pieces = _measure(scene, piece, inner, touching, add_rows(borders, index, len(touching))[:, 0])
        piece = number_sets(_absorb_parts(pieces, count, WHOLE * labels.size))[0].take(piece)
    return (piece + 1) * salient - 1


def _measure(scene: Scene, piece: Ints, inner: Array, touching: Ints, lengths: Floats) -> dict[int, _Piece]:
    """The pieces that touch another. `inner` is the length of the borders within each piece."""
    outlines, sums = (
        np.bincount(piece, scene.perimeters) - 2 * inner,
        add_rows(scene.segments.graph.sums, piece, len(inner)),
    )
    parts: dict[int, list[list[int]]] = {number: [] for number in touching.ravel().tolist()}
    for number, bounds in zip(piece.tolist(), scene.segments.geometry.bounds.tolist(), strict=True):
        if number in parts:
            parts[number].append(bounds)
    pieces = {n: _Piece(sums.item(n, 0), outlines.item(n), sums[n, 1:4].tolist(), _around(parts[n])) for n in parts}
    for (one, other), length in zip(touching.tolist(), lengths.tolist(), strict=True):
        pieces[one].shared[other] = pieces[other].shared[one] = length
    return pieces


def _around(bounds: list[list[int]]) -> list[int]:
    lefts, tops, rights, bottoms = zip(*bounds, strict=True)
    return [min(lefts), min(tops), max(rights), max(bottoms)]


def _absorb_parts(pieces: dict[int, _Piece], count: int, whole_area: float) -> Ints:
    """Sets of pieces, once each that is no thing of its own has joined a neighbour, smallest first."""
    parent = np.arange(count, dtype=np.int32)
    queue = sorted((piece.area, number) for number, piece in pieces.items())
    while queue:
        area, number = heapq.heappop(queue)
        if number not in pieces or pieces[number].area != area:
            continue
        if (chosen := _belongs_to(pieces[number], pieces, whole_area)) is None:
            continue
        part, whole, parent[number] = pieces.pop(number), pieces[chosen], chosen
        whole.area, whole.outline = whole.area + area, whole.outline + part.outline - 2 * part.shared.pop(chosen)
        whole.colour = [one + other for one, other in zip(whole.colour, part.colour, strict=True)]
        whole.bounds = _around([whole.bounds, part.bounds])
        del whole.shared[number]
        for other in part.shared:
            whole.shared[other] = pieces[other].shared[chosen] = whole.shared.get(other, 0) + pieces[other].shared.pop(
                number
            )
        heapq.heappush(queue, (whole.area, chosen))
    return parent


def _belongs_to(piece: _Piece, pieces: dict[int, _Piece], whole_area: float) -> int | None:
    """The neighbour that a piece is part of, if any."""
    if not piece.shared:
        return None
    longest = sorted(piece.shared, key=piece.shared.__getitem__, reverse=True)
    for other in longest:
        share, own, theirs = piece.shared[other] / piece.outline, piece.tint, pieces[other].tint
        same_hue = (own * theirs.conjugate()).real > SAME_HUE * abs(own * theirs)
        shade = same_hue and abs(own) > PALE * abs(theirs) and abs(theirs) > COLOURED
        flush = [abs(one - two) <= 2 for one, two in zip(piece.bounds, pieces[other].bounds, strict=True)]
        stripe = share < ENCLOSED and (all(flush[::2]) or all(flush[1::2]))
        if share >= PEER and (shade or stripe):
            return other
    if piece.area >= max(whole_area, THICK * piece.outline):
        return None
    peer = next((other for other in longest if pieces[other].area < whole_area), None)
    if peer is not None and piece.shared[peer] >= PEER * piece.outline:
        return peer
    free, lying = (
        sum(piece.shared.values()) <= FREE * piece.outline,
        piece.shared[longest[0]] >= ENCLOSED * piece.outline,
    )
    return None if (free or lying) and piece.area >= max(SMALLEST, THIN * piece.outline) else longest[0]


@kernel
def _discount_alike(borders: Floats, pairs: Ints, colours: Floats) -> None:
    for border in range(len(pairs)):
        borders[border, 1] *= min(
            np.sqrt(squared_step(colours, unsigned(pairs[border, 0]), unsigned(pairs[border, 1]))) / UNLIKE, 1.0
        )


@kernel
def seams_between(labels: Ints, crossings: Ints, chosen: Bools, seam: Floats) -> tuple[Ints, Floats]:
    """For each of `border_pixels` that is between two `chosen` regions: those, and a length of 1 beside the seam."""
    ends, steps = np.empty((len(crossings), 2), np.int32), np.empty((len(crossings), 2), np.float32)
    count = 0
    for step in range(len(crossings)):
        one, other, place = unsigned(crossings[step, 0]), unsigned(crossings[step, 1]), unsigned(count)
        steps[place, 0], steps[place, 1] = 1, max(seam[one], seam[other])
        ends[place, 0], ends[place, 1] = labels[one], labels[other]
        count += chosen[unsigned(labels[one])] & chosen[unsigned(labels[other])] & (labels[one] != labels[other])
    return ends[:count], steps[:count]
