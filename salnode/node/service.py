"""The running node: its sockets and its threads."""

import gc
import logging
import os
import secrets
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import zmq

from salnode.node.analyst import Analyst, CameraState
from salnode.node.control import Controller
from salnode.node.mailbox import Mailbox
from salnode.pipeline import Pipeline, warm_up
from salnode.settings import Settings
from salnode.wire.complaints import Complaints
from salnode.wire.control import MAX_REQUEST_BYTES
from salnode.wire.endpoints import Endpoint
from salnode.wire.frames import unpack_frame
from salnode.wire.inlets import Inlets
from salnode.wire.outlet import Outlet
from salnode.wire.sockets import Sockets, bound_address, receive_parts, send_parts
from salnode.wire.status import Status, pack_status
from salnode.wire.topics import STATUS, prefixes

log = logging.getLogger(__name__)

STATUS_EVERY_S = 1.0
OUTPUT_QUEUE = 256
"""The messages kept for a subscriber that has stopped reading."""
_CONTROL_POLL_MS = 200
_WORKERS_STOP_S = 0.7


@dataclass(frozen=True)
class NodeOptions:
    """How a node is wired. No `cameras` means all of them, and no `workers` one for each core."""

    inputs: Sequence[str]
    output: str
    control: str
    cameras: Sequence[str]
    workers: int | None
    lost_after_s: float


def run_node(options: NodeOptions, settings: Settings) -> None:
    """Serve until interrupted. The sockets open first, so that a port in use is known before any compiling."""
    cv2.setNumThreads(1)  # the workers are the parallelism
    with Sockets() as sockets:
        node = _Node(sockets, options, settings)
        Pipeline(settings)  # a bad model file is an error now, not at every frame
        warm_up()
        gc.freeze()  # a full collection would otherwise walk all of numba in the middle of some frame
        node.serve()


class _Node:
    def __init__(self, sockets: Sockets, options: NodeOptions, settings: Settings) -> None:
        self._options = options
        self._complaints = Complaints(log)
        self._mailbox = Mailbox(CameraState, options.lost_after_s)
        # With no choice of cameras every topic is taken, so that a sender with a wrong one hears of it in the log.
        self._topics = prefixes(["frame"], options.cameras) if options.cameras else [b""]
        self._outlet = Outlet(sockets, options.output, queue=OUTPUT_QUEUE)
        self._inlets = Inlets(sockets, options.inputs, self._reject)
        control = Endpoint.parse(options.control, bind=True)
        # Twice the limit, so that a request somewhat above it is told why it was refused.
        self._control = sockets.open(zmq.REP, control, queue=8, max_part=2 * MAX_REQUEST_BYTES)
        self._control_address = bound_address(self._control)
        self._analyst = Analyst(settings, self._outlet, self._complaints)
        self._controller = Controller(self._analyst, self._mailbox, self._complaints)
        self._name = secrets.token_hex(4)
        self._stopping = False

    def serve(self) -> None:
        count = self._options.workers or _cores()
        workers = [threading.Thread(target=self._work, name=f"worker {n}", daemon=True) for n in range(count)]
        control = threading.Thread(target=self._answer_requests, name="control", daemon=True)
        try:
            for thread in [*workers, control]:
                thread.start()
            self._inlets.subscribe(self._topics)
            log.info(
                "ready: frames from %s, results at %s, control at %s (preset %s)",
                " and ".join(self._options.inputs),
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
            self._accept_frames(reported_s + STATUS_EVERY_S - now_s)

    def _accept_frames(self, timeout_s: float) -> None:
        for _, message in self._inlets.receive(timeout_s):
            try:
                self._mailbox.put(unpack_frame(message), time.monotonic())
            except ValueError as error:
                self._reject(str(error))

    def _reject(self, cause: str) -> None:
        self._mailbox.reject()
        self._complaints.report(f"rejected a message: {cause}")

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
        )
        if STATUS.startswith(self._outlet.subscriptions()):
            self._outlet.send([STATUS, pack_status(status)])

    def _work(self) -> None:
        while taken := self._mailbox.take():
            self._mailbox.finish(taken[0], self._analyst.serve(*taken))
            del taken  # or an idle worker would keep its last frame

    def _answer_requests(self) -> None:
        while not self._stopping:
            if self._control.poll(_CONTROL_POLL_MS):
                send_parts(self._control, [self._controller.answer(receive_parts(self._control))])


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
