"""Run a fitted convolutional network, in 8-bit fixed point."""

from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from salnode.arrays import Array, Bytes, Floats
from salnode.vision.kernels.simd import LANES, aligned_zeros
from salnode.vision.nn.convolution import TERMS, run_layers
from salnode.vision.nn.format import (
    GREY,
    SHIPPED,
    Layer,
    LayerWeights,
    level_step,
    load_network,
    outputs_of,
    quantised,
    source_of,
    strides_of,
)
from salnode.vision.nn.layout import Layout, lay_out, whole_vectors
from salnode.vision.nn.products import ADJACENT, GROUP, LEVEL, OFFSET

_NO_PICTURE, _NOTHING_KEPT = np.zeros((0, 0), np.uint8), np.zeros(0, LEVEL)


class Shape(NamedTuple):
    """Of a network, by its first output."""

    inputs: int
    outputs: int
    stride: int
    """The pixels of the input from one output to the next."""


class _Pass(NamedTuple):
    """Some of a network's layers, ready to run on one size of picture."""

    layout: Layout
    order: Array
    """For each layer: its step, its first weight and its first term."""
    outputs: list[tuple[slice, tuple[int, int, int], int]]
    """For each output among them: its memory, its padded shape and its columns."""


class Network:
    """It keeps nothing from call to call, so pipelines share one. `Activations` keeps what one of them needs."""

    def __init__(self, path: Path) -> None:
        self._path, layers = path, load_network(path)
        self._plan = tuple(one.layer for one in layers)
        self.layers, self.strides = range(len(layers)), strides_of(layers)
        self._outputs = outputs_of(self._plan)
        first, self.outputs = self._outputs[0], len(self._outputs)
        self.shape = Shape(layers[0].weights.shape[2], self._plan[first].channels, self.strides[first])
        weights, terms = [], []
        for index, (whole, scale) in enumerate(quantised(layers)):
            weights.append(_packed(whole, self._plan[index], reads_picture=index == 0))
            terms.append(_terms(layers, index, scale, whole.sum(axis=(0, 1, 2)), index in self._outputs))
        self._weights = aligned_zeros(sum(map(len, weights)), np.int8)
        self._weights[:] = np.concatenate(weights)
        self._terms = np.concatenate(terms).astype(np.float32)
        self._starts = np.cumsum([(0, 0), *zip(map(len, weights), map(len, terms), strict=True)], axis=0)

    def __reduce__(self) -> tuple[Callable[[Path], Network], tuple[Path]]:
        """A pipeline that moves to another process shares that one's copy."""
        return _shared, (self._path,)

    def __call__(self, picture: Bytes) -> list[Floats]:
        """From (height, width, inputs) to each output, as (rows, columns, its channels and then spare ones)."""
        return self._run(self._pass(picture.shape, self.layers, ()), picture, _NOTHING_KEPT)

    def padded(self, picture: Bytes) -> Floats:
        """The first output with spare columns too, which saves copying it."""
        return self._run(self._pass(picture.shape, self.layers, ()), picture, _NOTHING_KEPT, trimmed=False)[0]

    def _run(self, chosen: _Pass, picture: Bytes | None, kept: Array, trimmed: bool = True) -> list[Floats]:
        (steps, levels, floats, _), order, outputs = chosen
        lines = _NO_PICTURE if picture is None else picture.reshape(len(picture), -1)
        answer = run_layers(lines, steps, order, levels, floats, kept, self._weights, self._terms)
        return [
            np.ascontiguousarray(answer[span].reshape(shape)[:, :columns]) if trimmed else answer[span].reshape(shape)
            for span, shape, columns in outputs
        ]

    @lru_cache(maxsize=256)  # noqa: B019
    def _pass(self, shape: tuple[int, ...], layers: tuple[int, ...] | range, keep: tuple[int, ...]) -> _Pass:
        layout = lay_out(self._plan, *shape, keep)
        fields = layout.steps[["first", "pitch", "rows", "columns", "channels"]]
        outputs = [
            (slice(first, first + rows * pitch), (rows, -1, channels), columns)
            for first, pitch, rows, columns, channels in (fields[n + 1].item() for n in self._outputs if n in layers)
        ]
        return _Pass(layout, np.array([(n + 1, *self._starts[n]) for n in layers], np.int64), outputs)


