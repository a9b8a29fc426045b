"""The PyTorch twin of salnode's network runtime."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from salnode.vision.nn.format import GREY, SPREAD, Layer, LayerWeights, outputs_of, source_of

NARROWEST = 0.1
"""Of a layer's widest span. It leaves room for a channel that the examples hardly activate."""


class Twin(nn.Module):
    """Convolutions with batch normalisation. Weights are held as matrices, which is what the Muon optimiser steps.

    The first `frozen` layers are not fitted, which spares their gradients. Nor are depthwise kernels, whose gradients
    cost PyTorch more on a CPU than all the rest of a step.
    """

    def __init__(self, plan: Sequence[Layer], inputs: int = 3, frozen: int = 0) -> None:
        super().__init__()
        self.plan, self.outputs, self.frozen = list(plan), outputs_of(plan), frozen
        counts = [layer.channels for layer in plan] + [inputs]
        fans = [layer.size**2 * (1 if layer.depthwise else counts[source_of(plan, n)]) for n, layer in enumerate(plan)]
        self.matrices = nn.ParameterList(
            torch.randn(layer.channels, fan) / fan**0.5 for layer, fan in zip(plan, fans, strict=True)
        )
        self.norms = nn.ModuleList(nn.BatchNorm2d(layer.channels) for layer in plan)
        for index in (*range(frozen), *self.outputs):
            self.norms[index].eval()
        for index, layer in enumerate(plan):
            self.matrices[index].requires_grad_(index >= frozen and not layer.depthwise)
            self.norms[index].requires_grad_(index >= frozen)

    def kernel(self, index: int) -> Tensor:
        """(channels, size, size, inputs)."""
        layer = self.plan[index]
        return self.matrices[index].view(layer.channels, layer.size, layer.size, -1)

    def folded(self, index: int) -> tuple[Tensor, Tensor]:
        """A layer's kernel and bias with the running statistics of its normalisation folded in."""
        norm = self.norms[index]
        gain = norm.weight / (norm.running_var + norm.eps).sqrt()
        return self.kernel(index) * gain[:, None, None, None], norm.bias - norm.running_mean * gain

    def forward(self, images_bgr: Tensor) -> Tensor:
        return self.activations(images_bgr)[self.outputs[0]].float()

    def activations(self, images_bgr: Tensor, settled: bool = False) -> list[Tensor]:
        """Of each layer. If `settled`, all are normalised by their running statistics."""
        picture = _standardised(images_bgr)
        values: list[Tensor] = []
        for index, layer in enumerate(self.plan):
            x, fixed = values[source_of(self.plan, index)] if index else picture, not self.norms[index].training
            kernel, bias = self.folded(index) if fixed or settled else (self.kernel(index), None)
            x = _convolve(x, layer, kernel, bias)
            x = self.norms[index](x) if bias is None else x
            if layer.add >= 0:
                added = values[layer.add]
                x = added + (x if added.shape == x.shape else functional.interpolate(x, scale_factor=2))
            values.append(x if layer.linear or index in self.outputs else functional.relu_(x))
        return values

    @torch.no_grad()
    def start_from(self, layers: Sequence[LayerWeights], images_bgr: Tensor) -> None:
        """Take fitted weights for the first layers, and set their normalisation so that it changes nothing.

        Its statistics are those of these pictures. Kernels are scaled like fresh ones, so one learning rate suits all.
        """
        if [one.layer for one in layers[: len(self.plan)]] != self.plan[: len(layers)]:
            raise ValueError("the weights to start from are those of another network")
        for index, (_, weights, bias, _) in enumerate(layers[: len(self.plan)]):
            self.kernel(index).copy_(torch.from_numpy(weights).permute(3, 0, 1, 2))
            self.norms[index].bias.copy_(torch.from_numpy(bias))
        values = self.activations(images_bgr, settled=True)
        for index, layer in enumerate(self.plan[: len(layers)]):
            norm = self.norms[index]
            if not norm.training:
                continue
            x = values[source_of(self.plan, index)] if index else _standardised(images_bgr)
            length = self.matrices[index].norm(dim=1).clamp(min=1e-9)
            self.matrices[index] /= length[:, None]
            norm.running_var, norm.running_mean = torch.var_mean(_convolve(x, layer, self.kernel(index)), dim=(0, 2, 3))
            norm.weight.copy_(length * (norm.running_var + norm.eps).sqrt())
            norm.bias += length * norm.running_mean

    @torch.no_grad()
    def export(self, images_bgr: Tensor) -> list[LayerWeights]:
        """The layers with normalisation folded in, and the spans that their outputs have on these pictures."""
        batches = (self.activations(batch, settled=True) for batch in images_bgr.split(16))
        largest = [[value.abs().amax(dim=(0, 2, 3)).numpy() for value in values] for values in batches]
        layers = []
        for index, layer in enumerate(self.plan):
            kernel, bias = self.folded(index)
            span = np.max([batch[index] for batch in largest], axis=0)
            span = np.maximum(span, NARROWEST * span.max() + 1e-6)
            layers.append(LayerWeights(layer, kernel.permute(1, 2, 3, 0).numpy(), bias.numpy(), span))
        return layers


def _standardised(images_bgr: Tensor) -> Tensor:
    return images_bgr.float().sub_(GREY).div_(SPREAD).permute(0, 3, 1, 2)


def _convolve(x: Tensor, layer: Layer, kernel: Tensor, bias: Tensor | None = None) -> Tensor:
    kernel, padding = kernel.permute(0, 3, 1, 2), layer.size // 2 * layer.dilation
    if not layer.depthwise:
        return functional.conv2d(x, kernel, bias, layer.stride, padding, layer.dilation)
    # Subsampling afterwards is many times faster to differentiate than a strided depthwise convolution.
    x = functional.conv2d(x, kernel, bias, 1, padding, layer.dilation, layer.channels)
    return functional.avg_pool2d(x, 1, layer.stride) if layer.stride > 1 else x
