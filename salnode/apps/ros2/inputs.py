"""From a camera's topics to the node's input."""

import itertools
import time
from collections.abc import Callable
from typing import Any

from geometry_msgs.msg import PoseStamped
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy, qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, Imu

from salnode.apps.ros2.diagnostics import Problems
from salnode.client import FramePublisher
from salnode.settings import Calibration
from salnode.sources import ros
from salnode.sources.ros_sensors import depth_of, orientation_of, stamp_ns_of
from salnode.sources.synchroniser import Synchroniser
from salnode.wire.messages.depth import Depth
from salnode.wire.messages.frames import Header, Quaternion

PATIENCE_S = 0.1
"""How long a frame waits for its depth and its orientation."""
_RELIABLE = QoSProfile(depth=qos_profile_sensor_data.depth, reliability=ReliabilityPolicy.RELIABLE)
_PICTURES = {"sensor_msgs/msg/Image": Image, "sensor_msgs/msg/CompressedImage": CompressedImage}
_ORIENTATIONS = {"sensor_msgs/msg/Imu": Imu, "geometry_msgs/msg/PoseStamped": PoseStamped}


class _Topic:
    """Subscribes with whichever of its types is published, so that remapping alone chooses among them."""

    def __init__(
        self, node: Node, name: str, types: dict[str, Any], take: Callable[[Any], None], problems: Problems
    ) -> None:
        self.name, self.published = node.resolve_topic_name(name), False
        self._node, self._own_name, self._types, self._take, self._problems = node, name, types, take, problems
        self._subscription: Any = None

    def discover(self) -> None:
        publishers = self._node.get_publishers_info_by_topic(self.name)
        offered = {info.topic_type for info in publishers}
        usable = [kind for name, kind in self._types.items() if name in offered]
        self.published = bool(usable)
        if offered and not usable:
            self._problems.report(f"{self.name} is a {min(offered)}, not a {' or a '.join(self._types)}")
        # A picture goes in many packets, and at best effort is lost with any one of them, even within one machine.
        reliable = all(info.qos_profile.reliability == ReliabilityPolicy.RELIABLE for info in publishers)
        qos, old = _RELIABLE if reliable else qos_profile_sensor_data, self._subscription
        if usable and not (old and old.msg_type in usable and old.qos_profile.reliability == qos.reliability):
            if old:
                self._node.destroy_subscription(old)
            take = self._problems.guarded(self.name, self._take)
            self._subscription = self._node.create_subscription(usable[0], self._own_name, take, qos)


class Inputs:
    """For use by the executor's thread. Frames are passed on only while `wanted()`."""

    def __init__(self, node: Node, frames: FramePublisher, problems: Problems, wanted: Callable[[], bool]) -> None:
        self.received = 0
        self._frames, self._problems, self._wanted = frames, problems, wanted
        self._synchroniser = Synchroniser[Any](PATIENCE_S)
        self._calibration: Calibration | None = None
        self._frame_id, self._doubted = "", False
        self._seqs = itertools.count()
        self.image = _Topic(node, "image", _PICTURES, self._take_image, problems)
        remapped = node.resolve_topic_name("camera_info") != node.resolve_topic_name("camera_info", only_expand=True)
        info = "camera_info" if remapped else ros.info_topic(self.image.name)
        self.info = _Topic(node, info, {"sensor_msgs/msg/CameraInfo": CameraInfo}, self._take_info, problems)
        self._depth = _Topic(node, "depth", _PICTURES, self._take_depth, problems)
        self._orientation = _Topic(node, "orientation", _ORIENTATIONS, self._take_orientation, problems)

    def discover(self) -> None:
        """Follow the publishers that come and go."""
        for topic in self.info, self._depth, self._orientation, self.image:
            topic.discover()
        self._synchroniser.depths.expected = self._depth.published
        self._synchroniser.orientations.expected = self._orientation.published

    def send_ready(self) -> None:
        for ready in self._synchroniser.ready(time.monotonic()):
            self._problems.guarded(self.image.name, self._send)(*ready)

    def _take_image(self, message: Any) -> None:
        self.received, self._frame_id = self.received + 1, message.header.frame_id
        if self._wanted():
            self._synchroniser.add(stamp_ns_of(message.header.stamp), message, time.monotonic())

    def _take_info(self, message: Any) -> None:
        self._calibration = None  # an unusable one must not leave the last in force
        self._calibration = ros.calibration_of(self.image.name, message)

    def _take_depth(self, message: Any) -> None:
        frame_ids = message.header.frame_id, self._frame_id
        if all(frame_ids) and frame_ids[0] != frame_ids[1] and not self._doubted:
            self._doubted = True
            self._problems.report(
                "the depth is in the frame {!r} and the picture in {!r}; is it aligned?".format(*frame_ids)
            )
        self._synchroniser.depths.add(stamp_ns_of(message.header.stamp), depth_of(message))

    def _take_orientation(self, message: Any) -> None:
        self._synchroniser.orientations.add(stamp_ns_of(message.header.stamp), orientation_of(message))

    def _send(self, message: Any, depth: Depth | None, orientation: Quaternion | None) -> None:
        if ros.is_depth(self.image.name, message):
            raise ValueError("it holds depth, not pictures")
        for topic, reading in (self._depth, depth), (self._orientation, orientation):
            if topic.published and reading is None:
                self._problems.report(f"{topic.name}: nothing usable came with a frame's stamp, so it goes without")
        seq, stamp_ns, meta = next(self._seqs), stamp_ns_of(message.header.stamp), {"frame_id": message.header.frame_id}
        header = Header(seq, stamp_ns, "", meta=meta, calibration=self._calibration, orientation=orientation)
        frame = ros.frame_of(self._frames.camera, message, header)
        try:
            frame = frame.with_depth(depth)
        except ValueError as error:
            self._problems.report(f"{self._depth.name}: {error}")
        self._frames.send_encoded(frame.header, frame.pixels, depth=frame.depth)
