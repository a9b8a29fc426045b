"""A camera's zones as masks at the working size."""

import math
from functools import lru_cache

import cv2
import numpy as np

from salnode.arrays import Floats
from salnode.settings.camera import Camera, Rectangle

Polygon = tuple[tuple[float, float], ...]
_FINE = 4
"""Polygons are drawn this many times finer than the working pixels."""


def ignored_plane(camera: Camera, size: tuple[int, int]) -> Floats | None:
    """1 at every working pixel that a zone to ignore touches; `None` if there is no such zone."""
    if not (camera.ignore or camera.zones):
        return None
    polygons = tuple(zone.points for zone in camera.zones.values() if zone.action == "ignore")
    return _painted(camera.ignore, polygons, *size) if camera.ignore or polygons else None


@lru_cache(maxsize=256)
def _painted(rectangles: tuple[Rectangle, ...], polygons: tuple[Polygon, ...], width: int, height: int) -> Floats:
    fine = np.zeros((_FINE * height, _FINE * width), np.uint8)
    for polygon in polygons:
        cv2.fillPoly(fine, [(np.array(polygon) * fine.shape[::-1]).astype(np.int32)], (1,))
    plane: Floats = (
        cv2.dilate(fine, np.ones((3, 3))).reshape(height, _FINE, width, _FINE).max(axis=(1, 3)).astype(np.float32)
    )
    for x, y, across, down in rectangles:
        plane[int(y * height) : math.ceil((y + down) * height), int(x * width) : math.ceil((x + across) * width)] = 1
    return plane
