"""Face candidates, from the fitted model of faces."""

from typing import NamedTuple

import cv2
import numpy as np

from salnode.arrays import Bytes, Floats
from salnode.importance.factors import HEAD_ASPECT
from salnode.importance.network import ONE, Network, picture_input, sigmoid
from salnode.importance.plan import FACE_HEIGHTS, FACE_STRIDE
from salnode.importance.ranking import Ranked, combine
from salnode.importance.scene import Scene
from salnode.importance.targets import SPARE_TARGETS, Target, logit
from salnode.shrink import shrink

CHANNELS = (3, 4)
FAINTEST_LOGIT = -1.5
MOST_VOTES = 300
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
    votes = []
    level = image_bgr
    while True:
        cells = network(picture_input(level))
        rows, columns = np.nonzero(cells[..., 0] > FAINTEST_LOGIT * ONE)
        logits, across, down, log_height = cells[rows, columns].T / ONE
        height = FACE_STRIDE * np.exp(np.clip(log_height, -1, 3))
        x, y = (columns + 0.5) * FACE_STRIDE + across * height, (rows + 0.5) * FACE_STRIDE + down * height
        votes.append(np.column_stack([logits, np.column_stack([x, y, height]) * working_width / level.shape[1]]))
        if min(level.shape[:2]) <= FACE_HEIGHTS[1]:
            return _count_votes(np.concatenate(votes))
        level = shrink(level, (round(level.shape[1] / 4), round(level.shape[0] / 4)))


def _count_votes(votes: Floats) -> list[Head]:
    """Let the surest vote gather those for the same head, again and again. Votes are rows of logit, x, y, height."""
    votes = votes[np.argsort(-votes[:, 0], kind="stable")[:MOST_VOTES]]
    logits, x, y, height = votes.T
    taller, shorter = np.maximum.outer(height, height), np.minimum.outer(height, height)
    same = (np.hypot(x - x[:, None], y - y[:, None]) < SAME_HEAD * taller) & (taller < 3 * shorter)
    trust = sigmoid(logits)
    heads, free = [], np.ones(len(votes), bool)
    for leader in range(len(votes)):
        if free[leader]:
            shares = trust * (same[leader] & free)
            free &= ~same[leader]
            score = float(np.clip(logits[leader] / 8 + 0.5, 0, 1))
            heads.append(Head(score, *(shares @ votes[:, 1:] / shares.sum()).tolist()))
    return heads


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
