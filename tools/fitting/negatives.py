"""Pictures that hold no face, and hard-negative mining: the places in them that a face network takes for one."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from salnode.arrays import Bytes
from salnode.vision.cues.faces import find_heads
from salnode.vision.nn.runtime import Network
from tools.fitting.datasets import KIND_BITS, UNLABELLED
from tools.fitting.scenes import Sets

SCALES = (1.0, 1.5, 2.2)
DOUBTFUL, CERTAIN = 0.4, 0.88
"""The scores that are mined. A higher one is more often a face that the labels missed."""


class Backdrop(NamedTuple):
    image: Bytes
    people: Bytes
    """1 on and near whatever may be a person."""


class Mistake(NamedTuple):
    backdrop: Backdrop
    x: float
    y: float
    scale: float


def backdrops_in(sets: Sets) -> list[Backdrop]:
    found = []
    for sample in sets.objects + sets.scenes:
        doubtful = (sample.flags & KIND_BITS["person"] > 0) | (np.arange(256) == UNLABELLED)
        found.append(
            Backdrop(sample.image, cv2.dilate(doubtful.view(np.uint8).take(sample.instances), np.ones((7, 7))))
        )
    return found


def mistakes_of(weights: Path, backdrops: Sequence[Backdrop]) -> list[Mistake]:
    network, found = Network(weights), []
    for backdrop in backdrops:
        height, width = backdrop.people.shape
        for scale in SCALES:
            for head in find_heads(network, cv2.resize(backdrop.image, None, fx=scale, fy=scale), width):
                inside = 0 <= head.x < width and 0 <= head.y < height and not backdrop.people[int(head.y), int(head.x)]
                if inside and DOUBTFUL < head.score < CERTAIN:
                    found += [Mistake(backdrop, head.x, head.y, scale)] * (1 + int(10 * (head.score - DOUBTFUL)))
    return found
