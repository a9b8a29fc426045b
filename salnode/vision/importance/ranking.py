"""Weigh the factors into one importance a region."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from msgspec.structs import asdict

from salnode.arrays import Array, Floats
from salnode.settings.sections import Ranking, Weights
from salnode.vision.importance.factors import FACTORS
from salnode.vision.importance.scene import Scene
from salnode.vision.kernels.sigmoid import sigmoid


class Ranked(NamedTuple):
    names: list[str]
    weights: Floats
    factors: Floats
    """(factors, regions)."""
    importance: Floats


def rank_regions(scene: Scene, weights: Weights) -> Ranked:
    """Every factor that has a weight and something to say, and the importance that they add up to."""
    columns = {}
    for name in _weighted(weights):
        values = scene.mean_of(name) if name in scene.planes else FACTORS[name](scene) if name in FACTORS else None
        if values is not None:
            columns[name] = values
    used = np.array([getattr(weights, name) for name in columns], np.float32)
    factors = _within_range(np.array(list(columns.values()), np.float32).reshape(len(columns), len(scene.areas)))
    importance = combine(factors, used, scene.ranking)
    if "ignored" in scene.planes:
        importance *= scene.mean_of("ignored") < 0.5
    return Ranked(list(columns), used, factors, importance)


@lru_cache(maxsize=16)
def _weighted(weights: Weights) -> list[str]:
    return [name for name, weight in asdict(weights).items() if weight]


def _within_range(values: Array) -> Floats:
    return np.minimum(np.maximum(values, 0), 1)


def combine(factors: Floats, weights: Floats, ranking: Ranking) -> Floats:
    """Importance from 0 to 1, for each column of `factors`. `mean` is Lau (2000), 6.2."""
    total: Array = weights @ (factors * factors if ranking.combine == "squares" else factors)
    if ranking.combine == "logistic":
        return sigmoid(total + np.float32(ranking.bias))
    return _within_range(total / (sum(map(abs, weights.tolist())) or 1))
