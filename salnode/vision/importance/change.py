"""The `change` factor: an object that has partly changed is new as a whole."""

import numpy as np

from salnode.arrays import Array, Floats, Ints
from salnode.vision.importance.objects import PERSON
from salnode.vision.importance.scene import AREA, CHANGE, Scene
from salnode.vision.kernels import kernel
from salnode.vision.kernels.boxes import iou

WHOLE, WHOLE_PERSON, SURE_PERSON = 0.6, 0.2, 0.6
"""The changed share of an object at which all of it counts; and of a person, who may move only a limb, and whose
`person` factor is at least the last."""
UNCHANGED_PART = 0.62
"""The factor of the rest of such an object."""
SAME_VISITOR = 0.4
"""The IoU at which an object is a visitor who has stopped."""


def change(scene: Scene) -> Array | None:
    if scene.planes.change is None:
        return None
    objects = scene.objects
    return _by_objects(scene.table, objects.of_region, objects.factors, objects.boxes, scene.visitors)


@kernel
def _by_objects(table: Floats, of_region: Ints, kinds: Floats, boxes: Floats, visitors: Array) -> Floats:
    own: Floats = table[CHANGE]
    changed, whole, factor = np.zeros(len(boxes) + 1), np.full(len(boxes) + 1, 1e-9), own.copy()
    person = np.zeros(len(boxes) + 1, np.bool_)
    for region, number in enumerate(of_region):
        person[number] = kinds[PERSON, region] > SURE_PERSON
        changed[number] += own[region] * table[AREA, region]
        whole[number] += table[AREA, region]
    for number, box in enumerate(boxes):
        changed[number] = min(changed[number] / whole[number] / (WHOLE_PERSON if person[number] else WHOLE), 1.0)
        for visitor in visitors:
            changed[number] = 1.0 if person[number] and iou(box, visitor) > SAME_VISITOR else changed[number]
    for region, number in enumerate(of_region):
        if number >= 0:
            factor[region] += (1 - own[region]) * UNCHANGED_PART * changed[number] ** 4
    return factor
