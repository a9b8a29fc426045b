"""`lanes` for int16 arrays, whose products x86 and Arm both sum two at a time, at twice the speed of float32."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from salnode.arrays import Shorts
from salnode.kernels.lanes import FLOATS, LANES, address_of, lanes_type, splat

_SHORT, _INT = ir.IntType(16), ir.IntType(32)
_SHORTS, _PAIRS = ir.VectorType(_SHORT, LANES), ir.VectorType(_SHORT, 2 * LANES)
_SUMS, _PRODUCTS = ir.VectorType(_INT, LANES), ir.VectorType(_INT, 2 * LANES)


class _SumsType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(name="Sums")


_sums = _SumsType()
register_model(_SumsType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _SUMS))


def _read(context: Any, builder: Any, kind: Any, array_index: Any, value: Any) -> Any:
    return builder.load(builder.bitcast(address_of(context, builder, kind, *array_index), value.as_pointer()), align=2)


def _no_sums(_: Any) -> Any:
    return _sums(), lambda *_: _SUMS(None)


def _add_pairs(_: Any, sums: Any, weights: Any, at: Any, source: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        many = _read(context, builder, weights, arguments[1:3], _PAIRS)
        one = builder.bitcast(splat(builder, _read(context, builder, source, arguments[3:], _INT)), _PAIRS)
        products = builder.mul(builder.sext(many, _PRODUCTS), builder.sext(one, _PRODUCTS), flags=["nsw"])
        even, odd = (builder.shuffle_vector(products, products, _SUMS([*range(n, 2 * LANES, 2)])) for n in (0, 1))
        return builder.add(arguments[0], builder.add(even, odd))

    return _sums(_sums, weights, types.intp, source, types.intp), emit


def _as_floats(_: Any, sums: Any) -> Any:
    return lanes_type(_sums), lambda context, builder, signature, arguments: builder.sitofp(arguments[0], FLOATS)


def _load_shorts(_: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.sitofp(_read(context, builder, array, arguments, _SHORTS), FLOATS)

    return lanes_type(array, types.intp), emit


def _store_shorts(_: Any, array: Any, index: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        rint = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(FLOATS, [FLOATS]), f"llvm.rint.v{LANES}f32"
        )
        shorts = builder.trunc(builder.fptosi(builder.call(rint, arguments[2:]), _SUMS), _SHORTS)
        address = address_of(context, builder, array, *arguments[:2])
        builder.store(shorts, builder.bitcast(address, _SHORTS.as_pointer()), align=2)
        return context.get_dummy_value()

    return types.none(array, types.intp, lanes_type), emit


no_sums: Callable[[], Any] = intrinsic(_no_sums)
"""An int32 zero in every lane."""
add_pairs: Callable[[Any, Shorts, int, Shorts, int], Any] = intrinsic(_add_pairs)
"""`add_pairs(sums, weights, at, source, index)`: to each lane, its own two weights times the same two of `source`."""
as_floats: Callable[[Any], Any] = intrinsic(_as_floats)
load_shorts: Callable[[Shorts, int], Any] = intrinsic(_load_shorts)
"""`LANES` elements from an index on, as floats."""
store_shorts: Callable[[Shorts, int, Any], None] = intrinsic(_store_shorts)
"""Round and write `LANES` floats, which must fit."""
