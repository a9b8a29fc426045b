"""Events as JSON lines with a snapshot each, in a folder that stays within a budget.

The log is rotated at a tenth of the budget, and the oldest logs go together with their snapshots, so that no line
names a missing picture.
"""

import re
import shutil
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path

import msgspec

from salnode.system.bounded_dict import BoundedDict
from salnode.system.locking import lock_or_refuse
from salnode.system.private import open_private
from salnode.wire.messages.bodies import Buffer
from salnode.wire.messages.events import EVENTS, EventKey, Fields, event_fields
from salnode.wire.messages.results import FrameKey, frame_key, unpack_result
from salnode.wire.transport.follower import Run

FORMAT_VERSION = 1
LOG = "events.jsonl"
PREVIEW_WAIT_S = 0.5
NEAR_FRAMES, NEAR_NS = 10, 10**9
"""How far from an event's own frame its snapshot may be."""
SNAPSHOT_RESERVE_BYTES = 10**7
"""With less free disk than this, lines are written without snapshots."""
_SEGMENTS = 10
_BLOCK_BYTES = 4096
_MAX_CAMERAS = 256


@dataclass
class _Waiting:
    due_s: float
    logged_ns: int
    event: Fields
    preview: Buffer | None = None


class EventLog:
    """Appends to the log in `folder`. An event's snapshot is its own frame's preview, or else one close to it."""

    def __init__(self, folder: Path, budget_bytes: int) -> None:
        self.path, self._budget = folder, budget_bytes
        self._lock = open_private(folder / ".lock", "ab")
        lock_or_refuse(self._lock, f"{folder}: another recorder is writing here")
        self._previews: BoundedDict[str, tuple[FrameKey, Buffer]] = BoundedDict(_MAX_CAMERAS)
        self._waiting: deque[_Waiting] = deque()
        rotated = [
            int(found[1])
            for path in folder.iterdir()
            if (found := re.fullmatch(r"events-([0-9]{6,})\.jsonl", path.name))
        ]
        self._segment = max(rotated, default=0) + 1
        self._sizes = {segment: self._measure(segment) for segment in [*sorted(rotated), self._segment]}
        self._drop_torn_line()
        self._snapshots = sum(1 for _ in self._snapshot_folder(self._segment).glob("*.jpg"))

    def runs(self) -> list[Run]:
        """How far the log has followed each run, for a new recorder to go on from there."""
        runs: dict[str, Run] = {}
        for path in filter(Path.exists, map(self._log, self._sizes)):
            with path.open("rb") as lines:
                for line in lines:
                    with suppress(msgspec.DecodeError):  # a line that someone has edited
                        if name := msgspec.json.decode(line, type=EventKey).run:
                            event = msgspec.json.decode(line)
                            _note(runs, name, {key: event[key] for key in event if key not in ("time", "snapshot")})
        return list(runs.values())

    def write(self, logged_ns: int, parts: list[Buffer]) -> None:
        """Take an event or a preview. A node sends a frame's events before its preview, so they wait for it."""
        if bytes(parts[0]).startswith(EVENTS):
            entry = _Waiting(time.monotonic() + PREVIEW_WAIT_S, logged_ns, event_fields(parts[1]))
            self._waiting.append(entry)
            if last := self._previews.get(entry.event["camera"]):  # a lost camera's events are of its last frame
                _offer(entry, *last)
        else:
            key = frame_key(parts[1])
            self._previews.pop(key.camera, None)
            self._previews[key.camera] = key, parts[1]
            for entry in self._waiting:
                _offer(entry, key, parts[1])
        self.tick()

    def tick(self, patient: bool = True) -> None:
        """Write the events that have their preview or have waited enough, in order, so that a kill leaves no gap."""
        while self._waiting and not (patient and self._waiting[0].due_s > time.monotonic()):
            entry = self._waiting.popleft()
            self._append(entry.logged_ns, entry.event, entry.preview)

    def close(self) -> None:
        with self._lock:
            self.tick(patient=False)

    def abandon(self) -> None:
        self._lock.close()

    def _append(self, logged_ns: int, event: Fields, preview: Buffer | None) -> None:
        if self._sizes[self._segment] >= self._budget // _SEGMENTS:
            self._rotate()
        frame = unpack_result([preview]) if preview else None
        jpeg = frame.preview if frame and frame.preview and len(frame.preview) < self._budget // 2 else b""
        if shutil.disk_usage(self.path).free < len(jpeg) + SNAPSHOT_RESERVE_BYTES:
            jpeg = b""
        time_s = (event.pop("time_ns", None) or logged_ns) / 1e9
        snapshot = self._snapshot_folder(self._segment) / f"{self._snapshots:06d}.jpg"
        line = {
            "v": FORMAT_VERSION,
            "time": datetime.fromtimestamp(time_s, timezone.utc).isoformat(timespec="milliseconds"),
            **{key: value for key, value in event.items() if key != "v"},
            "snapshot": snapshot.relative_to(self.path).as_posix() if jpeg else None,
        }
        text = msgspec.json.encode(line) + b"\n"
        self._make_room(len(text) + _on_disk(len(jpeg)))
        if jpeg:
            with open_private(snapshot, "wb") as file:
                file.write(jpeg)
            self._snapshots += 1
        with open_private(self.path / LOG, "ab") as log:
            log.write(text)

    def _make_room(self, needed: int) -> None:
        self._sizes[self._segment] += needed
        while sum(self._sizes.values()) > self._budget and (oldest := next(iter(self._sizes))) != self._segment:
            shutil.rmtree(self._snapshot_folder(oldest), ignore_errors=True)
            self._log(oldest).unlink(missing_ok=True)
            del self._sizes[oldest]

    def _rotate(self) -> None:
        full, self._segment, self._snapshots = self._segment, self._segment + 1, 0
        (self.path / LOG).touch(0o600)  # the user may have moved it away
        (self.path / LOG).rename(self._log(full))
        self._sizes[self._segment] = self._measure(self._segment)

    def _measure(self, segment: int) -> int:
        """The disk that a segment takes, with a block each for its folder and the end of its log."""
        files = [self._log(segment), *self._snapshot_folder(segment).glob("*")]
        return 2 * _BLOCK_BYTES + sum(_on_disk(file.stat().st_size) for file in files if file.exists())

    def _drop_torn_line(self) -> None:
        """A full disk may have left half a line, which would spoil the next."""
        with open_private(self.path / LOG, "a+b") as log:
            log.seek(0)
            log.truncate(sum(len(line) for line in log if line.endswith(b"\n")))

    def _log(self, segment: int) -> Path:
        return self.path / (LOG if segment == self._segment else f"events-{segment:06d}.jsonl")

    def _snapshot_folder(self, segment: int) -> Path:
        return self.path / f"snapshots-{segment:06d}"


def _offer(entry: _Waiting, key: FrameKey, preview: Buffer) -> None:
    """Give an event this preview if it is close enough. One of the event's own frame or a later one ends its wait."""
    frames, apart_ns = key.seq - entry.event["seq"], key.stamp_ns - entry.event["stamp_ns"]
    if entry.due_s and key.camera == entry.event["camera"] and abs(frames) <= NEAR_FRAMES and abs(apart_ns) <= NEAR_NS:
        entry.preview = preview
        if frames >= 0 and apart_ns >= 0:
            entry.due_s = 0.0


def _note(runs: dict[str, Run], name: str, event: Fields) -> None:
    node = str(event.get("node"))
    if event["kind"] == "node_restarted":
        for run in runs.values():
            run.ended |= run.node == node and run.lost
    runs.setdefault(name, Run(name, node)).note(event)


def _on_disk(size: int) -> int:
    return -(-size // _BLOCK_BYTES) * _BLOCK_BYTES
