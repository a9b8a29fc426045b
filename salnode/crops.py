"""Square pictures of a result's fixations, for a detector."""

import cv2
import numpy as np

from salnode.arrays import Array, Bytes
from salnode.result import Box, Crop, Result
from salnode.vision.image import as_bgr, check_image


def cut_crops(image: Array, result: Result, side: int = 96) -> list[Crop]:
    """Each fixation's `crop` box, cut from the full-size frame and resized to `side` pixels square, in BGR.

    Where a box reaches past the frame, the frame's edge is repeated, so that `Crop.to_frame` holds everywhere.
    """
    check_image(image)
    if image.shape[:2] != (result.height, result.width):
        raise ValueError(
            f"crops are cut from the result's own {result.width}x{result.height} frame; "
            f"got a {image.shape[1]}x{image.shape[0]} picture"
        )
    if side < 1:
        raise ValueError(f"a crop's side must be at least 1 pixel; got {side}")
    if result.path and image.itemsize == 2:
        image = as_bgr(image)  # the whole frame decides the scale of 16-bit data
    return [Crop(fixation.id, fixation.crop, _cut(image, fixation.crop, side)) for fixation in result.path]


def _cut(image: Array, box: Box, side: int) -> Bytes:
    x, y, width, height = box
    margin = max(1, width // side)  # the interpolation reads a little past the box
    left, top = min(max(x - margin, 0), image.shape[1] - 1), min(max(y - margin, 0), image.shape[0] - 1)
    patch = image[top : max(y + height + 2 * margin, top + 1), left : max(x + width + 2 * margin, left + 1)]
    # Averaging by a whole factor is quick, and leaves less than a halving to the interpolation.
    factor_x = max(1, min(width // side, patch.shape[1]))
    factor_y = max(1, min(height // side, patch.shape[0]))
    if factor_x * factor_y > 1:
        columns, rows = patch.shape[1] // factor_x, patch.shape[0] // factor_y
        patch = cv2.resize(
            patch[: rows * factor_y, : columns * factor_x], (columns, rows), interpolation=cv2.INTER_AREA
        )
    step_x, step_y = width / side / factor_x, height / side / factor_y
    crop_to_patch = np.array(
        [
            [step_x, 0, (x - left) / factor_x + (step_x - 1) / 2],
            [0, step_y, (y - top) / factor_y + (step_y - 1) / 2],
        ]
    )
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return as_bgr(cv2.warpAffine(patch, crop_to_patch, (side, side), flags=flags, borderMode=cv2.BORDER_REPLICATE))
