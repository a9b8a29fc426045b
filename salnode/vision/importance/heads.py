"""Heads as targets for fixations."""

import numpy as np

from salnode.result import KINDS
from salnode.vision.cues.faces import HEAD_ASPECT, Head
from salnode.vision.importance.ranking import Ranked, combine
from salnode.vision.importance.scene import Scene
from salnode.vision.importance.targets import CORE_MEMBER, SPARE_TARGETS, TARGET, Targets, to_logit

_PERSON = np.equal(KINDS, "person")


def head_targets(scene: Scene, ranked: Ranked, heads: list[Head]) -> Targets:
    """A target for each head that is important enough.

    A head may be smaller than any region, so it keeps its own `face` score. Its other factors are its middle's.
    """
    labels, areas, ignored = scene.segments.labels, scene.segments.graph.areas, scene.planes.ignored
    rows, columns = labels.shape
    found = []
    for score, x, y, height, appearance in heads[: scene.ranking.fixations + SPARE_TARGETS]:
        point = complex(min(max(x - 0.5, 0), columns - 1), min(max(y - 0.5, 0), rows - 1))
        row, column = round(point.imag), round(point.real)
        middle = int(labels[row, column])
        factors = ranked.factors[:, [middle]]
        factors[ranked.names.index("face")] = score
        logit = combine(factors, ranked.weights, scene.ranking)[1].item()
        margin, width = logit - to_logit(scene.ranking.threshold), height / HEAD_ASPECT
        if margin < 0 or (ignored is not None and ignored[row, column]):
            continue
        bounds = left, top, right, bottom = x - width / 2, y - height / 2, x + width / 2, y + height / 2
        window = labels[max(round(top), 0) : max(round(bottom), 0), max(round(left), 0) : max(round(right), 0)]
        inside = np.bincount(window.ravel(), minlength=len(areas)) >= areas / 2
        inside[middle] = True
        area, colour = np.pi / 4 * width * height, scene.means[middle, :3]
        found.append(((logit, margin, area, point, point, point, bounds, colour, _PERSON, appearance), inside))
    found.sort(key=lambda pair: -pair[0][0])
    members = np.array([inside for _, inside in found], np.uint8).reshape(-1, len(areas)) * np.uint8(CORE_MEMBER)
    return Targets(np.array([row for row, _ in found], TARGET), members)
