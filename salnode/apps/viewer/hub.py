"""Passes what the nodes say on to the connected pages."""

import asyncio
import itertools
import time
from collections import deque
from collections.abc import Iterable
from typing import Any

import msgspec
from aiohttp import WSCloseCode, WSMsgType, web

from salnode.apps.viewer.browser import MAX_EVENTS, Browser, Dismiss, Drawn, Watch
from salnode.apps.viewer.feed import Feed
from salnode.apps.viewer.pump import Cameras
from salnode.kinds import KINDS
from salnode.settings import PRESETS, Settings
from salnode.wire.security import Security

TICKS_A_SECOND = 5
_MAX_MESSAGE_BYTES = 16 << 10
_HEARTBEAT_S = 20
_MESSAGES = msgspec.json.Decoder(Watch | Drawn | Dismiss)


class Hub:
    """Lives in one event loop. `starting` says that the nodes are being started beside the viewer."""

    def __init__(self, starting: bool = False) -> None:
        self._starting = starting
        self.feeds: dict[str, Feed] = {}
        self._browsers: set[Browser] = set()
        self.events: deque[dict[str, Any]] = deque(maxlen=MAX_EVENTS)
        self._status: dict[str, Any] = {"nodes": [], "cameras": []}

    def listen(self, addresses: Iterable[str], security: Security) -> None:
        loop = asyncio.get_running_loop()
        for address in dict.fromkeys(addresses):
            self.feeds[address] = Feed(
                address, security, lambda *frame: loop.call_soon_threadsafe(self._offer_frame, *frame)
            )

    async def keep_reporting(self) -> None:
        """Pass on events as they come and the status once a second, until cancelled."""
        for tick in itertools.count():
            events = [
                {"node": address, "heard_s": time.time(), **msgspec.to_builtins(event)}
                for address, feed in self.feeds.items()
                for event in feed.subscriber.events()
            ]
            self.events.extend(events)
            for browser in self._browsers if events else ():
                browser.offer_events(events)
            if tick % TICKS_A_SECOND == 0:
                self._offer_status()
            await asyncio.sleep(1 / TICKS_A_SECOND)

    async def serve_page(self, request: web.Request) -> web.WebSocketResponse:
        """The WebSocket of one page, for as long as it stays."""
        socket = web.WebSocketResponse(compress=False, heartbeat=_HEARTBEAT_S, max_msg_size=_MAX_MESSAGE_BYTES)
        await socket.prepare(request)
        browser = Browser(socket)
        browser.offer_status(self._status)
        hello = {
            "declarations": Settings.declarations(),
            "presets": list(PRESETS),
            "kinds": KINDS,
            "nodes": list(self.feeds),
            "starting": self._starting,
            "events": list(self.events),
        }
        sending = asyncio.create_task(browser.keep_sending(hello))
        self._browsers.add(browser)
        try:
            async for message in socket:
                if message.type is WSMsgType.TEXT:
                    self._hear(browser, _MESSAGES.decode(message.data))
        except msgspec.DecodeError:
            await socket.close(code=WSCloseCode.UNSUPPORTED_DATA)
        finally:
            sending.cancel()
            self._browsers.remove(browser)
            self._subscribe()
        return socket

    def close(self) -> None:
        for feed in self.feeds.values():
            feed.close()

    def _hear(self, browser: Browser, message: Watch | Drawn | Dismiss) -> None:
        if not isinstance(message, Dismiss):
            browser.receive(message)
        elif feed := self.feeds.get(message.source[0]):
            feed.roster.dismiss(message.source[1])
        if isinstance(message, Watch):
            self._subscribe()

    def _subscribe(self) -> None:
        for address, feed in self.feeds.items():
            feed.pictures.want(_union([browser.wanted(address, paused=False) for browser in self._browsers]))
            feed.paths.want(_union([browser.wanted(address, paused=True) for browser in self._browsers]))

    def _offer_frame(self, node: str, camera: str, frame: bytes) -> None:
        for browser in self._browsers:
            browser.offer_frame((node, camera), frame)

    def _offer_status(self) -> None:
        described = [feed.describe() for feed in self.feeds.values()]
        self._status = {
            "nodes": [node for node, _ in described],
            "cameras": [camera for _, cameras in described for camera in cameras],
        }
        for browser in self._browsers:
            browser.offer_status(self._status)


def _union(requested: list[Cameras]) -> Cameras:
    return None if None in requested else frozenset(name for cameras in requested for name in cameras or ())
