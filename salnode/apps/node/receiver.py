"""From a node's input sockets, in whatever format, to its mailbox."""

import time
from collections.abc import Sequence
from typing import Any

import zmq
from msgspec.structs import replace

from salnode.apps.node.mailbox import Mailbox
from salnode.apps.node.names import CameraNames
from salnode.system.rate_limited_log import RateLimitedLog
from salnode.wire.messages.inputs import FORMATS, Input
from salnode.wire.messages.senders import Reader
from salnode.wire.messages.topics import prefixes
from salnode.wire.transport.links import Link
from salnode.wire.transport.receiver import Receiver
from salnode.wire.transport.sockets import Socket, Sockets

_SENDERS = {
    "imagezmq-reqrep": "imagezmq's default",
    "netgear": "NetGear's default",
    "netgear-reqrep": "its pattern 1",
    "netgear-pubsub": "2",
    "netgear-pushpull": "3",
}


class FrameReceiver:
    """Takes these `cameras`, or all if none is named. For use by one thread."""

    def __init__(
        self,
        sockets: Sockets,
        inputs: Sequence[Input],
        cameras: Sequence[str],
        mailbox: Mailbox[Any],
        lost_after_s: float,
        limited_log: RateLimitedLog,
    ) -> None:
        self._cameras, self._mailbox, self._limited_log = set(cameras), mailbox, limited_log
        self._receiver = Receiver(sockets, [], self._reject)
        self._readers: dict[str, tuple[Reader, Link]] = {}
        self._names = CameraNames[tuple[Link, int]](lambda sender: sender[0].is_open(sender[1]), lost_after_s)
        self._topics: dict[Socket, list[bytes]] = {}
        self.addresses: list[str] = []
        for number, source in enumerate(dict.fromkeys(inputs)):
            form = source.format
            others = [f"{name} for {sender}" for name, sender in _SENDERS.items() if FORMATS[name] != form]
            link = self._receiver.add(
                str(number),
                source.endpoint,
                zmq.SocketType[form.socket],
                reply=form.reply,
                keyless=form.keyless,
                advice=f"; --input-format is {', '.join(others)}",
            )
            self._readers[str(number)] = Reader(source, self._reject), link
            self.addresses.append(link.address)
            if form.socket == "SUB":
                # Where cameras are not chosen by topic all are taken, so that a wrong one is named in the log.
                by_topic = cameras and form.family == "salnode" and source.name is None
                self._topics[link.socket] = prefixes(["frame"], cameras) if by_topic else [b""]

    def start(self) -> None:
        """Ask the publishers for frames."""
        for socket, topics in self._topics.items():
            for topic in topics:
                socket.subscribe(topic)

    def accept(self, timeout_s: float) -> None:
        """Pass on one message from each input that has any, waiting at most this long for the first."""
        for name, message in self._receiver.receive(timeout_s):
            reader, link = self._readers[name]
            frame = reader.read(message)
            if frame and (not self._cameras or frame.camera in self._cameras):
                now_s = time.monotonic()
                camera = self._names.name((link, link.connection(message[-1])), frame.camera, now_s)
                try:
                    self._mailbox.put(replace(frame, camera=camera), now_s)
                except ValueError as error:
                    self._reject(str(error))

    def _reject(self, cause: str) -> None:
        self._mailbox.reject()
        self._limited_log.report(f"rejected a message: {cause}")
