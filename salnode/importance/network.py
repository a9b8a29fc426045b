"""Run a fitted convolutional network, in 16-bit fixed point."""

from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from salnode.arrays import Array, Bytes, Floats, Shorts
from salnode.importance.plan import GREY, SHIPPED, SPREAD, Layer, load_network
from salnode.kernels import kernel
from salnode.kernels.fixed import add_pairs, as_floats, load_shorts, no_sums, store_shorts
from salnode.kernels.lanes import LANES, aligned_zeros, fill, load, store, where_less

ONE = 256
"""What 1 is in a network's inputs, between its layers, and in its outputs."""
LARGEST = 32767.0
BLOCK = 8
"""Pixels computed at once: enough independent sums to keep the multipliers busy."""
_NOTHING = np.zeros((0, 0, 0), np.int16)


class _Packed(NamedTuple):
    layer: Layer
    weights: Shorts
    """(blocks of channels, size, size, pairs of inputs, 2 * LANES)."""
    scale_bias: Floats
    """(2, channels), padded to whole blocks."""


class Network:
    """A network with working buffers of its own, so each pipeline needs its own."""

    def __init__(self, job: str, channels: tuple[int, int], chosen: str = "") -> None:
        """The weights shipped for `job`, or those in the `chosen` file, which must have these inputs and outputs."""
        path = Path(chosen) if chosen else SHIPPED / f"{job}.npz"
        self._layers, found = _read(path, path.stat().st_mtime_ns if path.exists() else 0)
        if found != channels:
            raise ValueError(f"{path}: these weights were not fitted for {job}")
        self._outputs = channels[1]
        self._margin = max(layer.size // 2 * layer.dilation for layer, _, _ in self._layers)
        self._programs: dict[tuple[int, ...], tuple[Shorts, list[tuple[Any, ...]], Shorts]] = {}

    def __call__(self, values: Shorts) -> Shorts:
        """(height, width, an even number of inputs) to (rows, columns, outputs), valid until the next call."""
        if values.shape not in self._programs:
            if len(self._programs) >= 4:  # more than the levels of one frame: the camera has changed size
                self._programs.clear()
            self._programs[values.shape] = self._lay_out(*values.shape)
        entry, steps, exit_ = self._programs[values.shape]
        entry[...] = values
        for step in steps:
            convolve(*step)
        return exit_

    def _lay_out(self, height: int, width: int, channels: int) -> tuple[Shorts, list[tuple[Any, ...]], Shorts]:
        """Buffers for one input size, and each layer's arguments to `convolve`."""
        margin = self._margin
        buffers, steps = [_margined(height, width, channels, margin)], []
        inside = np.s_[margin : -margin or None, margin : -margin or None]
        for index, (layer, weights, scale_bias) in enumerate(self._layers):
            added, repeat = buffers[layer.add + 1] if layer.add >= 0 else _NOTHING, 1
            height, width = -(-height // layer.stride), -(-width // layer.stride)
            if layer.add >= 0 and added[inside].shape[:2] != (height, width):
                (height, width), repeat = added[inside].shape[:2], 2
            buffers.append(_margined(height, width, scale_bias.shape[1], margin))
            floor = 0.0 if index < len(self._layers) - 1 else -LARGEST
            steps.append(
                (*buffers[-2:], added, weights, scale_bias, margin, layer.stride, layer.dilation, repeat, floor)
            )
        return buffers[0][inside], steps, buffers[-1][inside][..., : self._outputs]


def picture_input(image_bgr: Bytes) -> Shorts:
    """A picture as a network takes it, with a fourth channel that has no weights."""
    even = cv2.cvtColor(image_bgr, cv2.COLOR_BGR2BGRA).astype(np.int16)
    even -= int(GREY)
    even *= int(ONE / SPREAD)
    return even


def sigmoid(logits: Array) -> Floats:
    chance: Array = 0.5 + 0.5 * np.tanh(0.5 * logits)
    return chance


def _margined(height: int, width: int, channels: int, margin: int) -> Shorts:
    """Zeros with a margin all round, and room past the end for the last block's reads."""
    shape = (height + 2 * margin, width + 2 * margin, channels)
    size = shape[0] * shape[1] * channels
    return aligned_zeros(size + 2 * BLOCK * channels, np.int16)[:size].reshape(shape)


@lru_cache(maxsize=8)
def _read(path: Path, modified_ns: int) -> tuple[list[_Packed], tuple[int, int]]:
    """The layers, and how many channels go in and come out."""
    layers, packed = load_network(path), []
    first = layers[0].weights.shape[2]
    inputs = first + first % 2
    for layer, weights, bias in layers:
        blocks, scale = -(-layer.channels // LANES), np.maximum(np.abs(weights).max(axis=(0, 1, 2)), 1e-12) / 127
        whole = np.zeros((layer.size, layer.size, inputs, blocks * LANES), np.int16)
        whole[:, :, : weights.shape[2], : layer.channels] = np.rint(weights / scale)
        blocked = aligned_zeros(whole.size, np.int16)
        blocked[:] = whole.reshape(-1, 2, blocks, LANES).transpose(2, 0, 3, 1).ravel()
        inputs = blocks * LANES
        scale_bias = np.pad(np.array([scale, ONE * bias], np.float32), ((0, 0), (0, inputs - layer.channels)))
        packed.append(_Packed(layer, blocked.reshape(blocks, layer.size, layer.size, -1, 2 * LANES), scale_bias))
    return packed, (first, layers[-1].layer.channels)


@kernel
def convolve(
    source: Shorts,
    target: Shorts,
    added: Shorts,
    weights: Shorts,
    scale_bias: Floats,
    margin: int,
    stride: int,
    dilation: int,
    repeat: int,
    floor: float,
) -> None:
    """target = max(scale * convolution of source + bias + added, floor), each sum filling `repeat` x `repeat` pixels.

    The pictures are (rows, columns, channels), with `margin` pixels of zeros on every side.
    """
    blocks, size, inputs = len(weights), weights.shape[1], source.shape[2]
    rows, columns, channels = target.shape[0] - 2 * margin, target.shape[1] - 2 * margin, target.shape[2]
    corner, step = margin - size // 2 * dilation, stride * inputs
    sums = np.empty((BLOCK, LANES), np.float32)
    lowest, highest = fill(floor), fill(LARGEST)
    for block in range(blocks):
        scale, bias = load(scale_bias, block * LANES), load(scale_bias, channels + block * LANES)
        for y in range((rows + repeat - 1) >> (repeat - 1)):
            for x in range(0, (columns + repeat - 1) >> (repeat - 1), BLOCK):
                s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = no_sums()
                tap = block * size * size * inputs * LANES
                for down in range(size):
                    row = (corner + y * stride + down * dilation) * source.shape[1]
                    for across in range(size):
                        first = (row + corner + x * stride + across * dilation) * inputs
                        for pair in range(inputs >> 1):
                            index = first + 2 * pair
                            s0 = add_pairs(s0, weights, tap, source, index)
                            s1 = add_pairs(s1, weights, tap, source, index + step)
                            s2 = add_pairs(s2, weights, tap, source, index + 2 * step)
                            s3 = add_pairs(s3, weights, tap, source, index + 3 * step)
                            s4 = add_pairs(s4, weights, tap, source, index + 4 * step)
                            s5 = add_pairs(s5, weights, tap, source, index + 5 * step)
                            s6 = add_pairs(s6, weights, tap, source, index + 6 * step)
                            s7 = add_pairs(s7, weights, tap, source, index + 7 * step)
                            tap += 2 * LANES
                for pixel, total in enumerate((s0, s1, s2, s3, s4, s5, s6, s7)):
                    store(sums, pixel * LANES, as_floats(total) * scale + bias)
                for out_y in range(y * repeat, min((y + 1) * repeat, rows)):
                    place = ((margin + out_y) * target.shape[1] + margin + x * repeat) * channels + block * LANES
                    for offset in range(min(BLOCK * repeat, columns - x * repeat)):
                        value = load(sums, (offset >> (repeat - 1)) * LANES)
                        if len(added):
                            value += load_shorts(added, place)
                        value = where_less(lowest, value, value, lowest)
                        store_shorts(target, place, where_less(value, highest, value, highest))
                        place += channels
