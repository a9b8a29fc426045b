"""What is done with a camera's frame: decode it, run the camera's pipeline, and publish what is wanted."""

import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from msgspec import msgpack
from msgspec.structs import replace

from salnode.apps.node.clock import CameraClock
from salnode.apps.node.counters import StageTimes
from salnode.apps.node.preview import make_preview
from salnode.arrays import Array
from salnode.crops import cut_crops
from salnode.result import Event, Fixation, Result
from salnode.settings import Settings
from salnode.system.bounded_dict import BoundedDict
from salnode.system.rate_limited_log import RateLimitedLog
from salnode.vision.pipeline import Pipeline, needed_size
from salnode.wire.messages.bodies import Buffer, decode
from salnode.wire.messages.events import pack_event
from salnode.wire.messages.frames import Frame
from salnode.wire.messages.pixels import decode_frame
from salnode.wire.messages.results import pack_part
from salnode.wire.messages.topics import PARTS, topic

log = logging.getLogger(__name__)

MAX_REMEMBERED = 4096
"""How many lost cameras' names are kept, to greet them with `camera_back` however long they were away."""

_NO_PATH = msgpack.encode([])

Publish = Callable[[Sequence[Sequence[Buffer]]], None]
"""Sends some messages."""


class _Seen(NamedTuple):
    seq: int
    stamp_ns: int
    width: int
    height: int


class Progress(NamedTuple):
    """How far a camera has come: the least id that is free, its last frame and that frame's path; and its steering."""

    next_id: int = 0
    seen: _Seen | None = None
    path: bytes = _NO_PATH
    """As msgpack, which passes between processes many times faster than fixations do."""
    held: int | None = None
    seeking: bool = False

    def fixations(self) -> dict[int | None, Fixation]:
        """Those of the path, by id."""
        return {fixation.id: fixation for fixation in decode(self.path, list[Fixation])}


class Outcome(NamedTuple):
    """What became of a frame. There are `times` if it gave a result, and `tracking` says that its tracks go on."""

    times: StageTimes | None
    progress: Progress
    tracking: bool


