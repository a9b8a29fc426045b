"""The shape of a fitted network and its file, shared by the code that fits one and the code that runs one."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile

import numpy as np

from salnode.arrays import Floats

FORMAT = 1
SHIPPED = Path(__file__).parent.parent / "weights"
GREY, SPREAD = 128.0, 64.0
"""A network's input is (BGR - GREY) / SPREAD."""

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


class Fitted(NamedTuple):
    """A layer with its numbers: `weights` is (size, size, inputs, channels)."""

    layer: Layer
    weights: Floats
    bias: Floats


def save_network(path: Path, layers: Sequence[Fitted]) -> None:
    """Write plain arrays, the weights as 8 bits with one scale a channel."""
    arrays = {"format": np.array(FORMAT), "plan": np.array([fitted.layer for fitted in layers])}
    for index, (_, weights, bias) in enumerate(layers):
        scale = np.maximum(np.abs(weights).max(axis=(0, 1, 2)), 1e-12) / 127
        arrays[f"weights{index}"] = np.rint(weights / scale).astype(np.int8)
        arrays[f"scale_bias{index}"] = np.array([scale, bias], np.float32)
    with path.open("wb") as file:
        np.savez_compressed(file, **arrays)  # type: ignore[arg-type]


def load_network(path: Path) -> list[Fitted]:
    """Read what `save_network` wrote, or raise `ValueError` naming the file."""
    try:
        with np.load(path, allow_pickle=False) as arrays:
            if arrays["format"] != FORMAT:
                raise ValueError(f"its format is {arrays['format']}, and this release reads {FORMAT}")
            layers = []
            for index, row in enumerate(arrays["plan"].tolist()):
                scale, bias = arrays[f"scale_bias{index}"]
                layers.append(Fitted(Layer(*row), arrays[f"weights{index}"] * scale, bias))
            return layers
    except (OSError, EOFError, KeyError, TypeError, ValueError, BadZipFile) as error:
        raise ValueError(f"{path}: cannot read fitted weights: {error}") from None
