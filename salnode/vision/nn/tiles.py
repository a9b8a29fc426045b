"""The convolution's register tile: SIMD vectors of `LANES` channels at each of `PIXELS` pixels in a row.

Sums are of products of bytes, which run at two to four times the speed of float32. A processor with VNNI sums four
products a lane at once. Any other holds the same numbers in int16, whose products x86 and Arm both sum two at a time.
The results are the same. An `index` counts elements of a flat array, and `step` those from pixel to pixel.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

from salnode.arrays import Array, Floats
from salnode.vision.kernels.simd import FEATURES, FLOATS, LANES, call_llvm, simd_type, splat, vector_at

PIXELS = 7
"""The context network's rows are whole numbers of these."""
PAIRED = LANES == 16
"""Whether there are registers for two tiles at once, which then share their loads of levels."""
_VNNI = ("+avx512vnni" if LANES == 16 else "+avxvnni") in FEATURES
GROUP = 4 if _VNNI else 2
"""The products that `add_products` sums in each lane."""
LEVEL, WEIGHT = (np.uint8, np.int8) if _VNNI else (np.int16, np.int16)
"""The types of arrays that hold levels from 0 to 255, and weights from -127 to 127."""

_INT = ir.IntType(32)
_SUMS, _LEVELS = ir.VectorType(_INT, LANES), ir.VectorType(ir.IntType(32 // GROUP), LANES)


class _TileType(types.Type):  # type: ignore[misc]
    def __init__(self, name: str) -> None:
        super().__init__(name=name)


_sums, _floats = _TileType("SumTile"), _TileType("FloatTile")
register_model(_TileType)(
    lambda manager, kind: models.PrimitiveModel(manager, kind, ir.ArrayType(_SUMS if kind == _sums else FLOATS, PIXELS))
)


def _each(builder: Any, tile: Any, change: Callable[[Any, int], Any]) -> Any:
    """The tile of `change(vector, pixel)`."""
    vectors = [change(builder.extract_value(tile, pixel), pixel) for pixel in range(PIXELS)]
    result = ir.ArrayType(vectors[0].type, PIXELS)(ir.Undefined)
    for pixel, vector in enumerate(vectors):
        result = builder.insert_value(result, vector, pixel)
    return result


def _pixel_pointers(context: Any, builder: Any, kind: Any, array_index_step: Any, to: Any) -> list[Any]:
    array, index, step = array_index_step
    places = (builder.add(index, builder.mul(step, step.type(pixel))) for pixel in range(PIXELS))
    return [vector_at(context, builder, kind, array, place, to) for place in places]


def _dot(builder: Any, sums: Any, levels: Any, weights: Any) -> Any:
    """To each lane of `sums`, the products of the `GROUP` levels and weights that are packed in that lane."""
    if _VNNI:
        return call_llvm(builder, f"x86.avx512.vpdpbusd.{32 * LANES}", _SUMS, sums, levels, weights)
    short, wide = ir.VectorType(ir.IntType(16), 2 * LANES), ir.VectorType(_INT, 2 * LANES)
    products = builder.mul(
        *(builder.sext(builder.bitcast(side, short), wide) for side in (weights, levels)), flags=["nsw"]
    )
    even, odd = (builder.shuffle_vector(products, products, _SUMS([*range(n, 2 * LANES, 2)])) for n in (0, 1))
    return builder.add(sums, builder.add(even, odd))


def _no_sums(_: Any) -> Any:
    return _sums(), lambda *_: ir.ArrayType(_SUMS, PIXELS)(None)


def _accumulator(depthwise: bool) -> Any:
    def accumulate(_: Any, sums: Any, weights: Any, at: Any, levels: Any, index: Any, step: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            def read(pointer: Any) -> Any:
                value = builder.load(pointer, align=1)
                return splat(builder, value) if value.type == _INT else builder.zext(value, _SUMS)

            taps = read(
                vector_at(context, builder, weights, arguments[1], arguments[2], _LEVELS if depthwise else _SUMS)
            )
            pixels = _pixel_pointers(context, builder, levels, arguments[3:], _LEVELS if depthwise else _INT)
            return _each(builder, arguments[0], lambda total, pixel: _dot(builder, total, read(pixels[pixel]), taps))

        return _sums(_sums, weights, types.intp, levels, types.intp, types.intp), emit

    return intrinsic(accumulate)


def _multiply_add(builder: Any, whole: Any, factor: Any, term: Any) -> Any:
    return builder.fadd(
        builder.fmul(builder.sitofp(whole, FLOATS), factor, flags=["contract"]), term, flags=["contract"]
    )


def _scaled(_: Any, sums: Any, scale: Any, bias: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _each(builder, arguments[0], lambda total, _: _multiply_add(builder, total, *arguments[1:]))

    return _floats(_sums, simd_type, simd_type), emit


def _add_levels(_: Any, tile: Any, share: Any, levels: Any, index: Any, step: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pixels = _pixel_pointers(context, builder, levels, arguments[2:], _LEVELS)
        added = [builder.zext(builder.load(pointer, align=1), _SUMS) for pointer in pixels]
        return _each(builder, arguments[0], lambda own, pixel: _multiply_add(builder, added[pixel], arguments[1], own))

    return _floats(_floats, simd_type, levels, types.intp, types.intp), emit


def _store_tile(_: Any, array: Any, index: Any, step: Any, tile: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        element = FLOATS if array.dtype == types.float32 else _LEVELS
        for pixel, pointer in enumerate(_pixel_pointers(context, builder, array, arguments[:3], element)):
            value = builder.extract_value(arguments[3], pixel)
            if element is _LEVELS:
                value = call_llvm(builder, f"smax.v{LANES}i32", _SUMS, builder.fptosi(value, _SUMS), _SUMS(None))
                value = builder.trunc(
                    call_llvm(builder, f"umin.v{LANES}i32", _SUMS, value, _SUMS([255] * LANES)), _LEVELS
                )
            builder.store(value, pointer, align=1)
        return context.get_dummy_value()

    return types.none(array, types.intp, types.intp, _floats), emit


no_sums: Callable[[], Any] = intrinsic(_no_sums)
"""A tile of int32 zeros."""
add_products: Callable[[Any, Array, int, Array, int, int], Any] = _accumulator(depthwise=False)
"""`(sums, weights, at, levels, index, step)`: to each lane, its own `GROUP` weights times the pixel's next levels."""
add_depthwise: Callable[[Any, Array, int, Array, int, int], Any] = _accumulator(depthwise=True)
"""The same arguments: to each lane, its own weight times its own level."""
scaled: Callable[[Any, Any, Any], Any] = intrinsic(_scaled)
"""`(sums, scale, bias)`: a tile of floats."""
add_levels: Callable[[Any, Any, Array, int, int], Any] = intrinsic(_add_levels)
"""`(tile, share, levels, index, step)`: the tile plus a share of other levels."""
store_tile: Callable[[Array | Floats, int, int, Any], None] = intrinsic(_store_tile)
"""`(array, index, step, tile)`: as floats; or as levels, rounded down and kept from 0 to 255."""
