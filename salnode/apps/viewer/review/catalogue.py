"""Answering the page's questions about visits: a page of them, and how many there were in each hour."""

from bisect import bisect_left
from datetime import datetime
from itertools import pairwise
from typing import Annotated, Any

from msgspec import Meta, Struct

from salnode.recording.visits import Outage, Visit

PAGE_VISITS = 48
MAX_OUTAGES = 500
MAX_EDGES = 1000


class Question(Struct, forbid_unknown_fields=True):
    """Times are seconds since 1970. `after` is the key of the last visit that the page has.

    The timeline counts between each two `edges`, and takes no notice of `since` and `until`. The page gives them,
    since days and hours are those of its own time zone.
    """

    node: str | None = None
    camera: str | None = None
    kind: str | None = None
    zone: str | None = None
    alert: bool = False
    since: float = -float("inf")
    until: float = float("inf")
    after: str | None = None
    edges: Annotated[list[float], Meta(max_length=MAX_EDGES)] = []


class Catalogue:
    """The visits and outages at one moment, both given newest first."""

    def __init__(self, visits: list[Visit], outages: list[Outage]) -> None:
        self._visits, self._outages = visits[::-1], outages
        self._cameras = sorted({(visit.camera, visit.node) for visit in visits})
        self._names = {
            "cameras": self._cameras,
            "kinds": sorted({visit.kind for visit in visits}),
            "zones": sorted({zone for visit in visits for zone in visit.zones}),
        }

    def answer(self, question: Question) -> dict[str, Any]:
        chosen = self._filtered(question)
        first, end = _place(chosen, question.since), _place(chosen, question.until)
        last = end
        if question.after:  # if it has gone, so have all older ones
            last = next((at for at in range(end - 1, first - 1, -1) if chosen[at].key == question.after), first)
        page = chosen[max(first, last - PAGE_VISITS) : last]
        more = last - len(page) > first
        newest = chosen[last].start.timestamp() if last < end else question.until
        alerts, edges = [visit for visit in chosen if visit.alert], question.edges
        return {
            **self._names,
            "total": max(0, end - first),
            "more": more,
            "visits": [describe(visit) for visit in reversed(page)],
            "outages": self._overlapping(question, page[0].start.timestamp() if more else question.since, newest),
            "first": self._visits[0].start.timestamp() if self._visits else None,
            "timeline": {
                "visits": _counts(chosen, edges),
                "alerts": _counts(alerts, edges),
                "outages": self._overlapping(question, edges[0], edges[-1]) if edges else [],
            },
        }

    def lacks(self, run: str | None, camera: str, id: int) -> bool:
        """Whether a visit is missing, although its camera's are kept here."""
        kept = not self._visits or any(name == camera for name, _ in self._cameras)
        return kept and not any(
            one.id == id and (one.run, one.camera) == (run, camera) for one in reversed(self._visits)
        )

    def _filtered(self, question: Question) -> list[Visit]:
        chosen = self._visits
        if question.camera is not None:
            chosen = [visit for visit in chosen if visit.camera == question.camera]
        if question.node is not None:
            chosen = [visit for visit in chosen if visit.node == question.node]
        if question.kind is not None:
            chosen = [visit for visit in chosen if visit.kind == question.kind]
        if question.zone is not None:
            chosen = [visit for visit in chosen if question.zone in visit.zones]
        return [visit for visit in chosen if visit.alert] if question.alert else chosen

    def _overlapping(self, question: Question, since: float, until: float) -> list[dict[str, Any]]:
        found = [
            outage
            for outage in self._outages
            if question.node in (None, outage.node)
            and (question.camera in (None, outage.camera) or not outage.camera)
            and outage.start.timestamp() < until
            and (outage.end is None or outage.end.timestamp() >= since)
        ]
        names = ("cause", "node", "camera")
        return [{name: getattr(one, name) for name in names} | _span(one.start, one.end) for one in found[:MAX_OUTAGES]]


def describe(visit: Visit) -> dict[str, Any]:
    """A visit as the page shows it. `snapshot` and `clip` change whenever those files do."""
    names = ("key", "node", "camera", "id", "kind", "zones", "alert", "rested", "removed", "snapshot", "clip")
    return {name: getattr(visit, name) for name in (*names, "box", "width", "height")} | _span(visit.start, visit.end)


def _span(start: datetime, end: datetime | None) -> dict[str, float | None]:
    return {"start": start.timestamp(), "end": end.timestamp() if end else None}


def _place(oldest_first: list[Visit], time_s: float) -> int:
    return bisect_left(oldest_first, time_s, key=lambda visit: visit.start.timestamp())


def _counts(oldest_first: list[Visit], edges: list[float]) -> list[int]:
    return [end - start for start, end in pairwise(_place(oldest_first, edge) for edge in edges)]
