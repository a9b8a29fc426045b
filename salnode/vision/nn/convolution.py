"""The kernel that runs a network's layers: direct convolution, a register tile at a time."""

from typing import Any, NamedTuple

import numpy as np

from salnode.arrays import Array, Bytes, Floats
from salnode.vision.kernels import inlined, kernel, unsigned
from salnode.vision.kernels.simd import LANES, load, prefetch
from salnode.vision.nn.layout import ALIGNMENT
from salnode.vision.nn.products import GROUP, LEVEL, OFFSET
from salnode.vision.nn.tiles import (
    PAIRED,
    PIXELS,
    add_depthwise,
    add_levels,
    add_products,
    first_sums,
    scaled,
    store_tile,
)

TERMS = 4
SCALE, BIAS, SHARE, START = range(0, TERMS * LANES, LANES)
"""Where a block of channels has each of its terms."""
CACHE_LINE = 64
LOOKAHEAD, LINES_A_TILE = 32768, 16
"""A frame finds the caches cold. So weights are prefetched up to this many bytes ahead, a few lines with each tile."""


class _Target(NamedTuple):
    """Where a step's results go, and where those of the one that it adds are."""

    first: int
    pitch: int
    channels: int
    upsampled: int
    output: int
    adds: int
    added_first: int
    added_pitch: int


@kernel
def run_layers(
    picture: Bytes, steps: Array, order: Array, levels: int, floats: int, kept: Array, weights: Array, terms: Floats
) -> Floats:
    """Give the memory that holds the outputs. Each row of `order` is a step, its first weight and its first term."""
    room, answer = np.empty(levels + ALIGNMENT, LEVEL), np.empty(floats, np.float32)
    shared = room[-np.int64(room.ctypes.data) % ALIGNMENT // room.itemsize :]
    if len(picture):
        for y in range(len(picture)):
            line = shared[steps[0]["first"] + y * steps[0]["pitch"] :]
            for index in range(picture.shape[1]):
                line[index] = picture[y, index] ^ OFFSET
        _fill_margins(shared, steps[0])
    fetched = 0
    for row in range(len(order)):
        step, tap, term = steps[order[row, 0]], order[row, 1], order[row, 2]
        source, added = steps[step["source"]], steps[step["added"]]
        memory = kept if step["kept"] else shared
        read, other = kept if source["kept"] else shared, kept if added["kept"] else shared
        fetched = _convolve(step, memory, answer, source, read, added, other, weights, tap, terms[term:], fetched)
        _fill_margins(memory, step)
    return answer


@inlined
def _fill_margins(memory: Array, step: Any) -> None:
    if step["padded"]:
        begin = step["begin"]
        for y in range(step["rows"] + 1):
            line = step["first"] + y * step["pitch"]
            for index in range(unsigned(begin), unsigned(line if y < step["rows"] else step["end"])):
                memory[unsigned(index)] = step["zero"] ^ OFFSET
            begin = line + step["columns"] * step["channels"]


@inlined
def _convolve(
    step: Any,
    memory: Array,
    answer: Floats,
    source: Any,
    read: Array,
    added: Any,
    other: Array,
    weights: Array,
    tap: int,
    terms: Floats,
    fetched: int,
) -> int:
    """One layer, whose weights start at `tap`, by one or two blocks of channels at a time.

    Each step comes before the memory that holds it: a tuple of them would be reference-counted at every tile. Gives
    the new end of the weights that are `fetched`.
    """
    size, stride, dilation, upsampled = step["size"], step["stride"], step["dilation"], step["upsampled"]
    inputs, pitch, depthwise, blocks = source["channels"], source["pitch"], step["depthwise"], step["channels"] // LANES
    runs_across, across = size if dilation > 1 else 1, stride * inputs
    groups = (size // runs_across * inputs + GROUP - 1) // GROUP
    row_taps = size * LANES if depthwise else runs_across * groups * GROUP * LANES
    skips_margin = source["zero"] == 0 and dilation == 1 and (depthwise or not OFFSET)  # its rows add nothing
    reach, block, fetched = size // 2 * dilation, 0, max(fetched, tap)
    # Read once: as far as the compiler knows, each store of levels might change a step.
    first, rows, columns = source["first"], source["rows"], (step["columns"] + upsampled) >> upsampled
    target = _Target(
        step["first"],
        step["pitch"],
        step["channels"],
        upsampled,
        step["output"],
        step["added"],
        added["first"],
        added["pitch"],
    )
    while block < blocks:
        paired = PAIRED and block + 1 < blocks
        wanted = min(tap + block * size * row_taps + LOOKAHEAD, len(weights))
        for y in range((step["rows"] + upsampled) >> upsampled):
            top, bottom = 0, size
            if skips_margin:
                top, bottom = max(reach - y * stride, 0), min(rows + reach - y * stride, size)
            for x in range(0, columns, PIXELS):
                last = min(wanted, fetched + LINES_A_TILE * CACHE_LINE)
                while fetched < last:
                    prefetch(weights, fetched)
                    fetched += CACHE_LINE
                one = first_sums(load(terms, block * TERMS * LANES + START))
                two = first_sums(load(terms, (block + paired) * TERMS * LANES + START))
                corner = first + (y * stride - reach) * pitch + (x * stride - reach) * inputs
                for down in range(top, bottom):
                    at, index = tap + (block * size + down) * row_taps, corner + down * dilation * pitch
                    if depthwise:
                        index += block * LANES
                        for _ in range(size):
                            one = add_depthwise(one, weights, at, read, index, across)
                            if paired:
                                two = add_depthwise(two, weights, at + size * row_taps, read, index + LANES, across)
                            at, index = at + LANES, index + dilation * inputs
                        continue
                    for _ in range(runs_across):
                        for group in range(groups):
                            place = index + group * GROUP
                            one = add_products(one, weights, at, read, place, across)
                            if paired:
                                two = add_products(two, weights, at + size * row_taps, read, place, across)
                            at += GROUP * LANES
                        index += dilation * inputs
                _finish(one, target, memory, answer, other, terms, y, x, block)
                if paired:
                    _finish(two, target, memory, answer, other, terms, y, x, block + 1)
        block += 1 + paired
    return fetched


@inlined
def _finish(
    sums: Any, target: _Target, memory: Array, answer: Floats, other: Array, terms: Floats, y: int, x: int, block: int
) -> None:
    """Scale a tile of sums, add the other layer, and store it: four times over if the layer is upsampled."""
    upsampled, at = target.upsampled, block * TERMS * LANES
    tile, across = scaled(sums, load(terms, at + SCALE), load(terms, at + BIAS)), target.channels << upsampled
    for copy in range(1 + 3 * upsampled):
        row, offset = (y << upsampled) + (copy >> 1), x * across + (copy & 1) * target.channels + block * LANES
        values = tile
        if target.adds:
            place = target.added_first + row * target.added_pitch + offset
            values = add_levels(tile, load(terms, at + SHARE), other, place, across)
        if target.output:
            store_tile(answer, target.first + row * target.pitch + offset, across, values)
        else:
            store_tile(memory, target.first + row * target.pitch + offset, across, values)
