"""What the fitted model of context sees in a frame."""

import numpy as np

from salnode.arrays import Bytes, Floats
from salnode.vision.kernels import kernel
from salnode.vision.kernels.sigmoid import sigmoid
from salnode.vision.nn.runtime import Network, Shape

SHAPE = Shape(3, 12, 4)
MAPS = ("context", "outline", "seam")
"""The chance that a pixel is on an object, on an object's outline, and between two objects that touch."""


def predict_context(network: Network, thumbnail_bgr: Bytes) -> Floats:
    """(4, rows, columns): the `MAPS` at half the size of a picture of `CONTEXT_SIZE`, and an empty one."""
    logits = _unfolded(network(thumbnail_bgr))
    maps = sigmoid(logits.ravel()).reshape(logits.shape)
    maps[-1] = 0
    return maps


@kernel
def _unfolded(cells: Floats) -> Floats:
    """Each cell has a 2x2 square of each map."""
    rows, columns, _ = cells.shape
    maps = np.zeros((len(MAPS) + 1, 2 * rows, 2 * columns), np.float32)
    for y in range(rows):
        for x in range(columns):
            for output in range(4 * len(MAPS)):
                maps[output >> 2, 2 * y + (output >> 1 & 1), 2 * x + (output & 1)] = cells[y, x, output]
    return maps
