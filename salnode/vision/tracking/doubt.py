"""Under a fixed camera: keep a track off the path while it may be a raindrop, a branch or a shadow."""

import math
from typing import Any

from salnode.arrays import Array, Floats
from salnode.vision.cues.change import VARIANCE
from salnode.vision.importance.objects import ANIMAL, THING
from salnode.vision.kernels import inlined, kernel
from salnode.vision.tracking.naming import LEAD, name_track

TINY, SMALL = 0.004, 0.012
"""Shares of the frame. A track above the second is shown at once."""
BLINK_S, TRAVELLER_S, PROVEN_S = 0.05, 0.4, 2.0
"""How long a small track must be in view. A tiny one with no sure kind waits for the second if it has gone its own
length, or else for the third."""
SURE_KIND = 0.6
SOME_WAY = 0.3
"""The share of its length that a track must go to have moved by itself."""
RESTLESS, LEFT_BEHIND = 150.0, 3.0
"""Where the background's variance is above the first, a small track must be a person or a vehicle, or have gone so
many times its length. A clump of leaves passes for a bird."""
SAME_STRUCTURE = 0.9
"""A box that correlates so well with the background shows that in another light."""
SLIVER = 4
"""A strip along the frame's edge, no thicker than these pixels, is more often a shadow than what cast it."""


@kernel
def set_doubts(tracks: Array, image: Floats, background: Floats) -> None:
    variance = background[VARIANCE]
    for track in tracks:
        box, share = track.seen_bounds, track.area / variance.size
        short, long = min(box[2] - box[0], box[3] - box[1]), max(box[2] - box[0], box[3] - box[1])
        track.doubted = track.cut and short <= SLIVER < long / 3
        lengths = abs(track.centre - track.birthplace) / max(track.size.real, track.size.imag)
        track.self_propelled |= lengths > SOME_WAY and (share >= TINY or track.shown)
        name_track(track, LEAD)
        if share < SMALL and not track.shown:
            named = track.kind != THING and track.kinds[track.kind] > SURE_KIND
            wait_s = BLINK_S if named or share >= TINY else TRAVELLER_S if lengths > 1 else PROVEN_S
            rooted = lengths < LEFT_BEHIND and not (named and track.kind != ANIMAL)
            track.doubted |= track.in_view_s < wait_s or (rooted and _mean_around(variance, box, long) > RESTLESS)
        if not (track.shown or track.doubted):
            track.doubted = _correlation(image[1], background[1], box) > SAME_STRUCTURE


@inlined
def _mean_around(plane: Floats, box: Any, margin: float) -> float:
    total, count = 0.0, 1e-9
    for y in range(max(int(box[1] - margin), 0), min(int(box[3] + margin), len(plane))):
        for x in range(max(int(box[0] - margin), 0), min(int(box[2] + margin), plane.shape[1])):
            total, count = total + plane[y, x], count + 1
    return total / count


@inlined
def _correlation(one: Floats, other: Floats, box: Any) -> float:
    count = first = second = firsts = seconds = products = 1e-9
    for y in range(max(int(box[1]) - 1, 0), min(int(box[3]) + 1, len(one))):
        for x in range(max(int(box[0]) - 1, 0), min(int(box[2]) + 1, one.shape[1])):
            a, b = float(one[y, x]), min(float(other[y, x]), 255.0)
            count, first, second = count + 1, first + a, second + b
            firsts, seconds, products = firsts + a * a, seconds + b * b, products + a * b
    spread = (firsts - first**2 / count + count) * (seconds - second**2 / count + count)
    return (products - first * second / count) / math.sqrt(spread)
