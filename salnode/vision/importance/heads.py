"""Heads as targets for fixations."""

import numpy as np

from salnode.vision.cues.faces import HEAD_ASPECT, Head
from salnode.vision.importance.ranking import Ranked, combine
from salnode.vision.importance.scene import Scene
from salnode.vision.importance.targets import SPARE_TARGETS, Target, to_logit


def head_targets(scene: Scene, ranked: Ranked, heads: list[Head]) -> list[Target]:
    """A target for each head that is important enough, most important first.

    A head may be smaller than any region, so it keeps its own `face` score. Its other factors are its middle's.
    """
    labels, areas = scene.segments.labels, scene.segments.graph.areas
    rows, columns = labels.shape
    targets = []
    for score, x, y, height in heads[: scene.ranking.fixations + SPARE_TARGETS]:
        point = complex(min(max(x - 0.5, 0), columns - 1), min(max(y - 0.5, 0), rows - 1))
        row, column = round(point.imag), round(point.real)
        middle = int(labels[row, column])
        factors = ranked.factors[:, [middle]]
        factors[ranked.names.index("face")] = score
        importance = float(combine(factors, ranked.weights, scene.ranking)[0])
        if importance < scene.ranking.threshold or ("ignored" in scene.planes and scene.planes["ignored"][row, column]):
            continue
        logit, width = to_logit(importance), height / HEAD_ASPECT
        bounds = left, top, right, bottom = x - width / 2, y - height / 2, x + width / 2, y + height / 2
        window = labels[max(round(top), 0) : max(round(bottom), 0), max(round(left), 0) : max(round(right), 0)]
        inside = np.bincount(window.ravel(), minlength=len(areas)) >= areas / 2
        inside[middle] = True
        colour = tuple(scene.means[middle, :3].tolist())
        regions, margin = np.flatnonzero(inside).tolist(), logit - to_logit(scene.ranking.threshold)
        targets.append(Target(logit, margin, point, point, bounds, 0.785 * width * height, colour, regions, regions))
    return sorted(targets, key=lambda target: -target.logit)
