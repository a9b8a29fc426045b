"""Events as JSON lines with a snapshot each, in a folder that stays within a budget.

The log is rotated at a tenth of the budget, and the oldest logs go together with their snapshots, so that no line
names a missing picture.
"""

import re
import shutil
import time
from collections import deque
from datetime import datetime, timezone
from pathlib import Path

import msgspec

from salnode.result import Event
from salnode.system.bounded_dict import BoundedDict
from salnode.system.locking import lock_or_refuse
from salnode.wire.messages.bodies import Buffer
from salnode.wire.messages.results import FrameKey, frame_key, unpack_event, unpack_result

FORMAT_VERSION = 1
LOG = "events.jsonl"
PREVIEW_WAIT_S = 0.5
_SEGMENTS = 10
_BLOCK_BYTES = 4096
_MAX_CAMERAS = 256


class EventLog:
    """Appends to the log in `folder`. An event's snapshot is its own frame's preview, or else its camera's last."""

    def __init__(self, folder: Path, budget_bytes: int) -> None:
        self.path, self._budget = folder, budget_bytes
        folder.mkdir(parents=True, exist_ok=True)
        self._lock = (folder / ".lock").open("ab")
        lock_or_refuse(self._lock, f"{folder}: another recorder is writing here")
        self._previews: BoundedDict[str, tuple[FrameKey, Buffer]] = BoundedDict(_MAX_CAMERAS)
        self._waiting: deque[tuple[float, int, Event]] = deque()
        rotated = [
            int(found[1])
            for path in folder.iterdir()
            if (found := re.fullmatch(r"events-([0-9]{6,})\.jsonl", path.name))
        ]
        self._segment = max(rotated, default=0) + 1
        self._sizes = {segment: self._measure(segment) for segment in [*sorted(rotated), self._segment]}
        self._drop_torn_line()
        self._snapshots = sum(1 for _ in self._snapshot_folder(self._segment).glob("*.jpg"))

    def write(self, logged_ns: int, parts: list[Buffer]) -> None:
        """Take an event or a preview. A node sends a frame's events before its preview, so they wait for it."""
        if bytes(parts[0]).startswith(b"events/"):
            self._waiting.append((time.monotonic() + PREVIEW_WAIT_S, logged_ns, unpack_event(parts[1])))
            return
        key = frame_key(parts[1])
        arrived = [entry for entry in self._waiting if entry[2].camera == key.camera]
        self._waiting = deque(entry for entry in self._waiting if entry[2].camera != key.camera)
        last = self._previews.pop(key.camera, (key, parts[1]))
        self._previews[key.camera] = key, parts[1]
        for _, event_logged_ns, event in arrived:
            of_last = (event.seq, event.stamp_ns) == (last[0].seq, last[0].stamp_ns)  # as when a camera is lost
            self._append(event_logged_ns, event, last[1] if of_last else parts[1])

    def tick(self, patient: bool = True) -> None:
        """Write the events that no preview has followed."""
        while self._waiting and not (patient and self._waiting[0][0] > time.monotonic()):
            _, logged_ns, event = self._waiting.popleft()
            self._append(logged_ns, event, self._previews.get(event.camera, (None, None))[1])

    def close(self) -> None:
        with self._lock:
            self.tick(patient=False)

    def abandon(self) -> None:
        self._lock.close()

    def _append(self, logged_ns: int, event: Event, preview: Buffer | None) -> None:
        if self._sizes[self._segment] >= self._budget // _SEGMENTS:
            self._rotate()
        frame = unpack_result([preview]) if preview else None
        jpeg = frame.preview if frame and frame.preview and len(frame.preview) < self._budget // 2 else b""
        snapshot = self._snapshot_folder(self._segment) / f"{self._snapshots:06d}.jpg"
        line = {
            "v": FORMAT_VERSION,
            "time": datetime.fromtimestamp(logged_ns / 1e9, timezone.utc).isoformat(timespec="milliseconds"),
            **msgspec.structs.asdict(event),
            "width": frame and frame.width,
            "height": frame and frame.height,
            "snapshot": snapshot.relative_to(self.path).as_posix() if jpeg else None,
        }
        text = msgspec.json.encode(line) + b"\n"
        self._make_room(len(text) + _on_disk(len(jpeg)))
        if jpeg:
            snapshot.parent.mkdir(parents=True, exist_ok=True)
            snapshot.write_bytes(jpeg)
            self._snapshots += 1
        with (self.path / LOG).open("ab") as log:
            log.write(text)

    def _make_room(self, needed: int) -> None:
        self._sizes[self._segment] += needed
        while sum(self._sizes.values()) > self._budget and (oldest := next(iter(self._sizes))) != self._segment:
            shutil.rmtree(self._snapshot_folder(oldest), ignore_errors=True)
            self._log(oldest).unlink(missing_ok=True)
            del self._sizes[oldest]

    def _rotate(self) -> None:
        full, self._segment, self._snapshots = self._segment, self._segment + 1, 0
        (self.path / LOG).touch()  # the user may have moved it away
        (self.path / LOG).rename(self._log(full))
        self._sizes[self._segment] = self._measure(self._segment)

    def _measure(self, segment: int) -> int:
        """The disk that a segment takes, with a block each for its folder and the end of its log."""
        files = [self._log(segment), *self._snapshot_folder(segment).glob("*")]
        return 2 * _BLOCK_BYTES + sum(_on_disk(file.stat().st_size) for file in files if file.exists())

    def _drop_torn_line(self) -> None:
        """A full disk may have left half a line, which would spoil the next."""
        with (self.path / LOG).open("a+b") as log:
            log.seek(0)
            log.truncate(sum(len(line) for line in log if line.endswith(b"\n")))

    def _log(self, segment: int) -> Path:
        return self.path / (LOG if segment == self._segment else f"events-{segment:06d}.jsonl")

    def _snapshot_folder(self, segment: int) -> Path:
        return self.path / f"snapshots-{segment:06d}"


def _on_disk(size: int) -> int:
    return -(-size // _BLOCK_BYTES) * _BLOCK_BYTES
