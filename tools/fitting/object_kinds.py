"""Model-labelled kinds for a set of salient objects, from the encoder's own ImageNet classifier and from DETR.

ImageNet has no class for people, so DETR is asked about whatever is not plainly an animal, a vehicle or food.
"""

from pathlib import Path

import cv2
import numpy as np
import torch
from tqdm import tqdm

from salnode.arrays import Array, Bytes
from salnode.kinds import KINDS
from tools.fitting import encoder
from tools.fitting.photos import masked_photos, pictures_in
from tools.fitting.twin import Twin
from tools.labelling.teachers import Detector

SIDE, DETECTOR_SIDE = 192, 320
SURE_SCORE = 0.85
LITTLE, MOST = 0.15, 0.85
"""Shares of an object: the first in faint boxes of persons rules a person out; the second in sure ones makes it one."""
FILLED = 0.25
"""A sure box counts only if the object fills this share of it, and so is not a thing that the person holds."""
SURE, UNLIKELY = 0.5, 0.25
"""Chances of a group of classes. The classifier was fitted with label smoothing, so it is never certain."""
# fmt: off
CLASSES = {
    "animal": [*range(398)],
    "vehicle": [
        404, 405, 407, 408, 436, 444, 466, 468, 472, 484, 510, 511, 547, 554, 555, 561, 565, 569, 573, 575, 576, 586,
        595, 609, 625, 627, 628, 654, 656, 661, 665, 670, 671, 675, 705, 717, 724, 734, 751, 757, 779, 780, 802, 803,
        814, 817, 820, 829, 833, 847, 864, 866, 867, 871, 874, 895, 914,
    ],
    "thing": [*range(923, 970), *range(984, 999)],
}
# fmt: on


@torch.no_grad()
def guess_kinds(folder: Path) -> dict[str, list[str]]:
    """For each photo's name, the kinds that its object may be."""
    *layers, hidden, last = encoder.pretrained(encoder.download(), with_classifier=True)
    network, kinds = Twin([one.layer for one in layers], frozen=len(layers)), {}
    network.start_from(layers, torch.zeros(1, SIDE, SIDE, 3))
    stems, detector = pictures_in(folder / "images"), Detector(DETECTOR_SIDE)
    for stem, (image, mask) in zip(stems, tqdm(masked_photos(folder), total=len(stems), mininterval=30), strict=True):
        x, y, width, height = cv2.boundingRect(cv2.dilate(mask.view(np.uint8), None, iterations=8))
        crop = cv2.resize(image[y : y + height, x : x + width] if width else image, (SIDE, SIDE))
        pooled = network(torch.from_numpy(crop[None])).relu().mean(dim=(0, 2, 3)).numpy()
        logits = np.maximum(pooled @ hidden.weights[0, 0] + hidden.bias, 0) @ last.weights[0, 0] + last.bias
        classes = torch.from_numpy(logits).softmax(0)
        chances = {kind: classes[members].sum().item() for kind, members in CLASSES.items()}
        likely = [kind for kind in KINDS if kind in ("person", "thing") or chances[kind] > UNLIKELY]
        sure = [kind for kind, chance in chances.items() if chance > SURE]
        kinds[stem] = sure or _with_people_settled(likely, detector, image, mask)
    return kinds


def _with_people_settled(likely: list[str], detector: Detector, image_bgr: Bytes, mask: Array) -> list[str]:
    faint, sure = np.zeros_like(mask), np.zeros_like(mask)
    names, scores, shares = detector(image_bgr)
    boxes = (shares.cpu().numpy().clip(0) * (mask.shape[::-1] * 2)).astype(int)
    for name, score, (left, top, right, bottom) in zip(names, scores, boxes, strict=True):
        if name == "person":
            window = np.s_[top : bottom + 1, left : right + 1]
            faint[window] = True
            sure[window] |= score > SURE_SCORE and mask[window].sum() > FILLED * mask[window].size
    if (sure & mask).sum() > MOST * mask.sum():
        return ["person"]
    return [kind for kind in likely if kind != "person" or (faint & mask).sum() > LITTLE * mask.sum()]
