"""Receiving from several senders at once, whatever happens to them."""

import math
from collections.abc import Callable, Iterable
from contextlib import suppress

import zmq

from salnode.wire.endpoints import Endpoint
from salnode.wire.messages.bodies import Buffer
from salnode.wire.messages.frames import MAX_FRAME_BYTES
from salnode.wire.transport.links import CHECK_EVERY_S, Link
from salnode.wire.transport.sockets import Socket, Sockets, receive_parts, send_parts


class Receiver:
    """A SUB socket for each endpoint, which connects unless it says `bind:`. For use by one thread at a time.

    `on_broken` is told the reason whenever a working connection had to be made anew.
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
        self._sockets, self._on_broken, self._queue, self._max_part = sockets, on_broken, queue, max_part
        self._inputs: dict[Socket, tuple[str, int, bytes | None]] = {}
        self._links: list[Link] = []
        self._poller = zmq.Poller()
        for endpoint, name in {Endpoint.parse(name, bind=False): name for name in endpoints}.items():
            self.add(name, endpoint)

    def add(
        self,
        name: str,
        endpoint: Endpoint,
        kind: int = zmq.SUB,
        *,
        reply: bytes | None = None,
        keyless: bool = False,
        advice: str = "",
    ) -> Link:
        """Open one more socket, of any kind. Each of its messages is answered at once with `reply`, if given."""
        link = Link(
            self._sockets,
            kind,
            endpoint,
            queue=self._queue,
            max_part=self._max_part,
            on_broken=self._on_broken,
            keyless=keyless,
            advice=advice,
        )
        self._links.append(link)
        self._inputs[link.socket] = name, kind, reply
        self._poller.register(link.socket, int(zmq.POLLIN))
        return link

    def subscribe(self, prefixes: Iterable[bytes]) -> None:
        """Start receiving the topics that begin with any of these."""
        for prefix in prefixes:
            for socket in self._inputs:
                socket.subscribe(prefix)

    def unsubscribe(self, prefix: bytes) -> None:
        for socket in self._inputs:
            socket.unsubscribe(prefix)

    def receive(self, timeout_s: float) -> list[tuple[str, list[Buffer]]]:
        """One (name, message) from each socket that has any; none after `timeout_s`, and perhaps sooner."""
        for link in self._links:
            link.check()
        ready = self._poller.poll(math.ceil(1000 * max(0, min(timeout_s, CHECK_EVERY_S))))
        return [self._take(socket) for socket, _ in ready]

    def _take(self, socket: Socket) -> tuple[str, list[Buffer]]:
        name, kind, reply = self._inputs[socket]
        parts = receive_parts(socket)
        if reply is None:
            return name, parts
        # A request follows its sender's address, perhaps a request id, and an empty part. All of those go back.
        start = next((at + 1 for at, part in enumerate(parts) if not part), 1) if kind == zmq.ROUTER else 0
        with suppress(zmq.Again):  # the sender has gone, or reads no replies
            send_parts(socket, [*parts[:start], reply])
        return name, parts[start:]
