"""The way of a frame: a picture in, a `Result` out."""

import operator
import time
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from salnode.arrays import Array, Bytes, Floats
from salnode.bearings import pinhole
from salnode.result import Event, Fixation, Result
from salnode.settings import Calibration, Settings
from salnode.vision.analysis import Analysis
from salnode.vision.contours import support
from salnode.vision.cues.background import Change
from salnode.vision.cues.depth import working_depth
from salnode.vision.cues.extractor import CueExtractor, Followed, Shrunk
from salnode.vision.cues.extractor import needed_size as needed_size
from salnode.vision.cues.motion import STILL
from salnode.vision.events.resting import RestDetector
from salnode.vision.events.visits import EventDetector, Pending
from salnode.vision.image import as_bgr, check_image, working_size
from salnode.vision.levels import Window
from salnode.vision.nn.runtime import network_for
from salnode.vision.tracking.attention import Attention, Frame
from salnode.vision.tracking.follower import View
from salnode.vision.tracking.pose import Pose, rotation_of
from salnode.vision.tracking.search import sought_in

SHORTEST_STEP_S = 0.001
"""Frames closer in time count as this far apart."""
BRIEF_GAP_S, USUAL_GAPS, LONGEST_GAP_S = 2.5, 3, 90.0
"""A frame follows on from the last after a brief gap, or after a few times the gap before, up to the longest."""