class Camera:
    """What is kept between a camera's frames."""

    def __init__(self, name: str, progress: Progress) -> None:
        self.name = name
        self.next_id, self.seen, self.path, self.held, self.seeking = progress
        self.clock, self.stamps_reported = CameraClock(), False
        self.pipeline: Pipeline | None = None
        self.settings: Settings | None = None
        self.topics = {part: topic(kind, name) for part, kind in PARTS.items()}

    @property
    def progress(self) -> Progress:
        return Progress(self.next_id, self.seen, self.path, self.held, self.seeking)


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
        self, frame: Frame, arrived_s: float, subscriptions: tuple[bytes, ...], serial: int, first_id: int = 0
    ) -> Outcome:
        """A camera that is new here gives ids from `first_id`. No fault reaches another camera."""
        if frame.camera not in self._cameras:
            self.adopt(Camera(frame.camera, Progress(first_id)))
        camera = self._cameras[frame.camera]
        wanted = [part for part, name in camera.topics.items() if name.startswith(subscriptions)]
        try:
            times = self._analyse(frame, arrived_s, camera, wanted, serial)
        except Exception as error:
            self._limited_log.report(f"camera {camera.name!r}: analysis failed, and starts afresh: {error!r}", error)
            self._end_tracks(camera)
            times, camera.pipeline, camera.held, camera.seeking = None, None, None, False
        return Outcome(times, camera.progress, camera.pipeline is not None)

    def lose(self, name: str, keep: bool = False) -> None:
        """Say that a camera has fallen silent, and end its tracks. To `keep` its pipeline keeps its steering."""
        camera = self.take(name)
        if camera and camera.seen:
            log.warning("camera %r is lost", name)
            self._end_tracks(camera)
            self._publish_events(camera, [Event("camera_lost", name, camera.seen.seq, camera.seen.stamp_ns)])
            self._lost[name] = None
        if camera and keep:
            camera.seen, camera.path, camera.clock = None, _NO_PATH, CameraClock()
            self.adopt(camera)

    def steer(self, name: str, method: str, arguments: dict[str, Any], last: Progress) -> Progress:
        """Call a method of a camera's pipeline. One that has none yet goes on from `last`."""
        camera = self._cameras.get(name)
        if camera is None and method == "release":
            return last._replace(held=None, seeking=False)
        camera = camera or Camera(name, Progress(last.next_id))
        pipeline = _configured_pipeline(camera, self._settings)
        answer = getattr(pipeline, method)(**arguments)
        self.adopt(camera)
        camera.next_id = pipeline.next_id
        match method, arguments:
            case "hold", _:
                camera.held = answer
            case "look_for", _:
                camera.seeking = True
            case "dismiss", {"id": camera.held}:
                camera.held = None
            case "release", {"what": what}:
                camera.held = None if what in (None, "hold") else camera.held
                camera.seeking &= what not in (None, "look_for")
        return camera.progress

    def take(self, name: str) -> Camera | None:
        """Give up a camera, for another processor to `adopt`."""
        return self._cameras.pop(name, None)

    def adopt(self, camera: Camera) -> None:
        self._cameras[camera.name] = camera

    def _analyse(
        self, frame: Frame, arrived_s: float, camera: Camera, wanted: list[str], serial: int
    ) -> StageTimes | None:
        started_s = time.monotonic()
        pipeline = _configured_pipeline(camera, self._settings)
        settings = pipeline.own_settings
        try:
            image = decode_frame(frame, None if "crops" in wanted else needed_size(frame.width, frame.height, settings))
            depth_m = frame.depth.metres() if frame.depth else None
        except ValueError as error:
            self._limited_log.report(f"rejected a frame: camera {camera.name!r}: {error}")
            return None
        decoded_s = time.monotonic()
        result = _run_pipeline(
            pipeline, frame, image, depth_m, _time_ns(camera, frame, arrived_s), "contours" in wanted
        )
        camera.next_id, camera.path = pipeline.next_id, msgpack.encode(result.path)
        camera.held, camera.seeking = result.steering.held, result.steering.seeking
        processed_s = time.monotonic()

        self._note_frame(camera, result)
        self._publish_events(camera, result.events)
        # The pictures take time to make, so what is ready leaves first.
        self._publish_parts(camera, [part for part in wanted if part not in ("crops", "preview")], result, serial)
        if "crops" in wanted:
            crops = cut_crops(pipeline.as_bgr(image) if image.itemsize == 2 else image, result, settings.crops.side)
            self._publish_parts(camera, ["crops"], replace(result, crops=crops), serial)
        if "preview" in wanted:
            preview = make_preview(frame, image, pipeline.as_bgr)
            self._publish_parts(camera, ["preview"], replace(result, preview=preview), serial)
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
            stamped = [replace(event, stamp_ns=seen.stamp_ns) for event in events]  # the sender's, not the clock's
            self._publish([[topic("events", camera.name), pack_event(one, seen.width, seen.height)] for one in stamped])


def _configured_pipeline(camera: Camera, settings: Settings) -> Pipeline:
    if camera.pipeline is None:
        camera.pipeline = Pipeline(settings, camera.name, first_id=camera.next_id)
    elif camera.settings is not settings:
        camera.pipeline.configure(settings)
    camera.settings = settings
    return camera.pipeline


def _time_ns(camera: Camera, frame: Frame, arrived_s: float) -> int:
    time_ns = camera.clock.time_ns(frame.header.stamp_ns, arrived_s)
    if camera.clock.by_arrival and not camera.stamps_reported:
        camera.stamps_reported = True
        log.warning(
            "camera %r: its stamps do not advance as nanoseconds do (the last is %d), so it is timed by arrival",
            camera.name,
            frame.header.stamp_ns,
        )
    return time_ns


def _run_pipeline(
    pipeline: Pipeline, frame: Frame, image: Array, depth_m: Array | None, time_ns: int, contours: bool
) -> Result:
    header = frame.header
    result = pipeline.process(
        image,
        time_ns,
        seq=header.seq,
        meta=header.meta,
        frame_size=(frame.width, frame.height),
        calibration=header.calibration,
        contours=contours,
        depth_m=depth_m,
        orientation=header.orientation,
    )
    return replace(result, stamp_ns=header.stamp_ns)
