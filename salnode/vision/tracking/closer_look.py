"""Look closer at what a fixed camera tracks: the context network on an enlarged window round one track."""

import math

import numpy as np

from salnode.arrays import Array, Floats
from salnode.vision.cues import context
from salnode.vision.cues.descriptors import window
from salnode.vision.importance.objects import N_KINDS, THING
from salnode.vision.nn.runtime import Network
from salnode.vision.tracking.follower import View

SIDE, FILLED = 96, 40
"""The side of the window, and the longer side of the track's box in it."""
SMALL = 0.13
"""A track with no side longer than this share of the frame's diagonal is hard to name in the whole frame."""
TINY = 0.002
"""A track that covers less of the frame is doubted until it is named, or has been in view for `PROVEN_S`."""
BLINK_S, PROVEN_S = 0.05, 1.0
"""Every track is doubted until it has been in view for the first."""
LOOK_S, LONGEST_WAIT_S = 0.05, 2.0
"""The time that one look is allowed, and after which a track is due for another at most. Young ones are due sooner."""


def look_closer(network: Network | None, tracks: Array, view: View, shape: tuple[int, ...], elapsed_s: float) -> None:
    """Name the small tracks that have waited longest, and set `doubted` for all."""
    if network:
        bounds, ages = tracks["seen_bounds"], tracks["age_s"]
        small = (bounds[:, 2:] - bounds[:, :2]).max(axis=1) < SMALL * math.hypot(*shape)
        overdue = np.where(tracks["looks"] > 0, ages - tracks["looked_s"] - np.minimum(ages / 2, LONGEST_WAIT_S), 9.0)
        due = np.flatnonzero(small & (tracks["target"] >= 0) & (tracks["in_view_s"] > BLINK_S) & (overdue > LOOK_S))
        for row in due[np.argsort(-overdue[due])][: math.ceil(elapsed_s / LOOK_S)]:
            track = tracks[row]
            track["looks"], track["looked_s"] = track["looks"] + 1, track["age_s"]
            kinds = _kinds_in(
                network, view, bounds[row] * np.tile(np.divide(view.image_bgr.shape[1::-1], shape[::-1]), 2)
            )
            track["kinds"] += (kinds - track["kinds"]) / min(track["looks"], 4)
            track["kind"] = track["kinds"].argmax()
        tracks["looks"] *= small
    unnamed = (tracks["kind"] == THING) & (tracks["area"] < TINY * shape[0] * shape[1])
    tracks["doubted"] = ~tracks["shown"] & (tracks["in_view_s"] < np.where(unnamed, PROVEN_S, BLINK_S))


def _kinds_in(network: Network, view: View, bounds: Array) -> Floats:
    """The chance of each kind. Whatever is on no object counts as a thing."""
    (x, y), size = (bounds[:2] + bounds[2:]) / 2, bounds[2:] - bounds[:2]
    zoom = FILLED / size.max()
    cells = context.predict_context(network, window(view.image_bgr, x, y, SIDE / zoom, SIDE / zoom, (SIDE, SIDE))).cells
    across, down = np.maximum(0.35 * size * zoom / context.STRIDE, 1).round().astype(int)
    middle = len(cells) // 2
    inside = cells[middle - down : middle + down, middle - across : middle + across].reshape(-1, context.CHANNELS)
    on_object = inside[:, context.OBJECT]
    sure = min(float(on_object.max()) / context.FAINT_PEAK, 1.0)
    kinds: Floats = sure * on_object @ inside[:, context.KIND : context.KIND + N_KINDS] / (on_object.sum() + 1e-9)
    kinds[THING] += 1 - sure
    return kinds
