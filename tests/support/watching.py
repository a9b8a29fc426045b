"""Speaking to the viewer's server as its page does."""

import asyncio
from contextlib import asynccontextmanager

import aiohttp

from tests.support.processes import DEADLINE_S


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
