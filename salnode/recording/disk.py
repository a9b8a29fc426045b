"""The free disk that recordings leave, for the event log and for the rest of the system."""

import shutil
from pathlib import Path
from typing import NamedTuple

USUAL_BYTES, USUAL_SHARE = 10**9, 0.05


class DiskFullError(OSError):
    """Only the reserve is left."""


class Reserve(NamedTuple):
    """Without a `size` in bytes it is `USUAL_BYTES`, or `USUAL_SHARE` of the disk if that is less."""

    size: int | None = None

    def check(self, folder: Path, spare: int = 0) -> None:
        """Raise `DiskFullError` unless the reserve and `spare` bytes more are free."""
        disk = shutil.disk_usage(folder)
        size = min(USUAL_BYTES, USUAL_SHARE * disk.total) if self.size is None else self.size
        if disk.free < size + spare:
            raise DiskFullError(f"the disk has {disk.free // 10**6} MB free, and --reserve-mb keeps {size / 1e6:.0f}")
