"""Look closer at what a fixed camera tracks: the context network on an enlarged window round one track."""

import math

import numpy as np

from salnode.arrays import Array, Floats
from salnode.vision.cues import context
from salnode.vision.cues.context import KIND, OBJECT
from salnode.vision.cues.window import window
from salnode.vision.importance.objects import N_KINDS, THING
from salnode.vision.kernels import kernel
from salnode.vision.nn.runtime import Network
from salnode.vision.tracking.doubt import BLINK_S
from salnode.vision.tracking.follower import View
from salnode.vision.tracking.naming import LEAD, name_track

SIDE, FILLED = 96, 40
"""The side of the window, and the longer side of the track's box in it."""
SMALL = 0.13
"""A track with no side longer than this share of the frame's diagonal is hard to name in the whole frame."""
CORE, SURE_OBJECT, REMEMBERED_LOOKS = 0.7, 0.7, 4
"""The share of a box that is read; the chance of an object that leaves no doubt; how many looks count."""
LOOK_S, LONGEST_WAIT_S = 0.05, 2.0
"""The time that one look is allowed, and after which a track is due for another at most. Young ones are due sooner."""


def look_closer(network: Network, tracks: Array, view: View, shape: tuple[int, ...], elapsed_s: float) -> None:
    """Name the small tracks that have waited longest."""
    across, down = view.image_bgr.shape[1] / shape[1], len(view.image_bgr) / shape[0]
    for _ in range(math.ceil(elapsed_s / LOOK_S)):
        if (row := _most_overdue(tracks, SMALL * math.hypot(*shape))) < 0:
            break
        left, top, right, bottom = tracks["seen_bounds"][row].tolist()
        width, height = (right - left) * across, (bottom - top) * down
        side = SIDE * max(width, height) / FILLED
        picture = window(view.image_bgr, left * across + width / 2, top * down + height / 2, side, side, (SIDE, SIDE))
        _note_look(tracks, row, context.predict_context(network, picture).cells, width / side, height / side)


@kernel
def _most_overdue(tracks: Array, longest: float) -> int:
    """Of the tracks with no side as long as this. The others go back to the kinds of the whole frame."""
    best, most = -1, LOOK_S
    for row, track in enumerate(tracks):
        if max(track.size.real, track.size.imag) >= longest:
            track.looks = 0
        elif track.target >= 0 and track.in_view_s > BLINK_S:
            overdue = track.age_s - track.looked_s - min(track.age_s, LONGEST_WAIT_S) if track.looks else np.inf
            if overdue > most:
                best, most = row, overdue
    return best


@kernel
def _note_look(tracks: Array, row: int, cells: Floats, width: float, height: float) -> None:
    """The track's box has these shares of the window. Whatever is on no object counts as a thing."""
    track, middle, kinds, total, peak = tracks[row], len(cells) // 2, np.zeros(N_KINDS), 1e-9, 0.0
    across, down = max(round(CORE * width * middle), 1), max(round(CORE * height * middle), 1)
    for y in range(middle - down, middle + down):
        for x in range(middle - across, middle + across):
            total, peak = total + cells[y, x, OBJECT], max(peak, cells[y, x, OBJECT])
            for kind in range(N_KINDS):
                kinds[kind] += cells[y, x, OBJECT] * cells[y, x, KIND + kind]
    sure, track.looks, track.looked_s = min(peak / SURE_OBJECT, 1.0), track.looks + 1, track.age_s
    for kind in range(N_KINDS):
        chance = sure * kinds[kind] / total + (1 - sure) * (kind == THING)
        track.kinds[kind] += (chance - track.kinds[kind]) / min(track.looks, REMEMBERED_LOOKS)
    name_track(track, LEAD)
