"""From the node's results to topics. Neither the bridge nor the node builds what nobody subscribes to."""

import threading
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

from geometry_msgs.msg import PointStamped, PoseArray
from rclpy.node import Node
from sensor_msgs.msg import Image
from std_msgs.msg import String
from visualization_msgs.msg import MarkerArray

from salnode.apps.ros2 import messages
from salnode.apps.ros2.diagnostics import Problems
from salnode.client import Subscriber
from salnode.result import Result

_QUEUE = 2

Build = Callable[[Result], Any]
Subscribe = Callable[[tuple[str, ...]], Subscriber]
"""Opens a subscriber to these parts of the camera's results."""


class Relay:
    """Publishes the topics that need the same `parts`, on a thread of its own. It runs from `open` to `close`."""

    def __init__(
        self, node: Node, parts: tuple[str, ...], topics: dict[str, tuple[Any, Build]], problems: Problems
    ) -> None:
        self.last: Result | None = None
        self._parts, self._problems = parts, problems
        self._outlets = [
            (node.create_publisher(kind, f"~/{name}", _QUEUE), build) for name, (kind, build) in topics.items()
        ]
        self._running: tuple[Subscriber, threading.Thread] | None = None

    @property
    def wanted(self) -> bool:
        return any(publisher.get_subscription_count() for publisher, _ in self._outlets)

    def open(self, subscribe: Subscribe) -> Subscriber:
        if self._running is None:
            results = subscribe(self._parts)
            self._running = results, threading.Thread(target=self._run, args=[results], daemon=True)
            self._running[1].start()
        return self._running[0]

    def close(self) -> None:
        if self._running:
            self._running[0].close()
            self._running[1].join()
            self._running = None

    def _run(self, results: Subscriber) -> None:
        for self.last in results:
            for publisher, build in self._outlets:
                if publisher.get_subscription_count():
                    self._problems.guarded(publisher.topic_name, _publish)(publisher, build, self.last)


def _publish(publisher: Any, build: Build, result: Result) -> None:
    if (message := build(result)) is not None:
        publisher.publish(message)


def path_relay(node: Node, problems: Problems) -> Relay:
    topics: dict[str, tuple[Any, Build]] = {
        "gaze": (PointStamped, messages.gaze),
        "path": (PoseArray, messages.path),
        "markers": (MarkerArray, messages.markers),
        "focus": (String, messages.focus),
    }
    if find_spec("vision_msgs"):
        from vision_msgs.msg import Detection2DArray

        topics["detections"] = Detection2DArray, messages.detections
    return Relay(node, ("path",), topics, problems)


def picture_relays(node: Node, problems: Problems) -> list[Relay]:
    masks = {"masks": messages.masks, "gaze_mask": messages.gaze_mask, "importance": messages.importance}
    return [
        Relay(node, ("path", "regions"), {name: (Image, build) for name, build in masks.items()}, problems),
        Relay(node, ("path", "regions", "contours", "preview"), {"overlay": (Image, messages.overlay)}, problems),
    ]
