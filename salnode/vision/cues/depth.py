"""What an aligned depth picture says: how near each pixel is, and which pixels share a convex body."""

import cv2
import numpy as np

from salnode.arrays import MAX_PIXELS, Array, Floats, Ints
from salnode.vision.cues.planes import Planes
from salnode.vision.kernels import f32, kernel

HALF_NEAR_M = 1.5
"""The depth at which `nearness` is half."""
CREASE, LEAST_CREASE, NOISE_TIMES = 0.008, 0.004, 3.0
"""Inverse depth is linear on a plane. Its second difference marks a crease or a step where it is above this share of
itself, plus this much a metre or this many times its median size."""
RIM_STEP = 0.03
"""Beside a hole, a relative step of this much is an edge."""
SMALLEST_BODY, GROWTH = 12, 3
"""In pixels: the area of a body, and how far bodies spread back over the edges between them."""
_GOLDEN = 0.6180339887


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


def add_depth(planes: Planes, depth_m: Floats, own_width: int) -> None:
    """`own_width` is that of the depth picture as it came, which may be coarser than the working size."""
    planes.nearness = (depth_m > 0) * np.float32(HALF_NEAR_M) / (depth_m + np.float32(HALF_NEAR_M))
    height, width = depth_m.shape
    own_size = min(own_width, width), max(round(height * min(own_width / width, 1)), 1)
    bodies = find_bodies(np.asarray(cv2.resize(depth_m, own_size, interpolation=cv2.INTER_NEAREST_EXACT), np.float32))
    planes.bodies = np.asarray(cv2.resize(bodies, (width, height), interpolation=cv2.INTER_NEAREST_EXACT), np.int32)
    planes.body_shades = (np.arange(bodies.max() + 1) * _GOLDEN % 1).astype(np.float32).take(planes.bodies)


def find_bodies(depth_m: Floats) -> Ints:
    """Number from 1 the surfaces that steps and concave creases part. A convex edge, as of a box, parts nothing."""
    inverse = np.pad(np.divide(1, depth_m, out=np.zeros_like(depth_m), where=depth_m > 0), 2)
    bends = np.abs(np.diff(inverse[2:-2:3, 2:-2], 2))[inverse[2:-2:3, 3:-3] > 0]
    noise = max(LEAST_CREASE, NOISE_TIMES * float(np.median(bends))) if len(bends) else LEAST_CREASE
    _, labels, statistics, _ = cv2.connectedComponentsWithStats(_smooth(inverse, noise), connectivity=4)
    kept = statistics[:, cv2.CC_STAT_AREA] >= SMALLEST_BODY
    kept[0] = False
    return _grown((kept.cumsum() * kept).astype(np.int32).take(np.asarray(labels, np.int32)), inverse)[2:-2, 2:-2]


@kernel
def _smooth(inverse: Floats, noise: float) -> Array:
    """1 where the padded inverse depth is known, and has no crease and no step up."""
    width, flat = inverse.shape[1], inverse.reshape(-1)
    smooth, first = np.zeros(len(flat), np.uint8), 2 * width
    own, out = flat[first:-first], smooth[first:-first]
    for pixel in range(len(own)):
        out[pixel] = own[pixel] > 0
    for step in (1, width, 2, 2 * width):
        before, after, rim = flat[first - step :], flat[first + step :], f32(RIM_STEP if step in (1, width) else 1)
        for pixel in range(len(own)):
            one, here, other = before[pixel], own[pixel], after[pixel]
            bent = one + other - here - here > f32(CREASE) * here + f32(noise)
            out[pixel] &= not (bent if min(one, other) > 0 else max(one, other) - here > rim * here)
    return smooth.reshape(inverse.shape)


@kernel
def _grown(labels: Ints, inverse: Floats) -> Ints:
    """Give each known pixel that has no body that of the neighbour which is nearest to it in depth."""
    width, flat, depths = labels.shape[1], labels.reshape(-1), inverse.reshape(-1)
    open_pixels = np.flatnonzero((flat == 0) & (depths > 0))
    for _ in range(GROWTH):
        before = flat.copy()
        for pixel in open_pixels:
            least = np.inf
            for other in (pixel - 1, pixel + 1, pixel - width, pixel + width):
                if not before[pixel] and before[other] and abs(depths[other] - depths[pixel]) < least:
                    flat[pixel], least = before[other], abs(depths[other] - depths[pixel])
    return labels
