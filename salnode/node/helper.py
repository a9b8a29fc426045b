"""A further process with an `Analyst` of its own. Threads would spend a second core on queueing for Python's lock."""

import gc
import logging
import pickle
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from logging.handlers import QueueHandler
from typing import Any

import cv2

from salnode.children import SPAWN
from salnode.node.analyst import Analyst, Publish
from salnode.warming import warm_up
from salnode.wire.complaints import Complaints

log = logging.getLogger(__name__)

_READ_BYTES = 1 << 18


class Helper:
    """Starts the process, and waits until it is ready. Any thread may use it; they take turns."""

    def __init__(self, publish: Publish) -> None:
        self._publish, self._lock = publish, threading.Lock()
        ours, theirs = socket.socketpair()
        self._channel = _Channel(ours)
        with theirs:
            self._process = SPAWN.Process(target=_serve, args=(theirs, log.getEffectiveLevel()), daemon=True)
            self._process.start()
        self._answer()

    def call(self, method: Callable[..., Any], *arguments: Any) -> Any:
        """Run a method of its `Analyst`. What that publishes, logs and refuses happens here. `OSError` if dead."""
        with self._lock:
            self._channel.send(method, arguments)
            return self._answer()

    def close(self) -> None:
        self._process.kill()
        self._process.join()

    def _answer(self) -> Any:
        while True:
            match self._channel.receive():
                case "publish", messages:
                    self._publish(messages)
                case "log", record:
                    logging.getLogger(record.name).handle(record)
                case "refuse", error:
                    raise error
                case "return", value:
                    return value


class _Channel:
    """Pickles over a socket pair. `multiprocessing.Pipe` would read a large frame in many pieces, and copy each."""

    def __init__(self, peer: socket.socket) -> None:
        self._peer, self._reader = peer, peer.makefile("rb", _READ_BYTES)

    def send(self, *message: Any) -> None:
        body = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
        self._peer.sendall(len(body).to_bytes(8, "little") + body)

    def receive(self) -> Any:
        size = int.from_bytes(self._reader.read(8), "little")
        if len(body := self._reader.read(size)) < max(size, 1):
            raise ConnectionError("its process has ended")
        return pickle.loads(body)


def _serve(parent: socket.socket, log_level: int) -> None:
    class Relay(QueueHandler):
        def enqueue(self, record: logging.LogRecord) -> None:
            channel.send("log", record)

    channel = _Channel(parent)
    logging.basicConfig(level=log_level, format="%(message)s", handlers=[Relay(None)])  # type: ignore[arg-type]
    cv2.setNumThreads(1)
    warm_up()
    gc.freeze()
    analyst = Analyst(lambda messages: channel.send("publish", messages), Complaints(log))
    with suppress(OSError):
        channel.send("return", None)
        while True:
            method, arguments = channel.receive()
            try:
                channel.send("return", method(analyst, *arguments))
            except ValueError as error:
                channel.send("refuse", error)
            del arguments  # or an idle helper would keep its last frame
