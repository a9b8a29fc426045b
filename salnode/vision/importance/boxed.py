"""Targets for given boxes, which may be smaller than any region."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from salnode.arrays import Array, Bytes, Floats, Ints
from salnode.vision.cues.context import APPEARANCE
from salnode.vision.importance.objects import THING
from salnode.vision.importance.scene import AREA, Scene
from salnode.vision.importance.targets import CORE_MEMBER, TARGET, Targets, to_logit
from salnode.vision.kernels import kernel

STRANGER = 0.3
"""A box's appearance comes from a crop of its own, and varies less than a region's."""
_LOGIT, _LOOKS = 4, 5


def box_targets(scene: Scene, boxes: Sequence[Sequence[Any]], kind: int) -> Targets:
    """Each box is left, top, right, bottom, log odds and appearance. One whose middle is ignored gets no target.

    A target's regions are the one at its middle, and those that lie mostly inside.
    """
    rows, threshold = np.empty((len(boxes), _LOOKS + APPEARANCE)), to_logit(scene.ranking.threshold)
    for row, box in zip(rows, boxes, strict=True):
        row[:_LOOKS], row[_LOOKS:] = box[:_LOOKS], box[_LOOKS]
    return Targets(*_targets(rows, kind, threshold, scene.segments.labels, scene.open_labels, scene.table))


def box_target(scene: Scene, bounds: Array, kind: int = THING) -> Targets:
    """One target that is just salient, or none."""
    return box_targets(scene, [(*bounds, to_logit(scene.ranking.threshold), 0.0)], kind)


@kernel
def _targets(
    boxes: Array, kind: int, threshold: float, labels: Ints, open_labels: Ints, regions: Floats
) -> tuple[Array, Bytes]:
    areas = regions[AREA]
    table, members, count = np.zeros(len(boxes), TARGET), np.zeros((len(boxes), len(areas)), np.uint8), 0
    height, width = labels.shape
    for box in boxes:
        x, y = min(max((box[0] + box[2] - 1) / 2, 0), width - 1), min(max((box[1] + box[3] - 1) / 2, 0), height - 1)
        middle = open_labels[round(y), round(x)]
        if middle < 0:
            continue
        inside, target = np.zeros(len(areas), np.float32), table[count]
        for row in range(max(round(box[1]), 0), min(round(box[3]), height)):
            for column in range(max(round(box[0]), 0), min(round(box[2]), width)):
                inside[labels[row, column]] += 1
        for region in range(len(areas)):
            members[count, region] = CORE_MEMBER * (region == middle or 2 * inside[region] >= areas[region])
        target.logit, target.margin, target.activity = box[_LOGIT], box[_LOGIT] - threshold, 1
        target.area, target.kinds[kind] = np.pi / 4 * (box[2] - box[0]) * (box[3] - box[1]), 1
        target.stranger, target.salience = STRANGER, 1
        target.centre = target.focus = target.point = complex(x, y)
        for side in range(4):
            target.bounds[side] = box[side]
        for channel in range(3):
            target.colour[channel] = regions[channel, middle]
        for index in range(APPEARANCE):
            target.appearance[index] = box[_LOOKS + index]
        count += 1
    return table[:count], members[:count]
