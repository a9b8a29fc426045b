"""Visits: one thing's time in one camera's view, put together from events."""

import os
import threading
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime, tzinfo
from hashlib import blake2s
from itertools import islice
from operator import attrgetter
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from salnode.recording.lines import Line, Media
from salnode.recording.outages import Outage, OutageBuilder
from salnode.recording.segments import LOG, MEDIA_LOG, logs_in, media_folder
from salnode.result import Box
from salnode.system.bounded_dict import BoundedDict

__all__ = ["Outage", "Visit", "VisitBuilder", "VisitIndex"]

MAX_TRACKS = 10_000
_QUARTER_HOUR_S = 900  # every time zone's days begin on one


class Visit(Struct, gc=False, kw_only=True):
    """From a track's `appear` to its `leave` or `rest`. The removal of a resting thing is a visit of its own.

    `key` is hex digits, and the same wherever the visit is built. `zones` are all that it entered. `snapshot` and
    `clip` are relative to the log's folder. `box` is its place in the snapshot, in pixels of a frame `width` by
    `height`; the snapshot may be smaller. Times are in UTC.
    """

    key: str
    node: str
    run: str | None
    camera: str
    id: int
    kind: str = "thing"
    zones: tuple[str, ...] = ()
    start: datetime
    end: datetime | None = None
    alert: bool = False
    rested: bool = False
    removed: bool = False
    snapshot: str | None = None
    clip: str | None = None
    box: Box | None = None
    width: int | None = None
    height: int | None = None


class VisitBuilder:
    """Takes events in order, from a log or through `lines.live_line`."""

    def __init__(self) -> None:
        self._tracks: BoundedDict[tuple[str, str, int], Visit] = BoundedDict(MAX_TRACKS)

    def add(self, line: Line) -> Visit | None:
        """The visit that this event begins or changes, if any. Later events change the same object."""
        if (track := line.fixation) is None:
            return None
        name = line.run or line.node, line.camera, track.id
        visit = self._tracks.get(name)
        if line.kind in ("appear", "removed") or (visit is None and line.kind == "zone_enter"):
            if visit and not visit.end:
                visit.end = line.time
            visit = self._tracks[name] = _begin(line, track.id)
        if visit is None:
            return None
        if visit.box is None or (line.snapshot and (not visit.snapshot or (line.alerts and not visit.alert))):
            visit.snapshot, visit.box, visit.width, visit.height = line.snapshot, track.box, line.width, line.height
        visit.alert |= line.alerts
        visit.kind = visit.kind if track.kind == "thing" else track.kind
        if track.zones or line.zone:
            visit.zones = tuple(dict.fromkeys((*visit.zones, *track.zones, *filter(None, [line.zone]))))
        if line.kind in ("leave", "rest") and not visit.end:
            visit.end, visit.rested = max(line.time, visit.start), line.kind == "rest"
        if line.kind == "leave":
            del self._tracks[name]
        return visit


def _begin(line: Line, track: int) -> Visit:
    removed = line.kind == "removed"
    # Without a run, ids repeat after each start of the node.
    name = line.run or (line.seq, line.stamp_ns), line.camera, track, removed
    key = blake2s(msgspec.json.encode(name), digest_size=10).hexdigest()
    return Visit(key=key, node=line.node, run=line.run, camera=line.camera, id=track, start=line.time, removed=removed)


@dataclass
class _Segment:
    """What has been read of a segment: the visits and outages that begin in it, and the media that it holds."""

    inode: int
    log_read: int = 0
    media_read: int = 0
    visits: dict[str, Visit] = field(default_factory=dict)
    outages: list[Outage] = field(default_factory=list)
    media: dict[str, Media] = field(default_factory=dict)


