"""A part of a picture at another size, for a closer look."""

import cv2
import numpy as np

from salnode.arrays import Bytes


def window(image_bgr: Bytes, x: float, y: float, width: float, height: float, size: tuple[int, int]) -> Bytes:
    """The box of this centre and extent, resized to `size`. Past the picture, its edges are repeated."""
    # Sampling at up to twice the size and then averaging costs the same for any box, and hardly aliases.
    fine = 2 if max(width / size[0], height / size[1]) > 1.4 else 1
    across, down = width / size[0] / fine, height / size[1] / fine
    view = np.array([[across, 0, x - (width - across + 1) / 2], [0, down, y - (height - down + 1) / 2]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    patch = cv2.warpAffine(
        image_bgr, view, (fine * size[0], fine * size[1]), flags=flags, borderMode=cv2.BORDER_REPLICATE
    )
    return np.asarray(cv2.resize(patch, size, interpolation=cv2.INTER_AREA), np.uint8)
