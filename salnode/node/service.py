"""The running node: its sockets and its threads."""

import gc
import logging
import os
import secrets
import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from typing import TYPE_CHECKING

import cv2
import zmq

from salnode.node.analyst import Analyst, CameraState
from salnode.node.control import Controller
from salnode.node.intake import Intake
from salnode.node.mailbox import Mailbox
from salnode.pipeline import Pipeline, warm_up
from salnode.settings import Settings
from salnode.wire.complaints import Complaints
from salnode.wire.control import MAX_REQUEST_BYTES
from salnode.wire.endpoints import Endpoint
from salnode.wire.inputs import Input
from salnode.wire.outlet import Outlet
from salnode.wire.security import Security
from salnode.wire.sockets import Sockets, bound_address, receive_parts, send_parts
from salnode.wire.status import Status, pack_status
from salnode.wire.topics import STATUS

if TYPE_CHECKING:
    from salnode.node.metrics import Metrics

log = logging.getLogger(__name__)

STATUS_EVERY_S = 1.0
OUTPUT_QUEUE = 256
"""The messages kept for a subscriber that has stopped reading."""
_CONTROL_POLL_MS = 200
_WORKERS_STOP_S = 0.7


@dataclass(frozen=True)
class NodeOptions:
    """How a node is wired. No `cameras` means all of them, and no `workers` one for each core."""

    inputs: Sequence[Input]
    output: str
    control: str
    cameras: Sequence[str]
    workers: int | None
    lost_after_s: float
    security: Security
    metrics_host: str
    metrics_port: int | None


def run_node(options: NodeOptions, settings: Settings) -> None:
    """Serve until interrupted. The sockets open first, so that a port in use is known before any compiling."""
    cv2.setNumThreads(1)  # the workers are the parallelism
    with Sockets(options.security) as sockets, ExitStack() as stack:
        node = _Node(sockets, options, settings)
        if options.metrics_port is not None:
            from salnode.node.metrics import Metrics

            node.metrics = stack.enter_context(closing(Metrics(options.metrics_host, options.metrics_port)))
            log.info("metrics at %s", node.metrics.url)
        Pipeline(settings)  # a bad model file is an error now, not at every frame
        warm_up()
        gc.freeze()  # a full collection would otherwise walk all of numba in the middle of some frame
        node.serve()


class _Node:
    def __init__(self, sockets: Sockets, options: NodeOptions, settings: Settings) -> None:
        self.metrics: Metrics | None = None
        self._options = options
        self._complaints = Complaints(log)
        self._mailbox = Mailbox(CameraState, options.lost_after_s)
        self._outlet = Outlet(sockets, options.output, queue=OUTPUT_QUEUE)
        self._intake = Intake(sockets, options.inputs, options.cameras, self._mailbox, self._complaints)
        control = Endpoint.parse(options.control, bind=True)
        # Twice the limit, so that a request somewhat above it is told why it was refused.
        self._control = sockets.open(zmq.REP, control, queue=8, max_part=2 * MAX_REQUEST_BYTES)
        self._control_address = bound_address(self._control)
        self._analyst = Analyst(settings, self._outlet, self._complaints)
        self._controller = Controller(self._analyst, self._mailbox, self._complaints)
        self._name = secrets.token_hex(4)
        self._stopping = False
        self._busy_since_s: list[float | None] = [None] * (options.workers or _cores())

    def serve(self) -> None:
        numbers = range(len(self._busy_since_s))
        workers = [threading.Thread(target=self._work, args=[n], name=f"worker {n}", daemon=True) for n in numbers]
        control = threading.Thread(target=self._answer_requests, name="control", daemon=True)
        try:
            for thread in [*workers, control]:
                thread.start()
            self._intake.start()
            log.info(
                "ready: frames from %s, results at %s, control at %s (preset %s)",
                " and ".join(self._intake.addresses),
                self._outlet.address,
                self._control_address,
                self._analyst.settings.preset_name,
            )
            self._receive()
        finally:
            self._stopping = True
            self._mailbox.close()
            deadline_s = time.monotonic() + _WORKERS_STOP_S
            for worker in filter(threading.Thread.is_alive, workers):
                worker.join(deadline_s - time.monotonic())
            self._outlet.close()
            if control.is_alive():
                control.join()

    def _receive(self) -> None:
        """Keep the sockets empty, so that no frame grows old in a queue."""
        started_s = time.monotonic()
        reported_s = started_s - STATUS_EVERY_S
        while True:
            if (now_s := time.monotonic()) >= reported_s + STATUS_EVERY_S:
                self._mailbox.sweep(now_s)
                self._publish_status(now_s, now_s - reported_s, now_s - started_s)
                reported_s = now_s
            self._intake.accept(reported_s + STATUS_EVERY_S - now_s)

    def _publish_status(self, now_s: float, elapsed_s: float, uptime_s: float) -> None:
        totals, timings, cameras = self._mailbox.report(now_s, elapsed_s)
        status = Status(
            cameras=cameras,
            **totals,
            v=1,
            control=self._control_address,
            timings=timings,
            node=self._name,
            stamp_ns=time.time_ns(),
            uptime_s=uptime_s,
            preset=self._analyst.settings.preset_name,
            settings_serial=self._controller.settings_serial,
            busy_s=max([0.0, *(now_s - since_s for since_s in self._busy_since_s if since_s is not None)]),
        )
        if self.metrics:
            self.metrics.status = status
        if STATUS.startswith(self._outlet.subscriptions()):
            self._outlet.send([STATUS, pack_status(status)])

    def _work(self, number: int) -> None:
        while taken := self._mailbox.take():
            self._busy_since_s[number] = time.monotonic()
            self._mailbox.finish(taken[0], self._analyst.serve(*taken))
            self._busy_since_s[number] = None
            del taken  # or an idle worker would keep its last frame

    def _answer_requests(self) -> None:
        while not self._stopping:
            if self._control.poll(_CONTROL_POLL_MS):
                send_parts(self._control, [self._controller.answer(receive_parts(self._control))])


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
