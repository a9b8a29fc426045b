"""A network's layers and its file, shared by the code that fits one and the code that runs one."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile

import numpy as np

from salnode.arrays import Array, Floats

FORMAT = 2
"""Version 1 lacks the last three fields of `Layer`, whose defaults describe it."""
SHIPPED = Path(__file__).parents[2] / "weights"
GREY, SPREAD = 128, 64
"""A network takes bytes, each of which stands for (byte - GREY) / SPREAD."""
TOP_LEVEL = 255


class Layer(NamedTuple):
    """A zero-padded convolution, then a ReLU unless it is `linear` or one of the network's outputs.

    It reads the layer before it, or the one that `source` names. `add` names a layer whose output is added before
    the ReLU; if that one is larger, this layer's output is first upsampled twofold by repeating pixels.
    """

    channels: int
    size: int = 3
    stride: int = 1
    dilation: int = 1
    add: int = -1
    source: int = -1
    depthwise: bool = False
    linear: bool = False


class LayerWeights(NamedTuple):
    """A layer with its numbers: `weights` is (size, size, inputs, channels), with 1 input if it is depthwise."""

    layer: Layer
    weights: Floats
    bias: Floats
    span: Floats
    """Each channel's largest output, by size. Between layers, outputs are quantised to bytes that reach it."""


def source_of(plan: Sequence[Layer], index: int) -> int:
    """The layer that this one reads, or -1 for the picture."""
    return plan[index].source if plan[index].source >= 0 else index - 1


def outputs_of(plan: Sequence[Layer]) -> list[int]:
    """The layers that no other reads or adds."""
    used = {source_of(plan, index) for index in range(len(plan))} | {layer.add for layer in plan}
    return [index for index in range(len(plan)) if index not in used]


def strides_of(layers: Sequence[LayerWeights]) -> list[int]:
    """For each layer, the pixels of the input from one output to the next; `ValueError` if the layers do not fit."""
    plan = [one.layer for one in layers]
    strides, channels = {-1: 1}, {-1: layers[0].weights.shape[2]}
    for index, (layer, weights, _, _) in enumerate(layers):
        source = source_of(plan, index)
        stride, inputs = strides[source] * layer.stride, 1 if layer.depthwise else channels[source]
        fits = weights.shape == (layer.size, layer.size, inputs, layer.channels) and min(layer[:4]) > 0
        if layer.depthwise:
            fits &= source >= 0 and channels[source] == layer.channels
        if layer.add >= 0:
            fits &= channels.get(layer.add) == layer.channels and stride / strides[layer.add] in (1, 2)
        if not fits or layer.size % 2 == 0:
            raise ValueError(f"layer {index} does not fit the ones before it")
        strides[index], channels[index] = strides[layer.add] if layer.add >= 0 else stride, layer.channels
    return list(strides.values())[1:]


def level_step(one: LayerWeights) -> Floats:
    """What one level of each of a layer's outputs stands for. A linear layer has its 0 at level `GREY`."""
    return one.span / np.float32(TOP_LEVEL - GREY * one.layer.linear)


def quantised(layers: Sequence[LayerWeights]) -> list[tuple[Array, Floats]]:
    """Each layer's weights as int8, for inputs that are levels, with one scale a channel."""
    rounded = []
    for one, step in zip(layers, _input_steps(layers), strict=True):
        weights = one.weights * step
        scale = np.maximum(np.abs(weights).max(axis=(0, 1, 2)), 1e-12) / 127
        rounded.append((np.rint(weights / scale).astype(np.int8), scale))
    return rounded


def _input_steps(layers: Sequence[LayerWeights]) -> list[Array]:
    """For each layer, the `level_step` of its inputs, shaped to multiply its weights."""
    plan = [one.layer for one in layers]
    steps = [np.array(1 / SPREAD, np.float32)]
    for index in range(1, len(layers)):
        step = level_step(layers[source_of(plan, index)])
        steps.append(step if plan[index].depthwise else step[:, None])
    return steps


def save_network(path: Path, layers: Sequence[LayerWeights]) -> None:
    """Write plain arrays."""
    arrays = {"format": np.array(FORMAT), "plan": np.array([one.layer for one in layers])}
    for index, (one, (weights, scale)) in enumerate(zip(layers, quantised(layers), strict=True)):
        arrays[f"weights{index}"] = weights
        arrays[f"scale_bias_span{index}"] = np.array([scale, one.bias, one.span], np.float32)
    with path.open("wb") as file:
        np.savez_compressed(file, **arrays)  # type: ignore[arg-type]


def load_network(path: Path) -> list[LayerWeights]:
    """Read what any release's `save_network` wrote, or raise `ValueError` naming the file."""
    try:
        with np.load(path, allow_pickle=False) as arrays:
            if not 1 <= arrays["format"] <= FORMAT:
                raise ValueError(f"its format is {arrays['format']}, and this release reads up to {FORMAT}")
            layers = []
            for index, row in enumerate(arrays["plan"].tolist()):
                scale, bias, span = arrays[f"scale_bias_span{index}"]
                layers.append(LayerWeights(Layer(*row), arrays[f"weights{index}"] * scale, bias, span))
            strides_of(layers)
            return [
                one._replace(weights=(one.weights / step).astype(np.float32))
                for one, step in zip(layers, _input_steps(layers), strict=True)
            ]
    except (OSError, EOFError, LookupError, TypeError, ValueError, BadZipFile) as error:
        raise ValueError(f"{path}: cannot read fitted weights: {error}") from None
