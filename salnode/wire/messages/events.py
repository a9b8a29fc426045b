"""An event as a body, with every field of `Event`; and the marks that a subscriber puts between a node's events."""

import time
from typing import Any, Literal, get_args

from msgspec import Struct
from msgspec.structs import asdict

from salnode.result import Event, EventKind
from salnode.wire.messages.bodies import Buffer, check_plain, decode, pack

EVENTS = b"events/"

Mark = Literal["events_lost", "node_lost", "node_back", "node_stopped", "node_restarted"]
Fields = dict[str, Any]
"""The keys of an event's body, known or not."""


class _Identified(Struct, frozen=True):
    id: int


class EventKey(Struct, frozen=True):
    """What every kind of event has, also a kind that this release does not know."""

    v: Literal[1]
    kind: str
    camera: str
    seq: int
    stamp_ns: int
    fixation: _Identified | None = None
    run: str | None = None
    number: int | None = None
    time_ns: int | None = None


class OpenTracks:
    """The tracks of one run that have had their `appear`, and not yet their `leave`."""

    def __init__(self) -> None:
        self._cameras: dict[str, dict[int, Fields]] = {}

    def __bool__(self) -> bool:
        return bool(self._cameras)

    def note(self, event: Fields) -> None:
        if event["kind"] in ("appear", "leave") and event.get("fixation"):
            tracks = self._cameras.setdefault(event["camera"], {})
            tracks[event["fixation"]["id"]] = event
            if event["kind"] == "leave":
                del tracks[event["fixation"]["id"]]
            if not tracks:
                del self._cameras[event["camera"]]

    def cameras(self) -> list[str]:
        return list(self._cameras)

    def end(self, camera: str) -> list[Fields]:
        """A `leave` with no number for each of a camera's, as it was when it appeared."""
        ending = {"kind": "leave", "number": None, "alert": False, "time_ns": time.time_ns()}
        return [appear | ending for appear in self._cameras.pop(camera, {}).values()]


def pack_event(event: Event, width: int, height: int) -> bytes:
    """The body of an event at a frame of this size."""
    return pack({**asdict(event), "width": width, "height": height})


def unpack_event(body: Buffer) -> Event | None:
    """An event; `None` if its kind is not known; or `ValueError`."""
    return decode(body, Event) if decode(body, EventKey).kind in get_args(EventKind) else None


def event_fields(body: Buffer) -> Fields:
    """All of an event's keys, with those of `EventKey` checked, or `ValueError`."""
    decode(body, EventKey)
    fields = decode(body, Fields)
    check_plain(fields, "the event")
    return fields


def mark_fields(kind: Mark, run: str) -> Fields:
    """A mark has an event's keys, but no camera and no number."""
    blank = asdict(EventKey(1, kind, "", 0, 0, run=run, time_ns=time.time_ns()))
    return blank | {"width": None, "height": None}
