"""Heads as targets for fixations."""

import numpy as np

from salnode.vision.cues.faces import HEAD_ASPECT, Head
from salnode.vision.importance.boxed import box_targets
from salnode.vision.importance.objects import PERSON
from salnode.vision.importance.ranking import Ranked, combine
from salnode.vision.importance.scene import Scene
from salnode.vision.importance.targets import SPARE_TARGETS, Targets, to_logit


def head_targets(scene: Scene, ranked: Ranked, heads: list[Head]) -> Targets:
    """A target for each head that is important enough.

    A head may be smaller than any region, so it keeps its own `face` score. Its other factors are its middle's.
    """
    labels, heads = scene.segments.labels, heads[: scene.ranking.fixations + SPARE_TARGETS]
    factors = np.empty((len(ranked.names), len(heads)), np.float32)
    for index, (score, x, y, _, _) in enumerate(heads):
        region = labels[min(max(int(y), 0), len(labels) - 1), min(max(int(x), 0), labels.shape[1] - 1)]
        factors[:, index] = ranked.factors[:, region]
        factors[ranked.names.index("face"), index] = score
    logits, threshold = combine(factors, ranked.weights, scene.ranking)[1].tolist(), to_logit(scene.ranking.threshold)
    boxes = [
        (x - height / HEAD_ASPECT / 2, y - height / 2, x + height / HEAD_ASPECT / 2, y + height / 2, logit, appearance)
        for logit, (_, x, y, height, appearance) in sorted(zip(logits, heads, strict=True), key=lambda one: -one[0])
        if logit >= threshold
    ]
    return box_targets(scene, boxes, PERSON)
