"""Several segmentations of one picture, drawn side by side."""

from collections.abc import Mapping

import cv2
import numpy as np

from salnode.arrays import Bytes
from salnode.drawing.overlay import INK, WHITE
from salnode.vision.methods import ClusterHierarchy

SHEET_CUTS = range(2, 12)
COLUMNS = 4
TILE_SIDE = 320
"""A tile's longer side."""
NARROWEST = 170
"""Room for a caption."""
CAPTION, GAP = 24, 4


class Hierarchy(ClusterHierarchy):
    """A picture's clusters at every level, which can be drawn."""

    def sheet(self) -> Bytes:
        """A BGR picture of the cuts at 2 to 11 clusters, as in Lau (2000), appendix A; fewer if there are fewer."""
        counts = [count for count in SHEET_CUTS if count <= self.most_clusters]
        return draw_sheet(self.image_bgr, {f"{count} clusters": self.cut(count) for count in counts})


def draw_sheet(image_bgr: Bytes, segmentations: Mapping[str, Bytes]) -> Bytes:
    """The picture, then each of these labellings of its pixels under its caption, in the regions' mean colours."""
    height, width = image_bgr.shape[:2]
    across, down = (max(1, round(length * TILE_SIDE / max(height, width))) for length in (width, height))
    tiles = {"picture": np.asarray(cv2.resize(image_bgr, (across, down)), np.uint8)}
    tiles |= {caption: _regions(image_bgr, labels, (across, down)) for caption, labels in segmentations.items()}
    step_x, step_y = max(across, NARROWEST) + GAP, CAPTION + down + GAP
    sheet = np.full((-(-len(tiles) // COLUMNS) * step_y, COLUMNS * step_x + GAP, 3), INK, np.uint8)
    for place, (caption, tile) in enumerate(tiles.items()):
        x, y = GAP + place % COLUMNS * step_x, CAPTION + place // COLUMNS * step_y
        sheet[y : y + down, x : x + across] = tile
        cv2.putText(sheet, caption, (x, y - 7), cv2.FONT_HERSHEY_SIMPLEX, 0.5, WHITE, 1, cv2.LINE_AA)
    return sheet


def _regions(image_bgr: Bytes, labels: Bytes, size: tuple[int, int]) -> Bytes:
    sums = np.array([np.bincount(labels.ravel(), channel) for channel in image_bgr.reshape(-1, 3).T])
    colours = np.rint(sums / np.maximum(np.bincount(labels.ravel()), 1)).T.astype(np.uint8)
    large = np.asarray(cv2.resize(labels, size, interpolation=cv2.INTER_NEAREST_EXACT), np.uint8)
    tile: Bytes = colours[large]
    # A light line beside a dark one shows between any two colours.
    beside, below = large[:, 1:] != large[:, :-1], large[1:] != large[:-1]
    tile[:, :-1][beside] = tile[:-1][below] = INK
    tile[:, 1:][beside] = tile[1:][below] = WHITE
    return tile
