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
    logits: Floats
    """Importance as log odds, which keep their order where importance rounds to 1."""


def rank_regions(scene: Scene, weights: Weights) -> Ranked:
    """Every factor that has a weight and a value in this frame, and the importance that they add up to."""
    columns = {name: values for name in _weighted(weights) if (values := FACTORS[name](scene)) is not None}
    used = np.array([getattr(weights, name) for name in columns], np.float32)
    factors = _within_range(np.array(list(columns.values()), np.float32).reshape(len(columns), len(scene.areas)))
    importance, logits = combine(factors, used, scene.ranking)
    if (ignored := scene.mean_of(scene.planes.ignored)) is not None:
        importance *= ignored < 0.5
    return Ranked(list(columns), used, factors, importance, logits)


@lru_cache(maxsize=16)
def _weighted(weights: Weights) -> list[str]:
    return [name for name, weight in asdict(weights).items() if weight]


def _within_range(values: Array) -> Floats:
    return np.minimum(np.maximum(values, 0), 1)


def combine(factors: Floats, weights: Floats, ranking: Ranking) -> tuple[Floats, Floats]:
    """Importance from 0 to 1, and as log odds, for each column of `factors`. `mean` is Lau (2000), 6.2."""
    total: Array = weights @ (factors * factors if ranking.combine == "squares" else factors)
    if ranking.combine == "logistic":
        total += np.float32(ranking.bias)
        return sigmoid(total), total
    importance = _within_range(total / (sum(map(abs, weights.tolist())) or 1))
    return importance, np.log((importance + np.float32(1e-6)) / (np.float32(1.000001) - importance))
