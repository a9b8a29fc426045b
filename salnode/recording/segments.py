"""An event log's folder: numbered segments, each a log with its pictures and clips, of which the oldest go first."""

import re
import shutil
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from salnode.system.locking import lock_or_refuse
from salnode.system.private import make_private_folder, open_private

LOG = "events.jsonl"
MEDIA_LOG = "visits.jsonl"
"""Beside a segment's pictures: which of them, and which clip, each visit has."""
_SEGMENTS = 10
_BLOCK_BYTES = 4096


def logs_in(folder: Path) -> dict[int, Path]:
    """Each segment's log by its number, oldest first. The last is the one being written, and may not exist yet."""
    names = [path.name for path in folder.iterdir()]
    rotated = {int(found[1]): found[0] for name in names if (found := re.fullmatch(r"events-([0-9]{6,})\.jsonl", name))}
    pictured = [int(found[1]) for name in names if (found := re.fullmatch(r"snapshots-([0-9]{6,})", name))]
    current = max([max(rotated, default=0) + 1, *pictured])
    return {number: folder / rotated[number] for number in sorted(rotated)} | {current: folder / LOG}


def media_folder(folder: Path, segment: int) -> Path:
    return folder / f"snapshots-{segment:06d}"


class Segments:
    """Adds to the newest segment, starts another at a tenth of the budget, and deletes the oldest. For any thread."""

    def __init__(self, folder: Path, budget_bytes: int) -> None:
        self.folder, self.budget = folder, budget_bytes
        self._owner = open_private(folder / ".lock", "ab")
        lock_or_refuse(self._owner, f"{folder}: another recorder is writing here")
        self._lock, self._set_aside = threading.Lock(), 0
        self._sizes = {segment: self._measure(segment, log) for segment, log in logs_in(folder).items()}
        self._segment = max(self._sizes)
        self._snapshots = sum(1 for _ in self._media.glob("*.jpg"))
        for log in filter(Path.exists, (folder / LOG, self._media / MEDIA_LOG)):
            _drop_torn_line(log)
        (folder / LOG).touch(0o600)

    def add_event(self, line: dict[str, Any], jpeg: bytes) -> None:
        """Append a line, with the name of its snapshot if there is one."""
        self._add(lambda: self.folder / LOG, line, jpeg, None)

    def add_media(self, line: dict[str, Any], jpeg: bytes, clip: Path | None) -> None:
        """Keep a visit's snapshot and move its clip in, and list them."""
        self._add(lambda: self._media / MEDIA_LOG, line, jpeg, clip)

    def set_aside(self, size: int) -> None:
        """From now on, keep this much of the budget free for unfinished clips."""
        with self._lock:
            self._set_aside = size
            self._make_room(0)

    def close(self) -> None:
        self._owner.close()

    @property
    def _media(self) -> Path:
        return media_folder(self.folder, self._segment)

    def _add(self, log: Callable[[], Path], line: dict[str, Any], jpeg: bytes, clip: Path | None) -> None:
        with self._lock:
            if self._sizes[self._segment] >= self.budget // _SEGMENTS:
                self._rotate()
            snapshot = f"{self._media.name}/{self._snapshots:06d}.jpg"
            line = line | {"snapshot": snapshot if jpeg else None}
            if clip:
                line["clip"] = f"{self._media.name}/{clip.name}"
            text = msgspec.json.encode(line) + b"\n"
            self._make_room(len(text) + on_disk(len(jpeg)) + on_disk(clip.stat().st_size if clip else 0))
            if jpeg:
                with open_private(self.folder / snapshot, "wb") as file:
                    self._snapshots += 1
                    file.write(jpeg)
            if clip:
                make_private_folder(self._media)
                clip.replace(self._media / clip.name)
            with open_private(log(), "ab") as file:
                file.write(text)

    def _make_room(self, needed: int) -> None:
        self._sizes[self._segment] += needed
        while sum(self._sizes.values()) + self._set_aside > self.budget and len(self._sizes) > 1:
            oldest = next(iter(self._sizes))
            shutil.rmtree(media_folder(self.folder, oldest), ignore_errors=True)
            self._rotated(oldest).unlink(missing_ok=True)
            del self._sizes[oldest]

    def _rotate(self) -> None:
        (log := self.folder / LOG).touch(0o600)  # the user may have moved it away
        log.rename(self._rotated(self._segment))
        log.touch(0o600)
        self._segment, self._snapshots = self._segment + 1, 0
        self._sizes[self._segment] = self._measure(self._segment, log)

    def _rotated(self, segment: int) -> Path:
        return self.folder / f"events-{segment:06d}.jsonl"

    def _measure(self, segment: int, log: Path) -> int:
        """The disk that a segment takes, with a block each for its folder and the ends of its two logs."""
        files = [log, *media_folder(self.folder, segment).glob("*")]
        return 3 * _BLOCK_BYTES + sum(on_disk(file.stat().st_size) for file in files if file.exists())


def on_disk(size: int) -> int:
    """The size of a file, in whole blocks."""
    return -(-size // _BLOCK_BYTES) * _BLOCK_BYTES


def _drop_torn_line(path: Path) -> None:
    """A full disk may have left half a line, which would spoil the next."""
    with open_private(path, "a+b") as log:
        log.seek(0)
        log.truncate(sum(len(line) for line in log if line.endswith(b"\n")))
