"""Tables of records, such as tracks and targets, in kernels and between them."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from salnode.arrays import Array
from salnode.vision.kernels.simd import vector_at


def _put(_: Any, table: Any, row: Any, record: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        place = vector_at(context, builder, table, arguments[0], arguments[1], context.get_data_type(record))
        cgutils.raw_memmove(builder, place, arguments[2], arguments[1].type(1), record.size)
        return context.get_dummy_value()

    return (types.none(table, types.intp, record), emit) if table.dtype == record and table.layout == "C" else None


put: Callable[[Array, int, Any], None] = intrinsic(_put)
"""`table[row] = record`, which numba would spell out byte by byte: slow to run, and seconds to compile."""


def retyped(records: Array, dtype: np.dtype[Any]) -> Array:
    """A kernel's records under our own `dtype`. With the kernel's copy of it, each next call compares every field."""
    return np.ndarray(len(records), dtype, records)
