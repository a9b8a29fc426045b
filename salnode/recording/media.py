"""Each visit's best snapshot and its clip, made on a thread of their own so that no event waits for them."""

import logging
import queue
import shutil
import threading
import time
from dataclasses import dataclass, field
from typing import Any

from salnode.recording.disk import DiskFullError, Reserve
from salnode.recording.lines import live_line
from salnode.recording.reel import Reel, recover
from salnode.recording.segments import Segments
from salnode.recording.snapshots import MAX_CAMERAS, is_near
from salnode.recording.visits import Visit, VisitBuilder
from salnode.result import Fixation, Result
from salnode.system.rate_limited_log import RateLimitedLog
from salnode.wire.messages.bodies import Buffer
from salnode.wire.messages.events import EVENTS, event_fields
from salnode.wire.messages.results import FrameKey, frame_key, unpack_result

log = logging.getLogger(__name__)

BEFORE_S = 3.0
MAX_AGE_S = 2.0
"""A track is seen a little before it appears. Its clip starts this much earlier at most, for that."""
MAX_CLIP_S = 900
MAX_FPS = 16
MAX_VISITS, MAX_ENCODERS = 256, 16
MAX_BACKLOG_BYTES, MAX_PAST_BYTES = 64 << 20, 128 << 20
SILENT_S = 60.0
PATIENCE_S = 1.0
"""How far behind it may fall before frames are left out."""
_UNFINISHED_SHARE, _CLIP_SHARE = 0.2, 0.4  # of the budget


@dataclass
class _Stay:
    """A visit whose files are yet to be written. `since_ns` is its clip's start, on the reel's clock."""

    visit: Visit
    before_ns: int
    since_ns: int | None = None
    filming: bool = False
    score: tuple[bool, float] = (False, -1.0)
    jpeg: bytes = b""
    place: dict[str, Any] = field(default_factory=dict)


@dataclass
class _Camera:
    reel: Reel
    heard_s: float = 0.0
    frame: FrameKey | None = None
    path: Buffer | None = None
    stays: dict[str, _Stay] = field(default_factory=dict)