class Activations:
    """One camera's activations, so that a network's layers can be spread over frames of one (height, width, inputs).

    Each of the `parts` is some layers, which need not be adjacent, and parts may overlap. A layer whose source is not
    in its part reads what that source last gave. Only such sources are kept: the other layers share memory that lasts
    for one call. Cameras in different threads may share the network.
    """

    def __init__(self, network: Network, shape: tuple[int, int, int], parts: Iterable[Iterable[int]]) -> None:
        self._network, self._shape, plan = network, shape, network._plan
        self._parts = [tuple(sorted(set(part))) for part in parts]
        if not all(part and set(part) <= set(network.layers) for part in self._parts):
            raise ValueError(f"each part needs some of the layers from 0 to {len(plan) - 1}")
        read = [{n for index in part for n in (source_of(plan, index), plan[index].add)} for part in self._parts]
        self._keep = tuple(sorted({n for part, own in zip(self._parts, read, strict=True) for n in own - {-1, *part}}))
        self._kept = aligned_zeros(lay_out(plan, *shape, self._keep).kept, LEVEL)
        self._filled = False

    def run_all(self, picture: Bytes) -> list[Floats]:
        """What the network itself gives. It renews all that is kept, and must come before any `run`."""
        outputs = self._run(self._network.layers, picture)
        self._filled = True
        return outputs

    def run(self, part: int, picture: Bytes | None = None) -> list[Floats]:
        """The outputs that are among this part's layers. Only a part with layer 0 reads the picture."""
        if not self._filled:
            raise ValueError("no activations are kept before `run_all`")
        return self._run(self._parts[part], picture)

    def _run(self, layers: tuple[int, ...] | range, picture: Bytes | None) -> list[Floats]:
        if layers[0] > 0:
            picture = None
        elif picture is None or picture.shape != self._shape:
            raise ValueError(f"layer 0 needs a picture of shape {self._shape}")
        return self._network._run(self._network._pass(self._shape, layers, self._keep), picture, self._kept)


def network_for(job: str, shapes: tuple[Shape, ...], chosen: str = "") -> Network:
    """The weights shipped for `job`, or those in the `chosen` file, which must have one of these shapes."""
    network = _shared(Path(chosen)) if chosen else _shipped(job)
    if network.shape not in shapes:
        raise ValueError(f"{network._path}: these weights were not fitted for {job}")
    return network


@cache
def _shipped(job: str) -> Network:
    return _shared(SHIPPED / f"{job}.npz")


def _shared(path: Path) -> Network:
    return _read(path, path.stat().st_mtime_ns if path.exists() else 0)


@lru_cache(maxsize=8)
def _read(path: Path, modified_ns: int) -> Network:
    return Network(path)


def _packed(whole: Array, layer: Layer, reads_picture: bool) -> Array:
    """(size, size, inputs, channels) weights in the order that the kernels read them: a block of channels at a time."""
    size, _, inputs, channels = whole.shape
    if not (reads_picture or layer.depthwise):
        whole = np.pad(whole, ((0, 0), (0, 0), (0, whole_vectors(inputs) - inputs), (0, 0)))
    # A run is the levels that lie side by side under the kernel: a whole row of it, unless it is dilated.
    runs = whole.reshape(size * size if layer.dilation > 1 else size, -1, channels)
    group = 1 if layer.depthwise else GROUP
    runs = np.pad(runs, ((0, 0), (0, -runs.shape[1] % group), (0, whole_vectors(channels) - channels)))
    return runs.reshape(-1, min(group, ADJACENT), runs.shape[2] // LANES, LANES).transpose(2, 0, 3, 1).ravel()


def _terms(layers: list[LayerWeights], index: int, scale: Floats, weight_sums: Array, is_output: bool) -> Array:
    """Block by block, the `TERMS` of `scale * (start + sum of products) + bias + share * added level`."""
    plan, one = [one.layer for one in layers], layers[index]
    bias, share = one.bias, np.zeros_like(scale)
    if index == 0 or plan[source_of(plan, index)].linear:
        bias = bias - GREY * scale * weight_sums
    if one.layer.add >= 0:
        share = level_step(layers[one.layer.add])
        bias = bias - GREY * share * plan[one.layer.add].linear
    terms = np.array([scale, bias, share, weight_sums * (0 if one.layer.depthwise else OFFSET)])
    if not is_output:
        terms[:3] /= level_step(one)
        terms[1] += GREY * one.layer.linear + 0.5  # levels are rounded down
    spare = whole_vectors(len(scale)) - len(scale)
    return np.pad(terms, ((0, 0), (0, spare))).reshape(TERMS, -1, LANES).transpose(1, 0, 2).ravel()
