"""The times at which nothing could have been seen."""

from datetime import datetime

from msgspec import Struct

from salnode.recording.lines import Line


class Outage(Struct, gc=False):
    """`cause` is `camera_lost`; or with no `camera`, `node_lost`, `node_stopped` or `events_lost`.

    It has no `end` while it lasts.
    """

    cause: str
    node: str
    camera: str
    start: datetime
    end: datetime | None = None


class OutageBuilder:
    """Pairs each loss with its return. A new run cannot say that a camera is back, so it ends all of its node's."""

    def __init__(self) -> None:
        self._open: dict[tuple[str, str], Outage] = {}
        self._heard: dict[str, datetime] = {}

    def add(self, line: Line) -> Outage | None:
        """The outage that begins with this line, if any. Its `end` is set when that comes."""
        place, begun = (line.node, line.camera), None
        if line.kind in ("camera_lost", "node_lost", "node_stopped"):
            if place not in self._open:
                begun = self._open[place] = Outage(line.kind, line.node, line.camera, line.time)
        elif line.kind == "events_lost":
            begun = Outage(line.kind, line.node, "", self._heard.get(line.node, line.time), line.time)
        elif line.kind == "node_restarted":
            for ended in [key for key in self._open if key[0] == line.node]:
                self._open.pop(ended).end = line.time
        elif place in self._open and line.kind != "leave":
            self._open.pop(place).end = line.time
        self._heard[line.node] = line.time
        return begun
