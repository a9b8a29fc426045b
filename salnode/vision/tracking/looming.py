"""Time to contact from the growth of a track, if it is on a collision course."""

import math
from typing import Any

from salnode.vision.kernels import inlined
from salnode.vision.kernels.decay import decay

HALF_LIFE_S = 0.2
JUMP, FASTEST_GROWTH = 0.12, 4.0
"""A change in the log of a side beyond the first, plus the second a second, is a part gained or lost."""
COURSE = 1.2
"""On a collision course, the centre drifts by less than this many times the speed at which the outline expands."""


@inlined
def note_growth(track: Any, target: Any, pan: complex, whole: bool) -> None:
    """Update the time to contact. `pan` is the camera's turn; a thing not `whole` in view tells nothing."""
    elapsed_s, seen, now = track.unseen_s, track.seen_bounds, target.bounds
    grown = math.log(target.area / track.seen_area) / 2
    reshaped = math.log((now[2] - now[0]) * (seen[3] - seen[1]) / ((now[3] - now[1]) * (seen[2] - seen[0])))
    learnt = 1 - decay(elapsed_s, HALF_LIFE_S)
    if not whole or abs(grown) > JUMP + FASTEST_GROWTH * elapsed_s:
        grown = reshaped = 0.0
    track.growth += learnt * (grown / elapsed_s - track.growth)
    track.reshaping += learnt * (reshaped / elapsed_s - track.reshaping)
    track.drift += learnt * ((target.centre - track.seen_centre) / elapsed_s - pan - track.drift)
    expansion = track.growth * math.sqrt(target.area) / 2
    head_on = abs(track.drift) < COURSE * expansion and abs(track.reshaping) < track.growth
    track.contact_s = 1 / track.growth if head_on else math.inf
