"""Under a fixed camera: which tracks have come to rest, and which resting things have been taken away."""

from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from salnode.arrays import Array, Bools
from salnode.result import Fixation
from salnode.vision.cues.background import NO_BOXES, Change, Occupancy
from salnode.vision.events.visits import EventDetector, Pending
from salnode.vision.importance.objects import ANIMAL, PERSON, THING
from salnode.vision.importance.scene import Scene
from salnode.vision.kernels.boxes import best_overlap
from salnode.vision.report import Report
from salnode.vision.tracking.tracker import Tracker

LIKELY_LIVING = 0.4
STANDING_S = 1800.0
"""How long a person or an animal may keep still before it is background."""
STIR = 0.25
"""A track has moved once its middle has gone this share of its longer side, and a pixel."""
TAKEN, LEAST_FIXTURE = 0.5, 0.002
"""The share of a thing that must have gone; and the share of the frame that one must cover if it never had a track."""
MAX_RESTING = 64


@dataclass(slots=True)
class _Stay:
    """Where a track began, and where it last stirred. Times are its ages."""

    birthplace: Array
    anchor: complex
    anchored_s: float = 0.0
    alive_s: float = -np.inf
    """When it was last named a person or an animal."""


@dataclass(slots=True)
class _Thing:
    """Something in the background. Without a track of its own, it was there from the start and its id is -1."""

    fixation: Fixation
    bounds: Array
    mask: Bools
    """Its pixels that have not yet gone."""
    area: int
    set_off: bool = False
    """Whether it began to move by itself."""


class RestDetector:
    def __init__(self, events: EventDetector, tracker: Tracker) -> None:
        self._events, self._tracker = events, tracker
        self._stays: dict[int, _Stay] = {}
        self._things: list[_Thing] = []
        self._sizes: tuple[tuple[int, ...], ...] = ()
        self._quiet: tuple[Scene, Report] | None = None
        """The last quiet frame, until its things are needed."""
        self.occupancy = Occupancy()
        self.muted: set[int] = set()
        """Tracks that are only a resting thing stirring, such as a screen."""

    def step(
        self,
        tracks: Array,
        path: list[Fixation],
        known: set[int],
        scene: Scene,
        report: Report,
        change: Change | None,
        absorb_s: float,
    ) -> list[Pending]:
        """`path` has a fixation for each of `tracks`. `change` is `None` if the frame was not compared."""
        resized, self._sizes = report.sizes != self._sizes, report.sizes
        pending = self.finish() if resized or (change and change.ego.cut) else []
        if change and change.quiet and not path:
            self._quiet = scene, report
        elif self._quiet and (path or (change and change.healed is not None)):
            self._note_fixtures(*self._quiet)
        if change and change.healed is not None:
            pending += self._removals(change.healed)
        if not (path or self._stays):
            return pending
        self._stays = {id: stay for id, stay in self._stays.items() if id in known}
        self.muted, at_rest, visitors = set(), [], []
        for track, fixation in zip(tracks, path, strict=True):
            stay, bounds = self._follow(track, fixation), track["seen_bounds"]
            living = fixation.age_s - stay.alive_s < absorb_s
            if not living and (self._thing_at(bounds) or self._is_part_of_its_origin(stay, bounds)):
                self.muted.add(fixation.id)
            if fixation.age_s - stay.anchored_s >= max(absorb_s, STANDING_S * living) and not track["held"]:
                at_rest.append(bounds)
                pending += self._lay_down(fixation, bounds, report)
            elif living and best_overlap(stay.birthplace[None], bounds, 0.0) >= 0:
                visitors.append(bounds)
        boxes = (np.array(some) if some else NO_BOXES for some in (at_rest, visitors))
        self.occupancy = Occupancy(tracks["seen_bounds"].copy(), *boxes)
        return pending

    def finish(self) -> list[Pending]:
        """Forget everything. Each thing that came to rest gets its `leave`."""
        if not self._sizes:
            return []
        things, self._things, self._quiet = self._things, [], None
        self.occupancy, self.muted = Occupancy(), set()
        return [Pending("leave", thing.fixation) for thing in things if thing.fixation.id >= 0]

    def _follow(self, track: Array, fixation: Fixation) -> _Stay:
        bounds, centre = track["seen_bounds"], complex(track["centre"])
        if fixation.id not in self._stays:
            self._stays[fixation.id] = _Stay(bounds.copy(), centre)
            if track["apart"] and (thing := self._thing_at(bounds)):
                thing.set_off = True
        stay = self._stays[fixation.id]
        left, top, right, bottom = bounds.tolist()
        if abs(centre - stay.anchor) > 1 + STIR * max(right - left, bottom - top):
            stay.anchor, stay.anchored_s = centre, fixation.age_s
        if (kind := int(track["kind"])) in (PERSON, ANIMAL) and track["kinds"].item(kind) > LIKELY_LIVING:
            stay.alive_s = fixation.age_s
        return stay

    def _thing_at(self, bounds: Array) -> _Thing | None:
        index = best_overlap(np.array([thing.bounds for thing in self._things]), bounds, 0.3) if self._things else -1
        return self._things[index] if index >= 0 else None

    def _is_part_of_its_origin(self, stay: _Stay, bounds: Array) -> bool:
        """Whether a track that began as a resting thing still lies within that."""
        thing = self._thing_at(stay.birthplace)
        return bool(thing and (thing.bounds[:2] <= bounds[:2]).all() and (bounds[2:] <= thing.bounds[2:]).all())

    def _lay_down(self, fixation: Fixation, bounds: Array, report: Report) -> list[Pending]:
        pending = self._events.rest_events(fixation.id)
        if pending:
            mask = np.isin(report.labels(), fixation.regions)
            self._things.append(_Thing(pending[-1].fixation or fixation, bounds.copy(), mask, int(mask.sum())))
            tracked = [thing for thing in self._things if thing.fixation.id >= 0]
            pending += self._end(tracked[0]) if len(tracked) > MAX_RESTING else []
        elif thing := self._thing_at(bounds):
            thing.set_off = False
        self._tracker.end(fixation.id)
        self.muted.add(fixation.id)
        return pending

    def _note_fixtures(self, scene: Scene, report: Report) -> None:
        """Take the things that a quiet frame showed, apart from those that were seen to come."""
        self._things, self._quiet = [thing for thing in self._things if thing.fixation.id >= 0], None
        objects, labels = scene.objects, scene.segments.labels
        for number in np.flatnonzero(objects.kinds.argmax(axis=1) == THING):
            members, bounds = objects.of_region == number, objects.boxes[number].astype(float)
            area = int(scene.areas @ members)
            if area >= LEAST_FIXTURE * labels.size and not self._thing_at(bounds):
                self._things.append(_Thing(report.boxed(-1, bounds), bounds, members.take(labels), area))

    def _removals(self, healed: Array) -> list[Pending]:
        pending = []
        for thing in list(self._things):
            thing.mask &= ~healed
            if np.count_nonzero(thing.mask) < (1 - TAKEN) * thing.area:
                if not thing.set_off:
                    if thing.fixation.id < 0:
                        thing.fixation = replace(thing.fixation, id=self._tracker.new_id())
                    pending.append(Pending("removed", replace(thing.fixation, regions=()), None, True))
                pending += self._end(thing)
        return pending

    def _end(self, thing: _Thing) -> list[Pending]:
        self._things = [other for other in self._things if other is not thing]
        return [Pending("leave", thing.fixation)] if thing.fixation.id >= 0 else []
