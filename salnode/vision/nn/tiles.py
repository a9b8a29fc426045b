"""The convolution's register tile: SIMD vectors of `LANES` channels at each of `PIXELS` pixels in a row.

An `index` counts elements of a flat array, and `step` those from pixel to pixel.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

from salnode.arrays import Array, Floats
from salnode.vision.kernels.simd import FLOATS, LANES, call_llvm, simd_type, vector_at
from salnode.vision.nn.products import (
    GROUP_LEVELS,
    GROUP_WEIGHTS,
    LEVELS,
    SINGLE_WEIGHTS,
    SUMS,
    add_group,
    add_single,
    flipped,
)

PIXELS = 7
"""The context network's rows are whole numbers of these."""
PAIRED = LANES == 16
"""Whether there are registers for two tiles at once, which then share their loads of levels."""


class _TileType(types.Type):  # type: ignore[misc]
    def __init__(self, name: str) -> None:
        super().__init__(name=name)


_sums, _floats = _TileType("SumTile"), _TileType("FloatTile")
register_model(_TileType)(
    lambda manager, kind: models.PrimitiveModel(manager, kind, ir.ArrayType(SUMS if kind == _sums else FLOATS, PIXELS))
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


def _first_sums(_: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        start = builder.fptosi(arguments[0], SUMS)
        return _each(builder, ir.ArrayType(SUMS, PIXELS)(None), lambda *_: start)

    return _sums(simd_type), emit


def _accumulator(add: Callable[[Any, Any, Any, Any], Any], levels_type: Any, weights_type: Any) -> Any:
    def accumulate(_: Any, sums: Any, weights: Any, at: Any, levels: Any, index: Any, step: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            taps = builder.load(vector_at(context, builder, weights, arguments[1], arguments[2], weights_type), align=1)
            pixels = _pixel_pointers(context, builder, levels, arguments[3:], levels_type)
            return _each(
                builder, arguments[0], lambda total, n: add(builder, total, builder.load(pixels[n], align=1), taps)
            )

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
        pixels = _pixel_pointers(context, builder, levels, arguments[2:], LEVELS)
        added = [builder.zext(flipped(builder, builder.load(pointer, align=1)), SUMS) for pointer in pixels]
        return _each(builder, arguments[0], lambda own, pixel: _multiply_add(builder, added[pixel], arguments[1], own))

    return _floats(_floats, simd_type, levels, types.intp, types.intp), emit


def _store_tile(_: Any, array: Any, index: Any, step: Any, tile: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        element = FLOATS if array.dtype == types.float32 else LEVELS
        for pixel, pointer in enumerate(_pixel_pointers(context, builder, array, arguments[:3], element)):
            value = builder.extract_value(arguments[3], pixel)
            if element is LEVELS:
                value = call_llvm(builder, f"smax.v{LANES}i32", SUMS, builder.fptosi(value, SUMS), SUMS(None))
                value = call_llvm(builder, f"umin.v{LANES}i32", SUMS, value, SUMS([255] * LANES))
                value = flipped(builder, builder.trunc(value, LEVELS))
            builder.store(value, pointer, align=1)
        return context.get_dummy_value()

    return types.none(array, types.intp, types.intp, _floats), emit


first_sums: Callable[[Any], Any] = intrinsic(_first_sums)
"""A tile of int32 that has the same vector of whole numbers at every pixel."""
add_products: Callable[[Any, Array, int, Array, int, int], Any] = _accumulator(add_group, GROUP_LEVELS, GROUP_WEIGHTS)
"""`(sums, weights, at, levels, index, step)`: to each lane, its own `GROUP` weights times the pixel's next levels."""
add_depthwise: Callable[[Any, Array, int, Array, int, int], Any] = _accumulator(add_single, LEVELS, SINGLE_WEIGHTS)
"""The same arguments: to each lane, its own weight times its own level."""
scaled: Callable[[Any, Any, Any], Any] = intrinsic(_scaled)
"""`(sums, scale, bias)`: a tile of floats."""
add_levels: Callable[[Any, Any, Array, int, int], Any] = intrinsic(_add_levels)
"""`(tile, share, levels, index, step)`: the tile plus a share of other levels."""
store_tile: Callable[[Array | Floats, int, int, Any], None] = intrinsic(_store_tile)
"""`(array, index, step, tile)`: as floats; or as levels, rounded down and kept from 0 to 255."""
