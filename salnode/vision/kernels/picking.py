"""Stream compaction and radix selection, without branches that a processor would mispredict."""

from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from salnode.arrays import Bytes, Floats, Ints
from salnode.vision.kernels import kernel
from salnode.vision.kernels.simd import call_llvm, vector_at

_PLACES = np.argsort(1 - np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], 1, bitorder="little"), kind="stable")
_PLACES = _PLACES.astype(np.uint8)
"""For each byte, the places of its set bits, and then of the others."""


@intrinsic  # type: ignore[untyped-decorator]
def _append_eight(_: Any, found: Any, count: Any, flags: Any, index: Any, places: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        byte, long, ints = ir.IntType(8), ir.IntType(64), ir.VectorType(ir.IntType(32), 8)
        eight = ir.VectorType(byte, 8)

        pointer = partial(vector_at, context, builder)

        chosen = builder.icmp_unsigned(
            "!=", builder.load(pointer(flags, arguments[2], arguments[3], eight), align=1), eight(None)
        )
        bits = builder.zext(builder.bitcast(chosen, byte), long)
        offsets = builder.load(pointer(places, arguments[4], builder.mul(bits, long(8)), eight), align=1)
        first = builder.insert_element(ints(None), builder.trunc(arguments[3], ints.element), ints.element(0))
        indices = builder.add(builder.shuffle_vector(first, first, ints(None)), builder.zext(offsets, ints))
        builder.store(indices, pointer(found, arguments[0], arguments[1], ints), align=4)
        return builder.add(arguments[1], call_llvm(builder, "ctpop.i64", long, bits))

    return types.int64(found, types.int64, flags, types.int64, places), emit


@kernel
def marked(flags: Bytes) -> Ints:
    """`np.flatnonzero`, of all but the last 8 flags, which must be 0."""
    found, count = np.empty(len(flags), np.int32), 0
    for index in range(0, len(flags) - 8, 8):
        count = _append_eight(found, count, flags, index, _PLACES)
    return found[:count]


@kernel
def grid_quantile(plane: Floats, first: int, step: int, share: float) -> float:
    """The value that `share` of `plane[first::step, first::step]` lie under. None may be negative.

    Such floats are in the order of their bits, so the answer is found a bit at a time, by counting.
    """
    bits, count = np.empty(plane.size, np.int32), 0
    source = plane.view(np.int32)
    for y in range(min(first, plane.shape[0] - 1), plane.shape[0], step):
        for x in range(min(first, plane.shape[1] - 1), plane.shape[1], step):
            bits[count], count = source[y, x], count + 1
    found = np.int32(0)
    for bit in range(30, -1, -1):
        trial, under = np.int32(found | 1 << bit), np.int32(0)
        for index in range(count):
            under = np.int32(under + (bits[index] < trial))
        found = trial if under <= int(share * count) else found
    return np.int32(found).view(np.float32)  # type: ignore[return-value]
