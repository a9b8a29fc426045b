"""Run a fitted convolutional network, in 8-bit fixed point."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from salnode.arrays import Array, Bytes, Floats, Ints
from salnode.vision.kernels import kernel
from salnode.vision.kernels.fixed import (
    GROUP,
    LEVEL,
    WEIGHT,
    add_products,
    as_floats,
    no_sums,
    store_levels,
)
from salnode.vision.kernels.simd import LANES, aligned_zeros, load, load_levels, store
from salnode.vision.nn.format import GREY, SHIPPED, TOP_LEVEL, Layer, as_bytes, load_network, overall_stride

BLOCK = 8
"""Pixels computed at once: enough independent sums to keep the multipliers busy."""


class Shape(NamedTuple):
    inputs: int
    outputs: int
    stride: int
    """The pixels of the input from one output to the next."""


class Network:
    """It keeps nothing from call to call, so pipelines share one."""

    def __init__(self, path: Path) -> None:
        self._path, layers = path, load_network(path)
        self.shape = Shape(layers[0].weights.shape[2], layers[-1].layer.channels, overall_stride(layers))
        self._plan = tuple(fitted.layer for fitted in layers)
        weights, numbers, inputs = [], [], -(-self.shape.inputs // GROUP) * GROUP
        for index, ((layer, _, bias, span), (whole, scale)) in enumerate(zip(layers, as_bytes(layers), strict=True)):
            spare = _padded(layer.channels) - layer.channels
            blocked = np.pad(whole, ((0, 0), (0, 0), (0, inputs - whole.shape[2]), (0, spare)))
            inputs = blocked.shape[3]
            weights.append(blocked.reshape(-1, GROUP, inputs // LANES, LANES).transpose(2, 0, 3, 1).ravel())
            bias = bias - GREY * scale * whole.sum(axis=(0, 1, 2)) if index == 0 else bias
            terms = np.array([scale, bias, layers[layer.add].span / TOP_LEVEL if layer.add >= 0 else 0 * span])
            if index < len(layers) - 1:
                terms *= TOP_LEVEL / span
                terms[1] += 0.5  # since levels are rounded down
            numbers.append(np.pad(terms, ((0, 0), (0, spare))).reshape(3, -1, LANES).transpose(1, 0, 2).ravel())
        self._weights = aligned_zeros(sum(map(len, weights)), WEIGHT)
        self._weights[:] = np.concatenate(weights)
        self._numbers = np.concatenate(numbers).astype(np.float32)

    def __reduce__(self) -> tuple[Callable[[Path], "Network"], tuple[Path]]:
        """A pipeline that moves to another process shares that one's copy."""
        return _shared, (self._path,)

    def __call__(self, picture: Bytes) -> Floats:
        """(height, width, inputs) to (rows, columns, outputs and then spare channels)."""
        height, width, inputs = picture.shape
        steps = _lay_out(self._plan, height, width, inputs)
        return _convolve(picture.reshape(height, -1), steps, self._weights, self._numbers)


def network_for(job: str, shape: Shape, chosen: str = "") -> Network:
    """The weights shipped for `job`, or those in the `chosen` file, which must have this shape."""
    path = Path(chosen) if chosen else SHIPPED / f"{job}.npz"
    network = _shared(path)
    if network.shape != shape:
        raise ValueError(f"{path}: these weights were not fitted for {job}")
    return network


def _shared(path: Path) -> Network:
    return _read(path, path.stat().st_mtime_ns if path.exists() else 0)


@lru_cache(maxsize=8)
def _read(path: Path, modified_ns: int) -> Network:
    return Network(path)


