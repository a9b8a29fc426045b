"""The factors' weights, by logistic regression over regions."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

import salnode
from tools.fitting.scenes import Scenes

SCENES = 1500


def fit(folder: Path, context: str, factors: Sequence[str], seed: int) -> dict[str, float]:
    """The bias and weights, by dotted key. A region counts by the root of its area, so that small things matter."""
    scenes, rng = Scenes(folder, held_out=True), np.random.default_rng(seed)
    if not scenes.photos:
        raise ValueError(f"{folder}: too few photos to hold any out")
    changes = {"models.context": context, "tracking.enabled": False, "contours.method": "none"}
    pipeline = salnode.Pipeline(salnode.Settings().changed(changes | {f"weights.{name}": 1 for name in factors}))
    rows = []
    for _ in range(SCENES):
        image, objects = (cv2.resize(picture, (160, 120)) for picture in scenes.draw(rng))
        result = pipeline.process(image)
        on_object = np.bincount(result.labels.ravel(), objects.ravel() > 0)
        for region, pixels in zip(result.regions, on_object, strict=True):
            rows.append([pixels / region.area, region.area**0.5, 1, *(region.factors[name] for name in factors)])
    table = np.array(rows)
    truth, sample_weights, values = table[:, 0], table[:, 1] / table[:, 1].sum(), table[:, 2:]

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits = values @ weights
        return sample_weights @ (np.logaddexp(0, logits) - truth * logits), (
            sample_weights * (expit(logits) - truth)
        ) @ values

    best = minimize(loss, np.zeros(values.shape[1]), jac=True).x
    return dict(zip(["ranking.bias", *(f"weights.{name}" for name in factors)], best.tolist(), strict=True))
