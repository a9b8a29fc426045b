"""Weigh the factors into one importance a region."""

import math
from functools import lru_cache
from typing import NamedTuple, get_args

import numpy as np
from msgspec.structs import asdict

from salnode.arrays import Floats
from salnode.settings.sections import Combination, Ranking, Weights
from salnode.vision.importance.factors import FACTORS
from salnode.vision.importance.scene import Scene
from salnode.vision.kernels import f32, kernel
from salnode.vision.kernels.sigmoid import sigmoid

_COMBINATIONS = get_args(Combination)
_LOGISTIC, _SQUARES = _COMBINATIONS.index("logistic"), _COMBINATIONS.index("squares")


class Ranked(NamedTuple):
    names: list[str]
    weights: Floats
    factors: Floats
    """(factors, regions)."""
    importance: Floats
    logits: Floats
    """Importance as log odds, which keep their order where importance rounds to 1."""


def rank_regions(scene: Scene, weights: Weights) -> Ranked:
    """Every factor that has a weight and a value in this frame, and the importance that they add up to."""
    found = {name: values for name in _weighted(weights) if (values := FACTORS[name](scene)) is not None}
    factors = np.empty((len(found), len(scene.means)), np.float32)
    for row, values in enumerate(found.values()):
        factors[row] = values
    names, used = list(found), _weights_of(weights, *found)
    importance, logits = combine(factors, used, scene.ranking)
    if (ignored := scene.mean_of(scene.planes.ignored)) is not None:
        importance *= ignored < 0.5
    return Ranked(names, used, factors, importance, logits)


@lru_cache(maxsize=16)
def _weighted(weights: Weights) -> list[str]:
    return [name for name, weight in asdict(weights).items() if weight]


@lru_cache(maxsize=64)
def _weights_of(weights: Weights, *names: str) -> Floats:
    return np.array([getattr(weights, name) for name in names], np.float32)


def combine(factors: Floats, weights: Floats, ranking: Ranking) -> tuple[Floats, Floats]:
    """Importance from 0 to 1, and as log odds, for each column of `factors`, which are clamped to 0..1 in place.

    `mean` is Lau (2000), 6.2.
    """
    return _combine(factors, weights, _COMBINATIONS.index(ranking.combine), float(ranking.bias))


@kernel
def _combine(factors: Floats, weights: Floats, combination: int, bias: float) -> tuple[Floats, Floats]:
    count, zero, one = factors.shape[1], f32(0), f32(1)
    importance, logits, total = np.empty(count, np.float32), np.zeros(count, np.float32), zero
    for row, weight in enumerate(weights):
        values, total = factors[row], total + abs(weight)
        for region in range(count):
            value = values[region] = min(max(values[region], zero), one)
            logits[region] += weight * (value * value if combination == _SQUARES else value)
    for region in range(count):
        if combination == _LOGISTIC:
            logits[region] += f32(bias)
            importance[region] = sigmoid(logits[region])
        else:
            importance[region] = mean = min(max(logits[region] / (total or one), zero), one)
            logits[region] = math.log((mean + f32(1e-6)) / (f32(1.000001) - mean))
    return importance, logits
