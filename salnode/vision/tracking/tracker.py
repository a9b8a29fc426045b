"""Tracking by detection, so that each target keeps its id, its kind and its rank, and moves smoothly."""

import math
from typing import Any, NamedTuple

import numpy as np

from salnode.arrays import Array, Bytes, Floats, Ints
from salnode.settings.sections import Tracking
from salnode.vision.cues.motion import STILL
from salnode.vision.cues.planes import Planes
from salnode.vision.importance.targets import Targets
from salnode.vision.kernels import inlined, kernel, substage
from salnode.vision.kernels.boxes import box_area, holds, is_cut, shared_area
from salnode.vision.kernels.decay import decay
from salnode.vision.kernels.records import put, retyped
from salnode.vision.tracking.aiming import aim
from salnode.vision.tracking.bands import measure_bands
from salnode.vision.tracking.looming import note_growth
from salnode.vision.tracking.matching import match
from salnode.vision.tracking.naming import LEAD, name_track
from salnode.vision.tracking.occlusion import resolve_occlusions
from salnode.vision.tracking.ordering import FADED, in_path_order, on_path
from salnode.vision.tracking.pose import Pose
from salnode.vision.tracking.prediction import CONFIRM_S, affine_shift, camera_shifts, predict, turned_shifts
from salnode.vision.tracking.tracks import TRACK

PIECE = 0.3
"""A newcomer with this share of its box in another track's, or under this share of its object's, may be a piece."""
FRINGE = 2.0
"""The pixels round a track's box that count as in it, since the network's maps spill over an object's edge."""
CENTRE_HALF_LIFE_S, VELOCITY_HALF_LIFE_S, LOOK_HALF_LIFE_S, KIND_HALF_LIFE_S = 0.05, 0.15, 0.4, 1.0
BANDS_HALF_LIFE_S = 3.0
"""Long enough to outlast a crossing."""
COURSE_HALF_LIFE_S = 0.35
"""For the velocity of what a fixed camera sees travel, whose course must carry it through a crossing."""
PLAIN_ERROR = 1.5
"""An error of this many pixels is no noise, and corrects the centre in full."""
RESIZED, MERGED = 0.25, 0.1
"""Logs of a ratio of areas: at which a shift of centre counts half as velocity; at which two tracks may have merged."""
SHARED_TRUST = 0.3
"""How far a track's velocity follows its part of a shared target."""
UNVEILED = 2.0
"""A sighting at the frame's edge counts toward its kind by this many times the share of it that is newly in view."""
STIRRING, REVEALED_S = 0.1, 0.5
"""A novel track is born with this much activity, at a place that was already in view this long ago."""
_NO_SHIFTS, _NO_TRACKS = np.zeros(0, np.complex128), np.zeros(0, TRACK)


class _Step(NamedTuple):
    """From one frame to the next."""

    elapsed_s: float
    unwatched_s: float
    """How long ago a newcomer may have come."""
    oriented: bool
    by_change: bool
    carried: bool
    memory_s: float
    recall_s: float
    half_life_s: float


class Tracker:
    def __init__(self, first_id: int) -> None:
        self.next_id, self.fresh = first_id, True
        self.tracks: Array = _NO_TRACKS
        """In the order of the path."""
        self.reweighed = False
        """Whether importance has been redefined, so that the next frame owes nothing to the last one's order."""

    def forget(self) -> None:
        """End every track but a held one."""
        self.tracks, self.fresh = self.tracks[self.tracks["held"]] if len(self.tracks) else _NO_TRACKS, True

    def turned_shifts(self, pose: Pose | None, shape: tuple[int, ...]) -> Array:
        """How far the camera's turn moved each track; nothing if its orientation is unknown."""
        return _NO_SHIFTS if pose is None else turned_shifts(self.tracks, pose, shape[0], shape[1])

    def step(
        self,
        targets: Targets,
        held: int,
        planes: Planes,
        labels: Ints,
        turned: Array,
        camera: Floats,
        pose: Pose | None,
        elapsed_s: float,
        settings: Tracking,
    ) -> Targets:
        """Take one frame's targets, of which `held` is the held track's. `camera` is `EgoMotion.camera`.

        `labels` are -1 where no point may be. Gives the targets that the tracks now index.
        """
        since_s = elapsed_s * (not self.fresh)
        if planes.change is not None and planes.compared:
            measure_bands(*targets, labels, planes.compared[0], planes.change)
        half_life_s = 0.0 if self.reweighed else float(settings.half_life_s)
        rules = float(settings.memory_s), float(settings.recall_s), half_life_s
        frame = elapsed_s, since_s, pose is not None, planes.change is not None, planes.carried, *rules
        tracks, table, members, self.next_id = _advance(
            self.tracks, *targets, held, labels, turned, camera, frame, self.next_id
        )
        self.tracks = retyped(tracks, TRACK)
        if self.reweighed:
            self.tracks, self.reweighed = self.tracks[np.argsort(-self.tracks["logit"], kind="stable")], False
        self._note_directions(pose)
        return targets if planes.change is None else Targets(table, members)

    def rank(
        self, planes: Planes, labels: Ints, elapsed_s: float, settings: Tracking, dismissed: Array, length: int
    ) -> tuple[Array, list[int]]:
        """After `step`: decide which tracks are shown, and in what order. Gives those `on_path`, and every id."""
        rules = self.fresh, planes.change is not None, planes.carried, elapsed_s, float(settings.linger_s)
        self.fresh, (path, ids) = False, _rank(self.tracks, labels, *rules, dismissed, length)
        return retyped(path, TRACK), ids.tolist()

    def end(self, id: int) -> None:
        self.tracks = self.tracks[self.tracks["id"] != id]

    def new_id(self) -> int:
        self.next_id += 1
        return self.next_id - 1

    def add(self, target: Array, pose: Pose | None) -> int:
        """Start a track for a table of one target, between frames. Gives its id."""
        self.tracks = np.concatenate(
            [self.tracks, _with_newcomers(self.tracks[:0], target, self.next_id, STILL.camera, 1, 1, 0.0, 0.0)]
        )
        self.tracks["target"][-1] = -1
        self._note_directions(pose)
        return self.new_id()

    def _note_directions(self, pose: Pose | None) -> None:
        if pose:
            placed = (self.tracks["target"] >= 0) | ~self.tracks["away"]
            self.tracks["direction"][placed] = pose.directions(self.tracks["centre"][placed])


