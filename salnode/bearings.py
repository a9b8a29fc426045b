"""The direction of a pixel from the camera."""

import math

import cv2
import numpy as np

from salnode.settings import Calibration

# OpenCV 5 folded the iterating form into undistortPoints. Its default five steps leave wide lenses a degree out.
_undistort = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)
_PRECISE = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 100, 1e-4)


def pinhole(width: int, height: int, fov_deg: float) -> Calibration:
    """An ideal camera with this horizontal field of view."""
    focal = width / 2 / math.tan(math.radians(fov_deg) / 2)
    return Calibration(width, height, (focal, 0, (width - 1) / 2, 0, focal, (height - 1) / 2, 0, 0, 1))


def bearings(points: list[tuple[float, float]], size: tuple[int, int], lens: Calibration) -> list[tuple[float, float]]:
    """Yaw and pitch in radians for each x, y in a frame of `size`, which is the calibrated picture resized.

    They are ROS's angles (REP 103) that turn the camera onto the point: yaw positive to the left, then pitch
    positive downward.
    """
    pixels = (np.array(points, float).reshape(-1, 1, 2) + 0.5) * (lens.width / size[0], lens.height / size[1]) - 0.5
    matrix = np.array(lens.k, float).reshape(3, 3)
    if lens.model == "equidistant":
        rays = cv2.fisheye.undistortPoints(pixels, matrix, np.array(lens.d or (0, 0, 0, 0), float))
    else:
        rays = _undistort(pixels, matrix, np.array(lens.d or (0, 0, 0, 0), float), R=None, P=None, criteria=_PRECISE)
    return [(math.atan(-x), math.atan2(y, math.hypot(x, 1))) for x, y in rays.reshape(-1, 2).tolist()]
