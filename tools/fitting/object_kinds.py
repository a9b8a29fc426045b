"""Model-labelled kinds for a set of salient objects, from the encoder's own ImageNet classifier.

ImageNet has no class for people, so what is neither animal, vehicle nor food may be a person or a thing.
"""

from pathlib import Path

import cv2
import numpy as np
import torch
from tqdm import tqdm

from salnode.kinds import KINDS
from tools.fitting import encoder
from tools.fitting.photos import masked_photos, pictures_in
from tools.fitting.twin import Twin

SIDE = 192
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
    stems = pictures_in(folder / "images")
    for stem, (image, mask) in zip(stems, tqdm(masked_photos(folder), total=len(stems), mininterval=30), strict=True):
        x, y, width, height = cv2.boundingRect(cv2.dilate(mask.view(np.uint8), None, iterations=8))
        crop = cv2.resize(image[y : y + height, x : x + width] if width else image, (SIDE, SIDE))
        pooled = network(torch.from_numpy(crop[None])).relu().mean(dim=(0, 2, 3)).numpy()
        logits = np.maximum(pooled @ hidden.weights[0, 0] + hidden.bias, 0) @ last.weights[0, 0] + last.bias
        classes = torch.from_numpy(logits).softmax(0)
        chances = {kind: classes[members].sum().item() for kind, members in CLASSES.items()}
        likely = [kind for kind in KINDS if kind in ("person", "thing") or chances[kind] > UNLIKELY]
        kinds[stem] = [kind for kind, chance in chances.items() if chance > SURE] or likely
    return kinds
