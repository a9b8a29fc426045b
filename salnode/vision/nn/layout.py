"""Where each layer's activations lie in one stretch of memory, for one size of picture."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from salnode.arrays import Array
from salnode.vision.kernels.simd import LANES
from salnode.vision.nn.format import GREY, Layer, outputs_of, source_of
from salnode.vision.nn.tiles import PIXELS

STEP = np.dtype(
    [
        (name, np.int64)
        for name in (
            *("begin", "first", "end"),  # of its memory; `first` is its first pixel, after the top margin
            *("pitch", "rows", "columns", "channels"),
            *("padded", "zero"),  # whether it has margins, and the level that fills them
            *("size", "stride", "dilation", "depthwise"),
            *("source", "added"),  # the steps that it reads and adds; 0 adds none
            *("upsampled", "output", "kept"),
        )
    ]
)
"""Step 0 is the picture, and step n is layer n - 1. Outputs lie in an array of floats, and kept steps in a third."""
ALIGNMENT = 64


class Layout(NamedTuple):
    steps: Array
    levels: int
    floats: int
    kept: int
    """The elements of memory that hidden layers need during a call, that outputs do, and that kept layers do."""


def whole_vectors(channels: int) -> int:
    return _round_up(channels, LANES)


def _round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


@lru_cache(maxsize=256)
def lay_out(plan: tuple[Layer, ...], height: int, width: int, inputs: int, keep: tuple[int, ...] = ()) -> Layout:
    """Rows are padded to whole tiles. Memory is used again once its last reader has run, so that it stays in cache,
    unless its layer is one to `keep`.
    """
    steps = np.zeros(len(plan) + 1, STEP).view(np.recarray)
    steps[0].rows, steps[0].columns, steps[0].channels, steps[0].zero = height, width, inputs, GREY
    margins, last_read = [0] * len(steps), [0] * len(steps)
    for number, (step, layer) in enumerate(zip(steps[1:], plan, strict=True), start=1):
        step.source, step.added = source_of(plan, number - 1) + 1, layer.add + 1
        step.size, step.stride, step.dilation, step.depthwise = (
            layer.size,
            layer.stride,
            layer.dilation,
            layer.depthwise,
        )
        step.channels, step.zero = whole_vectors(layer.channels), GREY * layer.linear
        step.rows, step.columns = (
            -(-steps[step.source].rows // layer.stride),
            -(-steps[step.source].columns // layer.stride),
        )
        if step.added and (steps[step.added].rows, steps[step.added].columns) != (step.rows, step.columns):
            step.rows, step.columns, step.upsampled = steps[step.added].rows, steps[step.added].columns, 1
        margins[step.source] = max(margins[step.source], layer.size // 2 * layer.dilation)
        last_read[step.source] = last_read[step.added or step.source] = number
    steps.output[np.array(outputs_of(plan)) + 1] = 1
    steps.kept[np.array(keep, int) + 1] = 1
    floats, kept, overrun = 0, 0, 2 * PIXELS * max(layer.stride for layer in plan) + 1
    for number, (step, margin) in enumerate(zip(steps, margins, strict=True)):
        # One margin serves the end of a row and the start of the next.
        step.padded, step.pitch = (
            margin > 0,
            (_round_up(step.columns, PIXELS << step.upsampled) + margin) * step.channels,
        )
        top = _round_up(margin * (step.pitch + step.channels), ALIGNMENT)
        length = _round_up(top + (step.rows + margin + 1) * step.pitch + overrun * step.channels, ALIGNMENT)
        if step.output:
            step.begin, floats = floats, floats + length
        elif step.kept:
            step.begin, kept = kept, kept + length
        else:
            live = (steps[n] for n in range(number) if last_read[n] >= number and not steps[n].kept)
            for begin, end in sorted((other.begin, other.end) for other in live):
                step.begin = step.begin if step.begin + length <= begin else max(step.begin, end)
        step.first, step.end = step.begin + top, step.begin + length
    levels = steps.end[steps.output + steps.kept == 0].max()
    return Layout(steps.view(np.ndarray).view(STEP), int(levels), int(floats), int(kept))