class MediaKeeper:
    """When it falls behind, clips get fewer frames. A failure costs the clips in hand, and is logged."""

    def __init__(self, segments: Segments, reserve: Reserve, clips: bool) -> None:
        self._segments, self._reserve, self._clips = segments, reserve, clips
        self._scratch = segments.folder / ".unfinished"
        self._limited_log = RateLimitedLog(log)
        self._visits = VisitBuilder()
        self._cameras: dict[str, _Camera] = {}
        self._backlog: queue.SimpleQueue[tuple[float, int, bytes, Buffer] | None] = queue.SimpleQueue()
        self._bytes_in = self._bytes_out = 0  # each has one thread that changes it
        self._closing = False
        self._thread = threading.Thread(target=self._work, name="salnode clips", daemon=True)
        self._thread.start()

    def take(self, received_ns: int, topic: bytes, body: Buffer) -> None:
        """Queue an event, a path or a preview, without waiting."""
        if self._bytes_in - self._bytes_out < MAX_BACKLOG_BYTES * (2 if topic.startswith(EVENTS) else 1):
            self._bytes_in += len(body)
            self._backlog.put((time.monotonic(), received_ns, topic, body))

    def close(self) -> None:
        """Write what there is of the visits that still last."""
        self._closing = True
        self._backlog.put(None)
        self._thread.join()

    def _recover(self) -> None:
        try:
            for clip in recover(self._scratch):
                if clip.stat().st_size <= _CLIP_SHARE * self._segments.budget and self._has_room(0):
                    self._segments.add_media({"key": clip.stem}, b"", clip)
        except Exception as error:  # a power cut can leave anything
            log.warning("the clips that the last recorder left unfinished are lost: %s", error)
        shutil.rmtree(self._scratch, ignore_errors=True)

    def _work(self) -> None:
        self._recover()
        while entry := self._backlog.get():
            queued_s, received_ns, topic, body = entry
            self._bytes_out += len(body)
            try:
                if topic.startswith(EVENTS):
                    self._take_event(received_ns, body)
                elif topic.startswith(b"preview/"):
                    self._take_preview(received_ns, body, time.monotonic() - queued_s)
                else:
                    self._camera(frame_key(body).camera).path = body
            except Exception as error:
                self._limited_log.report(f"a message was left out of a visit's snapshot and clip: {error}")
        for camera in self._cameras.values():
            self._finish_all(camera)
        shutil.rmtree(self._scratch, ignore_errors=True)

    def _camera(self, name: str) -> _Camera:
        now_s = time.monotonic()
        camera = self._cameras.pop(name) if name in self._cameras else _Camera(Reel(self._scratch))
        self._cameras[name], camera.heard_s = camera, now_s
        stalest = next(iter(self._cameras))
        if len(self._cameras) > MAX_CAMERAS or self._cameras[stalest].heard_s < now_s - SILENT_S:
            self._finish_all(self._cameras.pop(stalest))
        return camera

    def _take_event(self, received_ns: int, body: Buffer) -> None:
        line = live_line(event_fields(body), received_ns)
        if not (line.fixation and (visit := self._visits.add(line))):
            return
        camera = self._camera(line.camera)
        if visit.start is line.time and visit.key not in camera.stays:
            if sum(len(one.stays) for one in self._cameras.values()) >= MAX_VISITS:
                self._limited_log.report(f"a visit gets no clip, since {MAX_VISITS} others last")
                return
            camera.stays[visit.key] = _Stay(visit, round(1e9 * (BEFORE_S + min(line.fixation.age_s, MAX_AGE_S))))
        if visit.end and (stay := camera.stays.get(visit.key)):
            # A visit that no frame has shown is either very short, or was fetched long after.
            if stay.since_ns is None and camera.frame and is_near(camera.frame, line.seq, line.stamp_ns):
                self._start_clip(camera, stay)
            self._finish(camera, stay)

    def _take_preview(self, received_ns: int, body: Buffer, behind_s: float) -> None:
        key, result = frame_key(body), unpack_result([body])
        if not result.preview:
            return
        camera = self._camera(key.camera)
        camera.frame = key
        if camera.stays and camera.path and frame_key(camera.path) == key:
            _choose_snapshots(camera, unpack_result([camera.path, body]))
        if not self._clips:
            return
        hurried = self._closing and behind_s > PATIENCE_S / 4  # a stopped program has about a second left
        size, gap_ns = camera.reel.size(), round(1e9 * max(1 / MAX_FPS, (behind_s - PATIENCE_S) / 5, float(hurried)))
        try:
            camera.reel.add(key.stamp_ns, received_ns, result.preview, gap_ns, MAX_PAST_BYTES // len(self._cameras))
        except OSError as error:
            self._lose_clips(camera, error)
        for stay in camera.stays.values():
            if stay.since_ns is None:
                self._start_clip(camera, stay)
        if camera.reel.size() != size:
            self._keep_within_limits(camera)

    def _start_clip(self, camera: _Camera, stay: _Stay) -> None:
        stay.since_ns = camera.reel.now_ns - stay.before_ns
        if not (camera.reel.rolling or sum(one.reel.rolling for one in self._cameras.values()) < MAX_ENCODERS):
            self._limited_log.report(f"a visit gets no clip, since {MAX_ENCODERS} other cameras are being filmed")
        elif self._clips and self._has_room(0):
            stay.filming = True
            try:
                camera.reel.roll(stay.since_ns, stay.visit.key)
            except OSError as error:
                self._lose_clips(camera, error)

    def _keep_within_limits(self, camera: _Camera) -> None:
        """End this camera's oldest clips while they are too long, or the budget or the disk could not take them."""
        for stay in [stay for stay in camera.stays.values() if stay.filming]:
            cost = self._cost()
            too_long = camera.reel.now_ns - (stay.since_ns or 0) > MAX_CLIP_S * 10**9
            if not too_long and cost <= _UNFINISHED_SHARE * self._segments.budget and self._has_room(cost):
                break
            self._limited_log.report("a clip ends before its visit, to stay within the budget, the disk or 15 minutes")
            self._finish(camera, stay)
        self._tidy(camera)

    def _cost(self) -> int:
        """The disk that the pieces take, and the clips that would be cut from them now."""
        return sum(
            camera.reel.size() + sum(camera.reel.size(stay.since_ns) for stay in camera.stays.values() if stay.filming)
            for camera in self._cameras.values()
        )

    def _has_room(self, size: int) -> bool:
        try:
            self._reserve.check(self._segments.folder, size)
        except DiskFullError as error:
            self._limited_log.report(f"visits get no clips until there is room: {error}")
            return False
        return True

    def _finish_all(self, camera: _Camera) -> None:
        for stay in list(camera.stays.values()):
            self._finish(camera, stay)

    def _finish(self, camera: _Camera, stay: _Stay) -> None:
        del camera.stays[stay.visit.key]
        path, most = self._scratch / f"{stay.visit.key}.mp4", _CLIP_SHARE * self._segments.budget
        try:
            clip = path if stay.filming and camera.reel.cut(stay.since_ns or 0, path) else None
            self._tidy(camera)
            jpeg = stay.jpeg if 0 < len(stay.jpeg) < most / 4 and self._has_room(len(stay.jpeg)) else b""
            if clip and (clip.stat().st_size > most or not self._has_room(0)):
                self._limited_log.report("a clip was too large for the budget or the disk")
                clip = None
            if jpeg or clip:
                self._segments.add_media({"key": stay.visit.key, **stay.place}, jpeg, clip)
        except OSError as error:
            self._lose_clips(camera, error)
        finally:
            path.unlink(missing_ok=True)

    def _tidy(self, camera: _Camera) -> None:
        if starts := [stay.since_ns or 0 for stay in camera.stays.values() if stay.filming]:
            camera.reel.trim(min(starts))
        else:
            camera.reel.stop()
        self._segments.set_aside(min(self._cost(), round(_UNFINISHED_SHARE * self._segments.budget)))

    def _lose_clips(self, camera: _Camera, error: OSError) -> None:
        self._limited_log.report(f"a clip could not be written: {error}")
        for stay in camera.stays.values():
            stay.filming = False
        self._tidy(camera)


def _choose_snapshots(camera: _Camera, result: Result) -> None:
    on_path = {fixation.id: fixation for fixation in result.path}
    for stay in camera.stays.values():
        if (fixation := on_path.get(stay.visit.id)) and (score := _score(fixation, result)) > stay.score:
            stay.score, stay.jpeg = score, result.preview or b""
            stay.place = {"box": fixation.box, "width": result.width, "height": result.height}


def _score(fixation: Fixation, result: Result) -> tuple[bool, float]:
    """A view is better inside an alert zone; then when it is large, sure, and not cut off by the frame's edge."""
    x, y, width, height = fixation.box
    whole = x > 0 and y > 0 and x + width < result.width and y + height < result.height
    return bool(fixation.zones), width * height * fixation.importance * (1.0 if whole else 0.5)
