"""Measure a real node over loopback: start time, latency, freshness under a flood, memory, and load.

    python -m tools.benchmarks.wire VIDEO [--seconds 10] [--cameras 10] [--preset default]

The senders and the subscriber run in this process and share the machine with the node. Needs psutil.
"""

import argparse
import itertools
import socket
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import cv2
import psutil

from salnode import FramePublisher, Pipeline, Result, Settings, Subscriber
from salnode.arrays import Array
from salnode.vision.pipeline import needed_size
from salnode.vision.warmup import warm_up
from salnode.wire.messages.frames import Header, describe_frame
from salnode.wire.messages.pixels import compress, decode_frame
from salnode.wire.messages.status import Status
from tools.usage import cpu_seconds, resident_mb

SIZE = 640, 480
FRAMES = 120
FPS = 30
PERIOD_NS = 10**9 // FPS
FLOOD_FPS = 1000
JPEG_QUALITY = 85
PATIENCE_S = 30
SETTLE_S = 4


class Node(NamedTuple):
    process: psutil.Process
    camera: FramePublisher
    output: str
    start_s: float


@contextmanager
def running_node(preset: str, *more_flags: str, cameras: int = 1) -> Iterator[Node]:
    """`salnode run`, ready, with a publisher that it listens to."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        output = f"tcp://127.0.0.1:{probe.getsockname()[1]}"
    with FramePublisher("tcp://127.0.0.1:*", queue=8 * cameras) as camera:
        flags = ["--input", camera.endpoint, "--output", output, "--preset", preset, *more_flags]
        started_s = time.perf_counter()
        with subprocess.Popen([sys.executable, "-m", "salnode", "run", *flags], stderr=subprocess.PIPE) as node:
            try:
                assert node.stderr
                if not any(b"ready:" in line for line in node.stderr):
                    sys.exit("the node did not start")
                start_s = time.perf_counter() - started_s
                threading.Thread(target=node.stderr.read, daemon=True).start()
                camera.wait_for_listener(PATIENCE_S)
                yield Node(psutil.Process(node.pid), camera, output, start_s)
            finally:
                node.terminate()


def read_frames(path: str) -> list[Array]:
    """The video's first frames at `SIZE`, then the same backwards, so that repeating them makes no cut."""
    video, frames = cv2.VideoCapture(path), []
    while len(frames) < FRAMES and (frame := video.read()[1]) is not None:
        frames.append(cv2.resize(frame, SIZE, interpolation=cv2.INTER_AREA))
    if not frames:
        sys.exit(f"cannot read a video from {path}")
    return frames + frames[::-1]


def ticks(rate: float, seconds: float) -> Iterator[int]:
    """Count at a steady rate, for a time."""
    started_s = time.perf_counter()
    for tick in itertools.count():
        time.sleep(max(0, started_s + tick / rate - time.perf_counter()))
        if time.perf_counter() - started_s >= seconds:
            return
        yield tick


def next_result(results: Subscriber) -> Result:
    return results.receive(PATIENCE_S) or sys.exit("the node gave no result")


def next_status(results: Subscriber) -> Status:
    """A status made after this call."""
    asked_ns = time.time_ns()
    while status := results.receive_status(PATIENCE_S):
        if status.stamp_ns > asked_ns:
            return status
    sys.exit("the node gave no status")


def time_ms(work: Callable[..., object], *arguments: object) -> float:
    started_s = time.perf_counter()
    work(*arguments)
    return 1000 * (time.perf_counter() - started_s)


def latency(node: Node, frames: list[Array], settings: Settings, seconds: float) -> None:
    """Each frame goes through `process` here and then through the node, so both meet the same machine."""
    pipeline, direct_ms, wire_ms = Pipeline(settings), [], []
    with Subscriber(node.output) as results:
        next_status(results)

        def round_trip(frame: Array, stamp_ns: int) -> None:
            node.camera.send(frame, stamp_ns)
            next_result(results)

        for tick in ticks(2 * FPS, seconds):
            index = tick // 2
            work, times = (round_trip, wire_ms) if tick % 2 else (pipeline.process, direct_ms)
            times.append(time_ms(work, frames[index % len(frames)], index * PERIOD_NS))
    direct, wire = statistics.mean(direct_ms), statistics.mean(wire_ms)
    show(f"`process`, at {FPS} frames a second (mean)", f"{direct:.2f} ms")
    show("send to result, raw frames (mean)", f"{wire:.2f} ms")
    show("  more than `process`", f"{wire - direct:.2f} ms")


