"""Every ZeroMQ socket is made here, so that all get the same limits, keys and clear errors."""

import errno
import os
import socket as os_socket
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import zmq

from salnode.wire.endpoints import Endpoint
from salnode.wire.messages.bodies import Buffer
from salnode.wire.security import LOOPBACK_ONLY, Security

if TYPE_CHECKING:
    from salnode.wire.security.curve import Curve

Socket = zmq.Socket[bytes]

# Plain integers, because pyzmq's enum arithmetic costs more than sending a small part.
_LAST, _MORE = int(zmq.DONTWAIT), int(zmq.DONTWAIT | zmq.SNDMORE)
# TCP's own keepalive finds a dead link; ZeroMQ's heartbeats can abort the process (libzmq#4767).
_KEEPALIVE = {zmq.TCP_KEEPALIVE: 1, zmq.TCP_KEEPALIVE_IDLE: 1, zmq.TCP_KEEPALIVE_INTVL: 1, zmq.TCP_KEEPALIVE_CNT: 3}
# Keepalive does not run while data is unacknowledged, and the waits between retransmissions grow to minutes.
_UNACKNOWLEDGED_MS = 4000
_LINGER_MS = 300
_CONNECT_TIMEOUT_MS = 2000


class Sockets:
    """One owner's sockets. Closing it sends what it briefly can, then frees their ports."""

    def __init__(self, security: Security = LOOPBACK_ONLY) -> None:
        self.security = security
        self.reports: dict[Socket, Socket] = {}
        self._curve = None if security.keys is None else _load_curve(security.keys)
        self._context: zmq.Context[Socket] = zmq.Context()
        self._sockets: list[Socket] = []

    def open(
        self, kind: int, endpoint: Endpoint, *, queue: int, max_part: int, keyless: bool = False, events: int = 0
    ) -> Socket:
        """A socket that holds `queue` messages for each peer, and hangs up on one that sends a larger part.

        `keyless` says that its peers cannot use keys. Its `events` can be read from `reports[socket]`.
        """
        self.security.check(endpoint, keyless)
        socket = self._make(kind)
        if self._curve and not keyless:
            self._curve.protect(socket, endpoint)
        if events:
            self.reports[socket] = self._monitor(socket, events)
        socket.sndhwm, socket.rcvhwm = queue, queue
        if kind == zmq.SUB:
            socket.sndhwm = 0  # subscriptions are messages too, and none may be dropped
        socket.maxmsgsize = max_part
        socket.connect_timeout = _CONNECT_TIMEOUT_MS
        socket.tcp_maxrt = _UNACKNOWLEDGED_MS
        socket.ipv6 = endpoint.host.startswith("[")
        for option, value in _KEEPALIVE.items():
            socket.set(option, value)
        if kind == zmq.XPUB:
            socket.linger = _LINGER_MS
            socket.immediate = True  # otherwise a peer that returns is first sent what went stale while it was away
        try:
            if endpoint.bind:
                _check_free(endpoint.path)
                socket.bind(endpoint.address)
            else:
                socket.connect(endpoint.address)
        except (zmq.ZMQError, OSError) as error:
            in_use = error.errno == errno.EADDRINUSE
            reason = "it is already in use" if in_use else os.strerror(error.errno or errno.EINVAL)
            action = "listen on" if endpoint.bind else "connect to"
            raise OSError(f"cannot {action} {endpoint.address}: {reason}") from None
        return socket

    def close(self) -> None:
        """Close every socket. No other thread may still be using one."""
        for socket in self._sockets:
            if not socket.closed:
                socket.monitor(None, 0)
                socket.close()
        if self._curve:
            self._curve.close()
        self._context.term()

    def __enter__(self) -> Sockets:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _make(self, kind: int) -> Socket:
        socket = self._context.socket(kind)
        socket.linger = 0
        self._sockets.append(socket)
        return socket

    def _monitor(self, socket: Socket, events: int) -> Socket:
        address = f"inproc://monitor-{len(self._sockets)}"
        socket.monitor(address, events)
        reports = self._make(zmq.PAIR)
        reports.rcvhwm = 0  # a full queue here would block ZeroMQ's own thread
        reports.connect(address)
        return reports


def _load_curve(folder: str | Path) -> Curve:
    """The authenticator brings asyncio with it, which a program without keys need not load."""
    from salnode.wire.security.curve import Curve
    from salnode.wire.security.keys import KeyFolder

    return Curve(KeyFolder(folder))


def _check_free(path: str) -> None:
    """ZeroMQ would delete whatever is at an IPC path, be it a live socket or somebody's file."""
    if not path or not Path(path).exists():
        return
    if not Path(path).is_socket():
        raise OSError(errno.EEXIST, path)
    if sys.platform != "win32":
        with os_socket.socket(os_socket.AF_UNIX) as probe:
            if probe.connect_ex(path) == 0:
                raise OSError(errno.EADDRINUSE, path)


def bound_address(socket: Socket) -> str:
    """Where a socket last bound or connected, with the port that `*` became."""
    return socket.get_string(zmq.LAST_ENDPOINT)


def send_parts(socket: Socket, parts: Sequence[Buffer]) -> None:
    """Send one message without waiting. Its parts are copied, which costs less than having pyzmq watch over them."""
    for part in parts[:-1]:
        socket.send(part, _MORE)
    socket.send(parts[-1], _LAST)


def source_descriptor(part: Buffer) -> int:
    """The file descriptor of the connection that brought one of `receive_parts`."""
    frame = memoryview(part).obj
    assert isinstance(frame, zmq.Frame)
    return int(frame.get(zmq.SRCFD))


def receive_parts(socket: Socket) -> list[Buffer]:
    """The next message, as views of ZeroMQ's own buffers."""
    parts: list[Buffer] = []
    while True:
        part = socket.recv(copy=False)
        parts.append(part.buffer)
        if not part.more:
            return parts
