"""Alerts on their way to one receiver, which may be slow or absent for a long time."""

import logging
import threading
from collections import deque
from collections.abc import Callable

from salnode.apps.notifier.alerts import Alert
from salnode.system.rate_limited_log import RateLimitedLog

log = logging.getLogger(__name__)

MAX_ALERTS, MAX_SNAPSHOT_BYTES = 10_000, 64 << 20
FIRST_WAIT_S, LONGEST_WAIT_S = 0.5, 8.0


class RefusedError(Exception):
    """The receiver will never take this message."""


class Outbox:
    """Delivers in order on a thread of its own. `deliver` raises `OSError` to be called again, or `RefusedError`.

    Past its limits, the oldest that wait lose their snapshots, and then are dropped.
    """

    def __init__(self, receiver: str, deliver: Callable[[Alert, bytes], None]) -> None:
        self._receiver, self._deliver = receiver, deliver
        self._limited_log = RateLimitedLog(log)
        self._waiting: deque[Alert] = deque()
        self._snapshots: dict[str, bytes] = {}
        self._changed, self._closed = threading.Condition(), threading.Event()
        self._in_hand = False
        threading.Thread(target=self._deliver_all, name="salnode outbox", daemon=True).start()

    def put(self, alert: Alert, jpeg: bytes) -> None:
        """Queue an alert, without waiting."""
        with self._changed:
            self._waiting.append(alert)
            if jpeg:
                self._snapshots[alert.key] = jpeg
            if len(self._waiting) > MAX_ALERTS:
                self._snapshots.pop(self._waiting.popleft().key, None)
                self._limited_log.report(f"{self._receiver}: {MAX_ALERTS} alerts wait, so the oldest was dropped")
            while sum(map(len, self._snapshots.values())) > MAX_SNAPSHOT_BYTES:
                del self._snapshots[next(iter(self._snapshots))]
            self._changed.notify_all()

    def close(self, timeout_s: float) -> None:
        """Give what waits this long to go, and report the rest."""
        with self._changed:
            if not self._changed.wait_for(lambda: not (self._waiting or self._in_hand), timeout_s):
                log.warning("%s: alerts not delivered: %d", self._receiver, len(self._waiting) + self._in_hand)
            self._closed.set()
            self._changed.notify_all()

    def _deliver_all(self) -> None:
        while True:
            with self._changed:
                self._in_hand = False
                self._changed.notify_all()
                self._changed.wait_for(lambda: self._waiting or self._closed.is_set())
                if self._closed.is_set():
                    return
                alert, self._in_hand = self._waiting.popleft(), True
                jpeg = self._snapshots.pop(alert.key, b"")
            self._persist(alert, jpeg)

    def _persist(self, alert: Alert, jpeg: bytes) -> None:
        wait_s, failure = 0.0, ""
        while not self._closed.wait(wait_s):
            try:
                self._deliver(alert, jpeg)
            except OSError as error:
                if failure != (failure := str(error)):
                    self._limited_log.report(f"{self._receiver}: {failure}; alerts are kept until it takes them")
                wait_s = min(max(2 * wait_s, FIRST_WAIT_S), LONGEST_WAIT_S)
            except Exception as error:  # the text of any other might quote the URL
                reason = error if isinstance(error, RefusedError) else type(error).__name__
                log.error("%s: an alert was dropped: %s", self._receiver, reason)
                return
            else:
                log.info("%s was told: %r", self._receiver, alert.text)
                return
