"""The visits that the nodes tell of, kept in memory for a viewer that has no log."""

import logging
import threading
import time
from collections import deque
from collections.abc import Sequence
from functools import partial
from operator import attrgetter

from msgspec.structs import replace

from salnode.apps.viewer.pump import ResultPump
from salnode.recording.lines import Line, live_line
from salnode.recording.outages import Outage, OutageBuilder
from salnode.recording.visits import Visit, VisitBuilder
from salnode.result import Result
from salnode.system.bounded_dict import BoundedDict
from salnode.wire.messages.events import EVENTS, event_fields
from salnode.wire.security import Security
from salnode.wire.transport.follower import EventFollower
from salnode.wire.transport.receiver import Receiver
from salnode.wire.transport.sockets import Sockets

log = logging.getLogger(__name__)

MAX_VISITS = 5000
MAX_SNAPSHOT_BYTES = 64 << 20
SNAPSHOT_TRIES = 30
"""For how many frames a visitor is waited for on the path."""
_POLL_S = 0.1


class HeardVisits:
    """Any thread may use it. A camera's pictures are asked for only until each of its visits has one."""

    def __init__(self, nodes: Sequence[str], security: Security) -> None:
        self._lock = threading.Lock()
        self._visit_builder, self._outage_builder = VisitBuilder(), OutageBuilder()
        self._visits: BoundedDict[str, Visit] = BoundedDict(MAX_VISITS)
        self._outages: deque[Outage] = deque(maxlen=MAX_VISITS)
        self._snapshots: dict[str, bytes] = {}
        self._unpictured: BoundedDict[str, tuple[Visit, int]] = BoundedDict(MAX_VISITS)
        self._changed = self._closed = False
        self._pumps = {
            node: ResultPump(node, security, ("path", "preview"), partial(self._take_snapshots, node)) for node in nodes
        }
        self._thread = threading.Thread(target=self._follow, args=(security,), name="salnode visits", daemon=True)
        self._thread.start()

    def refresh(self) -> bool:
        """Whether anything has changed since the last call."""
        with self._lock:
            changed, self._changed = self._changed, False
            return changed

    def visits(self) -> list[Visit]:
        """Newest first."""
        with self._lock:
            return sorted(map(replace, self._visits.values()), key=attrgetter("start"))[::-1]

    def visit(self, key: str) -> Visit | None:
        return self._visits.get(key)

    def outages(self) -> list[Outage]:
        with self._lock:
            return [replace(outage) for outage in reversed(self._outages)]

    def snapshot(self, visit: Visit) -> bytes | None:
        return self._snapshots.get(visit.key)

    def clip(self, visit: Visit) -> None:
        """Only a log has clips."""

    def warning(self) -> str | None:
        return f"Only the last {MAX_VISITS} visits are kept." if len(self._visits) == MAX_VISITS else None

    def close(self) -> None:
        self._closed = True
        self._thread.join()
        for pump in self._pumps.values():
            pump.close()

    def _follow(self, security: Security) -> None:
        """Its faults are logged only as details, since each feed's own subscriber reports the same ones."""
        with Sockets(security) as sockets:
            receiver = Receiver(sockets, self._pumps, log.debug, queue=256)
            follower = EventFollower(receiver, log.debug, lambda count, node: None, past=True)
            while not self._closed:
                for _, parts in follower.receive(_POLL_S):
                    if bytes(parts[0]).startswith(EVENTS):
                        try:
                            self._add(live_line(event_fields(parts[-1]), time.time_ns()))
                        except (ValueError, OverflowError) as error:
                            log.debug("skipped an event: %s", error)
                self._ask_for_pictures()

    def _add(self, line: Line) -> None:
        with self._lock:
            self._changed = True
            if outage := self._outage_builder.add(line):
                self._outages.append(outage)
            if visit := self._visit_builder.add(line):
                if visit.start is line.time:
                    self._visits[visit.key], self._unpictured[visit.key] = visit, (visit, SNAPSHOT_TRIES)
                if visit.end:
                    self._unpictured.pop(visit.key, None)

    def _ask_for_pictures(self) -> None:
        with self._lock:
            for node, pump in self._pumps.items():
                pump.want(frozenset(visit.camera for visit, _ in self._unpictured.values() if visit.node == node))

    def _take_snapshots(self, node: str, result: Result) -> None:
        boxes = {fixation.id: fixation.box for fixation in result.path}
        with self._lock:
            for key, (visit, tries) in list(self._unpictured.items()):
                if (visit.node, visit.camera) != (node, result.camera):
                    continue
                del self._unpictured[key]
                if result.preview and (visit.id in boxes or visit.removed):
                    visit.box, visit.width, visit.height = boxes.get(visit.id, visit.box), result.width, result.height
                    visit.snapshot, self._snapshots[key], self._changed = "in memory", result.preview, True
                elif tries > 1:
                    self._unpictured[key] = visit, tries - 1
            while sum(map(len, self._snapshots.values())) > MAX_SNAPSHOT_BYTES:
                del self._snapshots[oldest := next(iter(self._snapshots))]
                if oldest in self._visits:
                    self._visits[oldest].snapshot = None