class Pipeline:
    """One camera's analysis, with what it remembers from frame to frame. Use it from one thread at a time."""

    def __init__(self, settings: Settings | None = None, camera: str = "camera", *, first_id: int = 0) -> None:
        _keep_freed_memory()
        self.camera = camera
        self._extractor, self._attention = CueExtractor(), Attention(first_id)
        self._window, self._events = Window(), EventDetector()
        self._rest = RestDetector(self._events, self._attention.tracker)
        self._seq, self._stamp_ns, self._gap_s = -1, 0, LONGEST_GAP_S
        self._sizes: tuple[tuple[int, int], ...] = ()
        if settings is None:
            self._use(Settings())
        else:
            self.configure(settings)

    @property
    def settings(self) -> Settings:
        return self._given

    @property
    def own_settings(self) -> Settings:
        """What is in force for this camera."""
        return self._settings

    @property
    def next_id(self) -> int:
        """Above every id given so far. A pipeline that takes this one's place starts from it, as `first_id`."""
        return self._attention.tracker.next_id

    def as_bgr(self, image: Array) -> Bytes:
        """A frame in 8-bit BGR, on the scale that this camera's 16-bit frames have now."""
        return as_bgr(image, self._window)

    def configure(self, settings: Settings) -> None:
        """Use other settings from the next frame on. Bad ones raise `ValueError` and change nothing."""
        if not isinstance(settings, Settings):
            raise TypeError(
                f"settings must be a salnode.Settings, such as Settings.preset('default'); got {settings!r}"
            )
        self._use(settings.changed({}))

    def _use(self, given: Settings) -> None:
        settings = given.for_camera(self.camera)
        fitted = settings.contours.method == "fitted"
        network = network_for("contours", (support.SHAPE,), settings.models.contours) if fitted else None
        self._extractor.configure(settings)
        if not settings.tracking.enabled:
            self._attention.release(None)
        self._given, self._settings, self._contour_network = given, settings, network

    def process(
        self,
        image_bgr: Array,
        stamp_ns: int | None = None,
        *,
        seq: int | None = None,
        meta: dict[str, Any] | None = None,
        frame_size: tuple[int, int] | None = None,
        calibration: Calibration | None = None,
        contours: bool = True,
        depth_m: Array | None = None,
        orientation: Sequence[float] | None = None,
    ) -> Result:
        """Analyse the next frame: uint8 or uint16; grey, BGR or BGRA.

        Without a stamp the frame's time is now; without `seq`, frames count from 0. `frame_size`, (width, height),
        says that the picture is a reduced copy of a frame that large. `calibration` serves if the settings have none.
        Leaving out `contours` saves their time, and changes nothing else. `depth_m` is aligned with the picture, at
        its size or smaller. `orientation`, a quaternion (x, y, z, w), turns the camera's body frame into a fixed one.
        """
        check_image(image_bgr)
        stamp_ns = time.time_ns() if stamp_ns is None else _whole(stamp_ns, "stamp_ns")
        seq = self._seq + 1 if seq is None else _whole(seq, "seq")
        settings = self._settings
        width, height = frame_size = tuple(frame_size or image_bgr.shape[1::-1])
        if width < image_bgr.shape[1] or height < image_bgr.shape[0]:
            raise ValueError(f"frame_size must be at least the picture's own width and height; got {frame_size}")
        size = working_size(width, height, settings.segmentation.working_pixels)
        depth = None if depth_m is None else working_depth(depth_m, size)
        lens, rotation = self._lens(frame_size, calibration), None if orientation is None else rotation_of(orientation)
        pose = Pose(rotation, lens, frame_size, size) if lens and rotation is not None else None
        elapsed_s = self._advance(seq, stamp_ns, (frame_size, size))
        if image_bgr.itemsize == 2:
            self._window.follow(image_bgr, elapsed_s)

        view = View(self.as_bgr(image_bgr), frame_size)
        shrunk = self._extractor.shrink(view.image_bgr, frame_size, size, self._rest.occupancy, elapsed_s)
        ego, scene_change = shrunk.change.ego if shrunk.change else STILL, False
        if shrunk.is_new or depth is not None:
            followed = self._extractor.follow(shrunk)
            self._analysis = self._analyse(shrunk, followed, depth, 0 if depth_m is None else depth_m.shape[1])
            ego, scene_change = followed.ego_motion, followed.scene_change
        scene, report = self._analysis.scene, self._analysis.report
        frame = Frame(view, scene, ego, pose, elapsed_s, self._extractor.describing, self._extractor.naming)
        tracks, members = self._attention.track(frame, self._analysis.targets, settings)
        path = report.located(report.path(tracks, members, settings.crops.padding, lens), lens, pose, depth)
        events = self._detect_events(tracks, path, shrunk.change, scene_change)
        return Result(
            camera=self.camera,
            seq=seq,
            stamp_ns=stamp_ns,
            width=width,
            height=height,
            meta=meta or {},
            labels=report.labels(),
            regions=report.regions(),
            path=path,
            gaze=self._attention.gaze(tracks, path, elapsed_s, settings),
            contours=self._contours() if contours else [],
            steering=self._attention.steering(tracks),
            scene_change=scene_change,
            events=self._stamped(events),
        )

    def _analyse(self, shrunk: Shrunk, followed: Followed, depth: Floats | None, depth_width: int) -> Analysis:
        """Where the networks' results were carried over, so is the rest, if it fits."""
        attention, flow = self._attention, followed.motion.flow
        may_carry = followed.carried and not attention.holds
        if may_carry and flow is not None and (carried := self._analysis.carried(shrunk.image_bgr, flow)):
            return carried
        cues = self._extractor.extract(shrunk, followed, depth, depth_width)
        colours, visitors = attention.sought.colours if attention.sought else None, self._rest.occupancy.visitors
        return Analysis.afresh(cues, shrunk.frame_size, self._settings, colours, visitors)

    def hold(self, id: int | None = None, *, box: Sequence[float] | None = None) -> int:
        """Keep the gaze on a track, or on what is in a box of the last frame, until `release`. Gives its id."""
        self._check_steerable()
        return self._attention.hold(id, box)

    def dismiss(self, id: int) -> None:
        """Keep this track off the path until it ends or `release` is called."""
        self._check_steerable()
        self._attention.dismiss(id)

    def look_for(self, id: int | None = None, *, image: Array | None = None) -> None:
        """Favour what looks like a track, or like a picture of the thing alone, until `release` is called."""
        self._check_steerable()
        if not self._settings.weights.likeness or self._settings.ranking.unit == "heads":
            raise ValueError(
                "these settings cannot look for anything: that needs weights.likeness, and objects or regions"
            )
        self._extractor.renew()
        if id is not None and image is None:
            self._attention.look_for(id)
        elif image is not None and id is None:
            check_image(image)
            self._attention.sought = sought_in(as_bgr(image), self._extractor.describing)
        else:
            raise ValueError("look_for takes either an id or an image")

    def release(self, what: str | int | None = None) -> None:
        """Undo `hold`, `dismiss` and `look_for`; or only the one that is named, or the dismissal of one id."""
        self._attention.release(what)
        self._extractor.renew()

    def finish(self) -> list[Event]:
        """End every track, as when the camera is gone. Gives their `leave` events. A held thing stays held."""
        self._sizes = ()
        self._attention.forget()
        return self._stamped(self._events.leave_events(set()) + self._rest.finish())

    def _check_steerable(self) -> None:
        if not self._settings.tracking.enabled:
            raise ValueError("these settings cannot be steered: that needs tracking.enabled")

    def _advance(self, seq: int, stamp_ns: int, sizes: tuple[tuple[int, int], ...]) -> float:
        """The seconds since the last frame. A frame that cannot follow on from that one ends the tracks."""
        tracking = self._settings.tracking
        elapsed_s = (stamp_ns - self._stamp_ns) / 1e9 if self._sizes else 0.0
        longest_s = max(tracking.memory_s, BRIEF_GAP_S, min(USUAL_GAPS * self._gap_s, LONGEST_GAP_S))
        if sizes != self._sizes or not 0 <= elapsed_s <= longest_s or not tracking.enabled:
            self._extractor.forget_motion()
            self._attention.forget()
        self._gap_s = elapsed_s if self._sizes else LONGEST_GAP_S
        self._seq, self._stamp_ns, self._sizes = seq, stamp_ns, sizes
        return min(max(elapsed_s, SHORTEST_STEP_S), longest_s)

    def _lens(self, frame_size: tuple[int, int], sent: Calibration | None) -> Calibration | None:
        optics = self._settings.camera
        return optics.calibration or (pinhole(*frame_size, optics.fov_deg) if optics.fov_deg else sent)

    def _detect_events(self, tracks: Array, path: list[Fixation], change: Change | None, cut: bool) -> list[Pending]:
        settings, known, analysis = self._settings, self._attention.known, self._analysis
        if analysis.scene.planes.change is None:
            pending = self._rest.finish()
        else:
            absorb_s = settings.tracking.absorb_s
            pending = self._rest.step(tracks, path, known, analysis.scene, analysis.report, change, absorb_s)
        tracked = path if settings.tracking.enabled else []
        return pending + self._events.step(
            tracks, tracked, known, self._rest.muted, cut, analysis.report.sizes, settings
        )

    def _contours(self) -> Any:
        settings, analysis = self._settings.contours, self._analysis
        if settings.method == "none":
            return []
        return analysis.report.contours(analysis.contours(self._contour_network, settings))

    def _stamped(self, pending: list[Pending]) -> list[Event]:
        return [
            Event(kind, self.camera, self._seq, self._stamp_ns, fixation, zone=zone, alert=alert)
            for kind, fixation, zone, alert in pending
        ]


def analyze(image_bgr: Array, settings: Settings | None = None) -> Result:
    """Analyse one still, keeping no state. Its stamp is 0."""
    return Pipeline(settings).process(image_bgr, 0)


@cache
def _keep_freed_memory() -> None:
    """Free one large block, once a process, since glibc then keeps up to twice that much.

    With less, it can hand a frame's arrays back to the system and fault them in again for the next, which can double
    the time.
    """
    np.empty(16 << 20, np.uint8)


def _whole(value: int, name: str) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer; got {value!r}") from None
