"""The running notifier: it follows nodes' events, and never waits for those that it tells."""

import logging
import threading
import time
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

from salnode.apps.notifier.alerts import AlertFilter
from salnode.apps.notifier.mqtt import Broker
from salnode.apps.notifier.occupancy import Occupancy
from salnode.apps.notifier.outbox import Outbox
from salnode.recording.lines import Line, live_line
from salnode.recording.snapshots import SnapshotMatcher
from salnode.recording.visits import VisitBuilder
from salnode.system.bounded_dict import BoundedDict
from salnode.system.rate_limited_log import RateLimitedLog
from salnode.wire.messages.bodies import Buffer
from salnode.wire.messages.events import EVENTS, event_fields
from salnode.wire.messages.status import Status, unpack_status
from salnode.wire.messages.topics import STATUS, prefixes
from salnode.wire.security import Security
from salnode.wire.transport.follower import MAX_RUNS, EventFollower
from salnode.wire.transport.receiver import Receiver
from salnode.wire.transport.sockets import Sockets

log = logging.getLogger(__name__)

STATUS_WAIT_S = 2.0
CLOSING_S = 0.4
"""How long each receiver is given at the end."""
_POLL_S = 0.1


class Notifier:
    """It reads a node's past too, to know what is in view, but tells only of what happened since its own start.

    The node's clock may be far from ours, so a run's first events wait for a status, which gives that moment on it.
    """

    def __init__(
        self, cameras: Collection[str], alerts: AlertFilter, outboxes: Sequence[Outbox], broker: Broker | None
    ) -> None:
        self._cameras, self._alerts, self._outboxes, self._broker = cameras, alerts, outboxes, broker
        self._limited_log = RateLimitedLog(log)
        self._matcher, self._visits, self._occupancy = SnapshotMatcher(), VisitBuilder(), Occupancy()
        self._started_s = time.monotonic()
        self._starts_s: BoundedDict[str, float] = BoundedDict(MAX_RUNS)
        self._pending: deque[tuple[float, Line, bytes]] = deque()

    def listen(self, endpoints: Sequence[str], security: Security, stop: threading.Event) -> None:
        """Until `stop` is set."""
        report = self._limited_log.report
        with Sockets(security) as sockets:
            receiver = Receiver(sockets, endpoints, report, queue=64)
            follower = EventFollower(receiver, report, self._on_lost, self._cameras, past=True)
            receiver.subscribe(prefixes(["preview"], self._cameras))
            log.info("ready: following %s", " and ".join(endpoints))
            while not stop.is_set():
                for _, parts in follower.receive(_POLL_S):
                    with self._guarding():
                        self._take(parts)
                self._advance()
        self._advance(patient=False)
        for outbox in self._outboxes:
            outbox.close(CLOSING_S)
        if self._broker:
            self._broker.close(CLOSING_S)

    @contextmanager
    def _guarding(self) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            self._limited_log.report(f"a malformed message: {error}")

    def _on_lost(self, count: int, node: str) -> None:
        self._limited_log.report(f"{node} no longer keeps {count} events that were not heard here")

    def _take(self, parts: list[Buffer]) -> None:
        if len(parts) != 2:
            raise ValueError(f"a node's message has 2 parts; got {len(parts)}")
        if parts[0] == STATUS:
            self._take_status(unpack_status(parts[1]))
        elif bytes(parts[0]).startswith(EVENTS):
            self._matcher.add_event(time.time_ns(), event_fields(parts[1]))
        else:
            self._matcher.add_preview(parts[1])

    def _take_status(self, status: Status) -> None:
        self._starts_s[status.node] = status.stamp_ns / 1e9 - (time.monotonic() - self._started_s)
        live = [name for name, camera in status.cameras.items() if not (camera.lost or status.stopping)]
        self._occupancy.note_cameras(status.node, [name for name in live if name in (self._cameras or [name])])
        self._show()

    def _advance(self, patient: bool = True) -> None:
        for received_ns, event, jpeg in self._matcher.ready(patient):
            with self._guarding():
                self._pending.append((time.monotonic() + STATUS_WAIT_S, live_line(event, received_ns), jpeg))
        while self._pending:
            due_s, line, jpeg = self._pending[0]
            if line.run and line.run not in self._starts_s:
                if patient and time.monotonic() < due_s:
                    return
                self._starts_s[line.run] = time.time() - (time.monotonic() - self._started_s)
            self._pending.popleft()
            self._handle(line, jpeg, past=bool(line.run and line.time.timestamp() < self._starts_s[line.run]))

    def _handle(self, line: Line, jpeg: bytes, past: bool) -> None:
        self._occupancy.add(line, visit := self._visits.add(line))
        if not past:
            self._show()
        if line.kind in ("camera_lost", "node_lost") and not past:
            log.warning("%s is lost, so nothing there can be told", repr(line.camera) if line.camera else line.node)
        if visit and (alert := self._alerts.add(line, visit, past)):
            for outbox in self._outboxes:
                outbox.put(alert, jpeg)

    def _show(self) -> None:
        if self._broker:
            self._broker.show(self._occupancy.watching(), self._occupancy.kinds())
