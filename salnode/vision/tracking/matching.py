"""Data association: pair tracks with targets by place, size, colour, kind and appearance, cheapest first."""

import math
from typing import Any

import numpy as np

from salnode.arrays import Array
from salnode.vision.cues.context import APPEARANCE
from salnode.vision.kernels import inlined, substage
from salnode.vision.kernels.boxes import box_area, is_cut, shared_area
from salnode.vision.kernels.simd import LANES, fill, horizontal_sum, load
from salnode.vision.tracking.bands import bands_apart
from salnode.vision.tracking.prediction import CONFIRM_S, LONGEST_COAST_S

DOUBT_S, LONGEST_DOUBT_S = 0.3, 0.8
"""Doubt about a hidden track's place stops growing after the first; for a slow camera, after a frame or the second."""
NEW_SPEED, STRAY_SPEED, PINNED_SPEED = 0.9, 0.45, 0.05
"""Frame widths a second at which a track may move unforeseen: one of unknown velocity, any other, and one that was
last seen still at a known heading."""
LEAST_REACH, VELOCITY_ERROR, SIZE_REACH, FURTHEST = 2.0, 0.3, 0.7, 1.5
"""A track's reach adds these pixels, this share of its coasting and of its side. Distance is counted in reaches."""
COLOUR_UNIT, SIZE_UNIT = 30.0, 3.0
"""The ΔE, and the log of a ratio of areas, that each cost 1."""
BANDS_UNIT = 10.0
"""The difference in `bands` that costs 1. It chooses among pairs but rules none out, since the light may change."""
MOST_COLOUR_COST = 1.0
"""For a track in plain view, which may be a screen or a lamp; and for a sliver at the frame's edge."""
OVERLAP_WORTH, STOPPED_COST, WAITING_COST, KIND_COST, WEAK_COST = 0.4, 0.4, 0.2, 0.5, 0.3
"""The worth of boxes that cover each other; the cost of having stopped short, of being hidden or not yet shown, of
being of another kind, and of a target under the threshold."""
PIECE_COST = 0.8
"""A new track that may be a piece of another takes a target only if that one has no use for it."""
SCRAP = 0.5
"""A whole target under this share of a cut track's area is no fuller view of that."""
APPEARANCE_COST, COSTLIEST = 1.2, 2.0
"""The cost of a cosine distance of 1, and the cost that rules a pair out."""


@substage
def match(
    tracks: Array, targets: Array, held: int, height: int, width: int, oriented: bool, fringed: bool, elapsed_s: float
) -> None:
    """Set each track's `target`. A held track gets `held`. If `oriented`, the camera's own motion is known exactly.

    Targets are `fringed` if they come from the network's maps, which spill over an object's edge.
    """
    costs, pairs = np.empty(len(tracks) * len(targets)), np.empty((len(tracks) * len(targets), 2), np.int64)
    count = 0
    for number, track in enumerate(tracks):
        own_speed, speed = abs(track.velocity - track.pan), NEW_SPEED if track.age_s <= track.unseen_s else STRAY_SPEED
        if oriented and track.target < 0 and (track.away or own_speed < PINNED_SPEED * width):
            speed = PINNED_SPEED
        doubt_s = min(track.unseen_s, max(DOUBT_S, min(elapsed_s, LONGEST_DOUBT_S)))
        coasted = (own_speed if oriented else abs(track.velocity)) * min(track.unseen_s, LONGEST_COAST_S)
        slack = LEAST_REACH + doubt_s * speed * max(height, width) + VELOCITY_ERROR * coasted
        for index, target in enumerate(targets[: 0 if track.held else len(targets)]):
            reach = slack + SIZE_REACH * math.sqrt(max(track.area, target.area))
            partial = oriented and (
                is_cut(target.bounds, height, width) or (track.cut and target.area > SCRAP * track.area)
            )
            cost = _cost(track, target, track.centre, reach, partial)
            if track.target >= 0:  # it may have stopped short, or have had a false speed from a part that it gained
                stopped = track.seen_centre + oriented * track.pan * elapsed_s
                cost = min(cost, STOPPED_COST + _cost(track, target, stopped, reach, partial))
            if cost < COSTLIEST and index != held:
                waiting = (track.target < 0) + (not track.shown)
                cost += PIECE_COST * (fringed and not (track.shown or track.apart) and track.in_view_s < CONFIRM_S)
                cost += bands_apart(track, target) / BANDS_UNIT
                costs[count] = cost + WAITING_COST * waiting + WEAK_COST * (target.margin < 0)
                pairs[count, 0], pairs[count, 1], count = number, index, count + 1
        track.target = held if track.held else -1
    while count:
        cheapest, left = costs[:count].argmin(), 0
        number, index = pairs[cheapest, 0], pairs[cheapest, 1]
        tracks[number].target = index
        for pair in range(count):
            costs[left], pairs[left, 0], pairs[left, 1] = costs[pair], pairs[pair, 0], pairs[pair, 1]
            left += (pairs[pair, 0] != number) & (pairs[pair, 1] != index)
        count = left


@inlined
def unlikeness(one: Array, other: Array) -> float:
    """The cosine distance between two appearances, or 0 if either is unknown."""
    products = owns = theirs = fill(0)
    for index in range(0, APPEARANCE, LANES):
        first, second = load(one, index), load(other, index)
        products, owns, theirs = products + first * second, owns + first * first, theirs + second * second
    squares = horizontal_sum(owns) * horizontal_sum(theirs)
    return 1 - horizontal_sum(products) / math.sqrt(squares) if squares else 0.0


@inlined
def _cost(track: Any, target: Any, centre: complex, reach: float, partial: bool) -> float:
    """Of the track being this target, if it is now at `centre`. A `partial` view says little of looks and size."""
    squared = (target.centre.real - centre.real) ** 2 + (target.centre.imag - centre.imag) ** 2
    if squared >= (FURTHEST * reach) ** 2:
        return np.inf
    looks, followed = unlikeness(track.appearance, target.appearance), track.target >= 0 and track.shown
    looks *= not partial
    if looks > target.stranger and track.target < 0:
        return np.inf
    colour, kind = 0.0, 1.0
    for channel in range(3):
        colour += (track.colour[channel] - target.colour[channel]) ** 2
    for index in range(len(track.votes)):
        kind -= math.sqrt((track.kinds[index] if track.distant else track.votes[index]) * target.kinds[index])
    colour_cost = min(math.sqrt(colour) / COLOUR_UNIT, MOST_COLOUR_COST if followed or partial else np.inf)
    cost = math.sqrt(squared) / reach + colour_cost + APPEARANCE_COST * looks + KIND_COST * kind
    size = abs(math.log(target.area / track.area)) / SIZE_UNIT * (not partial)
    if track.target < 0 or not (followed or partial):
        return cost + size
    # An object in plain view keeps its id when it gains or sheds a part.
    drift, seen = centre - track.seen_centre, track.seen_bounds
    expected = seen[0] + drift.real, seen[1] + drift.imag, seen[2] + drift.real, seen[3] + drift.imag
    shared = shared_area(expected, target.bounds)
    within, around = shared / box_area(expected), shared / box_area(target.bounds)
    return cost + size * (1 - 0.5 * max(within, around)) - OVERLAP_WORTH * (within + around)
