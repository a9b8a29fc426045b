"""Look closer at the tracks whose kind is in doubt, with the kinds network on the full frame."""

import math

from salnode.arrays import Array, Floats
from salnode.vision.cues.kinds import kind_logits
from salnode.vision.importance.objects import N_KINDS
from salnode.vision.kernels import kernel
from salnode.vision.nn.runtime import Network
from salnode.vision.tracking.doubt import BLINK_S
from salnode.vision.tracking.follower import View
from salnode.vision.tracking.naming import LEAD, name_track

DOUBT = 0.25
"""A track is in doubt if its other kinds have this chance."""
DISTANT = 0.13
"""A track with no side as long as this share of the diagonal is hard to name in the whole frame."""
REMEMBERED_LOOKS = 4
LOOK_S = 0.05
"""The time that one look is allowed."""
SHORTEST_WAIT_S, LONGEST_WAIT_S = 0.4, 2.0
"""Until a track's next look. The wait grows with its age."""
_FIRST = 1e9


def look_closer(
    network: Network, tracks: Array, view: View, shape: tuple[int, ...], by_change: bool, rows: int, looks: int
) -> None:
    """Take up to so many `looks`, among so many first `rows` of the tracks."""
    across, down = view.image_bgr.shape[1] / shape[1], len(view.image_bgr) / shape[0]
    for _ in range(looks):
        row, x, y, width, height = _most_overdue(tracks, rows, DISTANT * math.hypot(*shape), by_change)
        if row < 0:
            break
        place = (x + 0.5) * across, (y + 0.5) * down, width * across, height * down
        _note_look(tracks, row, kind_logits(network, view.image_bgr, *place))


@kernel
def _most_overdue(
    tracks: Array, rows: int, distant_side: float, by_change: bool
) -> tuple[int, float, float, float, float]:
    """A row, or -1; and that track's point and size. Those in most doubt have their first look first.

    What is found `by_change` is surely there, so it needs a look only while it is distant, and then always.
    """
    best, most, point, width, height = -1, LOOK_S, 0j, 0.0, 0.0
    for row, track in enumerate(tracks):
        track.distant = max(track.size.real, track.size.imag) < distant_side
        doubt = 1.0 * track.distant if by_change else 1 - min(track.kinds[track.kind], track.votes[track.kind])
        track.looks *= track.distant or not by_change
        if row < rows and track.target >= 0 and not 0 < track.in_view_s <= BLINK_S:
            overdue = track.age_s - track.looked_s - min(track.looked_s + SHORTEST_WAIT_S, LONGEST_WAIT_S)
            overdue = overdue if track.looks else _FIRST * (doubt - DOUBT)
            if overdue > most:
                best, most, point, box = row, overdue, track.point, track.seen_bounds
                width, height = box[2] - box[0], box[3] - box[1]
    return best, point.real, point.imag, width, height


@kernel
def _note_look(tracks: Array, row: int, logits: Floats) -> None:
    track = tracks[row]
    track.looks, track.looked_s = track.looks + 1, track.age_s
    total = 0.0
    for kind in range(N_KINDS):
        total += math.exp(logits[kind])
    for kind in range(N_KINDS):
        track.closer[kind] += (math.exp(logits[kind]) / total - track.closer[kind]) / min(track.looks, REMEMBERED_LOOKS)
    name_track(track, LEAD if track.shown else 0.0)
