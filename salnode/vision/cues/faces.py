"""Face candidates, from the fitted model of faces."""

import math
from typing import NamedTuple

import numpy as np

from salnode.arrays import Array, Bytes, Floats
from salnode.settings.sections import Models
from salnode.vision.cues.motion import HEIGHT, WIDTH
from salnode.vision.cues.shadows import with_shadows_lifted
from salnode.vision.image import working_size
from salnode.vision.kernels import kernel
from salnode.vision.nn.runtime import Network, Shape
from salnode.vision.shrink import shrink, window

FACE_STRIDE = 8
FACE_HEIGHTS = (8, 72)
"""The head heights, in pixels of its input, that the network answers to."""
SHAPE = Shape(3, 4, FACE_STRIDE)
HEAD_ASPECT = 1.5
SURE_HEIGHT = 11
"""The least height, in pixels of its input, at which the network finds most heads."""
LEAST_COARSE_HEIGHT = 13.0
"""In a quartered picture smaller heads come out too tall, and the finer picture has them anyway."""
MAX_PIXELS = 2_100_000
FAINTEST_LOGIT = -1.5
MAX_VOTES, MAX_HEADS = 300, 80
SAME_HEAD, SAME_SIZE = 0.4, 1.6
"""Votes within this many head heights, and this ratio of heights, are for one head. Neighbours are 0.6 apart."""
DOUBTFUL, CERTAIN, MAX_CHECKS = 0.35, 0.85, 16
"""Heads with scores between these get a second look, up to so many."""
CHECK_SIDE, CHECK_HEIGHT = 48, 24
"""Of the window for that, and of the head in it."""
SECOND_LOOK = 2 / 3
"""Its share of the score. It has the head in its middle and at a good size, and so is the surer."""


class Head(NamedTuple):
    """In working pixels, measured from the frame's corner."""

    score: float
    """The model's log odds, mapped from -4..4 to 0..1."""
    x: float
    y: float
    height: float
    appearance: Floats | float = 0.0
    """Its descriptor, or 0 if unknown."""


def search_size(width: int, height: int, models: Models) -> tuple[int, int]:
    """The size at which a frame is searched: large enough for the smallest head, and at least `face_pixels`."""
    pixels = min(round(width * height * (SURE_HEIGHT / models.smallest_head) ** 2), MAX_PIXELS)
    return working_size(width, height, max(pixels, models.face_pixels))


def find_heads(network: Network, image_bgr: Bytes, working_width: int) -> list[Head]:
    """The heads in a picture, best first. Each quartering of it serves heads four times as tall."""
    votes, level = list[Floats](), with_shadows_lifted(image_bgr)
    while True:
        votes.append(_votes(network(level)[0], working_width / level.shape[1], LEAST_COARSE_HEIGHT if votes else 0.0))
        if min(level.shape[:2]) <= FACE_HEIGHTS[1]:
            break
        level = shrink(level, (round(level.shape[1] / 4), round(level.shape[0] / 4)))
    every = np.concatenate(votes)
    every = every[(every[:, 1] < working_width) & (every[:, 2] < working_width * len(image_bgr) / image_bgr.shape[1])]
    surest = every.take((-every[:, 0]).argsort(kind="stable")[:MAX_VOTES], axis=0)
    return [Head(*head) for head in _count_votes(surest)[:MAX_HEADS].tolist()]


def confirmed(network: Network, frame_bgr: Bytes, heads: list[Head], working_width: int) -> list[Head]:
    """The heads that are certain or were looked at again, best first.

    A second look is at a window of the frame, mirrored and at another scale, which a wheel or a leaf seldom survives.
    """
    certain = [head for head in heads if head.score >= CERTAIN]
    doubtful = [head for head in heads if DOUBTFUL <= head.score < CERTAIN][:MAX_CHECKS]
    if not doubtful:
        return certain
    scale, size = frame_bgr.shape[1] / working_width, (CHECK_SIDE, CHECK_SIDE)
    sides = [scale * head.height * CHECK_SIDE / CHECK_HEIGHT for head in doubtful]
    windows = [
        window(frame_bgr, scale * head.x, scale * head.y, side, side, size)[:, ::-1]
        for head, side in zip(doubtful, sides, strict=True)
    ]
    cells, middle = network(np.concatenate(windows))[0], CHECK_SIDE // FACE_STRIDE // 2
    logits = cells.reshape(len(doubtful), 2 * middle, 2 * middle, -1)[
        :, middle - 1 : middle + 1, middle - 1 : middle + 1, 0
    ]
    scores = [
        head.score + SECOND_LOOK * (logit / 8 + 0.5 - head.score)
        for head, logit in zip(doubtful, logits.max(axis=(1, 2)).tolist(), strict=True)
    ]
    again = sorted(zip(scores, doubtful, strict=True), key=lambda one: -one[0])
    return certain + [head._replace(score=min(max(score, 0.0), CERTAIN)) for score, head in again]


