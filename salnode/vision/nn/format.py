"""The shape of a fitted network and its file, shared by the code that fits one and the code that runs one."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile

import numpy as np

from salnode.arrays import Array, Floats

FORMAT = 1
SHIPPED = Path(__file__).parents[2] / "weights"
GREY, SPREAD = 128, 64
"""A network takes bytes, each of which stands for (byte - GREY) / SPREAD."""
TOP_LEVEL = 255

CONTEXT_SIZE = (128, 96)
"""Every frame is squeezed to this width and height for the context network."""
FACE_STRIDE = 8
FACE_HEIGHTS = (8, 72)
"""The head heights, in pixels of its input, that the face network answers to."""


class Layer(NamedTuple):
    """A zero-padded convolution of the layer before it.

    `add` names an earlier layer whose output is added before the ReLU; if that one is larger, this layer's output is
    first doubled in size by repeating pixels. The last layer has no ReLU.
    """

    channels: int
    size: int = 3
    stride: int = 1
    dilation: int = 1
    add: int = -1


class LayerWeights(NamedTuple):
    """A layer with its numbers: `weights` is (size, size, inputs, channels)."""

    layer: Layer
    weights: Floats
    bias: Floats
    span: Floats
    """Each channel's highest output. Between layers, outputs are rounded to `TOP_LEVEL` steps up to it."""


def overall_stride(layers: Sequence[LayerWeights]) -> int:
    """The pixels of the input from one output to the next, or `ValueError` if the layers do not fit together."""
    strides, channels = [1], [layers[0].weights.shape[2]]
    for index, (layer, weights, _, _) in enumerate(layers):
        stride, added = strides[-1] * layer.stride, layer.add + 1
        fits = weights.shape == (layer.size, layer.size, channels[-1], layer.channels) and min(layer[:4]) > 0
        if added:
            fits &= 0 < added <= index and channels[added] == layer.channels and stride / strides[added] in (1, 2)
        if not fits or layer.size % 2 == 0:
            raise ValueError(f"layer {index} does not fit the ones before it")
        strides.append(strides[added] if added else stride)
        channels.append(layer.channels)
    return strides[-1]


def as_bytes(layers: Sequence[LayerWeights]) -> list[tuple[Array, Floats]]:
    """Each layer's weights as int8, for inputs that are bytes, with one scale a channel."""
    rounded = []
    for fitted, step in zip(layers, _input_steps(layers), strict=True):
        weights = fitted.weights * step
        scale = np.maximum(np.abs(weights).max(axis=(0, 1, 2)), 1e-12) / 127
        rounded.append((np.rint(weights / scale).astype(np.int8), scale))
    return rounded


def _input_steps(layers: Sequence[LayerWeights]) -> list[Array]:
    """For each layer, what one level of each of its inputs stands for."""
    return [np.array(1 / SPREAD, np.float32), *(fitted.span[:, None] / TOP_LEVEL for fitted in layers[:-1])]


def save_network(path: Path, layers: Sequence[LayerWeights]) -> None:
    """Write plain arrays."""
    arrays = {"format": np.array(FORMAT), "plan": np.array([fitted.layer for fitted in layers])}
    for index, (fitted, (weights, scale)) in enumerate(zip(layers, as_bytes(layers), strict=True)):
        arrays[f"weights{index}"] = weights
        arrays[f"scale_bias_span{index}"] = np.array([scale, fitted.bias, fitted.span], np.float32)
    with path.open("wb") as file:
        np.savez_compressed(file, **arrays)  # type: ignore[arg-type]


def load_network(path: Path) -> list[LayerWeights]:
    """Read what `save_network` wrote, or raise `ValueError` naming the file."""
    try:
        with np.load(path, allow_pickle=False) as arrays:
            if arrays["format"] != FORMAT:
                raise ValueError(f"its format is {arrays['format']}, and this release reads {FORMAT}")
            layers = []
            for index, row in enumerate(arrays["plan"].tolist()):
                scale, bias, span = arrays[f"scale_bias_span{index}"]
                layers.append(LayerWeights(Layer(*row), arrays[f"weights{index}"] * scale, bias, span))
            overall_stride(layers)
            steps = _input_steps(layers)
            return [
                one._replace(weights=(one.weights / step).astype(np.float32))
                for one, step in zip(layers, steps, strict=True)
            ]
    except (OSError, EOFError, LookupError, TypeError, ValueError, BadZipFile) as error:
        raise ValueError(f"{path}: cannot read fitted weights: {error}") from None
