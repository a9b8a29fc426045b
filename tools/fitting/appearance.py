"""The descriptor of appearance: a linear map of the encoder's features, fitted so that two views of one thing agree."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from salnode.arrays import Array, Bytes
from salnode.vision.cues.context import APPEARANCE, INPUT_SIZE
from salnode.vision.cues.descriptors import CROP_SIDE, MIDDLE, crop_around
from salnode.vision.nn.format import Layer, LayerWeights, load_network, save_network
from tools.fitting import context, encoder, generated
from tools.fitting.datasets import Sample
from tools.fitting.photos import log_uniform, refilm
from tools.fitting.scenes import Scenes, Sets
from tools.fitting.training import Run
from tools.fitting.twin import Twin

FINE, COARSE = encoder.LAST_AT_STRIDE[8], encoder.LAST_AT_STRIDE[16]
THINGS_A_PICTURE, TEMPERATURE, BATCH, RATE = 6, 0.1, 256, 0.01
Heads = Sequence[tuple[Bytes, Array]]
"""Photos, each with one head's x, y, width and height."""


def _two_scenes(scenes: Scenes, rng: Generator) -> list[Sample]:
    """The same things pasted on two backdrops, at other places and sizes, and in another light."""
    things = [(scenes.any_thing(rng), log_uniform(rng, 18, 80)) for _ in range(THINGS_A_PICTURE)]
    views = [generated.empty_scene(scenes.backdrop(rng)) for _ in range(2)]
    for view in views:
        for number, (thing, size) in enumerate(things, start=1):
            place = rng.uniform(0.1, 0.9, 2) * INPUT_SIZE
            generated.paste(view, thing, place, size * log_uniform(rng, 0.7, 1.4), rng, tilt=8)
            view.flags[number] = 1  # or a thing that could not be seen would pass its number on
        view.image = _relit(view.image, rng)
    return views


def _two_crops(heads: Heads, rng: Generator) -> list[Sample]:
    photo, (x, y, width, height) = heads[rng.integers(len(heads))]
    middle, views = np.zeros((CROP_SIDE, CROP_SIDE), np.uint8), []
    middle[MIDDLE, MIDDLE] = 1
    for _ in range(2):
        centre, side = (
            rng.normal((x + width / 2, y + height / 2), 0.07 * height),
            height * log_uniform(rng, 0.85, 1.2),
        )
        crop = crop_around(photo, *centre, side, side)[:, :: rng.choice([-1, 1])]
        turn = cv2.getRotationMatrix2D((CROP_SIDE / 2,) * 2, rng.normal(0, 8), 1)
        crop = cv2.warpAffine(crop, turn, middle.shape, borderMode=cv2.BORDER_REPLICATE)
        coarse = cv2.resize(crop, (int(log_uniform(rng, 20, CROP_SIDE)),) * 2, interpolation=cv2.INTER_AREA)
        views.append(Sample(_relit(cv2.resize(coarse, middle.shape), rng), middle))
    return views


def _relit(image: Bytes, rng: Generator) -> Array:
    return cv2.convertScaleAbs(refilm(image, rng, grey_share=0, strength=0.4), alpha=log_uniform(rng, 0.7, 1.4))


@torch.no_grad()
def _pooled(network: Twin, views: list[Sample]) -> Iterator[Tensor]:
    """For each thing that both views show: (2, features)."""
    values = network.activations(torch.from_numpy(np.stack([view.image for view in views])))
    instances = torch.from_numpy(np.stack([view.instances for view in views]))[:, None]
    for number in range(1, int(instances.max()) + 1):
        mask = (instances == number).float()
        if mask.sum((1, 2, 3)).min() > 40:
            covers = (
                (values[index], functional.avg_pool2d(mask, stride)) for index, stride in ((FINE, 8), (COARSE, 16))
            )
            yield torch.cat([(features * cover).sum((2, 3)) / cover.sum((2, 3)) for features, cover in covers], dim=1)


def fit(sets: Sets, heads: Heads, start: Path, run: Run) -> None:
    """Write the network of `start` with two more layers, fitted by InfoNCE on `run.steps` pairs of pictures."""
    torch.manual_seed(run.seed)
    rng, scenes, layers = np.random.default_rng(run.seed), Scenes(sets), load_network(start)[: len(context.PLAN)]
    network = Twin(context.PLAN[: COARSE + 1], frozen=COARSE + 1)
    probes = torch.from_numpy(np.stack([scenes.draw(rng).image for _ in range(min(run.steps, 32))]))
    network.start_from(layers, probes)
    views = [_two_scenes(scenes, rng) for _ in range(run.steps)] + [
        _two_crops(heads, rng) for _ in range(2 * run.steps * bool(heads))
    ]
    pairs = torch.stack([pair for both in views for pair in _pooled(network, both)])
    spread, mean = torch.std_mean(pairs, dim=(0, 1))
    pairs, projection = (pairs - mean) / (spread + 1e-3), torch.nn.Linear(len(mean), APPEARANCE)
    optimiser = torch.optim.AdamW(projection.parameters(), RATE, weight_decay=0.05)
    for step in range(run.steps):
        # Neighbours in the list are of one sort, scenes or heads, and so are the harder to tell apart.
        batch = pairs[(rng.integers(len(pairs)) + rng.permutation(min(8 * BATCH, len(pairs)))[:BATCH]) % len(pairs)]
        one, other = functional.normalize(projection(batch), dim=2).unbind(1)
        functional.cross_entropy(one @ other.T / TEMPERATURE, torch.arange(len(batch))).backward()
        optimiser.param_groups[0]["lr"] = RATE * (1 - step / run.steps)
        optimiser.step()
        optimiser.zero_grad()
    with torch.no_grad():
        matrix = (projection.weight / (spread + 1e-3)).T
        bias, fine = projection.bias - mean @ matrix, layers[FINE].layer.channels
        span = (network.activations(probes)[FINE].permute(0, 2, 3, 1) @ matrix[:fine]).abs().amax(dim=(0, 1, 2)).numpy()
    lateral, merged = (
        Layer(APPEARANCE, 1, source=FINE, linear=True),
        Layer(APPEARANCE, 1, source=COARSE, add=len(layers)),
    )
    layers.append(LayerWeights(lateral, matrix[None, None, :fine].numpy(), np.zeros_like(span), span))
    layers.append(LayerWeights(merged, matrix[None, None, fine:].numpy(), bias.numpy(), span))
    save_network(run.out, layers)
