"""A result as ROS messages. Each has its frame's own header, and places are in that optical frame."""

import array
import math
from typing import Any

import cv2
import msgspec
import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point, PointStamped, Pose, PoseArray, Quaternion, Vector3
from sensor_msgs.msg import Image
from std_msgs.msg import ColorRGBA, Header, String
from visualization_msgs.msg import Marker, MarkerArray

from salnode.arrays import Array
from salnode.drawing.overlay import draw
from salnode.result import Fixation, Result
from salnode.sources.ros_sensors import BODY_IN_OPTICAL, composed
from salnode.wire.messages.results import FRAME_FIELDS, PART_FIELDS

MARKER_LIFE_S = 2
_GAZE, _OTHER = (1.0, 1.0, 1.0), (1.0, 0.6, 0.0)


def header_of(result: Result) -> Header:
    sec, nanosec = divmod(result.stamp_ns, 10**9)
    return Header(stamp=Time(sec=sec, nanosec=nanosec), frame_id=str(result.meta.get("frame_id", "")))


def pose_of(fixation: Fixation) -> Pose | None:
    """At the thing, or without depth 1 m towards it, with its x axis along the line of sight. It needs optics."""
    if fixation.yaw is None or fixation.pitch is None:
        return None
    yaw, pitch = fixation.yaw, fixation.pitch
    ray = -math.sin(yaw) * math.cos(pitch), math.sin(pitch), math.cos(yaw) * math.cos(pitch)
    pan, tilt = (0, 0, math.sin(yaw / 2), math.cos(yaw / 2)), (0, math.sin(pitch / 2), 0, math.cos(pitch / 2))
    turn = composed(BODY_IN_OPTICAL, composed(pan, tilt))
    position = Point(**dict(zip("xyz", fixation.position_m or ray, strict=True)))
    return Pose(position=position, orientation=Quaternion(**dict(zip("xyzw", turn, strict=True))))


def gaze(result: Result) -> PointStamped | None:
    pose = result.gaze and pose_of(result.gaze)
    return PointStamped(header=header_of(result), point=pose.position) if pose else None


def path(result: Result) -> PoseArray | None:
    poses = [pose for fixation in result.path if (pose := pose_of(fixation))]
    return PoseArray(header=header_of(result), poses=poses) if poses or not result.path else None


def markers(result: Result) -> MarkerArray:
    """A ball and a label for each fixation, and a line through them. They replace the last frame's."""
    header = header_of(result)

    def marker(space: str, id: int, kind: int, size: float, colour: tuple[float, ...], **fields: Any) -> Marker:
        scale = Vector3(x=size, y=size, z=size)
        color = ColorRGBA(**dict(zip("rgb", colour, strict=True)), a=1.0)
        made = Marker(header=header, ns=space, id=id, type=kind, scale=scale, color=color, **fields)
        made.lifetime.sec = MARKER_LIFE_S
        return made

    drawn, points = [Marker(header=header, action=Marker.DELETEALL)], []
    for rank, fixation in enumerate(result.path):
        if pose := pose_of(fixation):
            colour = _GAZE if result.gaze and result.gaze.id == fixation.id else _OTHER
            above = Pose(position=Point(x=pose.position.x, y=pose.position.y - 0.1, z=pose.position.z))
            text = f"{fixation.kind}#{fixation.id}"
            drawn.append(marker("fixations", rank, Marker.SPHERE, 0.08, colour, pose=pose))
            drawn.append(marker("labels", rank, Marker.TEXT_VIEW_FACING, 0.06, colour, pose=above, text=text))
            points.append(pose.position)
    if len(points) > 1:
        drawn.append(marker("path", 0, Marker.LINE_STRIP, 0.01, _OTHER, points=points))
    return MarkerArray(markers=drawn)


def focus(result: Result) -> String:
    """What has no standard message, such as ids, headings and the steering, as JSON."""
    fields = {name: getattr(result, name) for name in (*FRAME_FIELDS, *PART_FIELDS["path"])}
    return String(data=msgspec.json.encode(fields).decode())


def detections(result: Result) -> Any:
    from vision_msgs.msg import Detection2D, Detection2DArray, ObjectHypothesisWithPose

    header, found = header_of(result), []
    for fixation in result.path:
        guess = ObjectHypothesisWithPose()
        guess.hypothesis.class_id, guess.hypothesis.score = fixation.kind, fixation.importance
        if fixation.position_m and (pose := pose_of(fixation)):
            guess.pose.pose.position = pose.position
        one = Detection2D(header=header, id=str(fixation.id), results=[guess])
        x, y, width, height = map(float, fixation.box)
        one.bbox.center.position.x, one.bbox.center.position.y = x + width / 2, y + height / 2
        one.bbox.size_x, one.bbox.size_y = width, height
        found.append(one)
    return Detection2DArray(header=header, detections=found)


def masks(result: Result) -> Image:
    """Each pixel has its fixation's place on the path, from 1, or else 0."""
    places = np.zeros(len(result.regions), np.uint8)
    for place, fixation in reversed(list(enumerate(result.path, 1))):
        places[list(fixation.regions)] = place
    return _image(result, result.paint(places))


def gaze_mask(result: Result) -> Image:
    chosen = result.mask(result.gaze) if result.gaze else np.zeros((result.height, result.width), bool)
    return _image(result, chosen * np.uint8(255))


def importance(result: Result) -> Image:
    return _image(result, result.paint(np.array([round(255 * one.importance) for one in result.regions], np.uint8)))


def overlay(result: Result) -> Image | None:
    picture = cv2.imdecode(np.frombuffer(result.preview or b"", np.uint8), cv2.IMREAD_COLOR)
    return None if picture is None else _image(result, draw(picture, result))


def _image(result: Result, pixels: Array) -> Image:
    return Image(
        header=header_of(result),
        height=pixels.shape[0],
        width=pixels.shape[1],
        encoding="mono8" if pixels.ndim == 2 else "bgr8",
        step=pixels[0].nbytes,
        data=array.array("B", pixels.tobytes()),  # rclpy would check any other sequence byte by byte
    )
