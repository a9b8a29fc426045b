"""The viewer's server, spoken to as the page speaks to it."""

import asyncio
import json
import socket
import struct

import aiohttp
import pytest

from salnode.result import Result
from salnode.wire.messages.results import pack_part
from salnode.wire.messages.topics import PARTS, topic
from salnode.wire.transport.publisher import Publisher
from salnode.wire.transport.sockets import Sockets
from tests.support.processes import DEADLINE_S, free_endpoint, run_salnode, wait_until
from tests.support.watching import watching


@pytest.fixture
def node(closing):
    """Only a node's output socket, so that a test decides what is sent and sees who subscribes."""
    return Publisher(closing(Sockets()), free_endpoint(), queue=1000)


def previews(node):
    return {prefix for prefix in node.subscriptions() if prefix.startswith(b"preview/")}


def publish(node, number):
    result = Result(camera="front", seq=number, stamp_ns=number, width=number, height=1, preview=bytes(50_000))
    for part in ("path", "regions", "contours", "preview"):
        node.send([[topic(PARTS[part], "front"), pack_part(part, result)]])


async def next_number(page, node):
    """Take a frame and acknowledge it."""
    while isinstance(data := (await page.receive(DEADLINE_S)).data, str):
        pass
    await page.send_json({"type": "drawn", "source": [node.address, "front"]})
    return json.loads(data[4 : 4 + struct.unpack_from("<I", data)[0]])["width"]


def test_previews_are_asked_for_only_while_someone_watches(node, start_viewer):
    viewer = start_viewer("--input", node.address)
    wait_until(lambda: b"status/" in node.subscriptions())
    assert set(node.subscriptions()) == {b"status/", b"events/"}

    async def browse():
        async with watching(viewer) as page:
            for wish, expected in [
                ({}, {b"preview/"}),
                ({"only": [node.address, "a/b"]}, {b"preview/a%2Fb/"}),
                ({"paused": True}, set()),
                ({}, {b"preview/"}),
            ]:
                await page.send_json({"type": "watch", **wish})
                await asyncio.to_thread(wait_until, lambda expected=expected: previews(node) == expected)

    asyncio.run(browse())
    wait_until(lambda: set(node.subscriptions()) == {b"status/", b"events/"})


def test_a_slow_browser_skips_frames_and_holds_up_nobody(node, start_viewer):
    viewer = start_viewer("--input", node.address)

    async def browse():
        async with watching(viewer) as slow:
            await asyncio.to_thread(wait_until, lambda: len(node.subscriptions()) == 6)
            async with watching(viewer) as quick:
                for _ in range(3):  # hello and two statuses: by then its own wish has been heard
                    await quick.receive(DEADLINE_S)
                for number in range(1, 51):
                    publish(node, number)
                    assert await next_number(quick, node) == number
            assert [await next_number(slow, node), await next_number(slow, node)] == [1, 50]

    asyncio.run(browse())


def test_bad_requests_and_messages_are_refused_cleanly(node, start_viewer):
    viewer = start_viewer("--input", node.address)

    async def browse():
        async with aiohttp.ClientSession() as session:
            for command, status, reason in [
                ("{", 400, "truncated"),
                (json.dumps({"node": node.address, "op": "reboot"}), 400, "op"),
                (json.dumps({"node": free_endpoint(), "op": "get"}), 400, "does not listen"),
                (json.dumps({"node": node.address, "op": "get"}), 502, "silent"),
            ]:
                async with session.post(f"{viewer.url}control", data=command) as response:
                    assert response.status == status
                    assert reason in await response.text()
        async with watching(viewer) as page:
            await page.send_str("nonsense")
            async for _ in page:
                pass
            assert page.close_code == aiohttp.WSCloseCode.UNSUPPORTED_DATA

    asyncio.run(browse())
    assert viewer.stop() == 0
    assert "Traceback" not in viewer.stderr


@pytest.mark.parametrize(
    ("endpoint", "reason"), [("5556", "not an endpoint"), ("tcp://127.0.0.1:*", "connects to nodes")]
)
def test_a_bad_input_gives_one_line(endpoint, reason):
    ended = run_salnode("view", "--port", 0, "--input", endpoint)
    assert (ended.returncode, len(ended.stderr.splitlines())) == (1, 1)
    assert reason in ended.stderr


def test_a_port_in_use_gives_one_line():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        ended = run_salnode("view", "--port", taken.getsockname()[1], "--input", free_endpoint())
    assert (ended.returncode, len(ended.stderr.splitlines())) == (1, 1)
    assert "already in use" in ended.stderr
