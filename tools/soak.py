"""Run one node with eight cameras for a set time, injecting faults, and check that it comes through unharmed.

    python -m tools.soak [--seconds 900] [--fps 10] [--preset default]

Warm-up is the first fifth of the time. It must cover a few rounds of faults, of about 30 s each, for the check of
memory to mean anything. Workers are killed early in it and at the end, so that a leak in one still shows.
Everything stays on 127.0.0.1. The exit status is 1 if a check fails. Needs the `test` extra.
"""

import argparse
import itertools
import json
import random
import signal
import statistics
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import psutil
import zmq

from salnode import Subscriber
from salnode.wire.messages.frames import MAX_FRAME_BYTES
from salnode.wire.messages.status import Status
from tests.support.event_log import faults_in, logged
from tests.support.peers import RED, Plain, PlainPublisher, PlainSubscriber, Repeating, discs, first, frame_message
from tests.support.processes import NodeProcess, Process, free_endpoint, worker_processes_of
from tools.fuzz import damaged, frame_samples
from tools.usage import own_mb, resident_mb

ENCODINGS = ("raw", "raw", "raw", "jpeg", "jpeg", "png")
SIZES = [(640, 480), (240, 320), (1280, 720), (320, 240)]
"""Each change of size goes through all of these, and so ends where it began."""
FAULT_S = 3.0
"""How long a lasting fault lasts: enough for a camera to be lost."""
WARM_UP_SHARE = 0.2
MAX_GROWTH_MB = 10.0
MAX_RECOVERY_S = 3.0


class Rig:
    """A node and its peers. Six cameras are `salnode camera` processes; two are threads, of which one is imagezmq."""

    def __init__(self, stack: ExitStack, fps: float, preset: str) -> None:
        self._stack, self._fps, self._chance = stack, fps, random.Random(0)
        self._shared, own, unruly, imagezmq = (free_endpoint() for _ in range(4))
        inputs = [f"bind:{self._shared}", unruly, f"{imagezmq},format=imagezmq"]
        flags = ["--preset", preset, *(f"--input={text}" for text in inputs)]
        self.node = stack.enter_context(NodeProcess(*flags, input=own)).wait_ready()
        self.results = stack.enter_context(Subscriber(self.node.output, parts="path"))
        self.events = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self.recorder = self._start_recorder()
        self.workers_killed = 0
        self.recoveries_s: list[float] = []
        self._cameras = [self._start_camera(number) for number in range(len(ENCODINGS))]
        self._echo = stack.enter_context(ExitStack())
        self._start_echo()
        self._unruly = stack.enter_context(PlainPublisher(unruly))
        self._size, self._ticks = SIZES[-1], itertools.count()
        self._native = stack.enter_context(PlainPublisher(own))
        self._imagezmq = stack.enter_context(Plain(zmq.PUB, imagezmq, bind=True))
        self._threads = stack.enter_context(ExitStack())
        self._threads.enter_context(Repeating(self._send_frames, 1 / fps))
        first(self.results.receive_status, lambda status: len(status.cameras) == 8)

    def kill_a_camera(self) -> None:
        number = self._chance.randrange(len(self._cameras))
        self._cameras[number].kill()
        time.sleep(FAULT_S)
        self._cameras[number] = self._start_camera(number)
        self._cameras[number].wait_for_log("ready:")
        self._await(f"camera {number}")

    def freeze_a_camera(self) -> None:
        number = self._chance.randrange(len(self._cameras))
        self._cameras[number].popen.send_signal(signal.SIGSTOP)
        time.sleep(FAULT_S)
        self._cameras[number].popen.send_signal(signal.SIGCONT)
        self._await(f"camera {number}")

    def kill_the_subscriber(self) -> None:
        self._echo.close()  # also deletes what it printed
        self._start_echo()

    def freeze_the_recorder(self) -> None:
        """For long enough that its connection is cut."""
        self.recorder.popen.send_signal(signal.SIGSTOP)
        self.freeze_a_camera()
        time.sleep(FAULT_S)
        self.recorder.popen.send_signal(signal.SIGCONT)

    def kill_the_recorder(self) -> None:
        self.recorder.kill()
        self.recorder = self._start_recorder()

    def kill_the_workers(self) -> None:
        """There are any only once the load has been too much for one core."""
        for worker in worker_processes_of(self.node):
            worker.kill()
            self.workers_killed += 1
        self._await("camera 0")

    def stall_a_subscriber(self) -> None:
        with PlainSubscriber(self.node.output, "", rcvhwm=1, rcvbuf=4096):
            time.sleep(FAULT_S)

    def flood(self) -> None:
        message = frame_message(discs(), f"flood {next(self._ticks)}")  # a new name, for the node to forget
        with Repeating(lambda: [self._unruly.send(message) for _ in range(5)], 0.005):
            time.sleep(FAULT_S)
            self._await("camera 0")

    def send_bad_messages(self) -> None:
        samples = [sample for family in frame_samples().values() for sample in family]
        for _ in range(300):
            self._unruly.send(damaged(self._chance.choice(samples), self._chance))
            time.sleep(0.002)

    def send_an_oversize_part(self) -> None:
        self._unruly.socket.send(bytes(MAX_FRAME_BYTES + 1), copy=False)
        with Repeating(lambda: self._unruly.send(frame_message(discs(), "oversize")), 1 / self._fps):
            self._await("oversize")

    def change_size(self) -> None:
        for size in SIZES:
            self._size = size
            self._await("native")

    def change_settings(self) -> None:
        self.results.control().set({"ranking.fixations": self._chance.randint(2, 8)})

    def stop_input(self) -> Status:
        """The node's status once every camera has been silent for a while. A slow one takes far longer to be lost."""
        self._threads.close()
        for camera in self._cameras:
            camera.kill()
        return first(self.results.receive_status, lambda now: all(one.idle_s > FAULT_S for one in now.cameras.values()))

    def _start_camera(self, number: int) -> Process:
        flags = ["--name", f"camera {number}", "--fps", self._fps, "--encoding", ENCODINGS[number]]
        return self._stack.enter_context(Process("camera", "demo", *flags, "--output", f"connect:{self._shared}"))

    def _start_recorder(self) -> Process:
        """With a budget that never deletes a line."""
        flags = ["--events", self.events, "--budget-mb", 10**6, "--input", self.node.output]
        return self._stack.enter_context(Process("record", *flags))

    def _start_echo(self) -> None:
        parts = [f"--part={part}" for part in ("path", "regions", "contours", "preview")]
        self._echo.enter_context(Process("echo", "--input", self.node.output, "--camera", "native", *parts))

    def _send_frames(self) -> None:
        tick = next(self._ticks)
        image = discs((40 + 3 * tick % 160, 90, RED), size=self._size)
        self._native.send(frame_message(image, "native", tick))
        header = {"msg": "imagezmq", "dtype": "uint8", "shape": image.shape}
        self._imagezmq.socket.send_multipart([json.dumps(header).encode(), image.tobytes()])

    def _await(self, camera: str) -> None:
        """Note how long it takes until a frame taken from now on has a result."""
        now_ns = time.time_ns()
        first(self.results.receive, lambda result: result.camera == camera and result.stamp_ns > now_ns)
        self.recoveries_s.append((time.time_ns() - now_ns) / 1e9)


