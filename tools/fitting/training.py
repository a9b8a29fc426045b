"""The loop that fits a network, from checkpoints that it can resume."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from tqdm import trange

from salnode.arrays import Array
from salnode.vision.nn.format import Layer, LayerWeights, save_network
from tools.fitting.twin import Twin

BATCH = 32
WARM_UP_STEPS, STEPS_A_CHECKPOINT = 100, 500
STARTED_RATE = 0.2
"""The share of the learning rate for layers that start from fitted weights."""

Example = Callable[[np.random.Generator], tuple[Array, Array]]
"""Draws a picture and its targets."""
Loss = Callable[[Tensor, Tensor], dict[str, Tensor]]
"""From a batch's outputs and targets to the terms of the loss, by name."""


class Run(NamedTuple):
    steps: int
    seed: int
    out: Path
    """The file of weights. Until the run ends, its checkpoint lies beside it."""


def fit_network(
    plan: Sequence[Layer],
    example: Example,
    loss: Loss,
    run: Run,
    start: Sequence[LayerWeights] = (),
    rate: float = 6e-3,
    frozen: int = 0,
) -> None:
    """Fit with Muon and AdamW at a linearly falling rate. `start` has weights for all layers, or for the first ones."""
    torch.manual_seed(run.seed)
    rng = np.random.default_rng(run.seed)
    probes = torch.from_numpy(np.stack([example(rng)[0] for _ in range(min(8, run.steps) * BATCH)]))
    network = Twin(plan, probes.shape[-1], frozen)
    if start:
        network.start_from(start, probes[: 2 * BATCH])
    optimisers = _optimisers(network, len(start), rate)
    parts, checkpoint, first = [network, *optimisers], run.out.with_suffix(".checkpoint"), 0
    if checkpoint.exists():
        first, states = torch.load(checkpoint, weights_only=True)
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)
    half_precision = torch.cpu._is_avx512_bf16_supported()
    progress, running = trange(first, run.steps, mininterval=30), dict[str, float]()
    for step in progress:
        rng = np.random.default_rng([run.seed, step])
        images, targets = zip(*(example(rng) for _ in range(BATCH)), strict=True)
        with torch.autocast("cpu", torch.bfloat16, enabled=half_precision):
            outputs = network(torch.from_numpy(np.stack(images)))
        terms = loss(outputs, torch.from_numpy(np.stack(targets)))
        sum(terms.values()).backward()
        for optimiser in optimisers:
            for group in optimiser.param_groups:
                group["lr"] = group["peak"] * min((step + 1) / WARM_UP_STEPS, 1 - step / run.steps)
            optimiser.step()
            optimiser.zero_grad()
        for name, term in terms.items():
            running[name] = running.get(name, 0) + (term.item() - running.get(name, 0)) / min(step - first + 1, 200)
        progress.set_postfix(running, refresh=False)
        if (step + 1) % STEPS_A_CHECKPOINT == 0:
            torch.save((step + 1, [part.state_dict() for part in parts]), partial := checkpoint.with_suffix(".partial"))
            partial.replace(checkpoint)
            save_network(run.out, network.export(probes[: 2 * BATCH]))
    save_network(run.out, network.export(probes))
    checkpoint.unlink(missing_ok=True)


def _optimisers(network: Twin, started: int, rate: float) -> list[torch.optim.Optimizer]:
    """Muon for the hidden layers' matrices, and AdamW for the rest."""
    hidden, rest = [], []
    for index, (matrix, norm) in enumerate(zip(network.matrices, network.norms, strict=True)):
        peak = rate * (STARTED_RATE if index < started else 1)
        if matrix.requires_grad:
            (rest if index == 0 or index in network.outputs else hidden).append({"params": [matrix], "peak": peak})
        rest.append({"params": list(norm.parameters()), "peak": peak})
    return [
        torch.optim.Muon(hidden, rate, weight_decay=0.05, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(rest, rate, weight_decay=0.01, fused=True),
    ]