def _padded(channels: int) -> int:
    return -(-channels // LANES) * LANES


@lru_cache(maxsize=256)
def _lay_out(plan: tuple[Layer, ...], height: int, width: int, channels: int) -> Ints:
    """A row for the input and for each layer's output, placing it in one stretch of memory.

    Each has: the index of its first pixel, of its end, and from row to row; rows, columns and channels; the layer's
    size, stride and dilation; the row that it adds, or 0; and 1 if its pixels are doubled.
    """
    steps: list[tuple[int, ...]] = []
    end = 0
    for layer, reader in zip((Layer(channels), *plan), (*plan, Layer(0, size=1)), strict=True):
        height, width, doubled = -(-height // layer.stride), -(-width // layer.stride), 0
        if layer.add >= 0 and steps[layer.add + 1][3:5] != (height, width):
            (height, width), doubled = steps[layer.add + 1][3:5], 1
        channels, margin = _padded(layer.channels) if steps else channels, reader.size // 2 * reader.dilation
        pitch = (width + margin) * channels  # one margin serves the end of a row and the start of the next
        first = end + margin * (pitch + channels)
        end = first + (height + margin) * pitch + (BLOCK * reader.stride + 1) * channels
        steps.append((first, end, pitch, height, width, channels, *layer[1:4], layer.add + 1, doubled))
    return np.array(steps, np.int32)


@kernel
def _convolve(picture: Bytes, steps: Ints, weights: Array, numbers: Floats) -> Floats:
    """Each layer is scale * convolution + bias + share * added. `numbers` has those three, block by block."""
    memory = np.zeros(steps[-1, 1], LEVEL)
    memory[: steps[0, 1]] = GREY
    for y in range(len(picture)):
        line = memory[steps[0, 0] + y * steps[0, 2] :]
        for index in range(picture.shape[1]):
            line[index] = picture[y, index]
    answer = np.empty((np.int64(steps[-1, 3]), np.int64(steps[-1, 4]), np.int64(steps[-1, 5])), np.float32)
    sums = np.empty(BLOCK * LANES, np.float32)
    taps = terms = 0
    for layer in range(1, len(steps)):
        source, source_pitch, inputs = steps[layer - 1, 0], steps[layer - 1, 2], steps[layer - 1, 5]
        target, pitch, rows, columns = steps[layer, 0], steps[layer, 2], steps[layer, 3], steps[layer, 4]
        channels, size, stride, dilation = steps[layer, 5], steps[layer, 6], steps[layer, 7], steps[layer, 8]
        added, doubled, groups, step = steps[layer, 9], steps[layer, 10], (inputs + GROUP - 1) // GROUP, stride * inputs
        reach, row_taps, blocks = size // 2 * dilation, size * groups * GROUP * LANES, channels // LANES
        for y in range((rows + doubled) >> doubled):
            for block in range(blocks):
                at = terms + 3 * LANES * block
                scale, bias, share = load(numbers, at), load(numbers, at + LANES), load(numbers, at + 2 * LANES)
                for x in range(0, (columns + doubled) >> doubled, BLOCK):
                    s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = no_sums()
                    for down in range(size):
                        row, tap = y * stride + down * dilation - reach, taps + (block * size + down) * row_taps
                        for across in range(size if (0 <= row < steps[layer - 1, 3]) | (layer == 1) else 0):
                            index = source + row * source_pitch + (x * stride + across * dilation - reach) * inputs
                            for _ in range(groups):
                                s0 = add_products(s0, weights, tap, memory, index)
                                s1 = add_products(s1, weights, tap, memory, index + step)
                                s2 = add_products(s2, weights, tap, memory, index + 2 * step)
                                s3 = add_products(s3, weights, tap, memory, index + 3 * step)
                                s4 = add_products(s4, weights, tap, memory, index + 4 * step)
                                s5 = add_products(s5, weights, tap, memory, index + 5 * step)
                                s6 = add_products(s6, weights, tap, memory, index + 6 * step)
                                s7 = add_products(s7, weights, tap, memory, index + 7 * step)
                                tap, index = tap + GROUP * LANES, index + GROUP
                    for pixel, total in enumerate((s0, s1, s2, s3, s4, s5, s6, s7)):
                        store(sums, pixel * LANES, as_floats(total) * scale + bias)
                    for out_y in range(y << doubled, min((y + 1) << doubled, rows)):
                        start = (x << doubled) * channels + block * LANES
                        place, other = target + out_y * pitch + start, steps[added, 0] + out_y * steps[added, 2] + start
                        for offset in range(min(BLOCK << doubled, columns - (x << doubled))):
                            value = load(sums, (offset >> doubled) * LANES)
                            if added:
                                value += share * load_levels(memory, other + offset * channels)
                            if layer < len(steps) - 1:
                                store_levels(memory, place + offset * channels, value)
                            else:
                                store(answer, (out_y * columns + offset) * channels + start, value)
        taps, terms = taps + blocks * size * row_taps, terms + 3 * channels
    return answer