def flood(node: Node, frames: list[Array], seconds: float) -> None:
    def send() -> None:
        for tick in ticks(FLOOD_FPS, seconds):
            node.camera.send(frames[tick % len(frames)])

    ages_ms, memory_mb = [], [resident_mb(node.process)]
    with Subscriber(node.output) as results:
        before = next_status(results)
        sender = threading.Thread(target=send, daemon=True)
        sender.start()
        while sender.is_alive():
            if result := results.receive(0.1):
                ages_ms.append((time.time_ns() - result.stamp_ns) / 1e6)
            if len(ages_ms) % 50 == 0:
                memory_mb.append(resident_mb(node.process))
        received = next_status(results).received - before.received
    show(f"a result's age, {FLOOD_FPS} frames a second offered (mean)", f"{statistics.mean(ages_ms):.1f} ms")
    show("  frames received, and results", f"{received / seconds:.0f} and {len(ages_ms) / seconds:.0f} a second")
    show("  the node's memory, at most", f"{max(memory_mb):.0f} MB")


def cameras_frames(jpegs: list[bytes], cameras: int, fps: int, seconds: float) -> Iterator[tuple[int, Header, bytes]]:
    """Cameras evenly out of step, each at its own place in the video."""
    for sent in ticks(cameras * fps, seconds):
        seq, camera = divmod(sent, cameras)
        yield camera, Header(seq, seq * PERIOD_NS, "jpeg"), jpegs[(seq + camera * len(jpegs) // cameras) % len(jpegs)]


def direct_jpeg_ms(jpegs: list[bytes], settings: Settings, cameras: int, fps: int) -> float:
    """The mean CPU time to decode a frame as the node does and `process` it, for these cameras at their pace."""
    pipelines, size, spent_s = [Pipeline(settings) for _ in range(cameras)], needed_size(*SIZE, settings), []
    for camera, header, jpeg in cameras_frames(jpegs, cameras, fps, SETTLE_S):
        frame, started_s = describe_frame("camera", header, jpeg), time.thread_time()
        pipelines[camera].process(decode_frame(frame, size), header.stamp_ns, frame_size=SIZE)
        spent_s.append(time.thread_time() - started_s)
    return 1000 * statistics.mean(spent_s[len(spent_s) // 4 :])


def load(node: Node, jpegs: list[bytes], settings: Settings, cameras: int, fps: int, seconds: float) -> None:
    """With path, regions and contours subscribed.

    Counts are between two statuses. The bare loop is timed just before and after, since the machine's speed drifts.
    """
    direct_ms, samples = direct_jpeg_ms(jpegs, settings, cameras, fps), []
    with Subscriber(node.output) as results:
        idle = next_status(results)
        for camera, header, jpeg in cameras_frames(jpegs, cameras, fps, SETTLE_S + seconds):
            node.camera.send_encoded(header, jpeg, str(camera))
            if camera == 0 and (status := results.receive_status(0)) and status.uptime_s > idle.uptime_s + SETTLE_S:
                samples.append((status, cpu_seconds(node.process)))
    direct_ms = (direct_ms + direct_jpeg_ms(jpegs, settings, cameras, fps)) / 2
    (before, used_s), (after, cpu_s) = samples[0], samples[-1]
    span_s, processed = after.uptime_s - before.uptime_s, after.processed - before.processed
    frame_ms = 1000 * (cpu_s - used_s) / processed
    show(f"{cameras} JPEG cameras at {fps} frames a second: processed", f"{processed / span_s:.0f} a second")
    show("  dropped", f"{(after.dropped - before.dropped) / (after.received - before.received):.2%}")
    show(f"  dropped in the first {SETTLE_S} s", f"{before.dropped / before.received:.1%}")
    show("  the node's CPU time a frame", f"{frame_ms:.2f} ms")
    show(
        "  decode and `process` in a bare loop, at the same pace",
        f"{direct_ms:.2f} ms, so {frame_ms / direct_ms:.2f} times",
    )
    show("  cores used by the node", f"{(cpu_s - used_s) / span_s:.2f}")
    show("  the node's memory", f"{resident_mb(node.process):.0f} MB")


def show(measure: str, value: str) -> None:
    print(f"| {measure:<60} | {value:<44} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("video", help="any video; its frames are resized to 640x480")
    parser.add_argument("--seconds", type=float, default=10, help="how long each of the four measurements runs")
    parser.add_argument("--cameras", type=int, default=10, help="how many JPEG cameras make the load")
    parser.add_argument("--preset", default="default")
    options = parser.parse_args()

    cv2.setNumThreads(1)
    settings, frames = Settings.preset(options.preset), read_frames(options.video)
    jpegs = [compress(frame, "jpeg", JPEG_QUALITY) for frame in frames]
    warm_up()
    show("Measure", "Result")
    show("---", "---")
    with running_node(options.preset) as node:
        show("start to ready, with the kernels compiled", f"{node.start_s:.2f} s")
        latency(node, frames, settings, options.seconds)
        flood(node, frames, options.seconds)
    for fps in FPS, 4 * FPS:
        with running_node(options.preset, cameras=options.cameras) as node:
            load(node, jpegs, settings, options.cameras, fps, options.seconds)


if __name__ == "__main__":
    main()
