"""The kinds network: the second stage of a cascade, fitted on the context network's own fixations, right and wrong."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from tqdm import tqdm

from salnode import Pipeline, Settings
from salnode.arrays import Array
from salnode.kinds import KINDS
from salnode.vision.cues.kinds import INPUT_SIZE, MIDDLE, STRIDE, window_size
from salnode.vision.nn.format import SHIPPED, Layer, load_network
from tools.fitting import encoder
from tools.fitting.datasets import ANY_KIND, KIND_BITS, UNLABELLED, Sample
from tools.fitting.photos import log_uniform, refilm
from tools.fitting.scenes import Scenes, Sets, view
from tools.fitting.training import Run, fit_network

ENCODED = encoder.LAST_AT_STRIDE[STRIDE] + 1
PLAN = [*encoder.PLAN[:ENCODED], Layer(96), Layer(len(KINDS), 1)]
"""The encoder's last stage would name about one more fixation in a hundred rightly, at nearly twice the cost."""
RATE, MIDDLE_WEIGHT = 6e-3, 0.7
VIEWS_OF_A_SCENE, DRAWN_A_SCENE = 4, 1.5
"""The context network is shown each scene so many times, and for each so many of its own examples."""
SHARES = {"scenes": 0.68, "objects": 0.2, "drawn": 0.12}
KIND_WEIGHTS = {"person": 1.0, "vehicle": 1.5, "animal": 2.5, "thing": 1.0}
MISNAMED_WEIGHT = 1.5


class _Proposal(NamedTuple):
    sample: Sample
    point: Array
    size: Array
    weight: float


def _kinds_of(sample: Sample) -> Array:
    """By instance, the bits of the kinds that it may be."""
    kinds = sample.flags & ANY_KIND
    kinds[0] = KIND_BITS["thing"] if sample.marks_all else kinds[0]
    kinds[UNLABELLED] = 0
    return np.where(kinds, kinds, ANY_KIND)


def _proposals(sample: Sample, settings: Settings, rng: Generator) -> Iterator[_Proposal]:
    """The fixations in a part of a picture, which may be mirrored, under another light."""
    full = np.array(sample.instances.shape[::-1])
    (width, height), way = (full * rng.uniform(0.72, 1, 2)).astype(int), rng.choice([-1, 1])
    left, top = rng.integers(full - (width, height) + 1)
    image = refilm(sample.image[top : top + height, left : left + width][:, ::way].copy(), rng, 0.05, strength=0.7)
    kinds = _kinds_of(sample)
    for fixation in Pipeline(settings).process(image, 0, contours=False).path:
        x, y = left + (fixation.x if way > 0 else width - 1 - fixation.x), top + fixation.y
        if (truth := kinds[sample.instances[int(y), int(x)]]) != ANY_KIND:
            weight = min(KIND_WEIGHTS[kind] for kind in KINDS if truth & KIND_BITS[kind])
            weight *= 1 if truth & KIND_BITS[fixation.kind] else MISNAMED_WEIGHT
            yield _Proposal(sample, np.array([x, y]), np.array(fixation.box[2:]), weight)


def _example(proposal: _Proposal, rng: Generator) -> tuple[Array, Array]:
    sample, point, size, _ = proposal
    point = point + 0.5 + rng.normal(0, 0.04, 2) * size + rng.normal(0, 0.5, 2)
    extent = np.array(window_size(*size, max(sample.instances.shape))) * log_uniform(rng, 0.75, 1.33)
    extent[0] *= log_uniform(rng, 0.88, 1.13)
    seen = view(sample, point - extent / 2, point + extent / 2, rng, INPUT_SIZE, border=cv2.BORDER_REPLICATE)
    numbers = seen.instances[STRIDE // 2 :: STRIDE, STRIDE // 2 :: STRIDE]
    return refilm(seen.image, rng, grey_share=0.06), _kinds_of(sample)[numbers]


def _loss(outputs: Tensor, kinds: Tensor) -> dict[str, Tensor]:
    """The other cells give more to learn from than the middle one alone."""
    allowed = kinds[:, None] >> torch.arange(len(KINDS))[:, None, None] & 1
    surprise = -((outputs.softmax(1) * allowed).sum(1) + 1e-6).log().mean(0)
    return {"middle": MIDDLE_WEIGHT * surprise[MIDDLE], "all": surprise.mean()}


def fit(sets: Sets, context: str, start: Path | None, run: Run) -> None:
    """`context` names the weights that it will run beside, whose encoder it starts from; if empty, the shipped ones."""
    rng, scenes = np.random.default_rng(run.seed), Scenes(sets)
    lenient = {"ranking.fixations": 12, "ranking.threshold": 0.1, "ranking.closer_looks": 0}
    settings = Settings().changed(lenient | {"models.context": context})
    pictures = {
        "scenes": (sets.scenes + sets.tabletops) * VIEWS_OF_A_SCENE,
        "objects": sets.objects,
        "drawn": [scenes.draw(rng) for _ in range(round(DRAWN_A_SCENE * len(sets.scenes)))],
    }
    proposals, chances = [], []
    for name, samples in pictures.items():
        found = [one for sample in tqdm(samples, name, mininterval=30) for one in _proposals(sample, settings, rng)]
        weights = np.array([one.weight for one in found])
        proposals += found
        chances += list(SHARES[name] * weights / weights.sum())
    if not proposals:
        raise ValueError("no fixation in these pictures has a known kind; give some --scenes")
    bounds = np.cumsum(chances)

    def example(rng: Generator) -> tuple[Array, Array]:
        return _example(proposals[np.searchsorted(bounds, rng.random() * bounds[-1])], rng)

    first = load_network(start) if start else load_network(Path(context or SHIPPED / "context.npz"))[:ENCODED]
    fit_network(PLAN, example, _loss, run, first, RATE, frozen=encoder.LAST_AT_STRIDE[4] + 1)
