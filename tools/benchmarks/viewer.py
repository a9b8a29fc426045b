"""Measure what a node drops with four cameras at 30 frames a second and the viewer attached.

    python -m tools.benchmarks.viewer [SOURCE] [--seconds 30]

SOURCE should be 640x480; the default is the demo scene. Cameras, node and viewer are processes on this machine.
The page is watched two ways: by a client that takes every frame and draws nothing, which stands for a browser on
another machine, and by Chromium here, drawing in software. It needs the `test` extra, and chromium on the PATH.
"""

import asyncio
import json
import os
import struct
import time
from collections.abc import Callable
from contextlib import ExitStack

import aiohttp
import click
import psutil

from salnode import Subscriber
from tests.support.chromium import open_chromium, page_address
from tests.support.processes import DEADLINE_S, NodeProcess, Process, free_endpoint, wait_until
from tools.usage import cpu_seconds

FPS = 30
SETTLE_S = 3
MAX_DROPPED = 0.01
COUNT_FRAMES = """
    const decode = createImageBitmap;
    window.framesShown = 0;
    window.createImageBitmap = (jpeg) => decode(jpeg).finally(() => framesShown++);
"""


def measure(name: str, results: Subscriber, pids: list[int], seconds: float, shown: Callable[[], int]) -> bool:
    """Print one row for the span between two of the node's statuses, and say whether it dropped few enough."""

    def sample() -> list[float]:
        status = results.receive_status(DEADLINE_S)
        cpu_s = [cpu_seconds(psutil.Process(pid)) for pid in pids]
        return [status.uptime_s, status.received, status.dropped, shown(), *cpu_s]

    time.sleep(SETTLE_S)
    before = sample()
    time.sleep(seconds)
    span_s, received, dropped, frames, *cpu_s = (now - then for now, then in zip(sample(), before, strict=True))
    cells = [f"{received / span_s:.1f}", f"{dropped / received:.2%}", f"{frames / span_s:.1f}"]
    click.echo(f"| {' | '.join([name, *cells, *(f'{used / span_s:.0%}' for used in cpu_s)])} |")
    return dropped / received < MAX_DROPPED


async def acknowledge(page: aiohttp.ClientWebSocketResponse) -> bool:
    """Take the viewer's next message as the page would, and say whether it was a frame."""
    if not isinstance(data := (await page.receive(DEADLINE_S)).data, bytes):
        return False
    frame = json.loads(data[4 : 4 + struct.unpack_from("<I", data)[0]])
    await page.send_json({"type": "drawn", "source": [frame["node"], frame["camera"]]})
    return True


async def watch_without_drawing(url: str, run: Callable[[Callable[[], int]], bool]) -> bool:
    count = 0
    async with aiohttp.ClientSession() as session, session.ws_connect(f"{url}live") as page:
        await page.send_json({"type": "watch"})
        measuring = asyncio.create_task(asyncio.to_thread(run, lambda: count))
        while not measuring.done():
            count += await acknowledge(page)
    return await measuring


@click.command(help=__doc__)
@click.argument("source", default="demo")
@click.option("--seconds", default=30.0, show_default=True, help="How long each row is measured.")
@click.option("--cameras", default=4, show_default=True)
@click.option("--preset", default="default", show_default=True)
def main(source: str, seconds: float, cameras: int, preset: str) -> None:
    with ExitStack() as stack:
        frames = free_endpoint()
        node = stack.enter_context(NodeProcess("--preset", preset, input=f"bind:{frames}")).wait_ready()
        viewer = stack.enter_context(Process("view", "--input", node.output, "--port", 0))
        for number in range(cameras):
            flags = ["--name", f"camera {number + 1}", "--output", f"connect:{frames}", "--fps", FPS, "--loop"]
            stack.enter_context(Process("camera", source, *flags)).wait_for_log("ready:")
        url, pids = page_address(viewer), [node.pid, viewer.pid]
        results = stack.enter_context(Subscriber(node.output, parts=()))
        wait_until(lambda: len(results.receive_status(DEADLINE_S).cameras) == cameras, "every camera")
        first, *_ = results.statuses[node.output].cameras.values()

        click.echo(f"{cameras} cameras of {first.width}x{first.height}, preset {preset}, {os.cpu_count()} cores\n")
        click.echo("| Watched by | Frames/s in | Dropped | Frames/s shown | Node CPU | Viewer CPU |")
        click.echo("|---|---|---|---|---|---|")
        passed = [
            measure("nobody", results, pids, seconds, lambda: 0),
            asyncio.run(watch_without_drawing(url, lambda shown: measure("a client", results, pids, seconds, shown))),
        ]
        page = stack.enter_context(open_chromium()).new_page(viewport={"width": 1280, "height": 800})
        page.add_init_script(COUNT_FRAMES)
        page.goto(url)
        passed.append(measure("Chromium", results, pids, seconds, lambda: page.evaluate("framesShown")))
    if not all(passed):
        raise click.ClickException(f"the node dropped {MAX_DROPPED:.0%} or more")


if __name__ == "__main__":
    main()
