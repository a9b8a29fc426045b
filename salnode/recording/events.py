"""Events as JSON lines with a snapshot each, in a folder that stays within a budget."""

import shutil
from contextlib import ExitStack, suppress
from pathlib import Path

import msgspec

from salnode.recording.disk import Reserve
from salnode.recording.lines import event_time
from salnode.recording.media import MediaKeeper
from salnode.recording.segments import Segments, logs_in
from salnode.recording.snapshots import SnapshotMatcher
from salnode.wire.messages.bodies import Buffer
from salnode.wire.messages.events import EVENTS, EventKey, Fields, event_fields
from salnode.wire.transport.follower import Run

FORMAT_VERSION = 1
SNAPSHOT_RESERVE_BYTES = 10**7
"""With less free disk than this, lines are written without snapshots."""


class EventLog:
    """Appends to the log in `folder`. Each visit's best snapshot and its clip follow from another thread."""

    def __init__(self, folder: Path, budget_bytes: int, reserve: Reserve | None = None, clips: bool = True) -> None:
        self.path = folder
        self._segments = Segments(folder, budget_bytes)
        self._matcher = SnapshotMatcher()
        self._media = MediaKeeper(self._segments, reserve or Reserve(), clips)

    def runs(self) -> list[Run]:
        """How far the log has followed each run, for a new recorder to go on from there."""
        runs: dict[str, Run] = {}
        for path in logs_in(self.path).values():
            with path.open("rb") as lines:
                for line in lines:
                    with suppress(msgspec.DecodeError):  # a line that someone has edited
                        if name := msgspec.json.decode(line, type=EventKey).run:
                            event = msgspec.json.decode(line)
                            _note(runs, name, {key: event[key] for key in event if key not in ("time", "snapshot")})
        return list(runs.values())

    def write(self, logged_ns: int, parts: list[Buffer]) -> None:
        """Take an event, a path or a preview."""
        if (topic := bytes(parts[0])).startswith(EVENTS):
            self._matcher.add_event(logged_ns, event_fields(parts[1]))
        elif topic.startswith(b"preview/"):
            self._matcher.add_preview(parts[1])
        self._media.take(logged_ns, topic, parts[1])
        self.tick()

    def tick(self, patient: bool = True) -> None:
        """Write the events that have their preview or have waited enough, in order, so that a kill leaves no gap."""
        for entry in self._matcher.ready(patient):
            self._append(*entry)

    def close(self) -> None:
        with ExitStack() as stack:
            stack.callback(self.abandon)
            self.tick(patient=False)

    def abandon(self) -> None:
        self._media.close()
        self._segments.close()

    def _append(self, logged_ns: int, event: Fields, jpeg: bytes) -> None:
        room = min(self._segments.budget // 2, shutil.disk_usage(self.path).free - SNAPSHOT_RESERVE_BYTES)
        line = {
            "v": FORMAT_VERSION,
            "time": event_time(event, logged_ns).isoformat(timespec="milliseconds"),
            **{key: value for key, value in event.items() if key not in ("v", "time_ns")},
        }
        self._segments.add_event(line, jpeg if len(jpeg) < room else b"")


def _note(runs: dict[str, Run], name: str, event: Fields) -> None:
    node = str(event.get("node"))
    if event["kind"] == "node_restarted":
        for run in runs.values():
            run.ended |= run.node == node and run.lost
    runs.setdefault(name, Run(name, node)).note(event)
