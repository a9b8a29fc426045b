"""A vector of float32 for kernels whose loops numba cannot vectorise by itself.

LLVM lowers it to whatever the processor has: AVX-512, AVX2, SSE or NEON. Vectors take `+`, `-`, `*` and `/`. An
index counts elements from the start of a C-contiguous float32 array and is not checked, so callers leave room for
`LANES`. Under `NUMBA_BOUNDSCHECK=1` it is checked, as numba's own indices are. numba's cache does not tell the two
modes apart, so give the checked one a `NUMBA_CACHE_DIR` of its own.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.core.typing.templates import ConcreteTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, models, register_model

from salnode.arrays import Array, Floats

TRIPLE, PROCESSOR, _FEATURES = cpu_target.target_context.codegen().magic_tuple()
FEATURES = _FEATURES.split(",")
"""Of the processor that numba compiles for."""
LANES = 16 if "+avx512f" in FEATURES else 8
FAR = 1e30
"""Stands for an infinite distance, and unlike infinity can be `tagged`."""
FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INDEX = ir.IntType(32)


class _SimdType(types.Type):  # type: ignore[misc]
    def __init__(self, count: int) -> None:
        super().__init__(name=f"Simd{count}")
        self.count = count


def _vector(kind: _SimdType) -> Any:
    return ir.VectorType(ir.FloatType(), kind.count)


simd_type, _four = _SimdType(LANES), _SimdType(4)
register_model(_SimdType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _vector(kind)))


def aligned_zeros(size: int, dtype: type[np.generic]) -> Array:
    """Zeros that start on a cache line, so that whole vectors never straddle two."""
    spare = np.zeros(size + 64, dtype)
    return spare[-spare.ctypes.data % 64 // spare.itemsize :][:size]


def vector_at(context: Any, builder: Any, kind: Any, array: Any, index: Any, llvm_type: Any) -> Any:
    """The pointer to an `llvm_type` at a flat element index of a C-contiguous `array`, whose numba type is `kind`.

    Every intrinsic reads and writes through it. Under `NUMBA_BOUNDSCHECK=1` it raises IndexError if any byte of the
    value lies outside the array.
    """
    fields = context.make_array(kind)(context, builder, array)
    if context.enable_boundscheck:
        count, part = (llvm_type.count, llvm_type.element) if isinstance(llvm_type, ir.VectorType) else (1, llvm_type)
        further = (count * context.get_abi_sizeof(part) - 1) // context.get_abi_sizeof(fields.data.type.pointee)
        for end in (index, builder.add(index, index.type(further))):
            cgutils.do_boundscheck(context, builder, end, fields.nitems)
    return builder.bitcast(builder.gep(fields.data, [index], inbounds=True), llvm_type.as_pointer())


def splat(builder: Any, value: Any, count: int = LANES) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, count)(ir.Undefined), value, _INDEX(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, count)(None))


def _is_plain(array: Any) -> bool:
    return isinstance(array, types.Array) and array.dtype == types.float32 and array.layout == "C"


def _reader(kind: _SimdType, broadcasts: bool) -> Any:
    def read(_: Any, array: Any, index: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            wanted = FLOATS.element if broadcasts else _vector(kind)
            value = builder.load(vector_at(context, builder, array, arguments[0], arguments[1], wanted), align=4)
            return splat(builder, value, kind.count) if broadcasts else value

        return (kind(array, types.intp), emit) if _is_plain(array) else None

    return intrinsic(read)


def _load_levels(_: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        wanted = ir.VectorType(ir.IntType(array.dtype.bitwidth), LANES)
        levels = builder.load(vector_at(context, builder, array, arguments[0], arguments[1], wanted), align=1)
        return builder.sitofp(builder.zext(levels, ir.VectorType(_INDEX, LANES)), FLOATS)

    return simd_type(array, types.intp), emit


def _store(_: Any, array: Any, index: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = vector_at(context, builder, array, arguments[0], arguments[1], arguments[2].type)
        builder.store(arguments[2], address, align=4)
        return context.get_dummy_value()

    return (types.none(array, types.intp, value), emit) if _is_plain(array) else None


def _fill(_: Any, value: Any) -> Any:
    return simd_type(types.float32), lambda context, builder, signature, arguments: splat(builder, arguments[0])


def _where_less(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", *arguments[:2]), *arguments[2:])

    return simd_type(simd_type, simd_type, simd_type, simd_type), emit


def _any_less(_: Any, left: Any, right: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return cgutils.is_true(builder, builder.bitcast(builder.fcmp_ordered("<", *arguments), ir.IntType(LANES)))

    return types.boolean(simd_type, simd_type), emit


def call_llvm(builder: Any, name: str, gives: Any, *arguments: Any, **options: Any) -> Any:
    kind = ir.FunctionType(gives, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}"), arguments, **options)


def _vector_sqrt(_: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return call_llvm(builder, f"sqrt.v{LANES}f32", FLOATS, *arguments)

    return simd_type(simd_type), emit


def _horizontal_sum(_: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        name, zero = f"vector.reduce.fadd.v{LANES}f32", FLOATS.element(-0.0)
        return call_llvm(builder, name, zero.type, zero, *arguments, fastmath=["reassoc"])

    return types.float32(simd_type), emit


def _tagged(_: Any, values: Any, mask: Any, tag: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.bitcast(arguments[0], ir.VectorType(_INDEX, LANES))
        kept = builder.and_(bits, splat(builder, builder.not_(arguments[1])))
        return builder.bitcast(builder.or_(kept, splat(builder, arguments[2])), FLOATS)

    return simd_type(simd_type, types.int32, types.int32), emit


def _prefetch(_: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = vector_at(context, builder, array, arguments[0], arguments[1], ir.IntType(8))
        call_llvm(builder, "prefetch.p0", ir.VoidType(), address, *map(_INDEX, (0, 2, 1)))
        return context.get_dummy_value()

    return types.none(array, types.intp), emit


def _define(operation: Any, instruction: str) -> None:
    infer_global(operation)(
        type("Simd", (ConcreteTemplate,), {"cases": [kind(kind, kind) for kind in (simd_type, _four)]})
    )
    lower_builtin(operation, _SimdType, _SimdType)(
        lambda context, builder, signature, arguments: getattr(builder, instruction)(*arguments, flags=["contract"])
    )


_define(operator.add, "fadd")
_define(operator.iadd, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")

load: Callable[[Floats, int], Any] = _reader(simd_type, broadcasts=False)
"""`LANES` elements from an index on."""
load_levels: Callable[[Array, int], Any] = intrinsic(_load_levels)
"""`LANES` bytes, or 16-bit integers that are not negative, from an index on, as floats."""
store: Callable[[Floats, int, Any], None] = intrinsic(_store)
"""Write `LANES` elements from an index on."""
broadcast: Callable[[Floats, int], Any] = _reader(simd_type, broadcasts=True)
"""One element in every lane."""
load_four: Callable[[Floats, int], Any] = _reader(_four, broadcasts=False)
broadcast_four: Callable[[Floats, int], Any] = _reader(_four, broadcasts=True)
"""The same for a vector of four, which holds one pixel. It takes arithmetic and `store`."""
fill: Callable[[Any], Any] = intrinsic(_fill)
"""A number in every lane."""
where_less: Callable[[Any, Any, Any, Any], Any] = intrinsic(_where_less)
"""In each lane, `then if left < right else otherwise`."""
any_less: Callable[[Any, Any], bool] = intrinsic(_any_less)
"""Whether `left < right` in any lane."""
vector_sqrt: Callable[[Any], Any] = intrinsic(_vector_sqrt)
"""Each lane's square root."""
horizontal_sum: Callable[[Any], float] = intrinsic(_horizontal_sum)
"""The sum of all lanes."""
tagged: Callable[[Any, int, int], Any] = intrinsic(_tagged)
"""`tagged(values, mask, tag)`: each value with the bits of `mask` replaced by `tag`'s, which then travel with it."""
prefetch: Callable[[Array, int], None] = intrinsic(_prefetch)
"""Start bringing an element of any array into the cache."""
