"""Receiving from several publishers at once, whatever happens to them."""

import math
import time
from collections.abc import Callable, Iterable

import zmq
from zmq.utils.monitor import recv_monitor_message

from salnode.wire.bodies import Buffer
from salnode.wire.endpoints import Endpoint
from salnode.wire.frames import MAX_FRAME_BYTES
from salnode.wire.sockets import Socket, Sockets, receive_parts

_CHECK_EVERY_S = 0.25


class _Link:
    """A connecting socket. After a peer breaks the protocol, ZeroMQ hangs up and never tries again by itself."""

    def __init__(self, sockets: Sockets, socket: Socket, address: str) -> None:
        self.socket, self.address = socket, address
        self._reports = sockets.monitor(socket, zmq.EVENT_DISCONNECTED | zmq.EVENT_CONNECT_RETRIED)
        self._hung_up = False

    def abandoned(self) -> bool:
        """Whether a hang-up seen at the last check has been followed by no new attempt."""
        abandoned, self._hung_up = self._hung_up, False
        while self._reports.poll(0):
            abandoned = False
            self._hung_up = recv_monitor_message(self._reports)["event"] == zmq.EVENT_DISCONNECTED
        return abandoned

    def reconnect(self) -> None:
        self.socket.disconnect(self.address)
        self.socket.connect(self.address)


class Inlets:
    """A SUB socket for each endpoint, which connects unless it says `bind:`. For use by one thread at a time.

    `on_broken` is told the reason whenever a connection had to be made anew.
    """

    def __init__(
        self,
        sockets: Sockets,
        endpoints: Iterable[str],
        on_broken: Callable[[str], None],
        *,
        queue: int = 8,
        max_part: int = MAX_FRAME_BYTES,
    ) -> None:
        self._on_broken, self._max_part = on_broken, max_part
        self._names: dict[Socket, str] = {}
        self._links: list[_Link] = []
        self._poller = zmq.Poller()
        self._next_check = 0.0
        for endpoint, name in {Endpoint.parse(name, bind=False): name for name in endpoints}.items():
            socket = sockets.open(zmq.SUB, endpoint, queue=queue, max_part=max_part)
            self._names[socket] = name
            self._poller.register(socket, int(zmq.POLLIN))
            if not endpoint.bind:
                self._links.append(_Link(sockets, socket, endpoint.address))

    def subscribe(self, prefixes: Iterable[bytes]) -> None:
        """Start receiving the topics that begin with any of these."""
        for prefix in prefixes:
            for socket in self._names:
                socket.subscribe(prefix)

    def receive(self, timeout_s: float) -> list[tuple[str, list[Buffer]]]:
        """One (endpoint, message) from each socket that has any; none after `timeout_s`, and perhaps sooner."""
        if (now := time.monotonic()) >= self._next_check:
            self._next_check = now + _CHECK_EVERY_S
            self._repair()
        ready = self._poller.poll(math.ceil(1000 * max(0, min(timeout_s, _CHECK_EVERY_S))))
        return [(self._names[socket], receive_parts(socket)) for socket, _ in ready]

    def _repair(self) -> None:
        for link in self._links:
            if link.abandoned():
                link.reconnect()
                self._on_broken(
                    f"{link.address} sent a part above the limit of {self._max_part >> 20} MiB, "
                    "or is not a ZeroMQ publisher"
                )
