"""A series of recordings in one folder, each named by the time of its start."""

import errno
import logging
import re
import time
from datetime import UTC, datetime
from pathlib import Path

from salnode.recording.disk import DiskFullError, Reserve
from salnode.recording.writer import RecordingWriter
from salnode.system.locking import lock_or_refuse
from salnode.system.private import make_private_folder, open_private
from salnode.wire.messages.bodies import Buffer

log = logging.getLogger(__name__)

ROTATE_S = 3600.0
RETRY_S = 1.0
RESUME_BYTES = 10**7
"""The room beyond the reserve at which a paused recording goes on, so that it does not make a file a second."""
_FILES_A_BUDGET = 10
_NAME = re.compile(r"\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d\.\d{3}Z\.mcap")


class RecordingFolder:
    """Starts a new file at `rotate_bytes` or after `ROTATE_S`, and pauses while the disk is down to its reserve.

    It deletes nothing unless it has `keep_bytes`, and then only files that are named as its own are.
    """

    def __init__(
        self, path: Path, rotate_bytes: int, keep_bytes: int | None, jpeg_quality: int | None, reserve: Reserve
    ) -> None:
        self.path, self._keep_bytes, self._jpeg_quality, self._reserve = path, keep_bytes, jpeg_quality, reserve
        self._rotate_bytes = min(rotate_bytes, keep_bytes // _FILES_A_BUDGET) if keep_bytes else rotate_bytes
        make_private_folder(path)
        self._lock = open_private(path / ".recordings.lock", "ab") if keep_bytes else None
        if self._lock:
            lock_or_refuse(self._lock, f"{path}: another recorder is deleting old recordings here")
        self._writer: RecordingWriter | None = None
        self._due_s, self._paused = 0.0, False
        self.tick()

    def write(self, logged_ns: int, parts: list[Buffer]) -> None:
        if self._writer is None:
            raise DiskFullError("the recording is paused")
        try:
            self._writer.write(logged_ns, parts)
        except OSError as error:
            self._pause(error)
            raise DiskFullError("the recording is paused") from None

    def tick(self) -> None:
        try:
            if self._writer:
                self._writer.tick()
            if time.monotonic() >= self._due_s or (self._writer and self._writer.size >= self._rotate_bytes):
                self._rotate()
        except OSError as error:
            self._pause(error)

    def close(self) -> None:
        if self._writer:
            self._writer.close()
        self._delete_oldest(0)
        self.abandon()

    def abandon(self) -> None:
        if self._writer:
            self._writer.abandon()
        if self._lock:
            self._lock.close()

    def _rotate(self) -> None:
        if self._writer:
            self._writer.close()
        self._writer = None
        self._delete_oldest(self._rotate_bytes)
        self._reserve.check(self.path, RESUME_BYTES if self._paused else 0)
        while (path := self.path / (f"{datetime.now(UTC):%Y-%m-%dT%H-%M-%S.%f}"[:-3] + "Z.mcap")).exists():
            time.sleep(0.001)
        self._writer = RecordingWriter(path, False, self._jpeg_quality, self._reserve)
        if self._paused:
            log.info("%s: there is room again, and the recording goes on", self.path)
        self._due_s, self._paused = time.monotonic() + ROTATE_S, False

    def _pause(self, error: OSError) -> None:
        """Any other failure than a full disk is raised again."""
        if not isinstance(error, DiskFullError) and error.errno != errno.ENOSPC:
            raise error
        if self._writer:
            self._writer.abandon()
        if not self._paused:
            log.warning("%s: the recording is paused until there is room: %s", self.path, error)
        self._writer, self._due_s, self._paused = None, time.monotonic() + RETRY_S, True

    def _delete_oldest(self, room: int) -> None:
        """Leave this much of the budget free. The newest recording stays, whatever its size."""
        if self._keep_bytes:
            sizes = {path: path.stat().st_size for path in sorted(self.path.iterdir()) if _NAME.fullmatch(path.name)}
            excess = sum(sizes.values()) + room - self._keep_bytes
            for path in list(sizes)[:-1]:
                if excess > 0:
                    path.unlink(missing_ok=True)
                    excess -= sizes[path]
