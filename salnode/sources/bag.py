"""ROS 1 and ROS 2 bags. Each image topic is a camera of that name."""

import logging
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

from salnode.settings import Calibration
from salnode.sources import ros
from salnode.sources.bag_sensors import BagSensors
from salnode.sources.bag_storage import message_bytes, readable_files
from salnode.sources.base import OnError, Source, SourceFrame
from salnode.sources.files import printable
from salnode.sources.ros_sensors import ORIENTATIONS, stamp_ns_of
from salnode.wire.messages.frames import Header

if TYPE_CHECKING:
    from rosbags.highlevel import AnyReader

    from salnode.sources.ros_video import TopicDecoder

log = logging.getLogger(__name__)

_IMAGES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage", *ros.VIDEO_DEFINITIONS)
_INFO = "sensor_msgs/msg/CameraInfo"


class Bag(Source):
    """The pictures on `topics`, or else on every image topic that is not depth; each with its depth and orientation."""

    own_stamps = True

    def __init__(self, path: Path, topics: Sequence[str] = ()) -> None:
        self._path, self._topics = path, topics
        self._warned: set[str] = set()

    def frames(self, on_error: OnError) -> Iterator[SourceFrame]:
        try:
            from rosbags.highlevel import AnyReader
            from rosbags.typesys import Stores, get_types_from_msg, get_typestore
        except ImportError:
            raise ValueError("reading a ROS bag needs salnode's `ros` extra, or `pip install rosbags`") from None
        # Bags from Humble and before do not hold their messages' definitions.
        types = get_typestore(Stores.ROS2_HUMBLE)
        for name, definition in ros.VIDEO_DEFINITIONS.items():
            types.register(get_types_from_msg(definition, name))
        try:
            with ExitStack() as stack:
                files = readable_files(self._path, stack, on_error)
                reader = stack.enter_context(AnyReader(files, default_typestore=types))
                topics, sensors = self._choose(reader)
                yield from _joined(self._read(reader, topics, sensors, on_error), sensors)
        except ValueError:
            raise
        except Exception as error:  # each of the storage and compression libraries has its own kinds
            raise ValueError(f"cannot be read as a ROS bag: {error}") from None

    def _read(
        self, reader: AnyReader, topics: list[str], sensors: BagSensors, on_error: OnError
    ) -> Iterator[SourceFrame]:
        self.length = sum(reader.topics[topic].msgcount for topic in topics)
        info_topics = {topic: info for topic in topics if (info := _info_topic(reader, topic))}
        # A camera's first picture often comes before its first CameraInfo.
        optics = {topic: self._calibration(topic, _first(reader, info)) for topic, info in info_topics.items()}
        wanted = [
            link for link in reader.connections if link.topic in (*topics, *info_topics.values(), *sensors.topics)
        ]
        counts = Counter[str]()
        streams: dict[str, TopicDecoder] = {}
        for link, logged_ns, data in reader.messages(wanted):
            message = _message(reader, data, link.msgtype)
            if link.topic in sensors.topics:
                sensors.take(link.topic, message, logged_ns)
                continue
            if link.msgtype == _INFO:
                for topic in (topic for topic, info in info_topics.items() if info == link.topic):
                    optics[topic] = self._calibration(topic, message)
                continue
            header = getattr(message, "header", message)  # Foxglove's has its fields at the top
            topic, stamp = link.topic, header.stamp if hasattr(header, "stamp") else header.timestamp
            seq, stamp_ns = counts[topic], stamp_ns_of(stamp) or logged_ns
            counts[topic] += 1
            meta, calibration = {"frame_id": header.frame_id}, optics.get(topic)
            try:
                if codec := ros.decoder_name(message):
                    if topic not in streams:
                        streams[topic] = _topic_decoder(codec)
                    described = SourceFrame(message.data, seq, stamp_ns, topic, meta, calibration, logged_ns)
                    yield from streams[topic].decode(described)
                    continue
                if link.msgtype in ros.VIDEO_DEFINITIONS:
                    raise ValueError("its video is not H.264, H.265, AV1 or VP9")
                picture = ros.picture_of(topic, message, Header(seq, stamp_ns, "", meta=meta, calibration=calibration))
            except ValueError as error:
                on_error(f"frame {seq} of {topic!r}: {error}")
            else:
                yield SourceFrame(picture, seq, stamp_ns, topic, meta, calibration, logged_ns)
        for topic, stream in streams.items():
            yield from stream.finish()
            if not stream.count:
                on_error(f"no frame of {topic!r} can be decoded; the bag may hold no key frame of it")

    def _choose(self, reader: AnyReader) -> tuple[list[str], BagSensors]:
        """The cameras' topics, and their sensors."""
        kinds = {name: topic.msgtype for name, topic in reader.topics.items() if topic.msgcount}
        images = {name: _first(reader, name) for name, kind in kinds.items() if kind in _IMAGES}
        if not images:
            raise ValueError("the bag has no Image, CompressedImage, FFMPEGPacket or CompressedVideo messages")
        turns = {name: _first(reader, name) for name, kind in kinds.items() if kind in ORIENTATIONS}
        if missing := [name for name in self._topics if name not in images | turns]:
            raise ValueError(f"it has no pictures on {missing[0]!r}, only on {', '.join(map(repr, images))}")
        depths = {name: first for name, first in images.items() if ros.is_depth(name, first)}
        cameras = [name for name in images if name not in depths and (name in self._topics or not self._topics)]
        if not cameras:
            name = (self._topics or list(depths))[0]
            raise ValueError(f"{name!r} holds {'depth' if name in depths else 'an orientation'}, not pictures")
        return cameras, BagSensors({name: images[name] for name in cameras}, depths, turns, self._topics, self._warn)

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


def _joined(frames: Iterator[SourceFrame], sensors: BagSensors) -> Iterator[SourceFrame]:
    try:
        for frame in frames:
            sensors.add(frame)
            yield from sensors.ready((frame.logged_ns or 0) / 1e9)
    except Exception:  # the frames before a fault are kept
        yield from sensors.ready(math.inf)
        raise
    yield from sensors.ready(math.inf)


def _topic_decoder(codec: str) -> TopicDecoder:
    from salnode.sources.ros_video import TopicDecoder  # only bags with video load FFmpeg

    return TopicDecoder(codec)


def _first(reader: AnyReader, topic: str) -> Any:
    link, _, data = next(reader.messages(reader.topics[topic].connections))
    return _message(reader, data, link.msgtype)


def _message(reader: AnyReader, data: bytes, kind: str) -> Any:
    return reader.deserialize(message_bytes(data) if reader.is2 else data, kind)


def _info_topic(reader: AnyReader, topic: str) -> str | None:
    info = reader.topics.get(name := ros.info_topic(topic))
    return name if info and info.msgtype == _INFO and info.msgcount else None
