"""Run a fitted convolutional network."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from salnode.arrays import Array, Floats
from salnode.importance.plan import GREY, SHIPPED, SPREAD, Fitted, load_network
from salnode.kernels import kernel
from salnode.kernels.lanes import LANES, aligned_zeros, fill, load, spread, store, where_less

BLOCK = 8
"""Pixels computed at once: enough independent sums to keep the multipliers busy."""
_NOTHING = np.zeros((0, 0, 0), np.float32)


class Network:
    """A network with working buffers of its own, so each pipeline needs its own."""

    def __init__(self, job: str, channels: tuple[int, int], chosen: str = "") -> None:
        """The weights shipped for `job`, or those in the `chosen` file, which must have these inputs and outputs."""
        path = Path(chosen) if chosen else SHIPPED / f"{job}.npz"
        self._layers, self._packed = _read(path, path.stat().st_mtime_ns if path.exists() else 0)
        if (self._layers[0].weights.shape[2], self._layers[-1].layer.channels) != channels:
            raise ValueError(f"{path}: these weights were not fitted for {job}")
        self._outputs = channels[1]
        self._margin = max(layer.size // 2 * layer.dilation for layer, _, _ in self._layers)
        self._programs: dict[tuple[int, ...], tuple[Floats, list[tuple[Any, ...]], Floats]] = {}

    def __call__(self, values: Array) -> Floats:
        """(height, width, inputs) to (rows, columns, outputs), which the next call of that size overwrites."""
        if values.shape not in self._programs:
            if len(self._programs) >= 16:
                self._programs.clear()
            self._programs[values.shape] = self._lay_out(*values.shape)
        entry, steps, exit_ = self._programs[values.shape]
        entry[...] = values
        for step in steps:
            convolve(*step)
        return exit_

    def _lay_out(self, height: int, width: int, channels: int) -> tuple[Floats, list[tuple[Any, ...]], Floats]:
        """Buffers for one input size, and each layer's arguments to `convolve`."""
        margin = self._margin
        buffers, steps = [_margined(height, width, channels, margin)], []
        inside = np.s_[margin : -margin or None, margin : -margin or None]
        for index, ((layer, _, _), (weights, bias)) in enumerate(zip(self._layers, self._packed, strict=True)):
            added, repeat = buffers[layer.add + 1] if layer.add >= 0 else _NOTHING, 1
            height, width = -(-height // layer.stride), -(-width // layer.stride)
            if layer.add >= 0 and added[inside].shape[:2] != (height, width):
                (height, width), repeat = added[inside].shape[:2], 2
            buffers.append(_margined(height, width, len(bias), margin))
            floor = 0.0 if index < len(self._layers) - 1 else -np.inf
            steps.append((*buffers[-2:], added, weights, bias, margin, layer.stride, layer.dilation, repeat, floor))
        return buffers[0][inside], steps, buffers[-1][inside][..., : self._outputs]


def picture_input(image_bgr: Array) -> Array:
    return cv2.addWeighted(image_bgr, 1 / SPREAD, image_bgr, 0, -GREY / SPREAD, dtype=cv2.CV_32F)


def sigmoid(logits: Array) -> Floats:
    chance: Array = 0.5 + 0.5 * np.tanh(0.5 * logits)
    return chance


def _margined(height: int, width: int, channels: int, margin: int) -> Floats:
    """Zeros with a margin all round, and room past the end for the last block's reads."""
    shape = (height + 2 * margin, width + 2 * margin, channels)
    size = shape[0] * shape[1] * channels
    return aligned_zeros(size + 2 * BLOCK * channels)[:size].reshape(shape)


@lru_cache(maxsize=8)
def _read(path: Path, modified_ns: int) -> tuple[Sequence[Fitted], list[tuple[Floats, Floats]]]:
    """The layers, and their numbers as (blocks of channels, size, size, inputs, LANES)."""
    layers, packed = load_network(path), []
    inputs = layers[0].weights.shape[2]
    for layer, weights, bias in layers:
        blocks = -(-layer.channels // LANES)
        whole = np.zeros((layer.size, layer.size, inputs, blocks * LANES), np.float32)
        whole[:, :, : weights.shape[2], : layer.channels] = weights
        blocked = aligned_zeros(blocks, layer.size, layer.size, inputs, LANES)
        blocked[...] = whole.reshape(*whole.shape[:3], blocks, LANES).transpose(3, 0, 1, 2, 4)
        inputs = blocks * LANES
        packed.append((blocked, np.pad(bias, (0, inputs - layer.channels))))
    return layers, packed


@kernel
def convolve(
    source: Floats,
    target: Floats,
    added: Floats,
    weights: Floats,
    bias: Floats,
    margin: int,
    stride: int,
    dilation: int,
    repeat: int,
    floor: float,
) -> None:
    """target = max(convolution of source + bias + added, floor), each sum filling `repeat` x `repeat` pixels.

    The pictures are (rows, columns, channels), with `margin` pixels of zeros on every side.
    """
    blocks, size, _, inputs, _ = weights.shape
    rows, columns, channels = target.shape[0] - 2 * margin, target.shape[1] - 2 * margin, target.shape[2]
    corner, step = margin - size // 2 * dilation, stride * inputs
    sums = np.empty((BLOCK, LANES), np.float32)
    for block in range(blocks):
        for y in range((rows + repeat - 1) // repeat):
            for x in range(0, (columns + repeat - 1) // repeat, BLOCK):
                s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = load(bias, block * LANES)
                tap = block * size * size * inputs * LANES
                for down in range(size):
                    row = (corner + y * stride + down * dilation) * source.shape[1]
                    for across in range(size):
                        first = (row + corner + x * stride + across * dilation) * inputs
                        for index in range(first, first + inputs):
                            weight = load(weights, tap)
                            tap += LANES
                            s0 += weight * spread(source, index)
                            s1 += weight * spread(source, index + step)
                            s2 += weight * spread(source, index + 2 * step)
                            s3 += weight * spread(source, index + 3 * step)
                            s4 += weight * spread(source, index + 4 * step)
                            s5 += weight * spread(source, index + 5 * step)
                            s6 += weight * spread(source, index + 6 * step)
                            s7 += weight * spread(source, index + 7 * step)
                for pixel, total in enumerate((s0, s1, s2, s3, s4, s5, s6, s7)):
                    store(sums, pixel * LANES, total)
                for out_y in range(y * repeat, min((y + 1) * repeat, rows)):
                    place = ((margin + out_y) * target.shape[1] + margin + x * repeat) * channels + block * LANES
                    for offset in range(min(BLOCK * repeat, columns - x * repeat)):
                        value = load(sums, (offset >> (repeat - 1)) * LANES)
                        if len(added):
                            value += load(added, place)
                        store(target, place, where_less(value, fill(floor), fill(floor), value))
                        place += channels
