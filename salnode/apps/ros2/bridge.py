"""The bridge's ROS node: it joins the parts, and follows a salnode node through its restarts."""

import logging
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from salnode.apps.ros2.diagnostics import Problems, diagnosis
from salnode.apps.ros2.inputs import Inputs
from salnode.apps.ros2.outputs import path_relay, picture_relays
from salnode.apps.ros2.parameters import Parameters
from salnode.apps.ros2.steering import Steering
from salnode.client import Control, FramePublisher, Subscriber
from salnode.settings import Settings
from salnode.wire.messages.status import Status
from salnode.wire.security import Security

log = logging.getLogger(__name__)

CHECK_EVERY_S, DIAGNOSE_EVERY_S = 0.2, 1.0
SILENT_S = 3.0
CONTROL_TIMEOUT_S = 5.0
_SPIN_S = 0.02


@contextmanager
def ros_node(arguments: Sequence[str]) -> Iterator[Node]:
    """With ROS's own command-line arguments applied, and signals left to us."""
    try:
        rclpy.init(args=["salnode", *arguments], signal_handler_options=SignalHandlerOptions.NO)
        node = Node("salnode", automatically_declare_parameters_from_overrides=True)
    except RuntimeError as error:
        raise ValueError(f"ROS did not start: {error}") from None
    try:
        yield node
    finally:
        node.destroy_node()
        rclpy.shutdown()


class Bridge:
    """One camera's. It sends frames at `frames_at` and reads results at `results_at`, until `stack` closes."""

    def __init__(
        self,
        stack: ExitStack,
        node: Node,
        settings: Settings,
        camera: str,
        frames_at: str,
        results_at: str,
        security: Security,
    ) -> None:
        self._node, self._camera, self._results_at, self._security = node, camera, results_at, security
        self._problems = problems = Problems()
        self._known: Status | None = None
        """The status of the run that has been given the parameters, as of its last change of settings."""
        self._counted, self._counted_s = 0, -SILENT_S
        self._parameters = Parameters(node, settings, self._control)
        frames = stack.enter_context(FramePublisher(frames_at, camera, **security._asdict()))
        self._path, self._pictures = path_relay(node, problems), picture_relays(node, problems)
        for relay in self._path, *self._pictures:
            stack.enter_context(closing(relay))
        self._results = self._path.open(self._subscribe)
        self._inputs = Inputs(node, frames, problems, lambda: self._restored)
        self._steering = Steering(node, camera, self._control, lambda: self._path.last, problems)
        self._diagnostics = node.create_publisher(DiagnosticArray, "/diagnostics", 10)

    def spin(self, stop: threading.Event) -> None:
        """Serve until `stop` is set. Chores go by the steady clock, since simulated time may stand still."""
        executor = SingleThreadedExecutor()
        executor.add_node(self._node)
        log.info("ready: bridging %s and %s", self._inputs.image.name, self._inputs.info.name)
        checked_s = diagnosed_s = 0.0
        while not stop.is_set():
            if (now_s := time.monotonic()) >= checked_s + CHECK_EVERY_S:
                checked_s = now_s
                self._check()
            if now_s >= diagnosed_s + DIAGNOSE_EVERY_S:
                diagnosed_s = now_s
                self._diagnose(now_s)
            executor.spin_once(_SPIN_S)
            self._inputs.send_ready()
            self._steering.watch()

    def _subscribe(self, parts: tuple[str, ...]) -> Subscriber:
        return Subscriber(self._results_at, self._camera, parts, **self._security._asdict())

    def _status(self) -> Status | None:
        status = self._results.statuses.get(self._results_at)
        return status if status and not status.stopping and self._results.silence_s() < SILENT_S else None

    @property
    def _restored(self) -> bool:
        """Whether the node is heard and has been given the parameters, which no frame or request should overtake."""
        status = self._status()
        return bool(status and self._known and self._known.node == status.node)

    def _control(self) -> Control | None:
        return self._results.control(timeout=CONTROL_TIMEOUT_S) if self._restored else None

    def _check(self) -> None:
        self._inputs.discover()
        for relay in self._pictures:
            if relay.wanted:
                relay.open(self._subscribe)
            else:
                relay.close()
        if status := self._status():
            self._problems.guarded("the node's settings", self._follow)(status)

    def _follow(self, status: Status) -> None:
        restarted = self._known is None or self._known.node != status.node
        if restarted or (self._known and self._known.settings_serial != status.settings_serial):
            control = self._results.control(timeout=CONTROL_TIMEOUT_S)
            if restarted:
                self._path.last = None  # its ids mean other things now
                self._parameters.restore(control)
                self._steering.restore(control)
            self._parameters.show(control.get())
            self._known = status

    def _diagnose(self, now_s: float) -> None:
        if self._inputs.received != self._counted:
            self._counted, self._counted_s = self._inputs.received, now_s
        if self._diagnostics.get_subscription_count():
            has_images = self._counted > 0 and now_s - self._counted_s < SILENT_S
            status = diagnosis(
                self._camera,
                self._status(),
                self._path.last,
                self._inputs.image.name,
                has_images,
                self._problems.recent,
            )
            status.name = f"{self._node.get_fully_qualified_name()}: attention"
            report = DiagnosticArray(status=[status])
            report.header.stamp = self._node.get_clock().now().to_msg()
            self._diagnostics.publish(report)
