"""Which of a bag's depth and orientation topics belong to which camera, and joining their messages to its frames."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from posixpath import dirname
from typing import Any

from salnode.sources import ros
from salnode.sources.base import SourceFrame
from salnode.sources.ros_sensors import depth_of, orientation_of, stamp_ns_of
from salnode.sources.synchroniser import Synchroniser
from salnode.wire.messages.frames import Frame

PATIENCE_S = 1.0
"""How much later than a frame its readings may have been logged."""


class BagSensors:
    """Each mapping has the first message of its topics. `named` are the topics that the user chose."""

    def __init__(
        self,
        cameras: Mapping[str, Any],
        depths: Mapping[str, Any],
        orientations: Mapping[str, Any],
        named: Sequence[str],
        warn: Callable[[str], None],
    ) -> None:
        self._warn = warn
        self._depths = _pairs(cameras, depths, named, _is_aligned)
        self._orientations = _pairs(cameras, orientations, named, _turns_with)
        self.topics = {*self._depths.values(), *self._orientations.values()}
        for topic in (topic for topic in (*depths, *orientations) if topic not in self.topics):
            holds = f"it holds {'depth' if topic in depths else 'an orientation'}, not pictures"
            if topic in named:
                raise ValueError(f"{topic!r} is for no camera: {holds}; choose it with one camera's topic")
            if not named:
                warn(f"leaving out {topic!r}: {holds}; if it is a camera's own, give --topic for both")
        self._synchronisers = {camera: Synchroniser[SourceFrame](PATIENCE_S) for camera in cameras}
        for camera, one in self._synchronisers.items():
            one.depths.expected, one.orientations.expected = camera in self._depths, camera in self._orientations
        self._order: deque[str] = deque()
        self._joined: deque[SourceFrame] = deque()

    def take(self, topic: str, message: Any, logged_ns: int) -> None:
        """A message of one of `topics`."""
        stamp_ns = stamp_ns_of(message.header.stamp) or logged_ns
        try:
            for camera, one in self._synchronisers.items():
                if self._depths.get(camera) == topic:
                    one.depths.add(stamp_ns, depth_of(message))
                elif self._orientations.get(camera) == topic:
                    one.orientations.add(stamp_ns, orientation_of(message))
        except ValueError as error:
            self._warn(f"{topic!r}: {error}")
        self._joined.extend(self._join(logged_ns / 1e9))  # before a fast sensor's later readings push this one out

    def add(self, frame: SourceFrame) -> None:
        assert frame.camera is not None and frame.logged_ns is not None
        self._synchronisers[frame.camera].add(frame.stamp_ns, frame, frame.logged_ns / 1e9)
        self._order.append(frame.camera)

    def ready(self, logged_s: float) -> Iterator[SourceFrame]:
        """The frames that need wait no longer, in the order in which they were added."""
        self._joined.extend(self._join(logged_s))
        while self._joined:
            yield self._joined.popleft()

    def _join(self, logged_s: float) -> Iterator[SourceFrame]:
        while self._order and (joined := next(self._synchronisers[self._order[0]].ready(logged_s), None)):
            (frame, depth, orientation), camera = joined, self._order.popleft()
            for topics, reading in (self._depths, depth), (self._orientations, orientation):
                if camera in topics and reading is None:
                    self._warn(f"{topics[camera]!r} has nothing usable at the stamps of some frames, which go without")
            try:
                if depth:
                    depth.check(*_size(frame))
            except ValueError as error:
                self._warn(f"{camera!r} goes without {self._depths[camera]!r}: {error}")
                depth = None
            yield frame._replace(depth=depth, orientation=orientation)


def _pairs(
    cameras: Mapping[str, Any], sensors: Mapping[str, Any], named: Sequence[str], fits: Callable[..., bool]
) -> dict[str, str]:
    """Each camera's sensor: one that the user named, if it can be for no other camera, or else one that fits it."""
    pairs = {}
    for camera, picture in cameras.items():
        for topic in sorted(sensors, key=lambda topic: topic not in named):
            if (topic in named and len(cameras) == 1) or fits(camera, picture, topic, sensors[topic]):
                pairs[camera] = topic
                break
    return pairs


def _is_aligned(camera: str, picture: Any, topic: str, depth: Any) -> bool:
    """By ROS's convention, depth that is aligned with a camera has that camera's frame."""
    return bool(depth.header.frame_id) and depth.header.frame_id == getattr(picture, "header", picture).frame_id


def _turns_with(camera: str, picture: Any, topic: str, reading: Any) -> bool:
    beside = dirname(topic) == dirname(ros.info_topic(camera)) not in ("", "/")
    return beside or (not hasattr(reading, "pose") and _is_aligned(camera, picture, topic, reading))


def _size(frame: SourceFrame) -> tuple[int, int]:
    if isinstance(frame.picture, Frame):
        return frame.picture.width, frame.picture.height
    height, width = frame.image().shape[:2]
    return width, height
