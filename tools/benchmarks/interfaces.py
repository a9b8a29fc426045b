"""Time a frame through each interface: every preset and size, raw and JPEG, on photos, blank frames and noise.

    python -m tools.benchmarks.interfaces VIDEO [--interface NAME] [--preset NAME] [--size WxH] [--depth]

One frame is under way at a time, and the sender has it ready-encoded. The interfaces take turns on each kind of frame.

\b
python   decoding as the node does, and `Pipeline.process`
wire     from sending to a real node until a `Subscriber` has the path, regions and contours
viewer   from sending until the viewer's WebSocket has given the result and its picture; drawing is left out
analyze  a worker's job on a folder of BMP or JPEG files as a sequence, over their number; it traces no contours
"""

import asyncio
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import count, islice, product
from pathlib import Path
from typing import NamedTuple

import aiohttp
import click
import cv2
import numpy as np

from salnode import Pipeline, Settings, Subscriber
from salnode.apps.batch.folder import Parts
from salnode.apps.batch.job import run_job
from salnode.apps.batch.options import Options
from salnode.apps.batch.plan import Job
from salnode.arrays import Array
from salnode.settings import PRESETS
from salnode.vision.pipeline import needed_size
from salnode.vision.warmup import warm_up
from salnode.wire.messages.depth import Depth
from salnode.wire.messages.frames import Frame, Header, describe_frame
from salnode.wire.messages.pixels import compress, decode_frame
from tests.support.chromium import page_address
from tests.support.processes import Process
from tools.benchmarks.clips import depth_mm
from tools.benchmarks.common import footage, resized, table
from tools.benchmarks.viewer import acknowledge
from tools.benchmarks.wire import JPEG_QUALITY, PATIENCE_S, PERIOD_NS, Node, next_result, next_status, running_node

SIZES = ("320x240", "640x480", "1920x1080", "3840x2160")
CONTENTS = ("photo", "blank", "noise")
ENCODINGS = {"raw": "bgr8", "JPEG": "jpeg"}


class Clip(NamedTuple):
    """The same pictures as messages and as files."""

    frames: list[Frame]
    files: tuple[Path, ...]


Interface = Callable[[str, Clip], float]
"""From a preset and a clip to milliseconds a frame."""

_stamps = count(0, PERIOD_NS)


def pictures_of(content: str, photos: Sequence[Array], size: tuple[int, int]) -> list[Array]:
    shape, rng = (*size[::-1], 3), np.random.default_rng(0)
    if content == "photo":
        return resized(photos, size)
    return [rng.integers(256 if content == "noise" else 1, size=shape, dtype=np.uint8) for _ in photos]


def make_clip(pictures: Sequence[Array], encoding: str, folder: Path, with_depth: bool) -> Clip:
    header, frames, files = Header(0, 0, encoding, *pictures[0].shape[1::-1]), [], []
    depth = Depth.of(None, depth_mm(*pictures[0].shape[1::-1]) if with_depth else None)
    for number, picture in enumerate(pictures):
        if encoding == "jpeg":
            ending, sent = ".jpg", (saved := compress(picture, "jpeg", JPEG_QUALITY))
        else:
            ending, sent, saved = ".bmp", picture.tobytes(), cv2.imencode(".bmp", picture)[1]
        frames.append(describe_frame("camera", header, sent).with_depth(depth))
        files.append(folder / f"{number}{ending}")
        files[-1].write_bytes(saved)
    return Clip(frames, tuple(files))


def mean_ms(work: Callable[[Frame], object], clip: Clip) -> float:
    """The clip is played forwards and then backwards. A median would miss the frames that run the networks."""
    times = []
    for frame in clip.frames + clip.frames[::-1]:
        started = time.perf_counter()
        work(frame)
        times.append(1000 * (time.perf_counter() - started))
    return statistics.mean(times)


def send(node: Node, frame: Frame) -> None:
    header = Header(0, next(_stamps), frame.header.encoding, frame.width, frame.height)
    node.camera.send_encoded(header, frame.pixels, depth=frame.depth)


@contextmanager
def python() -> Iterator[Interface]:
    def interface(preset: str, clip: Clip) -> float:
        pipeline, size = Pipeline(Settings.preset(preset)), (clip.frames[0].width, clip.frames[0].height)
        needed = needed_size(*size, pipeline.settings)

        def process(frame: Frame) -> None:
            depth_m = frame.depth.metres() if frame.depth else None
            pipeline.process(decode_frame(frame, needed), next(_stamps), frame_size=size, depth_m=depth_m)

        return mean_ms(process, clip)

    yield interface


