"""The camera's orientation: between working pixels and directions in a fixed frame."""

import math
from collections.abc import Sequence

import numpy as np

from salnode.arrays import Array
from salnode.bearings import pixels_to_rays, rays_to_pixels
from salnode.settings import Calibration

_OPTICAL_TO_BODY = np.array([[0, 0, 1], [-1, 0, 0], [0, -1, 0]], float)
"""REP 103: the body's x is forward, y left and z up."""


def rotation_of(quaternion: Sequence[float]) -> Array:
    """The matrix of an (x, y, z, w) of any length, or `ValueError`."""
    values = np.asarray(quaternion, float)
    if values.shape != (4,) or not 0 < (length := np.linalg.norm(values)) < math.inf:
        raise ValueError(f"orientation must be a quaternion (x, y, z, w), finite and not all 0; got {quaternion!r}")
    x, y, z, w = values / length
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    return np.asarray(np.eye(3) + 2 * w * cross + 2 * cross @ cross)


class Pose:
    """One frame's. Points are complex numbers, x + iy, in working pixels."""

    def __init__(self, rotation: Array, lens: Calibration, frame_size: tuple[int, int], size: tuple[int, int]) -> None:
        self._turn, self._lens, self._frame_size = rotation @ _OPTICAL_TO_BODY, lens, frame_size
        self._scale = np.divide(frame_size, size)

    def directions(self, points: Array) -> Array:
        """(points, 3): unit vectors in the fixed frame, or NaN."""
        return self._through((np.column_stack([points.real, points.imag]) + 0.5) * self._scale - 0.5)

    def points(self, directions: Array) -> Array:
        """Where the directions are seen, in the frame or beyond it; NaN if nowhere."""
        pixels = rays_to_pixels(directions @ self._turn, self._frame_size, self._lens)
        return np.asarray(((pixels + 0.5) / self._scale - 0.5) @ (1, 1j))

    def solid_angles(self, points: Array) -> Array:
        """How much of the sphere a pixel at each point sees, or NaN."""
        here, across, down = self.directions(np.concatenate([points, points + 1, points + 1j])).reshape(
            3, len(points), 3
        )
        return np.asarray(np.linalg.norm(np.cross(across - here, down - here), axis=1))

    def headings(self, pixels: Sequence[Sequence[float]]) -> list[tuple[float, float] | None]:
        """Yaw and pitch in the fixed frame, for each x, y of the frame."""
        return [
            None if math.isnan(forward) else (math.atan2(left, forward), math.atan2(-up, math.hypot(forward, left)))
            for forward, left, up in self._through(pixels).tolist()
        ]

    def _through(self, pixels: Array | Sequence[Sequence[float]]) -> Array:
        return np.asarray(pixels_to_rays(pixels, self._frame_size, self._lens) @ self._turn.T)
