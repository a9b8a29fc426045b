"""Turn tracks into events: one when a track has lasted, one when it is gone."""

from salnode.arrays import Array
from salnode.result import EventKind, Fixation
from salnode.settings.sections import Events

PendingEvents = list[tuple[EventKind, Fixation | None]]


class EventDetector:
    def __init__(self) -> None:
        self._appeared: dict[int, Fixation] = {}
        self._changing = False

    def step(
        self, tracks: Array, path: list[Fixation], known: set[int], changing: bool, pixels: int, settings: Events
    ) -> PendingEvents:
        """What is new in this frame. `known` has the ids of hidden tracks too; `pixels` is the working size."""
        pending: PendingEvents = [("scene_change", None)] if changing and not self._changing else []
        self._changing = changing
        pending += self.leave_events(known)
        for row, fixation in enumerate(path):
            if fixation.id not in self._appeared:
                track = tracks[row]
                lasted = track["in_view_s"] >= settings.min_duration_s
                if track["target"] < 0 or not lasted or track["area"] < settings.min_area * pixels:
                    continue
                pending.append(("appear", fixation))
            self._appeared[fixation.id] = fixation
        return pending

    def leave_events(self, known: set[int]) -> PendingEvents:
        """A `leave` for each announced track that is no longer known."""
        return [("leave", self._appeared.pop(number)) for number in list(self._appeared) if number not in known]
