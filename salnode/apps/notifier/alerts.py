"""Which events a person is told of, and what the message says."""

import logging
from collections.abc import Collection
from datetime import datetime

from msgspec import Struct

from salnode.recording.lines import Line
from salnode.recording.visits import MAX_TRACKS, Visit
from salnode.result import Box
from salnode.system.bounded_dict import BoundedDict

log = logging.getLogger(__name__)

_NOUNS = {"person": "A person", "vehicle": "A vehicle", "animal": "An animal"}


class Alert(Struct, frozen=True, kw_only=True):
    """A message. `key` is its visit's, as in the event log, and `event` is the kind of event that raised it."""

    v: int = 1
    key: str
    text: str
    time: datetime
    event: str
    camera: str
    kind: str
    zone: str | None
    run: str | None
    id: int
    box: Box | None
    width: int | None
    height: int | None


class AlertFilter:
    """Passes each visit's first alert, unless one of the same camera, kind and zone passed within the cooldown."""

    def __init__(self, cooldown_s: float, kinds: Collection[str] = ()) -> None:
        self._cooldown_s, self._kinds = cooldown_s, kinds
        self._alerted: BoundedDict[str, None] = BoundedDict(MAX_TRACKS)
        self._passed: BoundedDict[tuple[str, str, str | None, bool], datetime] = BoundedDict(MAX_TRACKS)

    def add(self, line: Line, visit: Visit, past: bool = False) -> Alert | None:
        """The message for this event of this visit, if any. One in the `past` counts as told."""
        if not line.alerts or visit.key in self._alerted or (self._kinds and visit.kind not in self._kinds):
            return None
        self._alerted[visit.key] = None
        if past:
            return None
        sort = visit.camera, visit.kind, line.zone, visit.removed
        if sort in self._passed and 0 <= (line.time - self._passed[sort]).total_seconds() < self._cooldown_s:
            log.info("not sent, within the cooldown: %r", _text(line, visit))
            return None
        self._passed[sort] = line.time
        return Alert(
            key=visit.key,
            text=_text(line, visit),
            time=line.time,
            event=line.kind,
            camera=visit.camera,
            kind=visit.kind,
            zone=line.zone,
            run=visit.run,
            id=visit.id,
            box=line.fixation.box if line.fixation else None,
            width=line.width,
            height=line.height,
        )


def _text(line: Line, visit: Visit) -> str:
    deed = "is gone from its place" if visit.removed else f"entered {line.zone}" if line.zone else "appeared"
    return f"{_NOUNS.get(visit.kind, 'Something')} {deed} at {visit.camera}"
