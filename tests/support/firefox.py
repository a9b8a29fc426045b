"""Headless Firefox, driven through WebDriver BiDi. Playwright drives only its own build of Firefox."""

import asyncio
import itertools
import json
import re
import shutil
from contextlib import asynccontextmanager

import aiohttp

from tests.support.processes import DEADLINE_S, Process

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")


class FirefoxPage:
    """One tab. `errors` are those of its scripts."""

    def __init__(self, socket):
        self._socket, self._ids, self.errors = socket, itertools.count(1), []

    async def command(self, method, **params):
        await self._socket.send_json({"id": (number := next(self._ids)), "method": method, "params": params})
        while (message := await self._socket.receive_json(timeout=DEADLINE_S)).get("id") != number:
            if message["params"].get("type") == "javascript":
                self.errors.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]

    async def start(self):
        await self.command("session.new", capabilities={})
        await self.command("session.subscribe", events=["log.entryAdded"])
        self.context = (await self.command("browsingContext.create", type="tab"))["context"]

    async def goto(self, url):
        await self.command("browsingContext.navigate", context=self.context, url=url, wait="complete")

    async def evaluate(self, expression):
        """Its value as JSON has it, or `None` if it throws."""
        script, target = f"JSON.stringify({expression})", {"context": self.context}
        outcome = await self.command("script.evaluate", expression=script, target=target, awaitPromise=False)
        return json.loads(outcome.get("result", {}).get("value", "null"))

    async def wait_for(self, expression):
        for _ in range(10 * DEADLINE_S):
            if value := await self.evaluate(expression):
                return value
            await asyncio.sleep(0.1)
        raise AssertionError(f"waited for {expression}; errors: {self.errors}")

    async def click(self, selector):
        """With the mouse, in the middle of the element, once it shows."""
        box = await self.wait_for(
            f"(box => box.width && box)(document.querySelector({selector!r}).getBoundingClientRect())"
        )
        actions = [
            {"type": "pointerMove", "x": round(box["x"] + box["width"] / 2), "y": round(box["y"] + box["height"] / 2)},
            *({"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")),
        ]
        mouse = {"type": "pointer", "id": "mouse", "actions": actions}
        await self.command("input.performActions", context=self.context, actions=[mouse])


@asynccontextmanager
async def open_firefox(profile):
    """`profile` is an empty folder. Remote control switches off Firefox's own updates and reports."""
    with Process("--headless", "--profile", profile, "--remote-debugging-port", 0, program=[FIREFOX]) as firefox:
        firefox.wait_for_log("WebDriver BiDi listening on")
        address = re.search(r"listening on (ws://\S+)", firefox.stderr)[1]
        async with aiohttp.ClientSession() as session, session.ws_connect(f"{address}/session") as socket:
            await (page := FirefoxPage(socket)).start()
            yield page
