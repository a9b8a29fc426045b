"""The change network: a small U-shaped one, fitted on generated pairs of a frame and its background."""

from pathlib import Path

from torch import Tensor
from torch.nn import functional

from salnode.vision.cues.change import ARRIVED, GONE, OUTPUTS, STRIDE
from salnode.vision.nn.format import Layer, load_network
from tools.fitting.pairs import Pairs
from tools.fitting.scenes import Sets
from tools.fitting.training import Run, fit_network

PLAN = [
    Layer(16, stride=2),
    Layer(32, stride=2),
    Layer(48, stride=2),
    Layer(64, stride=2),
    Layer(64, add=3),
    Layer(48, size=1, add=2),
    Layer(32),
    Layer(32, size=1, add=1),
    Layer(16),
    Layer(16, size=1, add=0),
    Layer(OUTPUTS, size=1),
]


def loss(outputs: Tensor, wanted: Tensor) -> dict[str, Tensor]:
    arrived, gone = functional.pixel_shuffle(outputs[:, ARRIVED:GONE], STRIDE)[:, 0], outputs[:, GONE]
    truly_arrived, truly_gone, weight = wanted.unbind(1)
    chance = arrived.sigmoid()
    shared = (chance * truly_arrived).sum((1, 2))
    iou = (shared + 30) / ((chance + truly_arrived).sum((1, 2)) - shared + 30)
    return {
        "arrived": 4 * functional.binary_cross_entropy_with_logits(arrived, truly_arrived, weight),
        "iou": 0.5 * (1 - iou).mean(),
        "gone": 4 * functional.binary_cross_entropy_with_logits(gone, functional.avg_pool2d(truly_gone, STRIDE)),
    }


def fit(sets: Sets, start: Path | None, run: Run) -> None:
    fit_network(PLAN, Pairs(sets).draw, loss, run, load_network(start) if start else ())
