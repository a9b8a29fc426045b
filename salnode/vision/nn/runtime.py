"""Run a fitted convolutional network, in 8-bit fixed point."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from salnode.arrays import Array, Bytes, Floats
from salnode.vision.kernels import inlined, kernel
from salnode.vision.kernels.simd import LANES, aligned_zeros, load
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
from salnode.vision.nn.layout import ALIGNMENT, lay_out, whole_vectors
from salnode.vision.nn.tiles import (
    GROUP,
    LEVEL,
    PAIRED,
    PIXELS,
    WEIGHT,
    add_depthwise,
    add_levels,
    add_products,
    no_sums,
    scaled,
    store_tile,
)


class Shape(NamedTuple):
    """Of a network, by its first output."""

    inputs: int
    outputs: int
    stride: int
    """The pixels of the input from one output to the next."""


class Network:
    """It keeps nothing from call to call, so pipelines share one."""

    def __init__(self, path: Path) -> None:
        self._path, layers = path, load_network(path)
        self._plan = tuple(one.layer for one in layers)
        self._outputs = outputs_of(self._plan)
        first, self.outputs = self._outputs[0], len(self._outputs)
        self.shape = Shape(layers[0].weights.shape[2], self._plan[first].channels, strides_of(layers)[first])
        weights, terms = [], []
        for index, (whole, scale) in enumerate(quantised(layers)):
            weights.append(_packed(whole, self._plan[index], reads_picture=index == 0))
            terms.append(_terms(layers, index, scale, whole.sum(axis=(0, 1, 2)), index in self._outputs))
        self._weights = aligned_zeros(sum(map(len, weights)), WEIGHT)
        self._weights[:] = np.concatenate(weights)
        self._terms = np.concatenate(terms).astype(np.float32)

    def __reduce__(self) -> tuple[Callable[[Path], "Network"], tuple[Path]]:
        """A pipeline that moves to another process shares that one's copy."""
        return _shared, (self._path,)

    def __call__(self, picture: Bytes) -> list[Floats]:
        """From (height, width, inputs) to each output, as (rows, columns, its channels and then spare ones)."""
        (steps, levels, floats), places = self._places(*picture.shape)
        answer = _run(picture.reshape(len(picture), -1), steps, levels, floats, self._weights, self._terms)
        return [np.ascontiguousarray(answer[span].reshape(shape)[:, :columns]) for span, shape, columns in places]

    @lru_cache(maxsize=256)  # noqa: B019
    def _places(self, height: int, width: int, inputs: int) -> tuple[Any, list[tuple[slice, tuple[int, ...], int]]]:
        layout = lay_out(self._plan, height, width, inputs)
        fields = layout.steps[["first", "pitch", "rows", "columns", "channels"]]
        return layout, [
            (slice(first, first + rows * pitch), (rows, -1, channels), columns)
            for first, pitch, rows, columns, channels in (fields[index + 1].item() for index in self._outputs)
        ]


