"""What an aligned depth picture says: how near each pixel is, and which pixels share a surface."""

import cv2
import numpy as np

from salnode.arrays import MAX_PIXELS, Array, Floats
from salnode.vision.cues.planes import Planes

HALF_NEAR_M = 1.5
"""The depth at which `nearness` is half."""


def working_depth(depth_m: Array, size: tuple[int, int]) -> Floats:
    """Depth at the working `size`, 0 where it is unknown; or an error that says what is taken."""
    takes = "depth_m must be a (height, width) array of floats, in metres"
    if not isinstance(depth_m, np.ndarray) or depth_m.dtype.kind != "f":
        raise TypeError(f"{takes}; got {getattr(depth_m, 'dtype', type(depth_m).__name__)}")
    if depth_m.ndim < 2 or depth_m.shape[2:] not in ((), (1,)) or not 0 < depth_m.size <= MAX_PIXELS:
        raise ValueError(f"{takes}, of at most {MAX_PIXELS // 10**6} megapixels; got shape {depth_m.shape}")
    # Averaging would invent depths between an object and what is behind it.
    small = cv2.resize(depth_m.astype(np.float32, copy=False), size, interpolation=cv2.INTER_NEAREST_EXACT)
    return np.where((small > 0) & (small < np.inf), small, np.float32(0))


def add_depth(planes: Planes, depth_m: Floats) -> None:
    planes.nearness = (depth_m > 0) * np.float32(HALF_NEAR_M) / (depth_m + np.float32(HALF_NEAR_M))
