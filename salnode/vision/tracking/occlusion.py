"""Under a fixed camera, people who cross are one blob of change, and one who is partly hidden is two.

The tracks' own sizes and courses put that right: a shared target is divided among them, and a split one is joined.
"""

from typing import Any

import numpy as np

from salnode.arrays import Array, Bytes, Ints
from salnode.vision.importance.targets import CORE_MEMBER, TARGET
from salnode.vision.kernels import inlined, substage
from salnode.vision.kernels.boxes import box_area, shared_area
from salnode.vision.kernels.records import put

SETTLED_S = 0.5
"""A track knows its size once it has been in view this long."""
WITHIN, PIECE_WITHIN, MARGIN = 0.45, 0.7, 0.15
"""The share of a track's area that a target covers in its box, if it shares that one; and the share of a piece that
lies in its track's box, grown by `MARGIN` on each side."""
COMPANION_AREA, UPRIGHT = 0.4, 1.6
"""For two people who walk side by side: the least ratio of their areas, and of each one's height to their width."""
TALL_ENOUGH, ROOM_FOR_MORE, UNSEEN_S = 0.65, 1.3, 1.5
"""A track that did not begin apart shares only a target of about its own height. If a target is no larger than this
many times its largest track, or they differ in height, they share it for no longer than `UNSEEN_S`."""


@substage
def resolve_occlusions(
    tracks: Array, targets: Array, members: Bytes, labels: Ints, elapsed_s: float
) -> tuple[Array, Bytes]:
    """After matching: new `Targets`, which the tracks now index. A label of -1 is no region's."""
    count = len(targets)
    table, rows = np.zeros(count + len(tracks), TARGET), np.zeros((count + len(tracks), members.shape[1]), np.uint8)
    owner, sharing = np.full(count + 1, -1), np.empty(len(tracks), np.int64)
    for index in range(count):
        put(table, index, targets[index])
        for region in range(members.shape[1]):
            rows[index, region] = members[index, region]
    for number, track in enumerate(tracks):
        owner[track.target] = number
    _join_pieces(tracks, table[:count], rows, owner)
    for track in tracks:
        if track.target < 0 and track.shown and track.in_view_s > SETTLED_S and not track.held:
            track.target = _host(track, tracks, table[:count], rows, labels, owner, elapsed_s)
        else:
            track.covered_s = 0.0
    for index in range(len(targets)):
        sharers = 0
        for number, track in enumerate(tracks):
            sharing[sharers], sharers = number, sharers + (track.target == index)
        if sharers > 1:
            for number in sharing[:sharers]:
                put(table, count, table[index])
                _take_part(table[count], tracks[number], tracks, sharing[:sharers])
                _take_members(table[count], rows[count], rows[index], labels, table[index].point)
                tracks[number].target, count = count, count + 1
            table[index].margin = -np.inf
    return table[:count], rows[:count]


@inlined
def _expected(track: Any, margin: float) -> tuple[float, float, float, float]:
    middle, half = track.centre + track.box_offset, track.size * (0.5 + margin)
    return middle.real - half.real, middle.imag - half.imag, middle.real + half.real, middle.imag + half.imag


@inlined
def _join_pieces(tracks: Array, targets: Array, members: Bytes, owner: Array) -> None:
    """A target that no track has, within the box of one that has another, is joined to that one."""
    for index, piece in enumerate(targets):
        for track in tracks:
            settled = track.target >= 0 and track.in_view_s > SETTLED_S and owner[index] < 0 and piece.margin > -np.inf
            if settled and shared_area(_expected(track, MARGIN), piece.bounds) > PIECE_WITHIN * box_area(piece.bounds):
                whole = targets[track.target]
                if _is_companion(piece, whole, track):
                    continue
                whole.centre += (piece.centre - whole.centre) * piece.area / (piece.area + whole.area)
                whole.area, piece.margin = whole.area + piece.area, -np.inf
                for side in range(2):
                    whole.bounds[side] = min(whole.bounds[side], piece.bounds[side])
                    whole.bounds[2 + side] = max(whole.bounds[2 + side], piece.bounds[2 + side])
                for region in range(members.shape[1]):
                    members[track.target, region] = max(members[track.target, region], members[index, region])


