"""The context network: a pretrained encoder, and a top-down decoder that gives the maps of `cues/context.py`."""

from pathlib import Path

import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from salnode.arrays import Array
from salnode.vision.cues import context as maps
from salnode.vision.nn.format import Layer, load_network, save_network
from tools.fitting import encoder
from tools.fitting import targets as wanted
from tools.fitting.bias_correction import corrected
from tools.fitting.scenes import Scenes, Sets
from tools.fitting.training import Run, fit_network

RATE, LEAST_WEIGHT = 4e-3, 0.02
COARSELY_ROUNDED = 6
"""The first layers, where nearly all the error of 8 bits arises."""
DECODER = ((16, 96, 64), (8, 64, 64), (4, 32, 32))
"""For each level of the feature pyramid: its stride, and its channels before and after a 3x3 convolution."""


def _plan() -> list[Layer]:
    plan = list(encoder.PLAN)
    for stride, merged, channels in DECODER:
        lateral = Layer(merged, 1, source=encoder.LAST_AT_STRIDE[stride], linear=True)
        plan += [lateral, Layer(merged, 1, source=len(plan) - 1, add=len(plan)), Layer(channels)]
    return [*plan, Layer(maps.CHANNELS, 1)]


PLAN = _plan()


def loss(outputs: Tensor, targets: Tensor) -> dict[str, Tensor]:
    """A picture trains only the maps that it has labels for."""
    outputs, cells = outputs.flatten(2).transpose(0, 1).contiguous(), outputs[:, 0].numel()
    output, target = outputs.unbind(), targets.flatten(2).transpose(0, 1)

    def entropy(logits: Tensor, truth: Tensor, weight: Tensor) -> Tensor:
        return functional.binary_cross_entropy_with_logits(logits, truth, weight, reduction="sum") / cells

    marked = target[wanted.SALIENT_WEIGHT, :, 0] > 0
    salient, truth = torch.stack(output[maps.SALIENT : maps.SALIENT + 4])[:, marked], target[:4, marked]
    chance = salient.sigmoid()
    shared = (chance * truth).sum((0, 2))
    salient_iou = (shared + 16) / ((chance + truth).sum((0, 2)) - shared + 16)

    looked = target[wanted.GAZE].sum(1) > 0
    gaze, density = output[maps.GAZE][looked], target[wanted.GAZE, looked]
    # The second term makes the exponential's mean 1, so that the map needs no normalising.
    divergence = functional.kl_div(gaze.log_softmax(1), density, reduction="sum")
    divergence = divergence + 0.05 * (gaze.logsumexp(1) - torch.tensor(float(gaze.shape[1])).log()).square().sum()

    # Off the objects, a cell's kind counts only as far as the network imagines one there.
    imagined = torch.where(target[wanted.OBJECT] > 0, 1, output[maps.OBJECT].detach().sigmoid())
    kind_weight = target[wanted.KIND_WEIGHT] * imagined
    named = (kind_weight > LEAST_WEIGHT).nonzero(as_tuple=True)
    kinds = torch.stack([plane[named] for plane in output[maps.KIND : maps.KIND + 4]]).softmax(0)
    allowed = (kinds * target[wanted.FIRST_KIND : wanted.FIRST_KIND + 4, named[0], named[1]]).sum(0)

    boxed = (target[wanted.BOX_WEIGHT] > 0).nonzero(as_tuple=True)
    sides = maps.SIDE_UNIT * torch.stack([plane[boxed] for plane in output[maps.SIDES :]]).clamp(max=4).exp()
    iou, generalised = _overlaps(sides, target[wanted.FIRST_SIDE : wanted.FIRST_SIDE + 4, boxed[0], boxed[1]])
    quality = torch.zeros_like(output[0]).index_put(boxed, iou.detach().square()) * target[wanted.OBJECT]
    quality_known = (target[wanted.BOX_WEIGHT] > 0) | (target[wanted.OBJECT] == 0)
    return {
        "salient": 0.75 * entropy(salient, truth, target[wanted.SALIENT_WEIGHT, marked])
        + (1 - salient_iou).sum() / len(marked),
        "outline": entropy(output[maps.OUTLINE], target[wanted.OUTLINE], target[wanted.OUTLINE_WEIGHT]),
        "gaze": 1.5 * divergence / len(looked),
        "object": 3 * entropy(output[maps.OBJECT], target[wanted.OBJECT], target[wanted.OBJECT_WEIGHT]),
        "kind": -2 * ((allowed + 1e-6).log() * kind_weight[named]).sum() / cells,
        "box": 8 * ((1 - generalised) * target[wanted.BOX_WEIGHT][boxed]).sum() / cells,
        "quality": 2 * entropy(output[maps.QUALITY], quality, target[wanted.OBJECT_WEIGHT] * quality_known),
    }


def _overlaps(sides: Tensor, true_sides: Tensor) -> tuple[Tensor, Tensor]:
    """IoU and generalised IoU (Rezatofighi et al. 2019) of boxes given as (4, boxes) distances from one point."""

    def area(distances: Tensor) -> Tensor:
        return (distances[:2] + distances[2:]).prod(0)

    shared, hull = area(torch.minimum(sides, true_sides)), area(torch.maximum(sides, true_sides))
    union = area(sides) + area(true_sides) - shared
    return shared / union, shared / union - 1 + union / hull


def fit(sets: Sets, start: Path | None, run: Run) -> None:
    scenes = Scenes(sets)

    def example(rng: Generator) -> tuple[Array, Array]:
        sample = scenes.draw(rng)
        return sample.image, wanted.targets(sample)

    first = load_network(start) if start else encoder.pretrained(encoder.download())
    fit_network(PLAN, example, loss, run, first, RATE, frozen=encoder.LAST_AT_STRIDE[4] + 1)
    layers = load_network(run.out) + first[len(PLAN) :]  # any descriptor of appearance is kept
    save_network(run.out, corrected(layers, COARSELY_ROUNDED))
