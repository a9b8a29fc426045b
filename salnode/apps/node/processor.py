"""What is done with a camera's frame: decode it, run the camera's pipeline, and publish what is wanted."""

import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from salnode.apps.node.counters import StageTimes
from salnode.apps.node.preview import make_preview
from salnode.arrays import Array
from salnode.crops import cut_crops
from salnode.result import Event, Result
from salnode.settings import Settings
from salnode.system.bounded_dict import BoundedDict
from salnode.system.rate_limited_log import RateLimitedLog
from salnode.vision.pipeline import Pipeline, needed_size
from salnode.wire.messages.bodies import Buffer
from salnode.wire.messages.frames import Frame
from salnode.wire.messages.pixels import decode_frame
from salnode.wire.messages.results import pack_event, pack_part
from salnode.wire.messages.topics import PARTS, topic

log = logging.getLogger(__name__)

MAX_REMEMBERED = 4096
"""How many lost cameras' names are kept, to greet them with `camera_back` however long they were away."""

Publish = Callable[[Sequence[Sequence[Buffer]]], None]
"""Sends some messages."""


class _Seen(NamedTuple):
    seq: int
    stamp_ns: int
    width: int
    height: int


class Camera:
    """What is kept between a camera's frames."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.pipeline: Pipeline | None = None
        self.settings: Settings | None = None
        self.seen: _Seen | None = None
        self.topics = {part: topic(kind, name) for part, kind in PARTS.items()}


class FrameProcessor:
    """Keeps the cameras of one process. Only one thread at a time may name any one camera."""

    def __init__(self, publish: Publish, limited_log: RateLimitedLog) -> None:
        self._publish, self._limited_log = publish, limited_log
        self._settings = Settings()
        self._cameras: dict[str, Camera] = {}
        self._lost: BoundedDict[str, None] = BoundedDict(MAX_REMEMBERED)

    def configure(self, settings: Settings) -> None:
        """These take effect at each camera's next frame."""
        self._settings = settings

    def analyse(
        self, frame: Frame, arrived_s: float, subscriptions: tuple[bytes, ...], serial: int
    ) -> StageTimes | None:
        """The time spent, if the frame gave a result. No fault reaches another camera."""
        if frame.camera not in self._cameras:
            self.adopt(Camera(frame.camera))
        camera = self._cameras[frame.camera]
        wanted = [part for part, name in camera.topics.items() if name.startswith(subscriptions)]
        try:
            return self._analyse(frame, arrived_s, camera, wanted, serial)
        except Exception as error:
            self._limited_log.report(f"camera {camera.name!r}: analysis failed, and starts afresh: {error!r}", error)
            self._end_tracks(camera)
            camera.pipeline = None
            return None

    def lose(self, name: str) -> None:
        """Say that a camera has fallen silent, and forget its tracks."""
        camera = self.take(name)
        if camera and camera.seen:
            log.warning("camera %r is lost", name)
            self._end_tracks(camera)
            self._publish_events(camera, [Event("camera_lost", name, camera.seen.seq, camera.seen.stamp_ns)])
            self._lost[name] = None

    def steer(self, name: str, method: str, *arguments: int) -> None:
        """Call a method of a camera's pipeline."""
        camera = self._cameras.get(name)
        if camera and camera.pipeline:
            getattr(camera.pipeline, method)(*arguments)
        elif arguments:
            raise ValueError(f"camera {name!r} has no tracks yet")

    def take(self, name: str) -> Camera | None:
        """Give up a camera, for another processor to `adopt`."""
        return self._cameras.pop(name, None)

    def adopt(self, camera: Camera) -> None:
        self._cameras[camera.name] = camera

    def _analyse(
        self, frame: Frame, arrived_s: float, camera: Camera, wanted: list[str], serial: int
    ) -> StageTimes | None:
        started_s, settings = time.monotonic(), self._settings
        try:
            image = decode_frame(frame, None if "crops" in wanted else needed_size(frame.width, frame.height, settings))
        except ValueError as error:
            self._limited_log.report(f"rejected a frame: camera {camera.name!r}: {error}")
            return None
        decoded_s = time.monotonic()
        result = _run_pipeline(frame, image, camera, settings, "contours" in wanted)
        processed_s = time.monotonic()

        self._note_frame(camera, result)
        self._publish_events(camera, result.events)
        # The pictures take time to make, so what is ready leaves first.
        self._publish_parts(camera, [part for part in wanted if part not in ("crops", "preview")], result, serial)
        if "crops" in wanted:
            crops = cut_crops(image, result, settings.crops.side)
            self._publish_parts(camera, ["crops"], replace(result, crops=crops), serial)
        if "preview" in wanted:
            self._publish_parts(camera, ["preview"], replace(result, preview=make_preview(frame, image)), serial)
        return StageTimes(
            started_s - arrived_s, decoded_s - started_s, processed_s - decoded_s, time.monotonic() - processed_s
        )

    def _publish_parts(self, camera: Camera, parts: list[str], result: Result, serial: int) -> None:
        if parts:
            self._publish([[camera.topics[part], pack_part(part, result, serial)] for part in parts])

    def _note_frame(self, camera: Camera, result: Result) -> None:
        first = camera.seen is None
        camera.seen = _Seen(result.seq, result.stamp_ns, result.width, result.height)
        if first and camera.name in self._lost:
            self._lost.pop(camera.name, None)
            log.info("camera %r is back", camera.name)
            self._publish_events(camera, [Event("camera_back", camera.name, result.seq, result.stamp_ns)])
        elif first:
            log.info("camera %r: %dx%d", camera.name, result.width, result.height)

    def _end_tracks(self, camera: Camera) -> None:
        with suppress(Exception):  # the pipeline may be too broken even for this
            self._publish_events(camera, camera.pipeline.finish() if camera.pipeline else [])

    def _publish_events(self, camera: Camera, events: Sequence[Event]) -> None:
        if events and (seen := camera.seen):
            self._publish([[topic("events", camera.name), pack_event(one, seen.width, seen.height)] for one in events])


def _run_pipeline(frame: Frame, image: Array, camera: Camera, settings: Settings, contours: bool) -> Result:
    header = frame.header
    if camera.pipeline is None:
        camera.pipeline = Pipeline(settings, camera.name)
    elif camera.settings is not settings:
        camera.pipeline.configure(settings)
    camera.settings = settings
    return camera.pipeline.process(
        image,
        header.stamp_ns,
        seq=header.seq,
        meta=header.meta,
        frame_size=(frame.width, frame.height),
        calibration=header.calibration,
        contours=contours,
    )
