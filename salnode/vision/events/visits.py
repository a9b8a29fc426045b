"""Turn tracks into events: one when a track has lasted, one at each zone's edge, and one when it is gone."""

from typing import NamedTuple

import cv2
import numpy as np
from msgspec.structs import replace

from salnode.arrays import Array
from salnode.result import EventKind, Fixation
from salnode.settings import Settings
from salnode.settings.camera import Zone
from salnode.vision.importance.objects import THING

PIECE_S = 1.0
"""A track that began on another may be a piece of that, and is announced only once it has lasted this long."""
ENTERING_S, SURE_KIND = 2.0, 0.6
"""Under a fixed camera, a track at the frame's edge waits so long to be announced, unless it has so sure a kind."""
LEFT_ZONE_S = 1.0
"""How long a track must be outside a zone to have left it."""


class Pending(NamedTuple):
    """An event that has yet to be stamped."""

    kind: EventKind
    fixation: Fixation | None = None
    zone: str | None = None
    alert: bool = False


class _Visit:
    """An announced track."""

    def __init__(self, fixation: Fixation) -> None:
        self.fixation = fixation
        self.stays: dict[str, tuple[float, float]] = {}
        """For each zone that it is in: its age when it came in, and when it was last inside."""

    def step(self, fixation: Fixation, zones: dict[str, Zone], frame_size: tuple[int, int]) -> list[Pending]:
        """Take its latest fixation, and give that the zones that it has entered."""
        (x, y, width, height), age_s, entered = fixation.box, fixation.age_s, self.fixation.zones
        foot = (x + width / 2) / frame_size[0], (y + height - 0.5) / frame_size[1]
        for name, zone in zones.items():
            wanted = not zone.kinds or fixation.kind in zone.kinds
            if wanted and cv2.pointPolygonTest(np.array(zone.points, np.float32), foot, False) >= 0:
                self.stays[name] = self.stays.get(name, (age_s,))[0], age_s
        self.stays = {
            name: stay for name, stay in self.stays.items() if name in zones and age_s - stay[1] < LEFT_ZONE_S
        }
        inside = tuple(name for name, (came, last) in self.stays.items() if last - came >= zones[name].min_inside_s)
        self.fixation = now = replace(fixation, zones=inside) if inside else fixation
        return [Pending("zone_leave", now, name) for name in entered if name not in inside] + [
            Pending("zone_enter", now, name, True) for name in inside if name not in entered
        ]

    def ending(self, kind: EventKind) -> list[Pending]:
        last = replace(self.fixation, zones=())
        return [*(Pending("zone_leave", last, name) for name in self.fixation.zones), Pending(kind, last)]


class EventDetector:
    def __init__(self) -> None:
        self._visits: dict[int, _Visit] = {}
        self._entering: dict[int, Pending] = {}
        """The `appear` of each track that waits for its kind."""
        self._changing = False

    def step(
        self,
        tracks: Array,
        path: list[Fixation],
        known: set[int],
        muted: set[int],
        changing: bool,
        sizes: tuple[tuple[int, int], ...],
        settings: Settings,
    ) -> list[Pending]:
        """What is new in this frame. The fixations of `path`, one for each of `tracks`, get their zones in place.

        `known` has the ids of hidden tracks too; `muted` ones are not announced. `sizes` are the frame's and the
        working one.
        """
        pending = [Pending("scene_change")] if changing and not self._changing else []
        self._changing = changing
        if not (path or self._visits or self._entering):
            return pending
        pending += self.leave_events(known)
        zones = {name: zone for name, zone in settings.camera.zones.items() if zone.action == "alert"}
        for row, fixation in enumerate(path):
            visit = self._visits.get(fixation.id)
            if visit is None:
                if fixation.id in muted or not _has_lasted(tracks[row], sizes[1], settings):
                    continue
                if settings.tracking.fixed_camera and not zones and _is_still_entering(tracks[row]):
                    self._entering[fixation.id] = Pending("appear", fixation, None, True)
                    continue
                self._entering.pop(fixation.id, None)
                visit = self._visits[fixation.id] = _Visit(fixation)
                pending.append(Pending("appear", fixation, None, not zones))
            if zones or visit.stays:
                pending += visit.step(fixation, zones, sizes[0])
                path[row] = visit.fixation
            else:
                visit.fixation = fixation
        return pending

    def rest_events(self, id: int) -> list[Pending]:
        """End a track's visit with `rest`, if it was announced."""
        return self._visits.pop(id).ending("rest") if id in self._visits else []

    def leave_events(self, known: set[int]) -> list[Pending]:
        """A `leave` for each announced track that is no longer known."""
        pending = [
            event for id in sorted(self._visits.keys() - known) for event in self._visits.pop(id).ending("leave")
        ]
        for id in sorted(self._entering.keys() - known):
            appear = self._entering.pop(id)
            pending += [appear, Pending("leave", appear.fixation)]
        return pending


def _is_still_entering(track: Array) -> bool:
    unsure = track["kind"] == THING or track["kinds"][track["kind"]] < SURE_KIND
    return bool(track["cut"] and unsure and track["in_view_s"] < ENTERING_S)


def _has_lasted(track: Array, size: tuple[int, int], settings: Settings) -> bool:
    limits = settings.events
    if track["in_view_s"] < limits.min_duration_s:
        return False
    whole = track["apart"] or not limits.min_duration_s or track["in_view_s"] >= PIECE_S
    large = track["area"] >= limits.min_area * size[0] * size[1]
    return bool(track["target"] >= 0 and not track["covered_s"] and whole and large)
