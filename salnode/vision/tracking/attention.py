"""From one frame's targets to the path and the gaze, with steering from above."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from salnode.arrays import Array, Bytes
from salnode.result import Fixation, Steering
from salnode.settings import Settings
from salnode.vision.cues.motion import EgoMotion
from salnode.vision.importance.boxed import box_target
from salnode.vision.importance.scene import Scene
from salnode.vision.importance.targets import Targets
from salnode.vision.kernels.boxes import best_overlap
from salnode.vision.nn.runtime import Network
from salnode.vision.tracking.closer_look import LOOK_S, look_closer
from salnode.vision.tracking.doubt import set_doubts
from salnode.vision.tracking.follower import View
from salnode.vision.tracking.gaze import GazeController
from salnode.vision.tracking.holding import SAME_BOX, Hold
from salnode.vision.tracking.pose import Pose
from salnode.vision.tracking.prediction import camera_shifts
from salnode.vision.tracking.search import Sought, main_colours
from salnode.vision.tracking.tracker import Tracker

RELEASES = ("hold", "look_for", "dismiss")
_NO_STEERING, _NO_IDS = Steering(), np.zeros(0, np.int64)


class Frame(NamedTuple):
    """What attention is told of a frame."""

    view: View
    scene: Scene
    ego: EgoMotion
    pose: Pose | None
    elapsed_s: float
    network: Network | None
    """For the appearance of a part of it."""
    naming: Network | None
    """For closer looks at kinds, unless those are left to a frame that runs no other network."""


class Attention:
    def __init__(self, first_id: int) -> None:
        self.tracker, self._gaze = Tracker(first_id), GazeController()
        self.known: set[int] = set()
        """The ids of all tracks, hidden ones too."""
        self.sought: Sought | None = None
        self._hold: Hold | None = None
        self._dismissed: set[int] = set()
        self._last: tuple[Frame, Targets] | None = None

    @property
    def holds(self) -> bool:
        return self._hold is not None

    def track(self, frame: Frame, targets: Targets, settings: Settings) -> tuple[Array, Bytes]:
        """The tracks on the path, and the `members` of their targets. Without tracking, ids are ranks."""
        scene, hold = frame.scene, self._hold
        if frame.ego.cut and not frame.pose:
            self.forget()
        if not (len(targets.table) or len(self.tracker.tracks) or self.tracker.fresh):
            self._last, self.known = (frame, targets), set()
            return self.tracker.tracks, targets.members
        tracker, held = self.tracker if settings.tracking.enabled else Tracker(0), -1
        if self.sought:
            targets = targets._replace(table=targets.table.copy())
            boost = settings.weights.likeness / 2 * self.sought.likeness(targets.table).clip(0)
            targets.table["logit"] += boost
            targets.table["margin"] += boost
        turned = tracker.turned_shifts(frame.pose, scene.segments.labels.shape)
        if hold:
            shift = camera_shifts(tracker.tracks, turned, frame.ego.camera, *scene.segments.labels.shape)[
                tracker.tracks["held"]
            ].item()
            targets, held = hold.step(tracker.tracks, targets, scene, frame.view, shift, frame.elapsed_s)
        seen = scene.planes, scene.open_labels
        targets = tracker.step(
            targets, held, *seen, turned, frame.ego.camera, frame.pose, frame.elapsed_s, settings.tracking
        )
        if frame.naming:
            most = settings.ranking.closer_looks
            looks = most if tracker.fresh else min(math.ceil(frame.elapsed_s / LOOK_S), most)
            by_change = scene.planes.change is not None
            rows = len(tracker.tracks) if by_change else settings.ranking.fixations
            look_closer(frame.naming, tracker.tracks, frame.view, scene.segments.labels.shape, by_change, rows, looks)
        if scene.planes.compared:
            set_doubts(tracker.tracks, *scene.planes.compared)
        dismissed = np.array(list(self._dismissed), np.int64) if self._dismissed else _NO_IDS
        path, ids = tracker.rank(*seen, frame.elapsed_s, settings.tracking, dismissed, settings.ranking.fixations)
        self._last, self.known = (frame, targets), set(ids) if settings.tracking.enabled else set()
        self._dismissed &= self.known
        return path, targets.members

    def gaze(self, tracks: Array, path: list[Fixation], elapsed_s: float, settings: Settings) -> Fixation | None:
        """The fixation to look at. `path` has one for each of `tracks`."""
        if not settings.tracking.enabled:
            return path[0] if path else None
        return self._gaze.step(
            tracks, path, self.known, self._hold.id if self._hold else None, elapsed_s, settings.gaze
        )

    def steering(self, tracks: Array) -> Steering:
        """What is in force, with these tracks on the path."""
        hold, found = self._hold, None
        if not (hold or self.sought or self._dismissed):
            return _NO_STEERING
        if (
            self.sought
            and len(tracks)
            and (likeness := self.sought.likeness(tracks) * (tracks["target"] >= 0)).max() > 0
        ):
            found = int(tracks["id"][likeness.argmax()])
        predicted = hold.predicted if hold and hold.hidden else None
        dismissed = tuple(sorted(self._dismissed))
        return Steering(
            hold.id if hold else None, predicted is not None, dismissed, bool(self.sought), found, predicted
        )

    def forget(self) -> None:
        """End every track but the held one. Their ids are not used again."""
        self.tracker.forget()
        self.known = {self._hold.id} if self._hold else set()

    def hold(self, id: int | None, box: Sequence[float] | None) -> int:
        """Hold a track, or a box of the last frame, which may be a track's."""
        if (id is None) == (box is None):
            raise ValueError("hold takes either an id or a box")
        if self._last is None:
            raise ValueError("there is nothing to hold before the first frame")
        frame, tracks = self._last[0], self.tracker.tracks
        if box is None:
            track = self._track(id)
            if track["target"] < 0:
                raise ValueError(
                    f"track {id} is out of sight, so its looks cannot be learnt; hold it while it is on the path"
                )
            bounds = track["seen_bounds"].copy()
        else:
            bounds = _working_bounds(box, frame)
            row = best_overlap(tracks["seen_bounds"] * (tracks["target"] >= 0)[:, None], bounds, SAME_BOX)
            if not len(target := box_target(frame.scene, bounds).table):
                raise ValueError(f"the box {tuple(box)} is in a zone to ignore")
            id = int(tracks["id"][row]) if row >= 0 else self.tracker.add(target, frame.pose)
        assert id is not None
        self._hold = Hold(id, bounds, frame.network, frame.view, frame.scene.segments.labels.shape)
        self.tracker.tracks["held"] = self.tracker.tracks["id"] == id
        self._dismissed.discard(id)
        self.known.add(id)
        return id

    def dismiss(self, id: int) -> None:
        self._dismissed.add(int(self._track(id)["id"]))
        if self._hold and self._hold.id == id:
            self.release("hold")

    def look_for(self, id: int) -> None:
        track = self._track(id)
        colours = track["colour"][None].copy()
        if self._last and 0 <= track["target"] < len(self._last[1].members):
            scene, members = self._last[0].scene, self._last[1].members[track["target"]]
            colours = main_colours(scene.means[:, :3], scene.areas * (members > 0))
        self.sought = Sought(colours, track["colour"].copy(), track["appearance"].copy())

    def release(self, what: str | int | None) -> None:
        if not (what is None or what in RELEASES or isinstance(what, int)):
            raise ValueError(f"release takes nothing, a dismissed id, or one of {', '.join(RELEASES)}; got {what!r}")
        if what in (None, "hold"):
            self._hold = None
            self.tracker.tracks["held"] = False
        if what in (None, "look_for"):
            self.tracker.reweighed, self.sought = self.sought is not None, None
        self._dismissed = set() if what in (None, "dismiss") else self._dismissed - {what}

    def _track(self, id: int | None) -> Array:
        for track in self.tracker.tracks:
            if track["id"] == id:
                return track  # type: ignore[no-any-return]
        known = ", ".join(map(str, sorted(self.known))) or "none"
        raise ValueError(f"no track has the id {id!r}; there are now: {known}")


def _working_bounds(box: Sequence[float], frame: Frame) -> Array:
    """The part of a box of the frame that is within it."""
    width, height = frame.view.size
    if len(box) == 4 and all(map(math.isfinite, box)):
        bounds = np.clip([box[0], box[1], box[0] + box[2], box[1] + box[3]], 0, (width, height) * 2)
        if (bounds[2:] - bounds[:2]).min() >= 1:
            return np.asarray(bounds * np.tile(np.divide(frame.scene.segments.labels.shape[::-1], (width, height)), 2))
    raise ValueError(f"a box is x, y, width and height, and must cover part of the {width}x{height} frame; got {box!r}")
