"""Context weights of format 1, which map only what is salient, its outlines, and the seams between objects."""

import cv2
import numpy as np

from salnode.arrays import Bytes
from salnode.kinds import KINDS
from salnode.vision.cues import context
from salnode.vision.cues.context import COLUMNS, ROWS, ContextMaps
from salnode.vision.nn.runtime import Network, Shape

SHAPE = Shape(3, 12, 4)
"""Three maps, each as 2x2 pixels a cell."""
INPUT_SIZE = (128, 96)
CLEAR_SEAM, USUAL_QUALITY = 0.25, 0.6


def predict_context(network: Network, picture_bgr: Bytes) -> ContextMaps:
    """Today's maps. An object is a connected salient patch between seams; each is a `thing`, of unknown appearance."""
    (logits,) = network(np.asarray(cv2.resize(picture_bgr, INPUT_SIZE, interpolation=cv2.INTER_AREA), np.uint8))
    rows, columns, _ = logits.shape
    chances = 1 / (1 + np.exp(-logits[..., : SHAPE.outputs].clip(-30, 30)))
    maps = chances.reshape(rows, columns, 3, 2, 2).transpose(2, 0, 3, 1, 4).reshape(3, 2 * rows, 2 * columns)
    salient, outline, seam = (cv2.resize(plane, (COLUMNS, ROWS)) for plane in maps)
    cells = np.zeros((ROWS, COLUMNS, context.CHANNELS), np.float32)
    quarters = cv2.resize(maps[0], (2 * COLUMNS, 2 * ROWS)).reshape(ROWS, 2, COLUMNS, 2).transpose(0, 2, 1, 3)
    cells[..., context.SALIENT : context.SALIENT + 4] = quarters.reshape(ROWS, COLUMNS, 4)
    cells[..., context.OUTLINE], cells[..., context.OBJECT], cells[..., context.GAZE] = outline, salient, salient
    cells[..., context.KIND + KINDS.index("thing")] = 1
    inside = (salient > 0.5) & (seam < CLEAR_SEAM)
    _, patches, stats, _ = cv2.connectedComponentsWithStats(inside.view(np.uint8), connectivity=4)
    corner, extent = stats[patches, :2], stats[patches, 2:4]
    before = np.indices((ROWS, COLUMNS))[::-1].transpose(1, 2, 0) + 0.5 - corner
    cells[..., context.SIDES :] = np.dstack([before, extent - before]) * (context.STRIDE / context.SIDE_UNIT)
    cells[..., context.QUALITY] = USUAL_QUALITY * inside
    return ContextMaps(cells)
