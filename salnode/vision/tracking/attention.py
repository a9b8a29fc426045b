"""From one frame's targets to the path and the gaze, with steering from above."""

import numpy as np

from salnode.arrays import Floats
from salnode.result import Fixation
from salnode.settings import Settings
from salnode.vision.cues.motion import EgoMotion
from salnode.vision.importance.scene import Scene
from salnode.vision.importance.targets import Target
from salnode.vision.tracking.events import EventDetector, PendingEvents
from salnode.vision.tracking.gaze import GazeController
from salnode.vision.tracking.tracker import Track, Tracker


class Attention:
    def __init__(self, first_id: int) -> None:
        self.sought: Floats | None = None
        """The colours of what is being looked for."""
        self._tracker, self._gaze, self._event_detector = Tracker(first_id), GazeController(), EventDetector()
        self._dismissed: set[int] = set()
        self._known: set[int] = set()
        self._scene: Scene | None = None

    @property
    def next_id(self) -> int:
        return self._tracker.next_id

    def step(
        self, targets: list[Target], scene: Scene, ego_motion: EgoMotion, elapsed_s: float, settings: Settings
    ) -> tuple[list[Track], Track | None]:
        """The tracks on the path, and the one to look at."""
        self._scene = scene
        if not settings.tracking.enabled:
            path = [Track.of(target, rank) for rank, target in enumerate(targets[: settings.ranking.fixations])]
            return path, path[0] if path else None
        if ego_motion.cut:
            self.forget()
        self._tracker.step(targets, scene.segments.labels, ego_motion.camera, elapsed_s, settings)
        self._known = {track.id for track in self._tracker.tracks}
        self._dismissed &= self._known
        shown = [track for track in self._tracker.tracks if track.shown and track.id not in self._dismissed]
        path = shown[: settings.ranking.fixations]
        path[-1:] = [track for track in shown[len(path) :] if track.id == self._gaze.held] or path[-1:]
        return path, self._gaze.step(path, self._known, elapsed_s, settings.gaze)

    def detect_events(
        self, tracks: list[Track], path: list[Fixation], scene_change: bool, settings: Settings
    ) -> PendingEvents:
        """The events of the frame just stepped."""
        assert self._scene
        seen = list(zip(tracks, path, strict=True)) if settings.tracking.enabled else []
        return self._event_detector.step(
            seen, self._known, scene_change, self._scene.segments.labels.size, settings.events
        )

    def forget(self) -> None:
        """End every track. Their ids are not used again."""
        self._tracker.forget()
        self._known = set()

    def finish(self) -> PendingEvents:
        self.forget()
        return self._event_detector.leave_events(self._known)

    def hold(self, id: int) -> None:
        self._gaze.held = self._track(id).id
        self._dismissed.discard(id)

    def dismiss(self, id: int) -> None:
        self._dismissed.add(self._track(id).id)
        if self._gaze.held == id:
            self._gaze.held = None

    def look_for(self, id: int) -> None:
        track = self._track(id)
        self.sought = np.array([track.colour], np.float32)
        if track.visible and self._scene:  # its main colours, of which the mean may be none
            regions = np.array(track.target.regions)
            areas = self._scene.segments.graph.areas[regions]
            self.sought = self._scene.means[regions[areas >= 0.4 * areas.max()], :3]

    def release(self) -> None:
        self.sought, self._gaze.held = None, None
        self._dismissed.clear()

    def _track(self, id: int) -> Track:
        for track in self._tracker.tracks:
            if track.id == id:
                return track
        known = ", ".join(map(str, sorted(self._known))) or "none"
        raise ValueError(f"no track has the id {id!r}; there are now: {known}")
