"""What the fitted model of context sees in a frame."""

import numpy as np

from salnode.arrays import Bytes, Floats
from salnode.importance.network import ONE, Network, picture_input, sigmoid

CHANNELS = (3, 12)
MAPS = ("context", "outline", "seam")
"""The chance that a pixel is on an object, on an object's outline, and between two objects that touch."""


def see_context(network: Network, glimpse_bgr: Bytes) -> Floats:
    """(3, rows, columns): the `MAPS` at half the size of a picture of `CONTEXT_SIZE`."""
    cells = network(picture_input(glimpse_bgr))
    rows, columns, _ = cells.shape
    maps = np.empty((len(MAPS), rows, 2, columns, 2), np.float32)
    for down in range(2):
        for across in range(2):
            maps[:, :, down, :, across] = cells[..., 2 * down + across :: 4].transpose(2, 0, 1)
    return sigmoid(maps.reshape(len(MAPS), 2 * rows, 2 * columns) * np.float32(1 / ONE))
