"""Which tracks are on the path, and in what order."""

import numpy as np

from salnode.arrays import Array, Ints
from salnode.vision.kernels import substage
from salnode.vision.kernels.records import put
from salnode.vision.tracking.prediction import CONFIRM_S
from salnode.vision.tracking.tracks import TRACK

SURE, LIKELY, FADED = 1.3, 0.2, -0.6
"""Log odds above the threshold at which a track joins the path at once, joins it after `CONFIRM_S`, and leaves it."""
GRACE_S = 0.09
"""A confirmed track stays on the path through a miss this short."""
OVERTAKE, OVERTAKE_S, OUTRIGHT = 0.5, 0.3, 3.0
"""To take the place above, a track must be ahead by these log odds for this long, or by the last at once."""


@substage
def in_path_order(
    tracks: Array, labels: Ints, fresh: bool, by_change: bool, carried: bool, elapsed_s: float, linger_s: float
) -> Array:
    """Decide which are shown, and sort them by insertion, with hysteresis in favour of the track above.

    A track that is not seen in this frame passes no other.

    What is found `by_change` is seldom missed or imagined, so it has no grace, and waits only while it is doubted.
    Maps that are `carried` over from an earlier frame lack what is coming into view, so they confirm no cut track.
    """
    ordered, (height, width) = np.empty(len(tracks), TRACK), labels.shape
    for count, track in enumerate(tracks):
        was_shown, confirmed = track.shown, track.in_view_s >= CONFIRM_S
        track.doubted &= by_change
        if track.held:
            track.shown = track.target >= 0
        elif track.target < 0:
            row, column = (
                min(max(round(track.point.imag), 0), height - 1),
                min(max(round(track.point.real), 0), width - 1),
            )
            track.shown &= (
                track.unseen_s <= max(linger_s, GRACE_S * (confirmed and not by_change))
                and labels[row, column] >= 0
                and not track.away
            )
        elif was_shown or (track.away and confirmed):
            track.shown = track.margin > FADED and not track.doubted
        else:  # where a miss costs more than a false alarm, lost tracks linger and new ones do not wait
            needed = (
                0
                if fresh or linger_s or (by_change and track.apart)
                else np.inf
                if carried and track.cut
                else LIKELY
                if confirmed
                else SURE
                if track.apart
                else np.inf
            )
            track.shown = track.margin >= needed and not track.doubted
        lead = (
            OVERTAKE
            if fresh or (track.apart and not was_shown) or track.overtaking_s + elapsed_s >= OVERTAKE_S
            else OUTRIGHT
        )
        place, deserves = count, False
        for above in range(count - 1, -1, -1):
            if ordered[above].shown:
                deserves |= track.logit > ordered[above].logit + OVERTAKE
                place = above if track.target >= 0 and track.logit > ordered[above].logit + lead else place
            elif track.shown and place == above + 1:
                place = above
        track.overtaking_s = track.overtaking_s + elapsed_s if deserves else 0.0
        for lower in range(count, place, -1):
            put(ordered, lower, ordered[lower - 1])
        put(ordered, place, track)
    return ordered


@substage
def on_path(tracks: Array, dismissed: Array, length: int) -> tuple[Array, Array]:
    """The first `length` tracks that are shown and not dismissed, with room made for a held one; and every id."""
    path, ids, count = np.empty(length, TRACK), np.empty(len(tracks), np.int64), 0
    for row, track in enumerate(tracks):
        ids[row], wanted = track.id, track.shown and (count < length or track.held)
        for id in dismissed:
            wanted &= id != track.id
        if wanted:
            count = min(count + 1, length)
            put(path, count - 1, track)
    return path[:count], ids
