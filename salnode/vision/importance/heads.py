"""Heads as targets for fixations."""

import numpy as np

from salnode.result import KINDS
from salnode.vision.cues.faces import HEAD_ASPECT, Head
from salnode.vision.importance.ranking import Ranked, combine
from salnode.vision.importance.scene import Scene
from salnode.vision.importance.targets import SPARE_TARGETS, TARGET, Targets, box_target, to_logit

_PERSON = np.equal(KINDS, "person")


def head_targets(scene: Scene, ranked: Ranked, heads: list[Head]) -> Targets:
    """A target for each head that is important enough.

    A head may be smaller than any region, so it keeps its own `face` score. Its other factors are its middle's.
    """
    labels, found = scene.segments.labels, []
    for score, x, y, height, appearance in heads[: scene.ranking.fixations + SPARE_TARGETS]:
        row, column = min(max(int(y), 0), len(labels) - 1), min(max(int(x), 0), labels.shape[1] - 1)
        factors = ranked.factors[:, [labels[row, column]]]
        factors[ranked.names.index("face")] = score
        logit, width = combine(factors, ranked.weights, scene.ranking)[1].item(), height / HEAD_ASPECT
        bounds = np.array([x - width / 2, y - height / 2, x + width / 2, y + height / 2])
        if logit >= to_logit(scene.ranking.threshold) and (target := box_target(scene, bounds, _PERSON, logit)):
            target.table["appearance"] = appearance
            found.append(target)
    found.sort(key=lambda target: -target.table["logit"][0])
    members = np.array([target.members for target in found], np.uint8).reshape(-1, len(scene.areas))
    return Targets(np.array([target.table[0] for target in found], TARGET), members)
