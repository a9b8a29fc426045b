"""A child process with its own `FrameProcessor`. Threads would spend a second core on queueing for Python's lock."""

import gc
import logging
import pickle
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from logging.handlers import QueueHandler
from typing import Any

import cv2

from salnode.apps.node.processor import FrameProcessor, Publish
from salnode.system.children import SPAWN, describe_exit
from salnode.system.rate_limited_log import RateLimitedLog
from salnode.vision.warmup import warm_up
from salnode.wire.messages.bodies import Buffer

log = logging.getLogger(__name__)

_READ_BYTES = _JOINED_BYTES = 1 << 17
_EXIT_S = 0.5


class WorkerProcess:
    """Starts the process, and waits until it is ready. Any thread may use it; they take turns."""

    def __init__(self, publish: Publish) -> None:
        self._publish, self._lock = publish, threading.Lock()
        ours, theirs = socket.socketpair()
        self._channel = _Channel(ours)
        with theirs:
            self._process = SPAWN.Process(target=_serve, args=(theirs, log.getEffectiveLevel()), daemon=True)
            self._process.start()
        with self._explaining_death():
            self._answer()

    def call(self, method: Callable[..., Any], *arguments: Any) -> Any:
        """Run a method of its `FrameProcessor`. Its messages, logs and errors are relayed here. `OSError` if dead."""
        with self._lock, self._explaining_death():
            self._channel.send(method, arguments)
            return self._answer()

    def close(self) -> None:
        self._process.kill()
        self._process.join()

    @contextmanager
    def _explaining_death(self) -> Iterator[None]:
        try:
            yield
        except ConnectionError:
            self._process.join(_EXIT_S)
            if (status := self._process.exitcode) is None:
                raise
            raise ConnectionError(f"its process {describe_exit(status)}") from None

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
        """Arrays and any `PickleBuffer` in the message follow its pickle, uncopied if they are large."""
        buffers: list[pickle.PickleBuffer] = []
        body = pickle.dumps(message, 5, buffer_callback=buffers.append)
        head = pickle.dumps((body, [buffer.raw().nbytes for buffer in buffers]))
        pieces: list[Buffer] = [len(head).to_bytes(8, "little") + head, *(buffer.raw() for buffer in buffers)]
        # The reader is woken for each write, which costs more than copying a small frame.
        for piece in [b"".join(pieces)] if sum(map(len, pieces)) < _JOINED_BYTES else pieces:
            self._peer.sendall(piece)

    def receive(self) -> Any:
        body, sizes = pickle.loads(self._read(int.from_bytes(self._read(8), "little")))
        return pickle.loads(body, buffers=[self._read(size) for size in sizes])

    def _read(self, size: int) -> bytearray:
        data = bytearray(size)
        if self._reader.readinto(data) != size:
            raise ConnectionError("its process has ended")
        return data


def _serve(parent: socket.socket, log_level: int) -> None:
    class Relay(QueueHandler):
        def enqueue(self, record: logging.LogRecord) -> None:
            channel.send("log", record)

    channel = _Channel(parent)
    logging.basicConfig(level=log_level, format="%(message)s", handlers=[Relay(None)])  # type: ignore[arg-type]
    cv2.setNumThreads(1)
    warm_up()
    gc.freeze()
    processor = FrameProcessor(lambda messages: channel.send("publish", messages), RateLimitedLog(log))
    with suppress(OSError):
        channel.send("return", None)
        while True:
            method, arguments = channel.receive()
            try:
                channel.send("return", method(processor, *arguments))
            except ValueError as error:
                channel.send("refuse", error)
            del arguments  # or an idle worker would keep its last frame
