"""The face network: for each cell, whether a head is centred there, and that head's exact centre and height."""

from pathlib import Path

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from salnode.arrays import Array, Bytes
from salnode.vision.cues.faces import FACE_HEIGHTS, FACE_STRIDE
from salnode.vision.nn.format import Layer, load_network
from tools.fitting.datasets import head_photos
from tools.fitting.generated import plain_scene
from tools.fitting.negatives import backdrops_in, mistakes_of
from tools.fitting.photos import log_uniform, refilm
from tools.fitting.scenes import Sets
from tools.fitting.training import Run, fit_network

PLAN = [
    Layer(16, stride=2),
    Layer(32, stride=2),
    Layer(32),
    Layer(48, stride=2),
    Layer(48, add=3),
    Layer(64, stride=2),
    Layer(64, add=5),
    Layer(48, size=1, add=4),
    Layer(48),
    Layer(4, size=1),  # the logit; x and y from the cell's middle, in head heights; log(height / stride)
]
SIDE = 80
CELLS = SIDE // FACE_STRIDE
CELL_Y, CELL_X = (np.mgrid[:CELLS, :CELLS] + 0.5) * FACE_STRIDE


class Patches:
    """Square patches of photos with heads, and of backdrops, whose people are not counted."""

    def __init__(self, folder: Path, sets: Sets, start: Path | None) -> None:
        self.photos = []
        for photo, heads in head_photos(folder):
            pyramid = [photo]
            while min(pyramid[-1].shape[:2]) > 16:
                pyramid.append(cv2.resize(pyramid[-1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
            self.photos.append((pyramid, heads))
        self.heads = [(photo, head) for photo in self.photos for head in photo[1]]
        self.backdrops = backdrops_in(sets)
        self.mistakes = mistakes_of(start, self.backdrops) if start else []

    def draw(self, rng: Generator) -> tuple[Bytes, Array]:
        kind = rng.random()
        image, counted = self.backdrop(rng)
        heads = np.zeros((0, 3))
        if kind < 0.62 or not self.backdrops:
            (pyramid, boxes), head = self.heads[rng.integers(len(self.heads))]
            scale = min(log_uniform(rng, FACE_HEIGHTS[0], rng.choice([28, FACE_HEIGHTS[1]])) / head[3], 1.5)
            centre = head[:2] + head[2:] / 2 + rng.uniform(-0.42, 0.42, 2) * SIDE / scale
            if kind > 0.52:
                scale, centre = log_uniform(rng, 0.15, 1), rng.random(2) * pyramid[0].shape[1::-1]
            move = _move(centre, scale, rng)
            level = int(np.clip(-np.log2(scale) + rng.uniform(0.1, 0.6), 0, len(pyramid) - 1))
            heads = np.column_stack(
                [(boxes[:, :2] + boxes[:, 2:] / 2) @ move[:, :2].T + move[:, 2], boxes[:, 3] * scale]
            )
            cover = _warp(np.ones(pyramid[level].shape[:2], np.float32), move, level)
            if kind < 0.25 and cover.mean() < 0.7:  # or the photo's straight edges would give small heads away
                cover = cv2.blur(cv2.erode(cover, None), (3, 3)) * _people(heads, rng)
            image = cv2.blendLinear(_warp(pyramid[level], move, level), image, cover, 1 - cover)
            counted |= cover > 0.5
            if rng.random() < 0.3:
                image = _darken(image, heads, rng)
        return refilm(image, rng, grey_share=0.3, strength=2), _targets(heads, counted)

    def backdrop(self, rng: Generator) -> tuple[Bytes, Array]:
        if not self.backdrops or rng.random() < 0.08:
            return plain_scene(rng).image[:SIDE, :SIDE].copy(), np.ones((SIDE, SIDE), bool)
        if self.mistakes and rng.random() < 0.7:
            (image, people), x, y, scale = self.mistakes[rng.integers(len(self.mistakes))]
            move = _move((x, y) + rng.uniform(-0.3, 0.3, 2) * SIDE / scale, scale * rng.uniform(0.85, 1.15), rng)
        else:
            image, people = self.backdrops[rng.integers(len(self.backdrops))]
            move = _move(rng.uniform(0.2, 0.8, 2) * people.shape[::-1], log_uniform(rng, 0.8, 2), rng)
        return _warp(image, move, 0), _warp(people, move, 0) == 0


def _move(centre: Array, scale: float, rng: Generator) -> Array:
    move = cv2.getRotationMatrix2D((0, 0), rng.normal(0, 11), scale)
    move[0] *= rng.uniform(0.9, 1.1) * rng.choice([-1, 1])
    move[:, 2] = SIDE / 2 - move[:, :2] @ centre
    return move


def _warp(picture: Bytes, move: Array, level: int) -> Bytes:
    """`move` maps corner-based coordinates of the full-size photo; `picture` is that photo halved `level` times."""
    linear = move[:, :2] * 2**level
    return cv2.warpAffine(picture, np.column_stack([linear, move[:, 2] + linear.sum(axis=1) / 2 - 0.5]), (SIDE, SIDE))


def _people(heads: Array, rng: Generator) -> Array:
    """A soft cover of each head and the body under it."""
    cover = np.zeros((SIDE, SIDE), np.float32)
    for x, y, height in heads:
        cv2.ellipse(cover, ((x, y), (rng.uniform(0.9, 1.6) * height, rng.uniform(1.2, 1.8) * height), 0), 1, -1)
        cv2.ellipse(cover, ((x, y + 1.8 * height), (2.2 * height, 3 * height), 0), 1, -1)
    return cv2.blur(cover, (5, 5))


def _darken(image: Bytes, heads: Array, rng: Generator) -> Bytes:
    """Darken the faces alone, since the photos hold few dark ones."""
    shade, depth = np.zeros((SIDE, SIDE), np.float32), rng.uniform(0.25, 0.7)
    for x, y, height in heads:
        cv2.ellipse(shade, ((x, y + 0.05 * height), (0.68 * height, height), 0), depth, -1)
    soft = 1 + 2 * int(np.clip(heads[:, 2].mean() / 12, 1, 5))
    return (image * (1 - cv2.blur(shade, (soft, soft)))[..., None]).astype(np.uint8)


def _targets(heads: Array, counted: Array) -> Array:
    """(5, cells, cells): the four outputs, then whether the cell counts at all."""
    wanted = np.zeros((5, CELLS, CELLS), np.float32)
    wanted[4] = counted[FACE_STRIDE // 2 :: FACE_STRIDE, FACE_STRIDE // 2 :: FACE_STRIDE]
    for x, y, height in heads:
        across, down = x - CELL_X, y - CELL_Y
        apart = np.maximum(np.abs(across), np.abs(down))
        if height < 1.5 * FACE_HEIGHTS[1]:
            wanted[4, apart < max(0.3 * height, 0.8 * FACE_STRIDE)] = 0
        if FACE_HEIGHTS[0] <= height <= FACE_HEIGHTS[1]:
            on = apart <= max(0.15 * height, FACE_STRIDE / 2)
            wanted[0, on], wanted[3, on] = 1, np.log(height / FACE_STRIDE)
            wanted[1, on], wanted[2, on] = across[on] / height, down[on] / height
    wanted[4] = np.maximum(wanted[4], wanted[0])
    return wanted


def loss(outputs: Tensor, wanted: Tensor) -> dict[str, Tensor]:
    on = wanted[:, 0]
    entropy = functional.binary_cross_entropy_with_logits(
        outputs[:, 0], on, wanted[:, 4] * (1 + 2 * on), reduction="sum"
    )
    misplaced = functional.smooth_l1_loss(outputs[:, 1:], wanted[:, 1:4], reduction="none", beta=0.1).sum(1)
    return {"head": entropy / len(on), "place": 4 * torch.sum(misplaced * on) / len(on)}


def fit(folder: Path, sets: Sets, start: Path | None, run: Run) -> None:
    fit_network(PLAN, Patches(folder, sets, start).draw, loss, run, load_network(start) if start else ())
