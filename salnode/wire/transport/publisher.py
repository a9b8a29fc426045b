"""Publishing, and knowing who listens."""

import threading
from collections import deque
from collections.abc import Sequence

import zmq

from salnode.wire.endpoints import Endpoint
from salnode.wire.messages.bodies import Buffer
from salnode.wire.transport.links import Link
from salnode.wire.transport.sockets import Sockets, send_parts

_MAX_SUBSCRIPTION_BYTES = 8192
_MAX_UNANSWERED = 256
_EVENTS, _READABLE = int(zmq.EVENTS), int(zmq.POLLIN)


class Publisher:
    """An XPUB socket, which binds unless its endpoint says `connect:`. Any thread may use it, and it never blocks.

    A subscriber that falls `queue` messages behind loses the newer ones, and costs nobody else anything.
    """

    def __init__(self, sockets: Sockets, endpoint: str, *, queue: int) -> None:
        place = Endpoint.parse(endpoint, bind=True)
        self._link = Link(sockets, zmq.XPUB, place, queue=queue, max_part=_MAX_SUBSCRIPTION_BYTES)
        self._socket, self.address = self._link.socket, self._link.address
        self._lock = threading.Lock()
        self._prefixes: set[bytes] = set()
        self._new: deque[bytes] = deque(maxlen=_MAX_UNANSWERED)
        self._closed = False

    def subscriptions(self) -> tuple[bytes, ...]:
        """The prefixes that someone wants now, ready for `topic.startswith`."""
        with self._lock:
            if self._closed:
                return ()
            self._link.check()
            while int(self._socket.get(_EVENTS)) & _READABLE:
                notice = self._socket.recv()
                if notice[:1] == b"\x01":
                    self._prefixes.add(notice[1:])
                    self._new.append(notice[1:])
                elif notice[:1] == b"\x00":
                    self._prefixes.discard(notice[1:])
            return tuple(self._prefixes)

    def new_subscriptions(self) -> list[bytes]:
        """The prefixes that have been subscribed to since the last call."""
        self.subscriptions()
        with self._lock:
            return [self._new.popleft() for _ in range(len(self._new))]

    def send(self, messages: Sequence[Sequence[Buffer]]) -> None:
        """Publish some messages. Sent together, they can share one write."""
        with self._lock:
            for parts in () if self._closed else messages:
                send_parts(self._socket, parts)

    def close(self) -> None:
        """Ignore further use, so that the socket can be closed while other threads are still at work."""
        with self._lock:
            self._closed = True