FAULTS = (
    Rig.send_bad_messages,
    Rig.change_size,
    Rig.send_an_oversize_part,
    Rig.kill_a_camera,
    Rig.flood,
    Rig.kill_the_recorder,
    Rig.kill_the_subscriber,
    Rig.change_settings,
    Rig.stall_a_subscriber,
    Rig.freeze_a_camera,
    Rig.freeze_the_recorder,
)


def flatness(name: str, samples_mb: list[float]) -> dict[str, bool]:
    """A fault may hold memory while it lasts, so the level is the median of each tenth of the time after warm-up."""
    warm = samples_mb[int(len(samples_mb) * WARM_UP_SHARE) :]
    step = max(1, len(warm) // 10)
    levels = [statistics.median(warm[start : start + step]) for start in range(0, len(warm) - step + 1, step)]
    finding = (
        f"{name} after warm-up: {', '.join(f'{level:.1f}' for level in levels)} MB (momentary peak {max(warm):.1f})"
    )
    return {finding: max(levels) - min(levels) <= MAX_GROWTH_MB}


def soak(seconds: float, fps: float, preset: str) -> dict[str, bool]:
    """Each finding, and whether it passes."""
    with ExitStack() as stack:
        rig, faults, memory_mb = Rig(stack, fps, preset), Counter[str](), []
        process, end_s = psutil.Process(rig.node.pid), time.monotonic() + seconds
        try:
            with Repeating(
                lambda: rig.node.running and memory_mb.append((resident_mb(process), own_mb(process))), 0.25
            ):
                for fault in itertools.takewhile(lambda _: time.monotonic() < end_s, itertools.cycle(FAULTS)):
                    fault(rig)
                    if fault is Rig.flood and time.monotonic() < end_s - seconds * (1 - WARM_UP_SHARE / 2):
                        rig.kill_the_workers()
                    faults[fault.__name__.replace("_", " ")] += 1
            rig.kill_the_workers()
            status = rig.stop_input()
        except (AssertionError, OSError) as error:
            return {f"the node stopped answering ({error}); its log ends:\n{rig.node.stderr[-3000:]}": False}
        exit_status, tracebacks = rig.node.stop(), rig.node.stderr.count("Traceback")
        raised = first(rig.results.receive_status, lambda now: now.stopping).events
        rig.recorder.stop()
        lines = logged(rig.events)

    slowest_s = max(rig.recoveries_s, default=float("inf"))
    log_faults = faults_in(lines, {status.node: raised})[:10]
    sums = f"{status.processed} processed + {status.dropped} dropped + {status.rejected} rejected"
    return {
        f"faults: {', '.join(f'{name} {count}' for name, count in faults.items())}": len(faults) == len(FAULTS),
        f"workers killed {rig.workers_killed} (if none, raise --fps)": rig.workers_killed > 0,
        f"{raised} events, {sum(bool(line['number']) for line in lines)} logged; faults: {log_faults}": not log_faults,
        f"exit status {exit_status}, tracebacks {tracebacks}": exit_status == tracebacks == 0,
        **flatness("resident memory", [resident for resident, _ in memory_mb]),
        **flatness("memory that no file backs", [own for _, own in memory_mb]),
        f"slowest of {len(rig.recoveries_s)} recoveries {slowest_s:.2f} s": slowest_s <= MAX_RECOVERY_S,
        f"{status.received} received; {sums}": status.received == status.processed + status.dropped + status.rejected,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seconds", type=float, default=900, help="how long faults are injected")
    parser.add_argument("--fps", type=float, default=10, help="each camera's rate")
    parser.add_argument("--preset", default="default")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the processes are ended too
    findings = soak(options.seconds, options.fps, options.preset)
    for finding, passed in findings.items():
        print("ok  " if passed else "FAIL", finding)
    sys.exit(not all(findings.values()))


if __name__ == "__main__":
    main()
