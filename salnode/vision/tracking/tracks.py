"""The state of a track."""

import numpy as np

from salnode.vision.cues.context import APPEARANCE
from salnode.vision.importance.objects import N_KINDS
from salnode.vision.importance.targets import BANDS

TRACK = np.dtype(
    [
        ("id", "i8"),
        ("target", "i8"),  # its index among this frame's targets, or -1 while it is hidden
        ("centre", "c16"),
        ("velocity", "c16"),
        ("pan", "c16"),  # the part of `velocity` that is the camera's
        ("seen_centre", "c16"),  # these three are its target's, as last seen
        ("seen_area", "f8"),
        ("seen_bounds", "f8", 4),
        ("birthplace", "c16"),
        ("size", "c16"),  # of its box, and from `centre` to that box's middle; both smoothed
        ("box_offset", "c16"),
        ("covered_s", "f8"),  # how long it has shared a target that has no room for it
        ("point", "c16"),
        ("offset", "c16"),  # from `centre` to `point`, smoothed
        ("anchor", "c16"),  # where its centre last came to be more than its jitter from the anchor before
        ("anchored_s", "f8"),  # its age then
        ("logit", "f8"),  # importance as log odds; this and the next seven are smoothed
        ("margin", "f8"),
        ("area", "f8"),
        ("colour", "f4", 3),
        ("votes", "f4", N_KINDS),  # its targets' `kinds`
        ("salience", "f4"),
        ("appearance", "f4", APPEARANCE),
        ("bands", "f4", 3 * BANDS),
        ("kinds", "f4", N_KINDS),  # chances, from all that is known
        ("kind", "i8"),
        ("age_s", "f8"),
        ("in_view_s", "f8"),
        ("unseen_s", "f8"),
        ("missed_s", "f8"),  # how long it has had no target that passes the threshold, where it could have had
        ("direction", "f8", 3),  # in the fixed frame of the camera's orientation; NaN without one
        ("growth", "f8"),  # rates a second: of the log of its side, of the log of its aspect, and of its place
        ("reshaping", "f8"),
        ("drift", "c16"),
        ("contact_s", "f8"),  # time to contact; infinite unless it is on a collision course
        ("overtaking_s", "f8"),  # how long it has deserved a higher place
        ("looks", "i8"),  # how many closer looks it has had, its age at the last, and their mean chances
        ("looked_s", "f8"),
        ("closer", "f4", N_KINDS),
        ("distant", "?"),  # whether it is so small that those count for more than its `votes`
        ("self_propelled", "?"),  # whether a fixed camera saw it go some way
        ("doubted", "?"),  # whether it is kept off the path for now
        ("shown", "?"),  # whether it may be on the path
        ("apart", "?"),  # whether it began away from every other track, and so is not a piece of one
        ("novel", "?"),  # whether it came by itself, and was not revealed by the camera's turn or noticed late
        ("away", "?"),  # whether the camera's orientation puts it out of view, wholly or partly
        ("cut", "?"),  # whether the frame's edge cut it when it was last seen
        ("held", "?"),
    ],
    align=True,
)
"""In working pixels and seconds. Positions are complex numbers, x + iy."""