@kernel
def _votes(cells: Floats, scale: float, least_height: float) -> Floats:
    """A row of logit, x, y and height for each of the network's cells that may be on a head."""
    votes, count = np.empty((cells.shape[0] * cells.shape[1], 4), np.float32), 0
    for row in range(cells.shape[0]):
        for column in range(cells.shape[1]):
            if cells[row, column, 0] > FAINTEST_LOGIT:
                height = scale * FACE_STRIDE * math.exp(min(max(np.float64(cells[row, column, 3]), -1.0), 3.0))
                votes[count, 0], votes[count, 3] = cells[row, column, 0], height
                votes[count, 1] = scale * FACE_STRIDE * (column + 0.5) + cells[row, column, 1] * height
                votes[count, 2] = scale * FACE_STRIDE * (row + 0.5) + cells[row, column, 2] * height
                count += height >= scale * least_height
    return votes[:count]


@kernel
def _count_votes(votes: Floats) -> Floats:
    """Let the first vote that is left gather those for the same head, again and again. Gives the fields of `Head`."""
    heads, counted, count = np.empty((len(votes), 4), np.float32), np.zeros(len(votes), np.int32), 0
    for leader in range(len(votes)):
        if counted[leader]:
            continue
        total_weight = x = y = height = 0.0
        for vote in range(leader, len(votes)):
            taller, shorter = max(votes[vote, 3], votes[leader, 3]), min(votes[vote, 3], votes[leader, 3])
            apart = (votes[vote, 1] - votes[leader, 1]) ** 2 + (votes[vote, 2] - votes[leader, 2]) ** 2
            if apart < (SAME_HEAD * taller) ** 2 and taller < SAME_SIZE * shorter and not counted[vote]:
                counted[vote], weight = 1, 1 / (1 + math.exp(-votes[vote, 0]))
                total_weight, height = total_weight + weight, height + weight * votes[vote, 3]
                x, y = x + weight * votes[vote, 1], y + weight * votes[vote, 2]
        heads[count, 0] = min(max(votes[leader, 0] / 8 + 0.5, 0.0), 1.0)
        heads[count, 1], heads[count, 2], heads[count, 3] = x / total_weight, y / total_weight, height / total_weight
        count += 1
    return heads[:count]


def carried(heads: list[Head], flow: Floats, size: tuple[int, int]) -> list[Head]:
    """The last frame's heads, moved along the flow. `size` is the working one."""
    rows, columns, _ = flow.shape
    moved = []
    for score, x, y, height, appearance in heads:
        row, column = (
            min(max(int(y * rows / size[1]), 0), rows - 1),
            min(max(int(x * columns / size[0]), 0), columns - 1),
        )
        across, down = flow[row, column].tolist()
        moved.append(Head(score, x - across * size[0] / WIDTH, y - down * size[1] / HEIGHT, height, appearance))
    return moved


def paint_heads(heads: list[Head], shape: tuple[int, ...]) -> Floats:
    """The `face` factor at each working pixel: an ellipse for each head."""
    return _painted(np.array([head[:4] for head in reversed(heads)], float).reshape(-1, 4), shape[0], shape[1])


@kernel
def _painted(heads: Array, height: int, width: int) -> Floats:
    plane = np.zeros((height, width), np.float32)
    for score, x, y, tall in heads:
        across, down = tall / HEAD_ASPECT / 2 + 0.5, tall / 2 + 0.5
        for row in range(max(round(y - down), 0), min(round(y + down), height)):
            half = across * math.sqrt(max(1 - ((row + 0.5 - y) / down) ** 2, 0.0))
            plane[row, max(round(x - half), 0) : max(round(x + half), 0)] = score
    return plane
