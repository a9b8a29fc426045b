"""Between a frame's pixels and directions from the camera.

Points are x, y in a frame of `size`, which is the calibrated picture resized. Rays are in the optical frame: x right,
y down, z forward.
"""

import logging
import math
from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np

from salnode.arrays import Array
from salnode.settings import Calibration

log = logging.getLogger(__name__)

# undistortPoints' default five steps leave wide lenses a degree out.
_PRECISE = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 100, 1e-7)
_ROUND_TRIP = 2e-3  # in focal lengths; a point that comes back further off lies where the model does not hold
_SAME_ASPECT, _SQUARE = 0.01, 0.03
_IDENTITY, _ZERO = np.eye(3), np.zeros(3)

Size = tuple[int, int]
Points = Sequence[Sequence[float]] | Array


def pinhole(width: int, height: int, fov_deg: float) -> Calibration:
    """An ideal camera with this horizontal field of view."""
    focal = width / 2 / math.tan(math.radians(fov_deg) / 2)
    return Calibration(width, height, (focal, 0, (width - 1) / 2, 0, focal, (height - 1) / 2, 0, 0, 1))


def bearings(points: Points, size: Size, lens: Calibration) -> list[tuple[float, float] | tuple[None, None]]:
    """Yaw and pitch in radians for each point, or two `None` where `pixels_to_rays` has no ray.

    They are ROS's angles (REP 103) that turn the camera onto the point: yaw positive to the left, then pitch
    positive downward.
    """
    return [
        (None, None) if math.isnan(x) else (math.atan2(-x, z), math.atan2(y, math.hypot(x, z)))
        for x, y, z in _rays(points, size, lens)
    ]


def pixels_to_rays(points: Points, size: Size, lens: Calibration) -> Array:
    """Unit rays, (n, 3). A row is NaN if the lens does not fit the frame, or its model ends short of the point."""
    rays = np.array(_rays(points, size, lens), float).reshape(-1, 3)
    return np.asarray(rays / np.linalg.norm(rays, axis=1, keepdims=True))


def rays_to_pixels(rays: Points, size: Size, lens: Calibration) -> Array:
    """Where rays of any length are seen, (n, 2), which may be outside the frame. A row is NaN if nowhere."""
    x, y, z = np.array(rays, float).reshape(-1, 3).T
    if lens.model == "equidistant":
        off_axis = np.hypot(x, y)
        radius = np.interp(np.arctan2(off_axis, z), *_fisheye_curve(tuple(lens.d)), right=np.nan)
        plane = np.column_stack([x, y]) * (radius / np.maximum(off_axis, 1e-300))[:, None]
    else:
        plane = ideal = np.column_stack([x, y]) / np.where(z > 0, z, np.nan)[:, None]
        if any(lens.d) and len(ideal):
            plane = _distorted(ideal, lens)
            plane[_differ(_undistorted(plane, lens), ideal)] = np.nan  # polynomials fold far rays back into view
    fx, skew, cx, fy, cy = _intrinsics(lens.width, lens.height, tuple(lens.k), *size)
    return np.column_stack([fx * plane[:, 0] + skew * plane[:, 1] + cx, fy * plane[:, 1] + cy])


def _rays(points: Points, size: Size, lens: Calibration) -> list[list[float]]:
    """Rays of any length. Plain arithmetic is quicker than numpy for a frame's few points."""
    fx, skew, cx, fy, cy = _intrinsics(lens.width, lens.height, tuple(lens.k), *size)
    rays = [[(x - cx - skew * (y - cy) / fy) / fx, (y - cy) / fy, 1.0] for x, y in points]
    if not rays or not (lens.model == "equidistant" or any(lens.d)):
        return rays
    plane = np.array(rays, float)[:, :2].copy()
    if lens.model == "equidistant":
        angles, radii = _fisheye_curve(tuple(lens.d))
        radius = np.hypot(*plane.T)
        angle = np.interp(radius, radii, angles, right=np.nan)
        plane, forward = plane * (np.sin(angle) / np.maximum(radius, 1e-300))[:, None], np.cos(angle)
    else:
        ideal = _undistorted(plane, lens)
        ideal[_differ(_distorted(ideal, lens), plane)] = np.nan
        plane, forward = ideal, np.ones(len(ideal))
    found: list[list[float]] = np.column_stack([plane, forward]).tolist()
    return found


@lru_cache(maxsize=1024)
def _intrinsics(lens_width: int, lens_height: int, k: tuple[float, ...], width: int, height: int) -> tuple[float, ...]:
    """fx, skew, cx, fy, cy in the frame's pixels; or NaN, with the reason logged, if the facts do not fix them.

    A frame of another aspect may be cropped, padded or squeezed. Only where the change of shape makes oblong pixels
    square is it known to be the whole picture.
    """
    across, down = width / lens_width, height / lens_height
    stretch, oblong = math.log(across / down), math.log(k[0] / k[4])
    if abs(stretch) > _SAME_ASPECT + 1 / min(width, height) and abs(oblong + stretch) > min(_SQUARE, abs(oblong)):
        log.warning(
            "no bearings: the calibration is for %dx%d, and frames of %dx%d have another aspect, so they may be"
            " cropped or squeezed; calibrate in the mode that the camera runs in, or set camera.fov_deg instead",
            *(lens_width, lens_height, width, height),
        )
        return (math.nan,) * 5
    return k[0] * across, k[1] * across, (k[2] + 0.5) * across - 0.5, k[4] * down, (k[5] + 0.5) * down - 0.5


@lru_cache(maxsize=64)
def _fisheye_curve(d: tuple[float, ...]) -> tuple[Array, Array]:
    """Angles from the axis and their radii in focal lengths, for as long as the radius grows."""
    angles = np.linspace(0, math.pi, 4096)
    radii = angles * np.polyval([*reversed(d), 1], angles**2)
    end = 1 + int(np.argmax(np.append(np.diff(radii) <= 0, True)))
    return angles[:end], radii[:end]


def _undistorted(plane: Array, lens: Calibration) -> Array:
    ideal = cv2.undistortPoints(plane[:, None], _IDENTITY, np.array(lens.d, float), R=None, P=None, criteria=_PRECISE)
    return np.asarray(ideal).reshape(-1, 2)


def _distorted(ideal: Array, lens: Calibration) -> Array:
    rays = np.column_stack([ideal, np.ones(len(ideal))])
    return np.asarray(cv2.projectPoints(rays, _ZERO, _ZERO, _IDENTITY, np.array(lens.d, float))[0]).reshape(-1, 2)


def _differ(found: Array, expected: Array) -> Array:
    return np.asarray(~(np.hypot(*(found - expected).T) <= _ROUND_TRIP))
