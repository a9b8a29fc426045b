"""The generated scene with a toy that comes and goes, so that there are visits to review."""

import itertools
from collections.abc import Iterator

import cv2
import numpy as np

from salnode.arrays import Bytes
from salnode.sources.base import OnError, SourceFrame
from salnode.sources.demo import TOYS, Demo, Scene

VISITOR = next(toy for toy in TOYS if toy.name == "ring")
PERIOD_S = 16.0
_TIMES_S, _PIXELS_LEFT = (6.0, 8.0, 13.0, 15.0), (0, 300, 300, 0)


class VisitedScene(Scene):
    """The visitor slides out at the left edge, and later back in."""

    def picture(self, time_s: float) -> Bytes:
        image = super().picture(time_s)
        paint, through = self._sprites[TOYS.index(VISITOR)]
        left, top = (round(value) - len(paint) // 2 for value in VISITOR.centre(time_s))
        rows, columns = slice(top, top + len(paint)), slice(left, left + len(paint))
        image[rows, columns] = self._backdrop[rows, columns]
        left -= round(np.interp(time_s % PERIOD_S, _TIMES_S, _PIXELS_LEFT))
        if (outside := max(0, -left)) < len(paint):
            window = image[rows, left + outside : left + len(paint)]
            window[:] = cv2.add(cv2.multiply(window, through[:, outside:], scale=1 / 255), paint[:, outside:])
        return image


class DemoVisits(Demo):
    def frames(self, on_error: OnError) -> Iterator[SourceFrame]:
        scene = VisitedScene()
        for seq in itertools.count():
            yield SourceFrame(scene.picture(seq / self.fps), seq, round(seq / self.fps * 1e9))
