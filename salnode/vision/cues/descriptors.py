"""The appearance of one part of a picture, from the context network on a crop of it."""

import math

import numpy as np

from salnode.arrays import Bytes, Floats
from salnode.vision.cues.faces import Head
from salnode.vision.nn.runtime import Network
from salnode.vision.shrink import window

CROP_SIDE = 64
MIDDLE = slice(CROP_SIDE // 8, -CROP_SIDE // 8)
"""The rows and columns of a crop that the box fills."""
MAX_DESCRIBED, LEAST_SCORE = 16, 0.4
SAME_PLACE = 0.5
"""A head within this many of its heights of one in the last frame keeps that one's descriptor for a while."""
STALE_S = 0.2


def crop_around(image_bgr: Bytes, x: float, y: float, width: float, height: float) -> Bytes:
    """A square of `CROP_SIDE`, whose `MIDDLE` is the box of this centre and extent."""
    growth = CROP_SIDE / (CROP_SIDE - 2 * MIDDLE.start)
    return window(image_bgr, x, y, growth * width, growth * height, (CROP_SIDE, CROP_SIDE))


def describe(network: Network, crop_bgr: Bytes) -> Floats:
    """The descriptor, of length 1, of the middle of what `crop_around` gave."""
    mean: Floats = network(crop_bgr)[1][1:-1, 1:-1].mean(axis=(0, 1))
    return mean / np.linalg.norm(mean)


class HeadDescriber:
    """Gives heads their appearance. A crop costs a fifth of a frame's network, so one stale head a frame is renewed."""

    def __init__(self) -> None:
        self._last: list[tuple[Head, float]] | None = None
        """The last frame's heads, each with its descriptor's age."""

    def step(self, network: Network, image_bgr: Bytes, heads: list[Head], scale: float, elapsed_s: float) -> list[Head]:
        """`scale` takes the heads' coordinates to the picture's. A first frame, which may be a still, is skipped."""
        if self._last is None:
            self._last = []
            return heads
        likely = [head for head in heads[:MAX_DESCRIBED] if head.score >= LEAST_SCORE]
        known = [self._carried(head, elapsed_s) for head in likely]
        oldest_s = max([STALE_S, *(age_s for _, age_s in known if age_s < math.inf)])
        for index, (head, age_s) in enumerate(known):
            if age_s >= oldest_s:
                crop = crop_around(image_bgr, *(scale * value for value in (head.x, head.y, head.height, head.height)))
                known[index] = head._replace(appearance=describe(network, crop)), 0.0
                oldest_s = math.inf if age_s < math.inf else oldest_s
        self._last = known
        return [head for head, _ in known] + heads[len(known) :]

    def _carried(self, head: Head, elapsed_s: float) -> tuple[Head, float]:
        for old, age_s in self._last or ():
            if math.hypot(head.x - old.x, head.y - old.y, head.height - old.height) < SAME_PLACE * head.height:
                return head._replace(appearance=old.appearance), age_s + elapsed_s
        return head, math.inf
