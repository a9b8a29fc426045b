"""Move a track's point smoothly, as long as that keeps it on the object."""

import math
from typing import Any

from salnode.arrays import Bytes, Ints
from salnode.vision.importance.targets import CORE_MEMBER, MEMBER
from salnode.vision.kernels import inlined
from salnode.vision.kernels.decay import decay

AIM_HALF_LIFE_S = 0.15
LONGEST_STEP = 0.12
"""The share of the frame that a point may jump to get onto the best part of its object."""
STEPS = (0.0, 0.15, 0.3, 0.5, 0.75, 1.0)
"""The shares of the way to the target's own point that are tried."""
DEAD_ZONE = 0.75
LEAST_JITTER, JITTER_SHARE = 0.8, 0.03
"""Noise alone may move the centre of a track's regions by these pixels, plus this share of its side."""
REST_S, STANDS_WITHIN = 0.4, 3.0
"""A track that has stayed within its jitter this long is at rest: its speed is 0, and its point stands still unless
it is this many jitters out."""


@inlined
def is_resting(track: Any) -> bool:
    return track.age_s - track.anchored_s >= min(REST_S, track.age_s)  # type: ignore[no-any-return]


@inlined
def _membership(members: Bytes, labels: Ints, point: complex) -> int:
    """Of the region at a point. A label of -1 is no region's."""
    row, column = round(point.imag), round(point.real)
    inside = 0 <= row < labels.shape[0] and 0 <= column < labels.shape[1] and labels[row, column] >= 0
    return members[labels[row, column]] if inside else 0


@inlined
def aim(track: Any, goal: complex, members: Bytes, labels: Ints, elapsed_s: float) -> None:
    """`goal` is the point of the track's target, and `members` its row of `Targets.members`."""
    wanted = track.centre + track.offset
    way = goal - wanted
    if _membership(members, labels, wanted) != CORE_MEMBER:
        wanted = _back_on_object(track.point, wanted, way, members, labels)
    elif abs(way) > DEAD_ZONE:
        # A ring has many equally good points. Drifting to another across the hole would only leave the ring.
        share = 1 - decay(elapsed_s, AIM_HALF_LIFE_S)
        clear = True
        for ahead in (share, 0.1, 0.25, 0.5):
            clear &= _membership(members, labels, wanted + ahead * way) >= MEMBER
        wanted += clear * share * way
    track.offset = wanted - track.centre
    jitter = LEAST_JITTER + JITTER_SHARE * math.sqrt(track.area)
    if abs(track.centre - track.anchor) > jitter:
        track.anchor, track.anchored_s = track.centre, track.age_s
    stands = is_resting(track) and abs(wanted - track.point) < STANDS_WITHIN * jitter
    if not (stands and _membership(members, labels, track.point) == CORE_MEMBER):
        track.point = wanted


@inlined
def _back_on_object(last: complex, start: complex, way: complex, members: Bytes, labels: Ints) -> complex:
    """The first step near the `last` point that is on the core; or the furthest near one, or the first, on any part."""
    longest, near, far = LONGEST_STEP * max(labels.shape), -1.0, -1.0
    for share in STEPS:
        step = start + share * way
        membership = _membership(members, labels, step)
        if membership and abs(step - last) < longest:
            if membership == CORE_MEMBER:
                return step
            near = share
        elif membership and far < 0:
            far = share
    return start + way * (near if near >= 0 else far if far >= 0 else 1.0)
