"""The visits of an event log, with its files."""

from pathlib import Path

from salnode.recording.visits import Visit, VisitIndex


class LoggedVisits(VisitIndex):
    """Gives only files that the log names, and that really lie in its folder."""

    def __init__(self, folder: Path) -> None:
        if folder.exists() and not folder.is_dir():
            raise ValueError(f"{folder}: an event log is a folder, as made by salnode record --events")
        super().__init__(folder)

    def snapshot(self, visit: Visit) -> bytes | None:
        path = self._own_file(visit.snapshot)
        return path.read_bytes() if path else None

    def clip(self, visit: Visit) -> Path | None:
        return self._own_file(visit.clip)

    def warning(self) -> str | None:
        """What the reader should know before trusting the list."""
        if not any(self.folder.glob("events*.jsonl")):
            return "There is no event log in the folder given as --events. Is salnode record writing there?"
        return f"Lines of the log that could not be read, and are left out: {self.skipped}." if self.skipped else None

    def close(self) -> None:
        """It holds nothing open."""

    def _own_file(self, name: str | None) -> Path | None:
        path = self.folder.resolve() / (name or "")
        return path if path.is_file() and path.resolve() == path else None