@contextmanager
def wire() -> Iterator[Interface]:
    with running_node("default", "--workers", "1") as node, Subscriber(node.output) as results:

        def interface(preset: str, clip: Clip) -> float:
            results.control().set({"preset": preset})
            return mean_ms(lambda frame: (send(node, frame), next_result(results)), clip)

        next_status(results)
        yield interface


@contextmanager
def viewer() -> Iterator[Interface]:
    async def watch(url: str) -> tuple[aiohttp.ClientSession, aiohttp.ClientWebSocketResponse]:
        session = aiohttp.ClientSession()
        page = await session.ws_connect(f"{url}live", max_msg_size=0)
        await page.send_json({"type": "watch"})
        return session, page

    async def shown(frame: Frame) -> None:
        send(node, frame)
        while not await acknowledge(page):
            pass

    def interface(preset: str, clip: Clip) -> float:
        subscriber.control().set({"preset": preset})
        return mean_ms(lambda frame: run(asyncio.wait_for(shown(frame), PATIENCE_S)), clip)

    with ExitStack() as stack:
        node = stack.enter_context(running_node("default", "--workers", "1"))
        subscriber = stack.enter_context(Subscriber(node.output, parts=()))
        url = page_address(stack.enter_context(Process("view", "--input", node.output, "--port", 0)))
        stack.callback((loop := asyncio.new_event_loop()).close)
        run = loop.run_until_complete
        session, page = run(watch(url))
        stack.callback(lambda: run(session.close()))
        for _ in range(2):  # the viewer has subscribed by then
            next_status(subscriber)
        yield interface


@contextmanager
def analyze() -> Iterator[Interface]:
    def interface(preset: str, clip: Clip) -> float:
        files = clip.files + clip.files[::-1]
        job, started = Job(files[0].parent, files[0].parent, "clip", files), time.perf_counter()
        outcome = run_job(job, Options(Settings.preset(preset), sequence=True), Path(out))
        return 1000 * (time.perf_counter() - started) / outcome.frames

    with tempfile.TemporaryDirectory() as out:
        Parts(Path(out)).folder.mkdir(parents=True)
        yield interface


INTERFACES = {"python": python, "wire": wire, "viewer": viewer, "analyze": analyze}


@click.command(help=__doc__)
@click.argument("video", type=click.Path(exists=True, path_type=Path))
@click.option("--interface", "names", multiple=True, default=list(INTERFACES), type=click.Choice(list(INTERFACES)))
@click.option("--preset", "presets", multiple=True, default=list(PRESETS), type=click.Choice(list(PRESETS)))
@click.option("--size", "sizes", multiple=True, default=SIZES, type=click.Choice(SIZES))
@click.option("--frames", default=12, show_default=True, help="The length of each clip, which is played twice.")
@click.option("--depth", is_flag=True, help="Each frame has depth of its own size. Folders have none for `analyze`.")
def main(
    video: Path, names: Sequence[str], presets: Sequence[str], sizes: Sequence[str], frames: int, depth: bool
) -> None:
    names = [name for name in names if not (depth and name == "analyze")]
    cv2.setNumThreads(1)
    photos, times = list(islice(footage(video), frames)), {}
    if not photos:
        raise click.ClickException("no frame could be read")
    warm_up()
    with ExitStack() as stack:
        interfaces = {name: stack.enter_context(INTERFACES[name]()) for name in names}
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        for size, content, (form, encoding) in product(sizes, CONTENTS, ENCODINGS.items()):
            width, height = map(int, size.split("x"))
            clip = make_clip(pictures_of(content, photos, (width, height)), encoding, folder, depth)
            for preset, name in product(presets, names):
                times[name, size, form, preset, content] = interfaces[name](preset, clip)

    def cell(*key: str) -> str:
        return " / ".join(f"{times[(*key, content)]:.1f}" for content in CONTENTS)

    click.echo(f"Milliseconds a frame: {' / '.join(CONTENTS)}\n")
    for name in names:
        rows = product(ENCODINGS, sizes)
        table(
            (name, *presets), [(f"{size} {form}", *(cell(name, size, form, p) for p in presets)) for form, size in rows]
        )


if __name__ == "__main__":
    main()
