"""Turn tracks into events: one when a track has lasted, one when it is gone."""

from salnode.result import EventKind, Fixation
from salnode.settings.sections import Events
from salnode.temporal.tracking import Track

News = list[tuple[EventKind, Fixation | None]]


class Announcer:
    def __init__(self) -> None:
        self._announced: dict[int, Fixation] = {}
        self._changing = False

    def step(
        self, path: list[tuple[Track, Fixation]], known: set[int], changing: bool, pixels: int, settings: Events
    ) -> News:
        """What is new in this frame. `known` has the ids of hidden tracks too; `pixels` is the working size."""
        news: News = [("scene_change", None)] if changing and not self._changing else []
        self._changing = changing
        news += self.farewells(known)
        for track, fixation in path:
            if track.id not in self._announced:
                if (
                    not track.visible
                    or track.age_s < settings.min_duration_s
                    or track.area < settings.min_area * pixels
                ):
                    continue
                news.append(("appear", fixation))
            self._announced[track.id] = fixation
        return news

    def farewells(self, known: set[int]) -> News:
        """A `leave` for each announced track that is no longer known."""
        return [("leave", self._announced.pop(number)) for number in list(self._announced) if number not in known]
