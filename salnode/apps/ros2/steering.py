"""Steering by topics and services, with standard types alone."""

import math
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import Image, RegionOfInterest
from std_msgs.msg import Int64
from std_srvs.srv import Trigger

from salnode.apps.ros2.diagnostics import Problems
from salnode.arrays import Array
from salnode.client import Control
from salnode.result import Result
from salnode.sources import ros
from salnode.wire.messages.frames import Header
from salnode.wire.messages.pixels import decode_frame

_SETTLE_S = 5.0
"""Results may show a release this long after it was asked for."""
_QUEUE = 10


class Steering:
    """`control` gives a client, or `None` while the node is silent; `last` gives the newest result."""

    def __init__(
        self,
        node: Node,
        camera: str,
        control: Callable[[], Control | None],
        last: Callable[[], Result | None],
        problems: Problems,
    ) -> None:
        self._camera, self._maybe_control, self._last, self._problems = camera, control, last, problems
        self._example: Array | None = None
        self._held: int | None = None
        self._let_go_at = -math.inf
        topics: dict[str, tuple[Any, Callable[[Any], object]]] = {
            "hold": (Int64, lambda id: self._steer("hold", id.data)),
            "dismiss": (Int64, lambda id: self._steer("dismiss", id.data)),
            "look_for": (Int64, lambda id: self._steer("look_for", id.data)),
            "hold_box": (RegionOfInterest, self._hold_box),
            "look_for_image": (Image, self._look_for_image),
        }
        for name, (kind, take) in topics.items():
            node.create_subscription(kind, f"~/{name}", problems.guarded(f"~/{name}", take), _QUEUE)
        node.create_service(Trigger, "~/release", partial(_answer, partial(self._release, None)))
        for op in "hold", "dismiss", "look_for":
            node.create_service(Trigger, f"~/{op}_gaze", partial(_answer, partial(self._steer_gaze, op)))
            node.create_service(Trigger, f"~/release_{op}", partial(_answer, partial(self._release, op)))

    def restore(self, control: Control) -> None:
        """Give the example to a node that has just started."""
        if self._example is not None:
            look_for = partial(control.look_for, image=self._example, camera=self._camera)
            self._problems.guarded("~/look_for_image", look_for)()

    def watch(self) -> None:
        """Report a hold that has ended without being asked to from here."""
        if result := self._last():
            asked = time.monotonic() < self._let_go_at + _SETTLE_S
            if result.steering.held is None and self._held is not None and not asked:
                self._problems.report(f"track {self._held} is no longer held")
            self._held = result.steering.held

    def _control(self) -> Control:
        if (control := self._maybe_control()) is None:
            raise TimeoutError("the node is silent, or is still starting")
        return control

    def _steer(self, op: str, id: int) -> None:
        self._control().request(op, id=id, camera=self._camera)
        if op == "look_for":
            self._example = None
        elif op == "dismiss" and id == self._held:
            self._let_go_at = time.monotonic()

    def _steer_gaze(self, op: str) -> str:
        if (result := self._last()) is None or result.gaze is None:
            raise ValueError("the gaze is on nothing")
        self._steer(op, result.gaze.id)
        return str(result.gaze.id)

    def _hold_box(self, box: RegionOfInterest) -> None:
        self._control().hold(box=(box.x_offset, box.y_offset, box.width, box.height), camera=self._camera)

    def _look_for_image(self, message: Image) -> None:
        example = decode_frame(ros.frame_of(self._camera, message, Header(0, 0, "")))
        if control := self._maybe_control():
            control.look_for(image=example, camera=self._camera)
        self._example = example

    def _release(self, what: str | None) -> str:
        if what in (None, "look_for"):
            self._example = None
        self._control().release(self._camera, what=what)
        if what in (None, "hold"):
            self._let_go_at = time.monotonic()
        return ""


def _answer(action: Callable[[], str], _: Any, response: Any) -> Any:
    try:
        response.message, response.success = action(), True
    except (ValueError, OSError) as error:
        response.message, response.success = str(error), False
    return response
