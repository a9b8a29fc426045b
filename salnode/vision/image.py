"""Which pictures the pipeline takes, and how they become small BGR ones."""

import math
from functools import lru_cache

import cv2
import numpy as np

from salnode.arrays import MAX_PIXELS, Array, Bytes
from salnode.vision.levels import Window

TAKES = "a uint8 or uint16 numpy array, (height, width) grey or (height, width, 1, 3 or 4) grey, BGR or BGRA"


def check_image(image: object) -> None:
    """Raise `TypeError` or `ValueError`, saying what is taken, unless `image` is such a picture."""
    if not isinstance(image, np.ndarray) or image.dtype.kind != "u" or image.itemsize > 2:
        raise TypeError(f"an image must be {TAKES}; got {getattr(image, 'dtype', type(image).__name__)}")
    if image.ndim < 2 or image.shape[2:] not in ((), (1,), (3,), (4,)) or image.size == 0:
        raise ValueError(f"an image must be {TAKES}; got shape {image.shape}")
    if image.shape[0] * image.shape[1] > MAX_PIXELS:
        raise ValueError(f"an image may have {MAX_PIXELS // 10**6} megapixels; got {image.shape[1]}x{image.shape[0]}")


def as_bgr(image: Array, window: Window | None = None) -> Bytes:
    """A checked picture as 8-bit BGR, which may be `image` itself. 16 bits are scaled by `window`, if given."""
    if image.itemsize == 2:
        image = (window or Window()).apply(image)
    channels = image.shape[2] if image.ndim == 3 else 1
    if channels == 3:
        return image
    return np.asarray(cv2.cvtColor(image, cv2.COLOR_GRAY2BGR if channels == 1 else cv2.COLOR_BGRA2BGR), np.uint8)


@lru_cache(maxsize=256)
def working_size(width: int, height: int, pixels: int) -> tuple[int, int]:
    """The (width, height) at which a frame is analysed: about `pixels`, in the frame's aspect, never larger."""
    factor = max(1.0, math.sqrt(width * height / pixels), max(width, height) / (8 * math.sqrt(pixels)))
    if abs(round(factor) - factor) < 0.07 * factor:  # a whole factor is sharper
        factor = round(factor)
    return max(1, round(width / factor)), max(1, round(height / factor))
