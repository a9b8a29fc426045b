"""One connected page, and what waits to be sent to it. Nothing here grows while the page is slow."""

import asyncio
import contextlib
from collections import deque
from collections.abc import Iterable
from typing import Annotated, Any

import msgspec
from aiohttp import web
from msgspec import Meta, Struct

from salnode.apps.viewer.pump import Cameras
from salnode.wire.messages.topics import MAX_NAME_BYTES

MAX_EVENTS = 200
MAX_UNDRAWN = 8

Source = tuple[str, Annotated[str, Meta(max_length=MAX_NAME_BYTES)]]
"""A node's address and a camera's name."""


class Watch(Struct, tag="watch"):
    """The page shows one camera or all, and wants no frames while it is paused."""

    paused: bool = False
    only: Source | None = None


class Drawn(Struct, tag="drawn"):
    """The page is ready for this camera's next frame."""

    source: Source


class Dismiss(Struct, tag="dismiss"):
    """Take a dead camera off every page."""

    source: Source


class Browser:
    """Holds each camera's newest frame until the page has drawn that camera's last."""

    def __init__(self, socket: web.WebSocketResponse) -> None:
        self.socket = socket
        self._watch = Watch(paused=True)
        self._frames: dict[Source, bytes] = {}
        self._undrawn: set[Source] = set()
        self._status: dict[str, Any] | None = None
        self._events: deque[dict[str, Any]] = deque(maxlen=MAX_EVENTS)
        self._work = asyncio.Event()

    def wanted(self, node: str, paused: bool) -> Cameras:
        """The cameras of a node that this page is watching, or with `paused` the one that it is paused on."""
        if self._watch.paused != paused or (paused and self._watch.only is None):
            return frozenset()
        only = self._watch.only
        return None if only is None else frozenset([only[1]] if only[0] == node else [])

    def receive(self, message: Watch | Drawn) -> None:
        if isinstance(message, Drawn):
            self._undrawn.discard(message.source)
            self._work.set()
        else:
            self._watch = message

    def offer_frame(self, source: Source, frame: bytes) -> None:
        if not self._watch.paused and self._watch.only in (None, source):
            self._frames[source] = frame  # a replaced frame keeps its place in the queue
            self._work.set()

    def offer_status(self, status: dict[str, Any]) -> None:
        self._status = status
        listed = {(camera["node"], camera["camera"]) for camera in status["cameras"]}
        self._frames = {source: frame for source, frame in self._frames.items() if source in listed}
        self._work.set()

    def offer_events(self, events: Iterable[dict[str, Any]]) -> None:
        self._events.extend(events)
        self._work.set()

    async def keep_sending(self, hello: dict[str, Any]) -> None:
        """Until cancelled, or the page has gone."""
        with contextlib.suppress(ConnectionError):
            await self._send("hello", hello)
            while await self._work.wait():
                self._work.clear()
                if status := self._status:
                    self._status = None
                    await self._send("status", status)
                if events := list(self._events):
                    self._events.clear()
                    await self._send("events", {"events": events})
                while source := self._next_source():
                    self._undrawn.add(source)
                    await self.socket.send_bytes(self._frames.pop(source))

    def _next_source(self) -> Source | None:
        ready = (source for source in self._frames if source not in self._undrawn)
        return next(ready, None) if len(self._undrawn) < MAX_UNDRAWN else None

    async def _send(self, kind: str, fields: dict[str, Any]) -> None:
        await self.socket.send_str(msgspec.json.encode({"type": kind, **fields}).decode())