@kernel
def _advance(
    known: Array,
    table: Array,
    members: Bytes,
    held: int,
    labels: Ints,
    turned: Array,
    camera: Floats,
    frame: tuple[Any, ...],
    next_id: int,
) -> tuple[Array, Array, Bytes, int]:
    """Predict, match, correct, and begin new tracks. Gives the tracks, the targets that they index, and the next id.

    `frame` has the fields of a `_Step`, whose names would cost numba time at every call.
    """
    step, (height, width) = _Step(*frame), labels.shape
    shifts = camera_shifts(known, turned, camera, height, width)
    tracks = predict(known, shifts, step.elapsed_s, step.memory_s, step.recall_s)
    match(tracks, table, held, height, width, step.oriented, not step.by_change, step.elapsed_s)
    if step.by_change:
        table, members = resolve_occlusions(tracks, table, members, labels, step.elapsed_s)
    _update(tracks, table, members, labels, camera, step)
    every, fringe = tracks, 0.0 if step.by_change else FRINGE
    if not step.carried:
        every = _with_newcomers(tracks, table, next_id, camera, height, width, fringe, step.unwatched_s)
    return every, table, members, next_id + len(every) - len(tracks)


@kernel
def _rank(
    tracks: Array,
    labels: Ints,
    fresh: bool,
    by_change: bool,
    carried: bool,
    elapsed_s: float,
    linger_s: float,
    dismissed: Array,
    length: int,
) -> tuple[Array, Array]:
    for row, track in enumerate(in_path_order(tracks, labels, fresh, by_change, carried, elapsed_s, linger_s)):
        put(tracks, row, track)
    return on_path(tracks, dismissed, length)


@substage
def _update(tracks: Array, targets: Array, members: Bytes, labels: Ints, camera: Floats, step: _Step) -> None:
    """Correct each track that has a target. A hidden one's point coasts.

    Maps that are `carried` from an earlier frame lack what has come into view since, so a cut track stays cut.
    """
    elapsed_s = step.elapsed_s
    pan = _pan(camera, labels.shape[0], labels.shape[1], elapsed_s)
    for track in tracks:
        if track.target < 0:
            track.point, track.contact_s = track.centre + track.offset, np.inf
            continue
        target, shared = targets[track.target], False
        for other in tracks:
            if other.target < 0 and other.apart and other.in_view_s > CONFIRM_S:
                shared |= holds(target.bounds, other.centre)
        # A sighting that is shared with a hidden track says little of this one's own look or course.
        was_cut = track.cut
        track.cut = is_cut(target.bounds, labels.shape[0], labels.shape[1]) or (step.carried and was_cut)
        note_growth(track, target, track.pan if step.oriented else pan, not (shared or was_cut or track.cut))
        if track.held or not (shared and abs(math.log(target.area / track.area)) > MERGED):
            _correct(track, target)
        elif not holds(target.bounds, track.centre):
            track.centre = target.centre
        learnt = 1 - decay(track.unseen_s, step.half_life_s)
        track.logit += learnt * (target.logit - track.logit)
        track.margin += learnt * (target.margin - track.margin)
        track.in_view_s += elapsed_s
        track.missed_s *= target.margin < FADED
        _note_sighting(track, target)
        if track.held:  # the follower has smoothed it, and its box may be smaller than its regions
            track.offset = target.point - track.centre
        aim(track, target.point, members[track.target], labels, elapsed_s)


