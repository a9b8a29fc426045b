"""A track's kind, from its smoothed chances."""

from typing import Any

from salnode.vision.importance.objects import N_KINDS, PERSON, THING
from salnode.vision.kernels import inlined

LEAD = 0.2
"""The share by which another kind must lead to rename a track."""
THING_THAT_MOVES = 0.05
"""Mere things seldom move by themselves, so for a track that has, the chance of one is multiplied by this."""
SURE_PERSON = 0.8
"""The network sees people too readily, so a lower chance of one counts for less. For a track that may be a mere thing,
this is a share of the other kinds' chances: to take a person for a thing would lose them to the background."""


@inlined
def name_track(track: Any, lead: float) -> None:
    best, most, own, total = track.kind, 0.0, 0.0, 1e-9
    sure_person = SURE_PERSON * (1.0 if track.self_propelled else 1.001 - track.kinds[THING])
    for kind in range(N_KINDS):
        chance = track.kinds[kind] * (THING_THAT_MOVES if kind == THING and track.self_propelled else 1.0)
        chance *= min(chance / sure_person, 1.0) if kind == PERSON else 1.0
        best, most, total = kind if chance > most else best, max(most, chance), total + chance
        own = chance if kind == track.kind else own
    if most > own + lead * total:
        track.kind = best
