"""Which cameras are watching, and what is in each one's view and zones."""

from collections.abc import Iterable
from typing import NamedTuple

from salnode.recording.lines import Line
from salnode.recording.visits import MAX_TRACKS, Visit
from salnode.system.bounded_dict import BoundedDict
from salnode.wire.transport.follower import MAX_RUNS

MAX_PLACES = 2048


class Place(NamedTuple):
    """A zone, or with `None` a camera's whole view."""

    camera: str
    zone: str | None = None


class Occupancy:
    """A thing occupies a place while its visit lasts, so one that has come to rest does not."""

    def __init__(self) -> None:
        self._watching: BoundedDict[str | None, set[str]] = BoundedDict(MAX_RUNS)
        self._present: BoundedDict[str, tuple[Visit, set[str]]] = BoundedDict(MAX_TRACKS)
        self._places: BoundedDict[Place, None] = BoundedDict(MAX_PLACES)

    def note_cameras(self, run: str, cameras: Iterable[str]) -> None:
        """These are all of a node's cameras that send frames."""
        self._watching[run] = set(cameras)
        self._places.update((Place(camera), None) for camera in self._watching[run])

    def add(self, line: Line, visit: Visit | None) -> None:
        """Take an event or a mark, and the visit that it belongs to."""
        if line.kind in ("node_lost", "node_stopped"):
            self._watching.pop(line.run, None)
        elif line.kind == "events_lost":  # perhaps a `leave`
            for key in [key for key, (one, _) in self._present.items() if one.run == line.run]:
                del self._present[key]
        elif visit and visit.end:
            self._present.pop(visit.key, None)
        elif visit and not visit.removed:
            _, zones = self._present[visit.key] = visit, self._present.get(visit.key, (visit, set()))[1]
            if line.zone and line.kind == "zone_enter":
                zones.add(line.zone)
            elif line.zone and line.kind == "zone_leave":
                zones.discard(line.zone)
            self._places.update((Place(visit.camera, zone), None) for zone in (None, *zones))

    def watching(self) -> set[str]:
        return set().union(*self._watching.values())

    def kinds(self) -> dict[Place, set[str]]:
        """What is in each place that has been heard of."""
        kinds: dict[Place, set[str]] = {place: set() for place in self._places}
        for visit, zones in self._present.values():
            for zone in () if visit.end else (None, *zones):
                kinds.setdefault(Place(visit.camera, zone), set()).add(visit.kind)
        return kinds
