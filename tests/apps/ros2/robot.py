"""The rest of a robot, on rclpy: an RGB-D camera with an IMU, and whoever listens."""

import array
import itertools
import json
import math
import struct
import time

import cv2
import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Pose, PoseStamped, Quaternion
from rcl_interfaces.srv import GetParameters, SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter, parameter_value_to_python
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, Imu
from std_msgs.msg import Header, String
from std_srvs.srv import Trigger

from tests.support.peers import BLUE, RED, discs
from tests.support.processes import START_DEADLINE_S

SCENE = discs((80, 120, RED), (240, 120, BLUE))
FRAME_ID, FOCAL, DEPTH_M, YAW = "head_optical_frame", 300.0, 2.0, 1.0
PERIOD_S = 0.1


def raw_image(pixels, encoding, header=None):
    height, width = pixels.shape[:2]
    data = array.array("B", pixels.tobytes())
    return Image(
        header=header or Header(), width=width, height=height, encoding=encoding, step=pixels[0].nbytes, data=data
    )


def header_at(stamp_ns, frame_id=FRAME_ID):
    return Header(stamp=Time(sec=stamp_ns // 10**9, nanosec=stamp_ns % 10**9), frame_id=frame_id)


def yawed(angle):
    return Quaternion(z=math.sin(angle / 2), w=math.cos(angle / 2))


class Robot:
    """Its camera runs while a test waits. With `compressed` it sends JPEG, compressedDepth and poses."""

    def __init__(self, space, compressed=False):
        self.node, self.space, self.compressed = Node("robot", namespace=space), space, compressed
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self.node)
        self._stamps_ns, self.sent_ns = itertools.count(5 * 10**9 + 123, round(PERIOD_S * 1e9)), set()
        self._publishers, self._inboxes = {}, {}
        self.camera = self.node.create_timer(PERIOD_S, self._shoot)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.node.destroy_node()

    def remappings(self):
        image, depth = ("/compressed", "/compressedDepth") if self.compressed else ("", "")
        rules = [
            f"__ns:={self.space}",
            f"image:=head/image_raw{image}",
            f"depth:=head/depth{depth}",
            "orientation:=turn",
        ]
        return ["--ros-args", *(word for rule in rules for word in ("-r", rule))]

    def publisher(self, topic, kind, qos=10):
        if topic not in self._publishers:
            self._publishers[topic] = self.node.create_publisher(kind, topic, qos)
        return self._publishers[topic]

    def until(self, condition, what):
        deadline = time.monotonic() + START_DEADLINE_S / 2
        while not (value := condition()):
            assert time.monotonic() < deadline, f"waited in vain for {what}"
            self._executor.spin_once(0.05)
        return value

    def next(self, topic, kind, where=lambda message: True):
        """A message that comes from now on. The subscription lasts only as long as the wait."""
        inbox = []
        subscription = self.node.create_subscription(kind, topic, inbox.append, 10)
        try:
            return self.until(lambda: next(filter(where, inbox), None), topic)
        finally:
            self.node.destroy_subscription(subscription)

    def focus(self, where=lambda body: True):
        return json.loads(self.next("salnode/focus", String, lambda message: where(json.loads(message.data))).data)

    def steered(self, **wanted):
        return self.focus(lambda body: body["steering"].items() >= wanted.items())

    def tell(self, topic, message):
        publisher = self.publisher(f"salnode/{topic}", type(message))
        self.until(publisher.get_subscription_count, topic)
        publisher.publish(message)

    def call(self, service, kind=Trigger, **fields):
        client = self.node.create_client(kind, f"salnode/{service}")
        self.until(client.service_is_ready, service)
        future = client.call_async(kind.Request(**fields))
        self.until(future.done, service)
        self.node.destroy_client(client)
        return future.result()

    def set(self, name, value):
        parameters = [Parameter(name, value=value).to_parameter_msg()]
        return self.call("set_parameters", SetParameters, parameters=parameters).results[0]

    def get(self, name):
        return parameter_value_to_python(self.call("get_parameters", GetParameters, names=[name]).values[0])

    def sense(self, topic, message):
        self.publisher(topic, type(message), qos_profile_sensor_data).publish(message)

    def _shoot(self):
        """The picture goes first, so that the bridge must wait for the rest."""
        self.sent_ns.add(stamp_ns := next(self._stamps_ns))
        header = header_at(stamp_ns)
        k = [FOCAL, 0.0, 160.0, 0.0, FOCAL, 120.0, 0.0, 0.0, 1.0]
        self.sense("head/camera_info", CameraInfo(header=header, width=320, height=240, k=k))
        if self.compressed:
            jpeg = array.array("B", cv2.imencode(".jpg", SCENE)[1].tobytes())
            self.sense("head/image_raw/compressed", CompressedImage(header=header, format="jpeg", data=jpeg))
            png = cv2.imencode(".png", np.full((120, 160), 10100 / DEPTH_M - 1009, np.uint16))[1].tobytes()
            data = array.array("B", struct.pack("<iff", 0, 10100, -1009) + png)
            depth = CompressedImage(header=header, format="32FC1; compressedDepth png", data=data)
            self.sense("head/depth/compressedDepth", depth)
            self.sense("turn", PoseStamped(header=header_at(stamp_ns, "odom"), pose=Pose(orientation=yawed(YAW))))
        else:
            self.sense("head/image_raw", raw_image(SCENE[..., ::-1], "rgb8", header))
            self.sense("head/depth", raw_image(np.full((120, 160), 1000 * DEPTH_M, np.uint16), "16UC1", header))
            for offset in -1, 3:  # neither is the frame's own, which lies a quarter of the way between them
                at = header_at(stamp_ns + offset * 10**7, "imu_link")
                self.sense("turn", Imu(header=at, orientation=yawed(YAW + offset / 50)))
