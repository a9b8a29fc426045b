"""Watching a socket's connections: saying why one failed, and making it again where ZeroMQ would not."""

import itertools
import logging
import time
from collections.abc import Callable
from contextlib import suppress

import zmq
from zmq.utils.monitor import recv_monitor_message

from salnode.system.rate_limited_log import RateLimitedLog
from salnode.wire.endpoints import Endpoint
from salnode.wire.messages.bodies import Buffer
from salnode.wire.transport.sockets import Sockets, bound_address, source_descriptor

log = logging.getLogger(__name__)

CHECK_EVERY_S = 0.25
_OPENED = zmq.EVENT_CONNECTED | zmq.EVENT_ACCEPTED
_FAULTS = zmq.EVENT_HANDSHAKE_FAILED_AUTH | zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL | zmq.EVENT_HANDSHAKE_FAILED_NO_DETAIL
_WATCHED = _OPENED | _FAULTS | zmq.EVENT_HANDSHAKE_SUCCEEDED | zmq.EVENT_DISCONNECTED


class Link:
    """A socket whose owner calls `check` now and then.

    After a refused handshake or an oversize part, a connecting socket never tries again by itself. `on_broken` is
    told of each such part. `advice` is logged when a peer seems to have the wrong kind of socket.
    """

    def __init__(
        self,
        sockets: Sockets,
        kind: int,
        endpoint: Endpoint,
        *,
        queue: int,
        max_part: int,
        on_broken: Callable[[str], None] | None = None,
        keyless: bool = False,
        advice: str = "",
    ) -> None:
        # Retries are reported ten times a second, which would pile up for an owner that seldom checks.
        events = _WATCHED | (zmq.EVENT_CONNECT_RETRIED if on_broken else 0)
        self.socket = sockets.open(kind, endpoint, queue=queue, max_part=max_part, keyless=keyless, events=events)
        self.address = bound_address(self.socket) if endpoint.bind else endpoint.address
        self._reports = sockets.reports[self.socket]
        self._bind, self._on_broken, self._advice = endpoint.bind, on_broken, advice
        self._keyed = sockets.security.keys is not None and not keyless
        self._oversize = f"sent a part above the limit of {max_part >> 20} MiB"
        self._limited_log = RateLimitedLog(log)
        self._handshaking: list[int] = []  # the descriptors of connections whose handshake is not over
        self._connections: dict[int, int] = {}  # a number for each open one, since descriptors are used again
        self._numbers = itertools.count(1)
        self._fault = 0
        self._hung_up = self._was_working = False
        self._next_check_s = 0.0

    def check(self) -> None:
        """Act on what has happened since the last check. It costs nothing to call it often."""
        if (now_s := time.monotonic()) < self._next_check_s:
            return
        self._next_check_s = now_s + CHECK_EVERY_S
        abandoned, self._hung_up = self._hung_up, False
        if not self._read_reports() and abandoned and not self._bind:
            with suppress(zmq.ZMQError):  # ZeroMQ may have forgotten the address already
                self.socket.disconnect(self.address)
            self.socket.connect(self.address)
            if self._was_working and self._on_broken:
                self._on_broken(f"{self.address} {self._oversize}, or broke ZeroMQ's protocol")

    def connection(self, part: Buffer) -> int:
        """A number for the connection that brought a message. It is 0 if that has closed, or if this end connects."""
        if not self._bind:
            return 0
        if (descriptor := source_descriptor(part)) not in self._connections:
            self._read_reports()
        return self._connections.get(descriptor, 0)

    def is_open(self, connection: int) -> bool:
        """Whether the peer of a `connection` is still there."""
        if not self._bind:
            return bool(self._connections)
        self._read_reports()
        return connection in self._connections.values()

    def _read_reports(self) -> bool:
        """Whether there were any."""
        heard = False
        while self._reports.poll(0):
            report = recv_monitor_message(self._reports)
            self._note(report["event"], report["value"])
            heard = True
        return heard

    def _note(self, event: int, descriptor: int) -> None:
        self._hung_up = event == zmq.EVENT_DISCONNECTED
        if event & _OPENED:
            self._handshaking.append(descriptor)
            self._connections[descriptor] = next(self._numbers)
        elif event == zmq.EVENT_HANDSHAKE_SUCCEEDED:
            del self._handshaking[:1]  # this report does not say which
        elif event & _FAULTS:
            self._fault = event
        elif self._hung_up:
            self._connections.pop(descriptor, None)
            self._was_working = descriptor not in self._handshaking
            if not self._was_working:
                self._handshaking.remove(descriptor)
                self._limited_log.report(f"a handshake failed at {self.address}: {self._handshake_fault()}")
            elif self._bind and self._on_broken:
                # A listening socket reports both in the same way.
                self._limited_log.report(f"a sender at {self.address} has left, or {self._oversize}")
            self._fault = 0

    def _handshake_fault(self) -> str:
        if self._fault == zmq.EVENT_HANDSHAKE_FAILED_AUTH:
            return "the peer's key is not allowed" if self._bind else "the peer does not allow our key"
        if not self._keyed:
            if self._fault == zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL:
                return "the peer uses keys, and this end has none"
            doubt = "hung up; perhaps it uses keys, or " if self._fault else ""
            return f"the peer {doubt}has another kind of socket{self._advice}"
        if self._bind:
            return "the peer has no keys, or expects another key than ours"
        return "the peer has no keys, or another key than expected; tcp://NAME@HOST:PORT names its key"
