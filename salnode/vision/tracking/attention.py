"""From one frame's targets to the path and the gaze, with steering from above."""

import numpy as np

from salnode.arrays import Array, Floats
from salnode.result import Fixation
from salnode.settings import Settings
from salnode.vision.cues.motion import EgoMotion
from salnode.vision.importance.scene import Scene
from salnode.vision.importance.targets import Targets
from salnode.vision.tracking.events import EventDetector, PendingEvents
from salnode.vision.tracking.gaze import GazeController
from salnode.vision.tracking.tracker import Tracker


class Attention:
    def __init__(self, first_id: int) -> None:
        self.sought: Floats | None = None
        """The colours of what is being looked for."""
        self._tracker, self._gaze, self._events = Tracker(first_id), GazeController(), EventDetector()
        self._dismissed: set[int] = set()
        self._known: set[int] = set()
        self._last: tuple[Scene, Targets] | None = None

    @property
    def next_id(self) -> int:
        return self._tracker.next_id

    def track(self, targets: Targets, scene: Scene, ego: EgoMotion, elapsed_s: float, settings: Settings) -> Array:
        """The tracks on the path. Without tracking, ids are ranks."""
        self._last, length, ignored = (scene, targets), settings.ranking.fixations, scene.planes.ignored
        labels = scene.segments.labels if ignored is None else np.where(ignored, np.int32(-1), scene.segments.labels)
        if ego.cut:
            self.forget()
        tracker = self._tracker if settings.tracking.enabled else Tracker(0)
        tracker.step(targets, labels, ego.camera, elapsed_s, settings.tracking)
        ids = tracker.tracks["id"].tolist()
        self._known = set(ids) if settings.tracking.enabled else set()
        self._dismissed &= self._known
        shown = [row for row in tracker.tracks["shown"].nonzero()[0].tolist() if ids[row] not in self._dismissed]
        path = shown[:length]
        path[-1:] = [row for row in shown[length:] if ids[row] == self._gaze.held] or path[-1:]
        return tracker.tracks.take(path)

    def gaze(self, tracks: Array, path: list[Fixation], elapsed_s: float, settings: Settings) -> Fixation | None:
        """The fixation to look at. `path` has one for each of `tracks`."""
        if not settings.tracking.enabled:
            return path[0] if path else None
        return self._gaze.step(path, tracks["apart"].tolist(), self._known, elapsed_s, settings.gaze)

    def events(self, tracks: Array, path: list[Fixation], scene_change: bool, settings: Settings) -> PendingEvents:
        """The events of the frame just tracked."""
        assert self._last
        pixels, path = self._last[0].segments.labels.size, path if settings.tracking.enabled else []
        return self._events.step(tracks, path, self._known, scene_change, pixels, settings.events)

    def forget(self) -> None:
        """End every track. Their ids are not used again."""
        self._tracker.forget()
        self._known = set()

    def finish(self) -> PendingEvents:
        self.forget()
        return self._events.leave_events(self._known)

    def hold(self, id: int) -> None:
        self._gaze.held = int(self._track(id)["id"])
        self._dismissed.discard(id)

    def dismiss(self, id: int) -> None:
        self._dismissed.add(int(self._track(id)["id"]))
        if self._gaze.held == id:
            self._gaze.held = None

    def look_for(self, id: int) -> None:
        track = self._track(id)
        self.sought = track["colour"][None].copy()
        if track["target"] >= 0 and self._last:  # its main colours, of which the mean may be none
            scene, targets = self._last
            areas = scene.areas * (targets.members[track["target"]] > 0)
            self.sought = scene.means[areas >= 0.4 * areas.max(), :3]

    def release(self) -> None:
        self.sought, self._gaze.held = None, None
        self._dismissed.clear()

    def _track(self, id: int) -> Array:
        for track in self._tracker.tracks:
            if track["id"] == id:
                return track  # type: ignore[no-any-return]
        known = ", ".join(map(str, sorted(self._known))) or "none"
        raise ValueError(f"no track has the id {id!r}; there are now: {known}")
