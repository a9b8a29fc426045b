"""The PyTorch twin of salnode's network, and the loop that fits it."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from tqdm import trange

from salnode.arrays import Array
from salnode.vision.nn.format import GREY, SPREAD, Layer, LayerWeights, load_network, save_network

BATCH = 32
PEAK_RATE, GENTLE_RATE = 6e-3, 4e-4
NARROWEST = 0.1
"""Of a layer's widest span. It leaves room for a channel that the examples hardly stir."""

Example = Callable[[np.random.Generator], tuple[Array, Array]]
Loss = Callable[[Tensor, Tensor], Tensor]


class Network(nn.Module):
    """Weights are held as matrices, which is what the Muon optimiser steps."""

    def __init__(self, plan: Sequence[Layer], inputs: int) -> None:
        super().__init__()
        self.plan = plan
        counts = [inputs] + [layer.channels for layer in plan]
        self.matrices = nn.ParameterList(
            torch.randn(layer.channels, layer.size**2 * count) / (layer.size * count**0.5)
            for layer, count in zip(plan, counts, strict=False)
        )
        self.norms = nn.ModuleList(nn.BatchNorm2d(layer.channels) for layer in plan[:-1])
        self.bias = nn.Parameter(torch.zeros(plan[-1].channels))

    def kernel(self, index: int) -> Tensor:
        layer = self.plan[index]
        return self.matrices[index].view(layer.channels, layer.size, layer.size, -1)

    def forward(self, images_bgr: Tensor) -> Tensor:
        return self.outputs(images_bgr)[-1]

    def outputs(self, images_bgr: Tensor) -> list[Tensor]:
        """Of each layer."""
        x = ((images_bgr.float() - GREY) / SPREAD).permute(0, 3, 1, 2)
        outputs: list[Tensor] = []
        for index, layer in enumerate(self.plan):
            padding = layer.size // 2 * layer.dilation
            x = functional.conv2d(
                x, self.kernel(index).permute(0, 3, 1, 2), None, layer.stride, padding, layer.dilation
            )
            if index == len(self.norms):
                break
            x = self.norms[index](x)
            if layer.add >= 0:
                earlier = outputs[layer.add]
                x = earlier + (x if earlier.shape == x.shape else functional.interpolate(x, scale_factor=2))
            x = functional.relu(x)
            outputs.append(x)
        return [*outputs, x.float() + self.bias[:, None, None]]

    @torch.no_grad()
    def start_from(self, layers: Sequence[LayerWeights]) -> None:
        """Take fitted layers. Normalisation is folded into them, so here it is left to add the bias alone."""
        if [fitted.layer for fitted in layers] != list(self.plan):
            raise ValueError("the weights to start from are those of another network")
        for index, (_, weights, bias, _) in enumerate(layers):
            self.kernel(index).copy_(torch.from_numpy(weights).permute(3, 0, 1, 2))
            (self.norms[index].bias if index < len(self.norms) else self.bias).copy_(torch.from_numpy(bias))
        self.eval()

    @torch.no_grad()
    def fitted(self, images_bgr: Tensor) -> list[LayerWeights]:
        """The layers with batch normalisation folded in, and the spans that their outputs have on these pictures."""
        training, layers = self.training, []
        outputs = self.eval().outputs(images_bgr)
        self.train(training)
        for index, layer in enumerate(self.plan):
            weights, bias = self.kernel(index).permute(1, 2, 3, 0), self.bias
            if index < len(self.norms):
                norm = self.norms[index]
                gain = norm.weight / (norm.running_var + norm.eps).sqrt()
                weights, bias = weights * gain, norm.bias - norm.running_mean * gain
            span = outputs[index].abs().amax(dim=(0, 2, 3)).numpy()
            span = np.maximum(span, NARROWEST * span.max() + 1e-6)
            layers.append(LayerWeights(layer, weights.detach().numpy(), bias.detach().numpy(), span))
        return layers


def fit_network(
    plan: Sequence[Layer],
    example: Example,
    loss: Loss,
    steps: int,
    seed: int,
    out: Path,
    inputs: int = 3,
    start: Path | None = None,
) -> None:
    """Fit on `steps` batches of examples, saving to `out` along the way."""
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    network = Network(plan, inputs)
    if start:
        network.start_from(load_network(start))
    peak = GENTLE_RATE if start else PEAK_RATE
    probes = torch.from_numpy(np.stack([example(rng)[0] for _ in range(8 * BATCH)]))
    hidden = list(network.matrices)[1:-1]
    rest = [parameter for parameter in network.parameters() if not any(parameter is matrix for matrix in hidden)]
    optimisers = [
        torch.optim.Muon(hidden, PEAK_RATE, weight_decay=0.05, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(rest, PEAK_RATE, weight_decay=0.01),
    ]
    half_precision = torch.cpu._is_avx512_bf16_supported()
    progress, running = trange(steps, mininterval=10), 0.0
    for step in progress:
        images, targets = zip(*(example(rng) for _ in range(BATCH)), strict=True)
        with torch.autocast("cpu", torch.bfloat16, enabled=half_precision):
            outputs = network(torch.from_numpy(np.stack(images)))
        error = loss(outputs, torch.from_numpy(np.stack(targets)))
        error.backward()
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = peak * min((step + 1) / 100, 1 - step / steps)
            optimiser.step()
            optimiser.zero_grad()
        running += (error.item() - running) / min(step + 1, 200)
        progress.set_postfix(loss=f"{running:.4f}", refresh=False)
        if step % 500 == 0 or step == steps - 1:
            save_network(out, network.fitted(probes))
