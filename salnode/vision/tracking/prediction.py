"""Where each track should be in the next frame: moved by the camera, and by its own velocity."""

import math

import numpy as np

from salnode.arrays import Array, Floats
from salnode.vision.kernels import inlined, kernel, substage
from salnode.vision.kernels.records import put
from salnode.vision.tracking.pose import Pose
from salnode.vision.tracking.tracks import TRACK

CONFIRM_S = 0.15
"""How long a doubtful newcomer must be in view before it joins the path, or is remembered by its heading."""
LONGEST_COAST_S = 2.5
NOWHERE = -1e4 - 1e4j
MAX_AWAY = 128
"""Tracks out of view that are remembered by their headings."""
SLIVER_SIDES = 1.5
"""A hidden track this many of its sides beyond the frame is expected at the edge."""


@inlined
def affine_shift(point: complex, camera: Floats, height: int, width: int) -> complex:
    """How far a still thing at this point moved. `camera` is `EgoMotion.camera`."""
    x, y = point.real / width, point.imag / height
    across = camera[0, 0] * x + camera[0, 1] * y + camera[0, 2]
    return complex(across * width, (camera[1, 0] * x + camera[1, 1] * y + camera[1, 2]) * height)


@kernel
def camera_shifts(tracks: Array, turned: Array, camera: Floats, height: int, width: int) -> Array:
    """How far the camera moved each track: as `turned` says, if it and the track's direction are known; or by flow."""
    shifts = np.empty(len(tracks), np.complex128)
    for index, track in enumerate(tracks):
        known = len(turned) > 0 and math.isfinite(track.direction[0])
        shifts[index] = turned[index] if known else affine_shift(track.centre, camera, height, width)
        track.away &= known
        if not known:
            track.direction[:] = np.nan
    return shifts


def turned_shifts(tracks: Array, pose: Pose, height: int, width: int) -> Array:
    """How far the camera's turn moved each track. Those that it no longer shows whole are marked `away`."""
    points = pose.points(tracks["direction"])
    points = np.where(np.isfinite(points) & (abs(points) < abs(NOWHERE)), points, NOWHERE)
    inset = np.minimum(np.minimum(points.real, width - points.real), np.minimum(points.imag, height - points.imag))
    tracks["away"] = inset < np.sqrt(tracks["area"]) / 2
    _magnify(tracks, points, pose)
    # What comes back into view is first seen as a sliver at the edge, and was last placed by another.
    returning = (inset < 0) & (tracks["target"] < 0) & ~tracks["held"]
    inward = points.real.clip(0, width - 1) + 1j * points.imag.clip(0, height - 1) - points
    pull = np.minimum(SLIVER_SIDES * np.sqrt(tracks["area"]) / np.maximum(abs(inward), 1e-9), 1)
    return np.asarray(points + returning * pull * inward - tracks["centre"])


def _magnify(tracks: Array, points: Array, pose: Pose) -> None:
    """A lens stretches what the turn brings towards its edge. Expect that, so that it is not taken for looming."""
    seen = (tracks["target"] >= 0) & ~tracks["away"]
    before, after = pose.solid_angles(np.concatenate([tracks["centre"][seen], points[seen]])).reshape(2, seen.sum())
    tracks["seen_area"][seen] *= np.nan_to_num(before / after, nan=1)


@substage
def predict(tracks: Array, shifts: Array, elapsed_s: float, memory_s: float, recall_s: float) -> Array:
    """The tracks that are still remembered, moved on. Time out of the camera's view counts against `recall_s`."""
    kept, count, away, coast_s = np.empty(len(tracks), TRACK), 0, 0, min(elapsed_s, LONGEST_COAST_S)
    for track, shift in zip(tracks, shifts):  # noqa: B905
        remembered = track.away and track.target < 0
        if remembered:
            track.missed_s, track.velocity, track.pan, away = 0.0, 0j, 0j, away + 1
            ended = track.unseen_s > recall_s or away > MAX_AWAY or track.in_view_s < CONFIRM_S
        else:
            ended = (track.target < 0 or track.missed_s > 0) and track.missed_s + elapsed_s > memory_s
            track.velocity += shift / elapsed_s - track.pan
            track.pan = shift / elapsed_s
        if (ended and not track.held) or not math.isfinite(shift.real):
            continue
        track.centre += shift + (track.velocity - track.pan) * coast_s
        track.age_s += elapsed_s
        track.unseen_s += elapsed_s
        track.missed_s += elapsed_s
        put(kept, count, track)
        count += 1
    return kept[:count]
