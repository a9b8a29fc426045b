"""Speaking to the viewer's server as its page does."""

import asyncio
import json
import urllib.error
import urllib.request
from contextlib import asynccontextmanager

import aiohttp

from tests.support.processes import DEADLINE_S


def fetch(url, question=None, **headers):
    """The status and the body. With a `question`, it is a POST of that as JSON."""
    request = urllib.request.Request(url, None if question is None else json.dumps(question).encode(), headers)
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
            return response.status, response.read()
    except urllib.error.HTTPError as error:
        return error.code, error.read()


@asynccontextmanager
async def watching(viewer):
    async with aiohttp.ClientSession() as session, session.ws_connect(f"{viewer.url}live") as page:
        await page.send_json({"type": "watch"})
        yield page


def next_picture(viewer):
    """The first frame that a newly opened page would be sent."""

    async def watch():
        async with watching(viewer) as page:
            while isinstance(data := (await page.receive()).data, str):
                pass
            return data

    return asyncio.run(asyncio.wait_for(watch(), DEADLINE_S))