def network_for(job: str, shapes: tuple[Shape, ...], chosen: str = "") -> Network:
    """The weights shipped for `job`, or those in the `chosen` file, which must have one of these shapes."""
    path = Path(chosen) if chosen else SHIPPED / f"{job}.npz"
    network = _shared(path)
    if network.shape not in shapes:
        raise ValueError(f"{path}: these weights were not fitted for {job}")
    return network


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
    return runs.reshape(-1, group, runs.shape[2] // LANES, LANES).transpose(2, 0, 3, 1).ravel()


def _terms(layers: list[LayerWeights], index: int, scale: Floats, weight_sums: Array, is_output: bool) -> Array:
    """Block by block, the scale, bias and share in `scale * sum of products + bias + share * added level`."""
    plan, one = [one.layer for one in layers], layers[index]
    bias, share = one.bias, np.zeros_like(scale)
    if index == 0 or plan[source_of(plan, index)].linear:
        bias = bias - GREY * scale * weight_sums
    if one.layer.add >= 0:
        share = level_step(layers[one.layer.add])
        bias = bias - GREY * share * plan[one.layer.add].linear
    terms = np.array([scale, bias, share])
    if not is_output:
        terms /= level_step(one)
        terms[1] += GREY * one.layer.linear + 0.5  # levels are rounded down
    spare = whole_vectors(len(scale)) - len(scale)
    return np.pad(terms, ((0, 0), (0, spare))).reshape(3, -1, LANES).transpose(1, 0, 2).ravel()


@kernel
def _run(picture: Bytes, steps: Array, levels: int, floats: int, weights: Array, terms: Floats) -> Floats:
    """Every layer in turn. Gives the memory that holds the outputs."""
    room, answer = np.empty(levels + ALIGNMENT, LEVEL), np.empty(floats, np.float32)
    memory = room[-np.int64(room.ctypes.data) % ALIGNMENT // room.itemsize :]
    for y in range(len(picture)):
        line = memory[steps[0]["first"] + y * steps[0]["pitch"] :]
        for index in range(picture.shape[1]):
            line[index] = picture[y, index]
    tap = term = 0
    for number in range(len(steps)):
        step = steps[number]
        if number:
            tap = _convolve(memory, answer, steps, number, weights, tap, terms[term:])
            term += 3 * step["channels"]
        if step["padded"]:
            first, pitch = step["first"], step["pitch"]
            memory[step["begin"] : first] = memory[first + step["rows"] * pitch : step["end"]] = step["zero"]
            for y in range(step["rows"]):
                memory[first + y * pitch + step["columns"] * step["channels"] : first + (y + 1) * pitch] = step["zero"]
    return answer


@inlined
def _convolve(memory: Array, answer: Floats, steps: Array, number: int, weights: Array, tap: int, terms: Floats) -> int:
    """One layer, whose weights start at `tap`, by one or two blocks of channels at a time. Gives the next layer's."""
    step, source = steps[number], steps[steps[number]["source"]]
    size, stride, dilation, upsampled = step["size"], step["stride"], step["dilation"], step["upsampled"]
    inputs, pitch, depthwise, blocks = source["channels"], source["pitch"], step["depthwise"], step["channels"] // LANES
    runs_across, across = size if dilation > 1 else 1, stride * inputs
    groups = (size // runs_across * inputs + GROUP - 1) // GROUP
    row_taps = size * LANES if depthwise else runs_across * groups * GROUP * LANES
    reach, block = size // 2 * dilation, 0
    while block < blocks:
        paired = PAIRED and block + 1 < blocks
        for y in range((step["rows"] + upsampled) >> upsampled):
            top, bottom = 0, size
            if source["zero"] == 0 and dilation == 1:  # rows of the margin add nothing
                top, bottom = max(reach - y * stride, 0), min(source["rows"] + reach - y * stride, size)
            for x in range(0, (step["columns"] + upsampled) >> upsampled, PIXELS):
                one = two = no_sums()
                corner = source["first"] + (y * stride - reach) * pitch + (x * stride - reach) * inputs
                for down in range(top, bottom):
                    at, index = tap + (block * size + down) * row_taps, corner + down * dilation * pitch
                    if depthwise:
                        index += block * LANES
                        for _ in range(size):
                            one = add_depthwise(one, weights, at, memory, index, across)
                            if paired:
                                two = add_depthwise(two, weights, at + size * row_taps, memory, index + LANES, across)
                            at, index = at + LANES, index + dilation * inputs
                        continue
                    for _ in range(runs_across):
                        for place in range(index, index + groups * GROUP, GROUP):
                            one = add_products(one, weights, at, memory, place, across)
                            if paired:
                                two = add_products(two, weights, at + size * row_taps, memory, place, across)
                            at += GROUP * LANES
                        index += dilation * inputs
                _finish(one, memory, answer, step, steps[step["added"]], terms, y, x, block)
                if paired:
                    _finish(two, memory, answer, step, steps[step["added"]], terms, y, x, block + 1)
        block += 1 + paired
    return tap + blocks * size * row_taps  # type: ignore[no-any-return]


@inlined
def _finish(
    sums: Any, memory: Array, answer: Floats, step: Any, added: Any, terms: Floats, y: int, x: int, block: int
) -> None:
    """Scale a tile of sums, add the other layer, and store it: four times over if the layer is upsampled."""
    upsampled, at = step["upsampled"], 3 * LANES * block
    tile, across = scaled(sums, load(terms, at), load(terms, at + LANES)), step["channels"] << upsampled
    for copy in range(1 + 3 * upsampled):
        row, offset = (y << upsampled) + (copy >> 1), x * across + (copy & 1) * step["channels"] + block * LANES
        values = tile
        if step["added"]:
            other = added["first"] + row * added["pitch"] + offset
            values = add_levels(tile, load(terms, at + 2 * LANES), memory, other, across)
        if step["output"]:
            store_tile(answer, step["first"] + row * step["pitch"] + offset, across, values)
        else:
            store_tile(memory, step["first"] + row * step["pitch"] + offset, across, values)
