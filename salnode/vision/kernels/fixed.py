"""`simd` for sums of products of bytes, which run at two to four times the speed of float32.

A processor with VNNI multiplies four bytes a lane at once. Any other has the same numbers in int16, whose products
x86 and Arm both sum two at a time. The results are the same.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

from salnode.arrays import Array
from salnode.vision.kernels.simd import FEATURES, FLOATS, LANES, call_llvm, simd_type, splat, vector_at

_VNNI = ("+avx512vnni" if LANES == 16 else "+avxvnni") in FEATURES
GROUP = 4 if _VNNI else 2
"""The products that `add_products` sums in each lane."""
LEVEL, WEIGHT = (np.uint8, np.int8) if _VNNI else (np.int16, np.int16)
"""The types of arrays that hold levels from 0 to 255, and weights from -127 to 127."""

_INT = ir.IntType(32)
_SUMS, _LEVELS = ir.VectorType(_INT, LANES), ir.VectorType(ir.IntType(32 // GROUP), LANES)


class _SumsType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(name="Sums")


_sums = _SumsType()
register_model(_SumsType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _SUMS))


def _read(context: Any, builder: Any, kind: Any, array_index: Any, value: Any) -> Any:
    return builder.load(vector_at(context, builder, kind, array_index[0], array_index[1], value), align=1)


def _no_sums(_: Any) -> Any:
    return _sums(), lambda *_: _SUMS(None)


def _add_products(_: Any, sums: Any, weights: Any, at: Any, levels: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        many = _read(context, builder, weights, arguments[1:3], _SUMS)
        one = splat(builder, _read(context, builder, levels, arguments[3:], _INT))
        if _VNNI:
            return call_llvm(builder, f"x86.avx512.vpdpbusd.{32 * LANES}", _SUMS, arguments[0], one, many)
        short, wide = ir.VectorType(ir.IntType(16), 2 * LANES), ir.VectorType(_INT, 2 * LANES)
        products = builder.mul(
            *(builder.sext(builder.bitcast(side, short), wide) for side in (many, one)), flags=["nsw"]
        )
        even, odd = (builder.shuffle_vector(products, products, _SUMS([*range(n, 2 * LANES, 2)])) for n in (0, 1))
        return builder.add(arguments[0], builder.add(even, odd))

    return _sums(_sums, weights, types.intp, levels, types.intp), emit


def _as_floats(_: Any, sums: Any) -> Any:
    return simd_type(_sums), lambda context, builder, signature, arguments: builder.sitofp(arguments[0], FLOATS)


def _store_levels(_: Any, array: Any, index: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        whole = builder.fptosi(arguments[2], _SUMS)
        whole = call_llvm(builder, f"smax.v{LANES}i32", _SUMS, whole, _SUMS(None))
        whole = call_llvm(builder, f"smin.v{LANES}i32", _SUMS, whole, _SUMS([255] * LANES))
        address = vector_at(context, builder, array, arguments[0], arguments[1], _LEVELS)
        builder.store(builder.trunc(whole, _LEVELS), address, align=1)
        return context.get_dummy_value()

    return types.none(array, types.intp, simd_type), emit


no_sums: Callable[[], Any] = intrinsic(_no_sums)
"""An int32 zero in every lane."""
add_products: Callable[[Any, Array, int, Array, int], Any] = intrinsic(_add_products)
"""`add_products(sums, weights, at, levels, index)`: to each lane, its own `GROUP` weights times the same levels."""
as_floats: Callable[[Any], Any] = intrinsic(_as_floats)
store_levels: Callable[[Array, int, Any], None] = intrinsic(_store_levels)
"""Write `LANES` floats as levels: rounded down, and kept from 0 to 255."""
