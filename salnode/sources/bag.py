"""ROS 1 and ROS 2 bags. Each image topic is a camera of that name."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any

from salnode.settings import Calibration
from salnode.sources import ros
from salnode.sources.base import OnError, Source, SourceFrame
from salnode.sources.files import printable
from salnode.wire.messages.frames import Header

if TYPE_CHECKING:
    from rosbags.highlevel import AnyReader

log = logging.getLogger(__name__)

_IMAGES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
_INFO = "sensor_msgs/msg/CameraInfo"


class Bag(Source):
    """The pictures on `topics`, or else on every image topic that is not depth."""

    own_stamps = True

    def __init__(self, path: Path, topics: Sequence[str] = ()) -> None:
        self._path, self._topics = path, topics
        self._warned: set[str] = set()

    def frames(self, on_error: OnError) -> Iterator[SourceFrame]:
        try:
            from rosbags.highlevel import AnyReader
            from rosbags.typesys import Stores, get_typestore
        except ImportError:
            raise ValueError("reading a ROS bag needs salnode's `ros` extra, or `pip install rosbags`") from None
        try:
            # Bags from Humble and before do not hold their messages' definitions.
            with AnyReader([self._path], default_typestore=get_typestore(Stores.ROS2_HUMBLE)) as reader:
                yield from self._read(reader, on_error)
        except ValueError:
            raise
        except Exception as error:  # each of the storage and compression libraries has its own kinds
            raise ValueError(f"cannot be read as a ROS bag: {error}") from None

    def _read(self, reader: "AnyReader", on_error: OnError) -> Iterator[SourceFrame]:
        topics = self._choose(reader)
        self.length = sum(reader.topics[topic].msgcount for topic in topics)
        info_topics = {topic: info for topic in topics if (info := _info_topic(reader, topic))}
        # A camera's first picture often comes before its first CameraInfo.
        optics = {topic: self._calibration(topic, _first(reader, info)) for topic, info in info_topics.items()}
        wanted = [link for link in reader.connections if link.topic in (*topics, *info_topics.values())]
        counts = Counter[str]()
        for link, logged_ns, data in reader.messages(wanted):
            message: Any = reader.deserialize(data, link.msgtype)
            if link.msgtype == _INFO:
                for topic in (topic for topic, info in info_topics.items() if info == link.topic):
                    optics[topic] = self._calibration(topic, message)
                continue
            topic, stamp = link.topic, message.header.stamp
            seq, stamp_ns = counts[topic], stamp.sec * 10**9 + stamp.nanosec or logged_ns
            counts[topic] += 1
            meta, calibration = {"frame_id": message.header.frame_id}, optics.get(topic)
            try:
                picture = ros.picture_of(topic, message, Header(seq, stamp_ns, "", meta=meta, calibration=calibration))
            except ValueError as error:
                on_error(f"frame {seq} of {topic!r}: {error}")
            else:
                yield SourceFrame(picture, seq, stamp_ns, topic, meta, calibration, logged_ns)

    def _choose(self, reader: "AnyReader") -> list[str]:
        images = [name for name, topic in reader.topics.items() if topic.msgtype in _IMAGES and topic.msgcount]
        if not images:
            raise ValueError("the bag has no Image or CompressedImage messages")
        if missing := [name for name in self._topics if name not in images]:
            raise ValueError(f"it has no pictures on {missing[0]!r}, only on {', '.join(map(repr, images))}")
        chosen = [name for name in images if name in self._topics or not self._topics]
        depth = [name for name in chosen if ros.is_depth(name, _first(reader, name))]
        if depth and (self._topics or depth == chosen):
            raise ValueError(f"{depth[0]!r} holds depth, not pictures")
        for name in depth:
            self._warn(f"leaving out {name!r}: it holds depth, not pictures")
        return [name for name in chosen if name not in depth]

    def _calibration(self, topic: str, info: Any) -> Calibration | None:
        try:
            return ros.calibration_of(topic, info)
        except ValueError as error:
            self._warn(f"{topic!r} will have no bearings, since its calibration is unusable: {error}")
            return None

    def _warn(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            log.warning("%s: %s", printable(self._path), message)


def _first(reader: "AnyReader", topic: str) -> Any:
    link, _, data = next(reader.messages(reader.topics[topic].connections))
    return reader.deserialize(data, link.msgtype)


def _info_topic(reader: "AnyReader", topic: str) -> str | None:
    """By ROS's convention, `camera_info` is beside the image topic, to which a transport may add `/compressed`."""
    name = str(PurePosixPath(topic.removesuffix("/compressed")).parent / "camera_info")
    info = reader.topics.get(name)
    return name if info and info.msgtype == _INFO and info.msgcount else None
