"""Passes what the nodes say on to the connected pages."""

import asyncio
import itertools
from collections import deque
from collections.abc import Iterable
from typing import Any

import msgspec
from aiohttp import WSCloseCode, WSMsgType, web

from salnode.apps.viewer.browser import MAX_EVENTS, Browser, Drawn, Watch
from salnode.apps.viewer.feed import Feed
from salnode.result import Event
from salnode.settings import PRESETS, Settings
from salnode.wire.security import Security

TICKS_A_SECOND = 5
_MAX_MESSAGE_BYTES = 16 << 10
_HEARTBEAT_S = 20
_MESSAGES = msgspec.json.Decoder(Watch | Drawn)


class Hub:
    """Lives in one event loop."""

    def __init__(self) -> None:
        self.feeds: dict[str, Feed] = {}
        self._browsers: set[Browser] = set()
        self._events: deque[Event] = deque(maxlen=MAX_EVENTS)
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
            events = [event for feed in self.feeds.values() for event in feed.subscriber.events()]
            self._events.extend(events)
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
        hello = {"declarations": Settings.declarations(), "presets": list(PRESETS), "events": list(self._events)}
        sending = asyncio.create_task(browser.keep_sending(hello))
        self._browsers.add(browser)
        try:
            async for message in socket:
                if message.type is WSMsgType.TEXT:
                    browser.receive(heard := _MESSAGES.decode(message.data))
                    if isinstance(heard, Watch):
                        self._subscribe()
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

    def _subscribe(self) -> None:
        for address, feed in self.feeds.items():
            requested = [browser.wanted(address) for browser in self._browsers]
            feed.want(None if None in requested else frozenset(name for cameras in requested for name in cameras or ()))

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