@inlined
def _pan(camera: Floats, height: int, width: int, elapsed_s: float) -> complex:
    """The velocity that the camera gives the middle of the frame."""
    return affine_shift(complex(width, height) / 2, camera, height, width) / elapsed_s if elapsed_s else 0j


@inlined
def _correct(track: Any, target: Any) -> None:
    """An alpha-beta filter for its course, and running means of its looks."""
    elapsed_s, error = track.unseen_s, target.centre - track.centre
    # Growing or shrinking moves the centre without the object moving.
    trust = SHARED_TRUST if target.shared else 1 / (1 + (math.log(target.area / track.seen_area) / RESIZED) ** 2)
    youth, half_life_s = elapsed_s / track.age_s, COURSE_HALF_LIFE_S if track.self_propelled else VELOCITY_HALF_LIFE_S
    track.velocity += trust * max(1 - decay(elapsed_s, half_life_s), youth) * error / elapsed_s
    track.centre += error * max(1 - decay(elapsed_s, CENTRE_HALF_LIFE_S), min(abs(error) / PLAIN_ERROR, 1.0))
    if target.shared:
        return
    learnt = max(1 - decay(elapsed_s, LOOK_HALF_LIFE_S), youth / 2)
    _note_box(track, target, learnt)
    unveiled = max(1 - track.seen_area / target.area, 0.0) * track.cut  # of a thing that is coming into view
    track.area += learnt * (target.area - track.area)
    _approach(track.colour, target.colour, learnt)
    _approach(track.appearance, target.appearance, learnt)
    _approach(track.bands, target.bands, max(1 - decay(elapsed_s, BANDS_HALF_LIFE_S), youth))
    learnt = max(1 - decay(elapsed_s, KIND_HALF_LIFE_S), youth / 2, min(UNVEILED * unveiled, 0.7))
    _approach(track.votes, target.kinds, learnt)
    track.salience += learnt * (target.salience - track.salience)
    name_track(track, LEAD)


@inlined
def _note_box(track: Any, target: Any, share: float) -> None:
    low, high = complex(target.bounds[0], target.bounds[1]), complex(target.bounds[2], target.bounds[3])
    track.size += share * (high - low - track.size)
    track.box_offset += share * ((low + high) / 2 - target.centre - track.box_offset)


@inlined
def _approach(values: Array, goal: Array, share: float) -> None:
    for index in range(len(values)):
        values[index] += share * (goal[index] - values[index])


@inlined
def _note_sighting(track: Any, target: Any) -> None:
    track.seen_centre, track.seen_area, track.unseen_s = target.centre, target.area, 0.0
    _approach(track.seen_bounds, target.bounds, 1.0)


@kernel
def _with_newcomers(
    tracks: Array,
    targets: Array,
    next_id: int,
    camera: Floats,
    height: int,
    width: int,
    fringe: float,
    elapsed_s: float,
) -> Array:
    """The tracks, and a new one for each target that has none and passes the threshold."""
    every, count, taken = np.zeros(len(tracks) + len(targets), TRACK), len(tracks), np.zeros(len(targets) + 1, np.bool_)
    pan = _pan(camera, height, width, elapsed_s)
    for number, track in enumerate(tracks):
        put(every, number, track)
        taken[track.target] = True
    for index, target in enumerate(targets):
        if taken[index] or target.margin < 0:
            continue
        new, count = every[count], count + 1
        new.id, new.target, new.apart = (
            next_id + count - 1 - len(tracks),
            index,
            target.part_of < box_area(target.bounds) / PIECE,
        )
        new.centre = new.anchor = new.birthplace = target.centre
        new.direction[:] = np.nan
        new.point, new.offset = target.point, target.point - target.centre
        new.logit, new.margin, new.area, new.salience = target.logit, target.margin, target.area, target.salience
        new.in_view_s = elapsed_s / 2  # it came at some time since the last frame
        _approach(new.colour, target.colour, 1.0)
        _approach(new.bands, target.bands, 1.0)
        _approach(new.votes, target.kinds, 1.0)
        _approach(new.appearance, target.appearance, 1.0)
        _note_sighting(new, target)
        _note_box(new, target, 1.0)
        name_track(new, 0.0)
        for old in tracks:
            box = old.seen_bounds
            around = box[0] - fringe, box[1] - fringe, box[2] + fringe, box[3] + fringe
            if old.unseen_s < CONFIRM_S and shared_area(target.bounds, around) > PIECE * box_area(target.bounds):
                new.apart = False
        before, radius = target.centre - pan * REVEALED_S, min(math.sqrt(target.area), abs(pan) * REVEALED_S)
        was_in_view = radius <= before.real <= width - radius and radius <= before.imag <= height - radius
        new.cut = is_cut(target.bounds, height, width)
        new.novel, new.contact_s = new.apart and was_in_view and target.activity > STIRRING, np.inf
    return every[:count]
