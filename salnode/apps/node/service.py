"""The running node: its sockets and its threads."""

import gc
import logging
import secrets
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from typing import TYPE_CHECKING

import cv2
import zmq

from salnode.apps.node.control import Controller
from salnode.apps.node.journal import Journal
from salnode.apps.node.mailbox import Mailbox
from salnode.apps.node.pool import CameraAssignment, WorkerPool
from salnode.apps.node.receiver import FrameReceiver
from salnode.settings import Settings
from salnode.system import stopping
from salnode.system.children import cores
from salnode.system.rate_limited_log import RateLimitedLog
from salnode.vision.pipeline import Pipeline
from salnode.vision.warmup import warm_up
from salnode.wire.endpoints import Endpoint
from salnode.wire.messages.inputs import Input
from salnode.wire.messages.status import Status, pack_status
from salnode.wire.messages.topics import STATUS
from salnode.wire.security import Security
from salnode.wire.transport.control import MAX_REQUEST_BYTES
from salnode.wire.transport.publisher import Publisher
from salnode.wire.transport.sockets import Sockets, bound_address, receive_parts, send_parts

if TYPE_CHECKING:
    from salnode.apps.node.metrics import Metrics

log = logging.getLogger(__name__)

STATUS_EVERY_S = 1.0
BALANCE_EVERY_S = 0.5
HISTORY_EVERY_S = 0.1
OUTPUT_QUEUE = 256
"""The messages kept for a subscriber that has stopped reading."""
_CONTROL_POLL_MS = 200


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
    keep_settings: Callable[[Settings], None] = lambda _: None


def run_node(options: NodeOptions, settings: Settings) -> None:
    """Serve until interrupted. The sockets open first, so that a port in use is known before any compiling."""
    cv2.setNumThreads(1)  # the workers are the parallelism
    with Sockets(options.security) as sockets, ExitStack() as stack:
        node = _Node(sockets, options, settings)
        if options.metrics_port is not None:
            from salnode.apps.node.metrics import Metrics

            node.metrics = stack.enter_context(closing(Metrics(options.metrics_host, options.metrics_port)))
            log.info("metrics at %s", node.metrics.url)
        Pipeline(settings)  # a bad model file is an error now, not at every frame
        warm_up()
        gc.freeze()  # a full collection would otherwise walk all of numba in the middle of some frame
        gc.enable()
        node.serve()


class _Node:
    def __init__(self, sockets: Sockets, options: NodeOptions, settings: Settings) -> None:
        self.metrics: Metrics | None = None
        self._limited_log = RateLimitedLog(log)
        workers = options.workers or cores()
        self._mailbox = Mailbox(CameraAssignment, options.lost_after_s, workers)
        self._publisher = Publisher(sockets, options.output, queue=OUTPUT_QUEUE)
        self._journal = Journal(secrets.token_hex(8), self._publisher.send)
        self._receiver = FrameReceiver(
            sockets, options.inputs, options.cameras, self._mailbox, options.lost_after_s, self._limited_log
        )
        control = Endpoint.parse(options.control, bind=True)
        # Twice the limit, so that a request somewhat above it is told why it was refused.
        self._control = sockets.open(zmq.REP, control, queue=8, max_part=2 * MAX_REQUEST_BYTES)
        self._control_address = bound_address(self._control)
        self._pool = WorkerPool(workers, settings, self._mailbox, self._publisher, self._journal, self._limited_log)
        self._controller = Controller(self._pool, self._mailbox, self._limited_log)
        self._keep_settings = options.keep_settings
        self._started_s = self._reported_s = 0.0
        self._stopping = False

    def serve(self) -> None:
        control = threading.Thread(target=self._answer_requests, name="control", daemon=True)
        stop = stopping.defer()
        try:
            self._pool.start()
            control.start()
            self._receiver.start()
            log.info(
                "ready: frames from %s, results at %s, control at %s (preset %s)",
                " and ".join(self._receiver.addresses),
                self._publisher.address,
                self._control_address,
                self._pool.settings.preset_name,
            )
            self._receive(stop)
        finally:
            self._stopping = True
            self._pool.close()
            if stop.is_set():
                self._publish_status(time.monotonic())
            self._publisher.close()
            if control.is_alive():
                control.join()

    def _receive(self, stop: threading.Event) -> None:
        """Keep the sockets empty, so that no frame grows old in a queue."""
        self._started_s = balanced_s = answered_s = time.monotonic()
        self._reported_s = self._started_s - STATUS_EVERY_S
        while not stop.is_set():
            if (now_s := time.monotonic()) >= self._reported_s + STATUS_EVERY_S:
                self._mailbox.sweep(now_s)
                self._publish_status(now_s)
            if now_s >= balanced_s + BALANCE_EVERY_S:
                self._pool.balance(now_s - balanced_s)
                balanced_s = now_s
            if now_s >= answered_s + HISTORY_EVERY_S:
                for subscription in self._publisher.new_subscriptions():
                    self._journal.answer(subscription)
                answered_s = now_s
            self._receiver.accept(min(self._reported_s + STATUS_EVERY_S, answered_s + HISTORY_EVERY_S) - now_s)

    def _publish_status(self, now_s: float) -> None:
        totals, timings, cameras = self._mailbox.report(now_s, max(now_s - self._reported_s, 0.001))
        self._reported_s = now_s
        status = Status(
            cameras=cameras,
            **totals,
            v=1,
            control=self._control_address,
            timings=timings,
            node=self._journal.run,
            stamp_ns=time.time_ns(),
            uptime_s=now_s - self._started_s,
            preset=self._pool.settings.preset_name,
            settings_serial=self._controller.settings_serial,
            busy_s=self._pool.busy_s(now_s),
            events=self._journal.count,
            stopping=self._stopping,
        )
        if self.metrics:
            self.metrics.status = status
        if STATUS.startswith(self._publisher.subscriptions()):
            self._publisher.send([[STATUS, pack_status(status)]])

    def _answer_requests(self) -> None:
        while not self._stopping:
            if self._control.poll(_CONTROL_POLL_MS):
                reply = self._controller.answer(receive_parts(self._control))
                self._keep_settings(self._pool.settings)
                send_parts(self._control, [reply])
