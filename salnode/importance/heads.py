"""Face candidates, from the fitted model of faces."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from salnode.arrays import Bytes, Floats
from salnode.importance.factors import HEAD_ASPECT
from salnode.importance.network import Network, Shape
from salnode.importance.plan import FACE_HEIGHTS, FACE_STRIDE
from salnode.importance.ranking import Ranked, combine
from salnode.importance.scene import Scene
from salnode.importance.targets import SPARE_TARGETS, Target, logit
from salnode.kernels import kernel
from salnode.shrink import shrink

SHAPE = Shape(3, 4, FACE_STRIDE)
FAINTEST_LOGIT = -1.5
MOST_VOTES, MOST_HEADS = 300, 80
SAME_HEAD = 0.4
"""Votes closer than this many head heights are for one head. Neighbouring heads are 0.6 or more apart."""


class Head(NamedTuple):
    """In working pixels, measured from the frame's corner."""

    score: float
    """The model's log odds, mapped from -4..4 to 0..1."""
    x: float
    y: float
    height: float


def find_heads(network: Network, image_bgr: Bytes, working_width: int) -> list[Head]:
    """The heads in a picture, best first. Each quartering of it serves heads four times as tall."""
    votes, level = [], image_bgr
    while True:
        votes.append(_votes(network(level), working_width / level.shape[1]))
        if min(level.shape[:2]) <= FACE_HEIGHTS[1]:
            break
        level = shrink(level, (round(level.shape[1] / 4), round(level.shape[0] / 4)))
    every = np.concatenate(votes)
    surest = every.take((-every[:, 0]).argsort(kind="stable")[:MOST_VOTES], axis=0)
    return list(map(Head._make, _count_votes(surest)[:MOST_HEADS].tolist()))


@kernel
def _votes(cells: Floats, scale: float) -> Floats:
    """A row of logit, x, y and height for each of the network's cells that may be on a head."""
    votes, count = np.empty((cells.shape[0] * cells.shape[1], 4), np.float32), 0
    for row in range(cells.shape[0]):
        for column in range(cells.shape[1]):
            if cells[row, column, 0] > FAINTEST_LOGIT:
                height = scale * FACE_STRIDE * math.exp(min(max(np.float64(cells[row, column, 3]), -1.0), 3.0))
                votes[count, 0], votes[count, 3] = cells[row, column, 0], height
                votes[count, 1] = scale * FACE_STRIDE * (column + 0.5) + cells[row, column, 1] * height
                votes[count, 2] = scale * FACE_STRIDE * (row + 0.5) + cells[row, column, 2] * height
                count += 1
    return votes[:count]


@kernel
def _count_votes(votes: Floats) -> Floats:
    """Let the first vote that is left gather those for the same head, again and again. Gives the fields of `Head`."""
    heads, counted, count = np.empty((len(votes), 4), np.float32), np.zeros(len(votes), np.int32), 0
    for leader in range(len(votes)):
        if counted[leader]:
            continue
        trust = x = y = height = 0.0
        for vote in range(leader, len(votes)):
            taller, shorter = max(votes[vote, 3], votes[leader, 3]), min(votes[vote, 3], votes[leader, 3])
            apart = (votes[vote, 1] - votes[leader, 1]) ** 2 + (votes[vote, 2] - votes[leader, 2]) ** 2
            if apart < (SAME_HEAD * taller) ** 2 and taller < 3 * shorter and not counted[vote]:
                counted[vote], say = 1, 1 / (1 + math.exp(-votes[vote, 0]))
                trust, height = trust + say, height + say * votes[vote, 3]
                x, y = x + say * votes[vote, 1], y + say * votes[vote, 2]
        heads[count, 0] = min(max(votes[leader, 0] / 8 + 0.5, 0.0), 1.0)
        heads[count, 1], heads[count, 2], heads[count, 3] = x / trust, y / trust, height / trust
        count += 1
    return heads[:count]


def paint_heads(heads: list[Head], shape: tuple[int, ...]) -> Floats:
    """The `face` factor at each working pixel: an ellipse for each head."""
    plane = np.zeros(shape, np.float32)
    for score, x, y, height in reversed(heads):
        cv2.ellipse(plane, ((x - 0.5, y - 0.5), (height / HEAD_ASPECT, height), 0), (score,), -1)
    return plane


def head_targets(scene: Scene, ranked: Ranked, heads: list[Head]) -> list[Target]:
    """A target for each head that is important enough, most important first.

    A head may be smaller than any region, so it keeps its own `face` score. Its other factors are its middle's.
    """
    labels, areas = scene.segments.labels, scene.segments.graph.areas
    rows, columns = labels.shape
    targets = []
    for score, x, y, height in heads[: scene.ranking.fixations + SPARE_TARGETS]:
        point = complex(min(max(x - 0.5, 0), columns - 1), min(max(y - 0.5, 0), rows - 1))
        row, column = round(point.imag), round(point.real)
        middle = int(labels[row, column])
        factors = ranked.factors[:, [middle]]
        factors[ranked.names.index("face")] = score
        importance = float(combine(factors, ranked.weights, scene.ranking)[0])
        if importance < scene.ranking.threshold or ("ignored" in scene.planes and scene.planes["ignored"][row, column]):
            continue
        odds, width = logit(importance), height / HEAD_ASPECT
        bounds = left, top, right, bottom = x - width / 2, y - height / 2, x + width / 2, y + height / 2
        window = labels[max(round(top), 0) : max(round(bottom), 0), max(round(left), 0) : max(round(right), 0)]
        inside = np.bincount(window.ravel(), minlength=len(areas)) >= areas / 2
        inside[middle] = True
        colour = tuple(scene.means[middle, :3].tolist())
        regions, margin = np.flatnonzero(inside).tolist(), odds - logit(scene.ranking.threshold)
        targets.append(Target(odds, margin, point, point, bounds, 0.785 * width * height, colour, regions, regions))
    return sorted(targets, key=lambda target: -target.odds)
