"""A track's kind: its regions' votes, as far as it is an object at all, combined with any closer looks at it."""

from typing import Any

from salnode.vision.importance.objects import N_KINDS, PERSON, THING
from salnode.vision.kernels import kernel
from salnode.vision.kernels.sigmoid import sigmoid

LEAD = 0.2
"""The share by which another kind must lead to rename a track."""
LEAST_CHANCE = 0.02
"""Added to what either network gives each kind, so that neither can rule one out alone."""
VOTE_POWER, THING_VOTE = 1.36, 0.85
"""Calibration of the votes, which are too timid."""
SALIENCE_GAIN, SALIENCE_BIAS = 5.7, -1.75
"""From a track's mean `context` to the log odds that it is an object. Backdrop is called a mere thing."""
WEIGHTS, DISTANT_WEIGHTS, THING_LOOKED_AT = (0.8, 0.4), (0.4, 0.8), 0.65
"""The weights of the votes' and the looks' log odds, which are far from independent; and the latter's bias."""
THING_THAT_MOVES = 0.05
"""Mere things seldom move by themselves, so for a track that has, the chance of one is multiplied by this."""
SURE_PERSON = 0.8
"""The networks' second guess is a person too readily, so for such a track a lower chance of one counts for less."""


@kernel
def name_track(track: Any, lead: float) -> None:
    """Set its `kinds`, and then its `kind`."""
    chances, total = track.kinds, 0.0
    for kind in range(N_KINDS):
        chances[kind] = (track.votes[kind] + LEAST_CHANCE) ** VOTE_POWER * (THING_VOTE if kind == THING else 1.0)
        total += chances[kind]
    real = sigmoid(SALIENCE_GAIN * track.salience + SALIENCE_BIAS)
    prior_weight, look_weight = DISTANT_WEIGHTS if track.distant else WEIGHTS
    for kind in range(N_KINDS):
        chance = real * chances[kind] / total + (1 - real) * (kind == THING)
        if track.looks:
            chance = chance**prior_weight * (track.closer[kind] + LEAST_CHANCE) ** look_weight
            chance *= THING_LOOKED_AT if kind == THING else 1.0
        chances[kind] = chance
    if track.self_propelled:
        chances[PERSON] *= min(chances[PERSON] / chances.sum() / SURE_PERSON, 1.0)
        chances[THING] *= THING_THAT_MOVES
    best, total = track.kind, chances.sum()
    for kind in range(N_KINDS):
        chances[kind] /= total
    for kind in range(N_KINDS):
        best = kind if chances[kind] > chances[best] else best
    if chances[best] > chances[track.kind] + lead:
        track.kind = best
