"""What a worker does with a turn: decode the frame, run its camera's pipeline, and publish what is wanted."""

import itertools
import logging
import threading
import time
from collections import OrderedDict
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from salnode.arrays import Array
from salnode.crops import cut_crops
from salnode.image import working_size
from salnode.node.mailbox import Turn
from salnode.node.preview import make_preview
from salnode.node.tally import Spent
from salnode.pipeline import Pipeline
from salnode.result import Event, Result
from salnode.settings import Settings
from salnode.wire.complaints import Complaints
from salnode.wire.frames import Frame
from salnode.wire.outlet import Outlet
from salnode.wire.pixels import decode_frame
from salnode.wire.results import pack_event, pack_part
from salnode.wire.topics import PARTS, topic

log = logging.getLogger(__name__)

MAX_REMEMBERED = 4096
"""How many lost cameras' names are kept, to greet them with `camera_back` however long they were away."""


class _Seen(NamedTuple):
    seq: int
    stamp_ns: int
    width: int
    height: int


class CameraState:
    """What is kept between a camera's turns. Whoever touches `pipeline` holds `lock`."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.lock = threading.Lock()
        self.pipeline: Pipeline | None = None
        self.settings: Settings | None = None
        self.seen: _Seen | None = None
        self.topics = {part: topic(kind, name) for part, kind in PARTS.items()}


class Analyst:
    """Shared by all workers. Replacing `settings` takes effect at each camera's next frame."""

    def __init__(self, settings: Settings, outlet: Outlet, complaints: Complaints) -> None:
        self.settings = settings
        self._outlet, self._complaints = outlet, complaints
        self._serials = itertools.count(1)
        self._lost: OrderedDict[str, None] = OrderedDict()

    def serve(self, turn: Turn, camera: CameraState) -> Spent | None:
        """Do a turn's work, and give the time spent if it made a result. No fault reaches another camera."""
        try:
            if turn.frame is None:
                self._announce_lost(camera)
                return None
            return self._analyse(turn.frame, turn.arrived_s, camera)
        except Exception as error:
            self._complaints.report(f"camera {camera.name!r}: analysis failed, and starts afresh: {error!r}", error)
            with suppress(Exception):  # the pipeline may be too broken even to end its tracks
                self._end_tracks(camera)
            with camera.lock:
                camera.pipeline = None
            return None

    def _analyse(self, frame: Frame, arrived_s: float, camera: CameraState) -> Spent | None:
        started_s = time.monotonic()
        settings, subscriptions = self.settings, self._outlet.subscriptions()
        wanted = [part for part, name in camera.topics.items() if name.startswith(subscriptions)]
        try:
            image = decode_frame(frame, None if "crops" in wanted else needed_size(frame, settings))
        except ValueError as error:
            self._complaints.report(f"rejected a frame: camera {camera.name!r}: {error}")
            return None
        decoded_s = time.monotonic()
        result = _process(frame, image, camera, settings)
        processed_s = time.monotonic()

        self._note_frame(camera, result)
        self._publish_events(camera, result.events)
        serial = next(self._serials)
        # The pictures take time to make, so what is ready leaves first.
        self._publish(camera, [part for part in wanted if part not in ("crops", "preview")], result, serial)
        if "crops" in wanted:
            crops = cut_crops(image, result, settings.crops.side)
            self._publish(camera, ["crops"], replace(result, crops=crops), serial)
        if "preview" in wanted:
            self._publish(camera, ["preview"], replace(result, preview=make_preview(frame, image)), serial)
        return Spent(
            started_s - arrived_s, decoded_s - started_s, processed_s - decoded_s, time.monotonic() - processed_s
        )

    def _publish(self, camera: CameraState, parts: list[str], result: Result, serial: int) -> None:
        """All are packed before any is sent, so that they can share one write and one waking of a subscriber."""
        for message in [[camera.topics[part], pack_part(part, result, serial)] for part in parts]:
            self._outlet.send(message)

    def _note_frame(self, camera: CameraState, result: Result) -> None:
        first = camera.seen is None
        camera.seen = _Seen(result.seq, result.stamp_ns, result.width, result.height)
        if first and camera.name in self._lost:
            self._lost.pop(camera.name, None)
            log.info("camera %r is back", camera.name)
            self._publish_events(camera, [Event("camera_back", camera.name, result.seq, result.stamp_ns)])
        elif first:
            log.info("camera %r: %dx%d", camera.name, result.width, result.height)

    def _announce_lost(self, camera: CameraState) -> None:
        if camera.seen is None:
            return
        log.warning("camera %r is lost", camera.name)
        self._end_tracks(camera)
        self._publish_events(camera, [Event("camera_lost", camera.name, camera.seen.seq, camera.seen.stamp_ns)])
        camera.seen = None
        self._lost[camera.name] = None
        if len(self._lost) > MAX_REMEMBERED:
            self._lost.popitem(last=False)

    def _end_tracks(self, camera: CameraState) -> None:
        with camera.lock:
            events = camera.pipeline.finish() if camera.pipeline else []
        self._publish_events(camera, events)

    def _publish_events(self, camera: CameraState, events: Iterable[Event]) -> None:
        if seen := camera.seen:
            for event in events:
                self._outlet.send([topic("events", camera.name), pack_event(event, seen.width, seen.height)])


def needed_size(frame: Frame, settings: Settings) -> tuple[int, int]:
    """The largest size at which the pipeline looks at this frame."""
    face_pixels = settings.models.face_pixels if settings.weights.face else 0
    return working_size(frame.width, frame.height, max(settings.segmentation.working_pixels, face_pixels))


def _process(frame: Frame, image: Array, camera: CameraState, settings: Settings) -> Result:
    header, size = frame.header, (frame.width, frame.height)
    with camera.lock:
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
            frame_size=None if image.shape[1::-1] == size else size,
            calibration=header.calibration,
        )