class VisitIndex:
    """The visits in an event log, which may be being written, or not exist yet. Any thread may use it.

    It is empty until `refresh`. `skipped` counts the lines that could not be read.
    """

    def __init__(self, folder: Path) -> None:
        self.folder, self._lock = folder, threading.Lock()
        self._newest_first: list[Visit]
        self._forget()

    def refresh(self) -> bool:
        """Read what has been added, forget what has been deleted, and say whether anything had."""
        with self._lock:
            before = self._progress()
            while not self._read():
                pass
            if changed := self._progress() != before:
                everything = [visit for segment in self._segments.values() for visit in segment.visits.values()]
                self._newest_first = sorted(everything, key=attrgetter("start"))[::-1]
            return changed

    def visits(
        self,
        *,
        cameras: Collection[str] = (),
        kinds: Collection[str] = (),
        zones: Collection[str] = (),
        alerts_only: bool = False,
        since: datetime | None = None,
        until: datetime | None = None,
        offset: int = 0,
        limit: int | None = None,
    ) -> list[Visit]:
        """Newest first, those that start from `since` to before `until`, which need time zones. No names means any."""
        with self._lock:
            chosen = (
                visit
                for visit in self._newest_first
                if (until is None or visit.start < until)
                and (since is None or visit.start >= since)
                and (not cameras or visit.camera in cameras)
                and (not kinds or visit.kind in kinds)
                and (not zones or any(zone in zones for zone in visit.zones))
                and (visit.alert or not alerts_only)
            )
            return [self._with_media(one) for one in islice(chosen, offset, None if limit is None else offset + limit)]

    def visit(self, key: str) -> Visit | None:
        with self._lock:
            found = [segment.visits[key] for segment in self._segments.values() if key in segment.visits]
            return self._with_media(found[-1]) if found else None

    def days(self, zone: tzinfo | None = None) -> dict[date, int]:
        """How many visits began on each day in this time zone, or the local one. Newest first."""
        with self._lock:
            quarters = Counter(visit.start.timestamp() // _QUARTER_HOUR_S for visit in self._newest_first)
        days = Counter[date]()
        for quarter, count in quarters.items():
            days[datetime.fromtimestamp(quarter * _QUARTER_HOUR_S, zone).date()] += count
        return dict(days)

    def names(self) -> dict[str, list[str]]:
        """The `cameras`, `kinds` and `zones` that there are to filter by."""
        with self._lock:
            return {
                "cameras": sorted({visit.camera for visit in self._newest_first}),
                "kinds": sorted({visit.kind for visit in self._newest_first}),
                "zones": sorted({zone for visit in self._newest_first for zone in visit.zones}),
            }

    def outages(self, since: datetime | None = None, until: datetime | None = None) -> list[Outage]:
        """Newest first, those that overlap this time."""
        with self._lock:
            return [
                replace(outage)
                for segment in reversed(self._segments.values())
                for outage in reversed(segment.outages)
                if (until is None or outage.start < until) and not (since and outage.end and outage.end < since)
            ]

    def _forget(self) -> None:
        self._segments: dict[int, _Segment] = {}
        self._newest_first = []
        self._visits, self._outages, self.skipped = VisitBuilder(), OutageBuilder(), 0

    def _progress(self) -> list[tuple[int, ...]]:
        return [(number, one.inode, one.log_read, one.media_read) for number, one in self._segments.items()]

    def _read(self) -> bool:
        """False if it must be called again, since the log was rotated meanwhile, or replaced by someone."""
        logs = logs_in(self.folder) if self.folder.is_dir() else {}
        self._segments = {number: segment for number, segment in self._segments.items() if number in logs}
        for number, path in logs.items():
            try:
                file = path.open("rb")
            except FileNotFoundError:
                if path.name == LOG and self.folder.is_dir() and logs_in(self.folder) != logs:
                    return False
                self._segments.pop(number, None)
                continue
            with file:
                if path.name == LOG and max(logs_in(self.folder)) != number:
                    return False
                status = os.fstat(file.fileno())
                segment = self._segments.setdefault(number, _Segment(status.st_ino))
                if segment.inode != status.st_ino or segment.log_read > status.st_size:
                    self._forget()
                    return False
                file.seek(segment.log_read)
                for size, line in self._decoded(file, Line):
                    segment.log_read += size
                    if line and (visit := self._visits.add(line)) and visit.start is line.time:
                        segment.visits[visit.key] = visit
                    if line and (outage := self._outages.add(line)):
                        segment.outages.append(outage)
            with suppress(FileNotFoundError), (media_folder(self.folder, number) / MEDIA_LOG).open("rb") as file:
                file.seek(segment.media_read)
                for size, media in self._decoded(file, Media):
                    segment.media_read += size
                    if media:
                        segment.media[media.key] = media
        return True

    def _decoded[T](self, lines: Iterator[bytes], kind: type[T]) -> Iterator[tuple[int, T | None]]:
        """Each whole line's length, and what it says if it can be read."""
        decoder = msgspec.json.Decoder(kind)
        for text in lines:
            if not text.endswith(b"\n"):
                return
            try:
                yield len(text), decoder.decode(text)
            except ValueError, RecursionError:
                self.skipped += 1
                yield len(text), None

    def _with_media(self, visit: Visit) -> Visit:
        for segment in reversed(self._segments.values()):
            if media := segment.media.get(visit.key):
                best = media if media.snapshot else visit
                picture = {name: getattr(best, name) for name in ("snapshot", "box", "width", "height")}
                return replace(visit, clip=media.clip, **picture)
        return replace(visit)
