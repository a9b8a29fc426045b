"""ROS's messages of depth and of orientation, from a bag or from rclpy."""

import struct
from typing import Any

from salnode.wire.messages.depth import Depth, DepthHeader
from salnode.wire.messages.frames import Quaternion, quaternion

ORIENTATIONS = ("sensor_msgs/msg/Imu", "geometry_msgs/msg/PoseStamped")
BODY_IN_OPTICAL = (0.5, -0.5, 0.5, 0.5)
"""Turns a camera's body frame (x forward, z up) into its optical frame (z forward, y down). REP 103."""
_CONFIG = struct.Struct("<iff")  # what compressed_depth_image_transport puts before its PNG


def stamp_ns_of(stamp: Any) -> int:
    return int(stamp.sec * 10**9 + stamp.nanosec)


def depth_of(message: Any) -> Depth:
    """From an `Image` or a `CompressedImage`, or `ValueError`. It has yet to be checked against its frame."""
    data = memoryview(message.data)
    if not hasattr(message, "format"):
        if message.encoding not in ("32FC1", "16UC1", "mono16"):
            raise ValueError(f"depth is 32FC1 or 16UC1; got {message.encoding!r}")
        layout = message.width, message.height, message.step, message.is_bigendian
        return Depth(DepthHeader("32FC1" if message.encoding == "32FC1" else "16UC1", *layout), data)
    if "compressedDepth" not in message.format:
        return Depth(DepthHeader("png"), data)
    if "rvl" in message.format or len(data) < _CONFIG.size:
        raise ValueError(f"compressedDepth must hold a PNG, so set its format to png; got {message.format!r}")
    inverse = _CONFIG.unpack_from(data)[1:] if message.format.startswith("32F") else None
    return Depth(DepthHeader("png", inverse=inverse), data[_CONFIG.size :])


def orientation_of(message: Any) -> Quaternion:
    """The camera body's, from an `Imu` or a `PoseStamped`, or `ValueError`. An `Imu` may be in an optical frame."""
    is_imu = not hasattr(message, "pose")
    if is_imu and message.orientation_covariance[0] == -1:
        raise ValueError("this Imu gives no orientation; pass it through a filter, such as imu_filter_madgwick")
    given = message.orientation if is_imu else message.pose.orientation
    turn = quaternion((given.x, given.y, given.z, given.w))
    return composed(turn, BODY_IN_OPTICAL) if is_imu and "optical" in message.header.frame_id else turn


def composed(outer: Quaternion, inner: Quaternion) -> Quaternion:
    """The Hamilton product: the rotation `inner`, and then `outer`."""
    (a, b, c, d), (x, y, z, w) = outer, inner
    return (
        d * x + a * w + b * z - c * y,
        d * y - a * z + b * w + c * x,
        d * z + a * y - b * x + c * w,
        d * w - a * x - b * y - c * z,
    )
