"""What visits are made of: an event, live or from a log, and the record of a visit's snapshot and clip."""

from datetime import UTC, datetime
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from salnode.result import Box
from salnode.wire.messages.events import Fields

MediaPath = Annotated[str, Meta(pattern=r"\Asnapshots-[0-9]+/[0-9a-z]+\.(jpg|mp4)\Z")]
"""A file of the log's own, relative to its folder."""


class Track(Struct, frozen=True, gc=False):
    id: int
    box: Box | None = None
    kind: str = "thing"
    zones: tuple[str, ...] = ()
    age_s: float = 0.0


class Line(Struct, frozen=True, gc=False):
    """An event or a mark. Kinds are open, since a later release may add some. `alert` is `None` in 0.1.0's logs."""

    v: Literal[1]
    time: Annotated[datetime, Meta(tz=True)]
    kind: str
    camera: str
    seq: int = 0
    stamp_ns: int = 0
    fixation: Track | None = None
    node: str = ""
    run: str | None = None
    zone: str | None = None
    alert: bool | None = None
    snapshot: MediaPath | None = None
    width: int | None = None
    height: int | None = None

    @property
    def alerts(self) -> bool:
        return self.kind == "appear" if self.alert is None else self.alert


class Media(Struct, frozen=True, gc=False):
    """The files of the visit `key`. `box` is where it is in the snapshot, in pixels of a frame `width` by `height`."""

    key: str
    snapshot: MediaPath | None = None
    box: Box | None = None
    width: int | None = None
    height: int | None = None
    clip: MediaPath | None = None


def event_time(event: Fields, received_ns: int) -> datetime:
    """When a node raised an event; or if it does not say, when the event came."""
    return datetime.fromtimestamp((event.get("time_ns") or received_ns) / 1e9, UTC)


def live_line(event: Fields, received_ns: int) -> Line:
    """An event as `EventFollower` gives it, or `ValueError`."""
    return msgspec.convert(event | {"time": event_time(event, received_ns)}, Line)
