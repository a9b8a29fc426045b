"""A contact sheet of a task's worst results."""

from bisect import insort
from typing import Any

import cv2
import numpy as np

import salnode
from salnode.arrays import Array, Bytes
from salnode.drawing.overlay import INK, WHITE
from salnode.vision.image import as_bgr

COUNT, COLUMNS = 30, 6
WIDTH, HEIGHT, CAPTION = 400, 300, 22


class Worst:
    """Give `note` to a task, and then ask for the `sheet`."""

    def __init__(self) -> None:
        self._tiles: list[tuple[float, Bytes]] = []

    def note(self, name: str, image: Array, result: Any, score: float) -> None:
        if len(self._tiles) < COUNT or score < self._tiles[-1][0]:
            insort(self._tiles, (score, _tile(f"{score:.2f} {name}", image, result)), key=lambda tile: tile[0])
            del self._tiles[COUNT:]

    def sheet(self) -> Bytes:
        """The overlays in reading order, worst first, each above its score and name."""
        tiles = [tile for _, tile in self._tiles] or [_blank()]
        tiles += [_blank()] * (-len(tiles) % COLUMNS)
        return np.vstack([np.hstack(tiles[first : first + COLUMNS]) for first in range(0, len(tiles), COLUMNS)])


def _blank() -> Bytes:
    return np.full((HEIGHT + CAPTION, WIDTH, 3), INK, np.uint8)


def _tile(caption: str, image: Array, result: Any) -> Bytes:
    scale = min((WIDTH - 4) / image.shape[1], HEIGHT / image.shape[0])
    width, height = (max(1, round(scale * side)) for side in image.shape[1::-1])
    tile, small = _blank(), cv2.resize(as_bgr(image), (width, height), interpolation=cv2.INTER_AREA)
    tile[HEIGHT - height : HEIGHT, :width] = salnode.draw(small, result)
    cv2.putText(tile, caption, (2, HEIGHT + 15), cv2.FONT_HERSHEY_SIMPLEX, 0.5, WHITE, 1, cv2.LINE_AA)
    return tile
