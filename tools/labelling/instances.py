"""From a teacher's overlapping masks to one picture of instance numbers."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from salnode.arrays import Bools, Bytes
from salnode.kinds import Kind

FURNITURE = 254
"""The number of all furniture, which things lie on and which is no thing itself."""
UNKNOWN = 255
FAINT_SCORE, SURE_SCORE = 0.4, 0.8
"""What scores between these may or may not be there, so it is taught neither as a thing nor as background."""
MOST_THINGS = 24
SAME_THING = 0.7
"""The IoU above which two masks are of one thing."""
LEAST_PIXELS = 16

_FURNITURE_NAMES = {"bed", "bench", "chair", "couch", "desk", "dining table"}
_KINDS: dict[str, Kind] = {
    "person": "person",
    **dict.fromkeys(("airplane", "bicycle", "boat", "bus", "car", "motorcycle", "train", "truck"), "vehicle"),
    **dict.fromkeys(("bear", "bird", "cat", "cow", "dog", "elephant", "giraffe", "horse", "sheep", "zebra"), "animal"),
}


class Detection(NamedTuple):
    name: str
    """One of COCO's classes."""
    score: float
    mask: Bools


Teacher = Callable[[Bytes], Sequence[Detection]]
"""From a BGR picture to what is in it."""


def number_instances(detections: Sequence[Detection], shape: tuple[int, ...]) -> tuple[Bytes, list[Kind]]:
    """A picture in which things are numbered from 1, surest first, and their kinds in that order.

    Non-maximum suppression drops repeats. Where masks overlap, a thing lies on furniture and the smaller on the larger.
    """
    numbers = np.zeros(shape, np.uint8)
    things: list[Detection] = []
    for found in sorted(detections, key=lambda found: -found.score):
        if found.name in _FURNITURE_NAMES:
            numbers[found.mask] = FURNITURE
        elif found.score < SURE_SCORE:
            numbers[found.mask] = UNKNOWN
        elif found.mask.sum() >= LEAST_PIXELS and all(_iou(found.mask, kept.mask) <= SAME_THING for kept in things):
            things.append(found)
    things = things[:MOST_THINGS]
    owner = np.full(shape, -1)
    for index in sorted(range(len(things)), key=lambda index: -things[index].mask.sum()):
        owner[things[index].mask] = index
    kinds: list[Kind] = []
    for index, thing in enumerate(things):
        if (visible := owner == index).sum() >= LEAST_PIXELS:
            kinds.append(_KINDS.get(thing.name, "thing"))
            numbers[visible] = len(kinds)
    return numbers, kinds


def _iou(one: Bools, other: Bools) -> float:
    return float((one & other).sum() / (one | other).sum())
