"""The context network: for each pixel, whether it is on an object, on its outline, and on a seam between two."""

from pathlib import Path

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from salnode.arrays import Array
from salnode.vision.nn.format import Layer
from tools.fitting.scenes import Scenes
from tools.fitting.training import fit_network

PLAN = [
    Layer(16, stride=2),
    Layer(32, stride=2),
    Layer(32),
    Layer(48, stride=2),
    Layer(48, add=3),
    Layer(80, stride=2),
    Layer(80, add=5),
    Layer(80, dilation=2, add=6),
    Layer(80, dilation=3, add=7),
    Layer(48, size=1, add=4),
    Layer(48),
    Layer(32, size=1, add=2),
    Layer(32),
    Layer(12, size=1),  # three maps, each as 2x2 pixels a cell
]


def targets(objects: Array) -> Array:
    """(4, rows, columns) at half size: the three maps, and a weight that lifts small things and seams."""
    square = np.ones((3, 3), np.uint8)
    highest = cv2.dilate(objects, square)
    outline = highest != cv2.erode(objects, square)
    seam = (highest > 0) & (highest - 1 != cv2.erode(objects - 1, square))  # the backdrop's 0 wraps to 255
    lift = np.clip(300 / np.maximum(np.bincount(objects.ravel()), 1), 1, 6).astype(np.float32)
    maps = cv2.merge([plane.astype(np.float32) for plane in (objects > 0, outline, seam, lift[highest] + 4 * seam)])
    return cv2.resize(maps, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA).transpose(2, 0, 1)


def loss(outputs: Tensor, wanted: Tensor) -> Tensor:
    logits = functional.pixel_shuffle(outputs, 2)
    entropy = functional.binary_cross_entropy_with_logits(logits, wanted[:, :3], wanted[:, 3:])
    chance, truth = torch.sigmoid(logits[:, 0]), wanted[:, 0]
    shared = (chance * truth).sum((1, 2))
    overlap = (shared + 8) / ((chance + truth).sum((1, 2)) - shared + 8)
    return 3 * entropy + 0.7 * (1 - overlap).mean()


def fit(folder: Path, start: Path | None, steps: int, seed: int, out: Path) -> None:
    scenes = Scenes(folder)

    def example(rng: Generator) -> tuple[Array, Array]:
        image, objects = scenes.draw(rng)
        return image, targets(objects)

    fit_network(PLAN, example, loss, steps, seed, out, start=start)