@inlined
def _is_companion(piece: Any, other: Any, track: Any) -> bool:
    """Whether two targets in one track's box are people side by side, who came in as one blob."""
    alike = min(piece.area, other.area) > COMPANION_AREA * max(piece.area, other.area)
    return alike and _is_upright(piece.bounds, track) and _is_upright(other.bounds, track)


@inlined
def _is_upright(box: Any, track: Any) -> bool:
    return box[3] - box[1] > max(TALL_ENOUGH * track.size.imag, UPRIGHT * (box[2] - box[0]))  # type: ignore[no-any-return]


@inlined
def _host(
    track: Any, tracks: Array, targets: Array, members: Bytes, labels: Ints, owner: Array, elapsed_s: float
) -> int:
    """The target of another track that hides this one, or -1."""
    box, best, most = _expected(track, 0.0), -1, WITHIN
    for index, target in enumerate(targets):
        within = _covered(box, members[index], labels) / track.area if shared_area(box, target.bounds) else 0.0
        fits = track.apart or track.size.imag > TALL_ENOUGH * (target.bounds[3] - target.bounds[1])
        if within > most and fits and owner[index] >= 0 and target.margin > 0 and not tracks[owner[index]].held:
            best, most = index, within
    if best >= 0:
        largest = max(box_area(box), box_area(_expected(tracks[owner[best]], 0.0)))
        bounds, tallest = targets[best].bounds, max(track.size.imag, tracks[owner[best]].size.imag)
        shortest = min(track.size.imag, tracks[owner[best]].size.imag)
        roomy = box_area(bounds) > ROOM_FOR_MORE * largest and shortest > TALL_ENOUGH * tallest
        track.covered_s = max(track.covered_s - elapsed_s, 0.0) if roomy else track.covered_s + elapsed_s
    return best if track.covered_s <= UNSEEN_S else -1


@inlined
def _take_part(part: Any, track: Any, tracks: Array, sharing: Array) -> None:
    """Turn a copy of a shared target into one track's part of it: its own box, within the target's.

    Each side of the target is some track's, so the outermost track is moved to it.
    """
    box, moves = _expected(track, 0.0), np.zeros(2)
    for axis in range(2):
        first = last = True
        for number in sharing:
            other = _expected(tracks[number], 0.0)
            first, last = first and box[axis] <= other[axis], last and box[2 + axis] >= other[2 + axis]
        low, high = part.bounds[axis] - box[axis], part.bounds[2 + axis] - box[2 + axis]
        if (first and last) or low > high:
            moves[axis] = (low + high) / 2
        else:
            moves[axis] = low if first else high if last else min(max(0.0, low), high)
    for side in range(4):
        part.bounds[side] = box[side] + moves[side & 1]
    part.centre = part.focus = track.centre + complex(moves[0], moves[1])
    part.area, part.shared = track.area, True


@inlined
def _covered(box: Any, members: Bytes, labels: Ints) -> int:
    """The pixels of a box that are on `members`."""
    count = 0
    for y in range(max(round(box[1]), 0), min(round(box[3]), len(labels))):
        for x in range(max(round(box[0]), 0), min(round(box[2]), labels.shape[1])):
            count += labels[y, x] >= 0 and members[labels[y, x]] > 0
    return count


@inlined
def _take_members(part: Any, own: Bytes, members: Bytes, labels: Ints, shared_point: complex) -> None:
    """Give a part those of `members` that are in its box, and their pixel nearest to its centre as its point."""
    box, nearest = part.bounds, np.inf
    part.point = shared_point
    for y in range(max(round(box[1]), 0), min(round(box[3]), len(labels))):
        for x in range(max(round(box[0]), 0), min(round(box[2]), labels.shape[1])):
            if labels[y, x] >= 0 and members[labels[y, x]]:
                own[labels[y, x]], apart = CORE_MEMBER, (x - part.centre.real) ** 2 + (y - part.centre.imag) ** 2
                if apart < nearest:
                    part.point, nearest = complex(x, y), apart
    own[labels[int(part.point.imag), int(part.point.real)]] = CORE_MEMBER
