"""Sums of products of levels (0 to 255) and weights (-127 to 127), by the best instruction that the processor has.

| Processor | Instruction | A level is stored as |
|---|---|---|
| x86 with VNNI | `vpdpbusd` | a byte |
| Arm with I8MM | `usdot` | a byte |
| Arm with dot products | `sdot` | a signed byte, 128 less |
| older Arm | `smull`, `smlal`, `sadalp` | a signed byte, 128 less |
| older x86, and any other | `pmaddwd` | int16 |

The sums are exact, and so the same on all. `pmaddubsw` is left alone, since it saturates.
"""

from typing import Any

import numpy as np
from llvmlite import binding, ir

from salnode.vision.kernels.simd import FEATURES, LANES, PROCESSOR, TRIPLE, call_llvm, splat

_SUM_OF_PRODUCTS = """
declare i32 @llvm.vector.reduce.add.v16i32(<16 x i32>)
define i32 @probe(<16 x i8> %levels, <16 x i8> %weights) {
  %left = EXTEND <16 x i8> %levels to <16 x i32>
  %right = sext <16 x i8> %weights to <16 x i32>
  %products = mul <16 x i32> %left, %right
  %sum = call i32 @llvm.vector.reduce.add.v16i32(<16 x i32> %products)
  ret i32 %sum
}
"""


def _best_instruction() -> str:
    if not TRIPLE.startswith(("aarch64", "arm64")):
        return "vpdpbusd" if ("+avx512vnni" if LANES == 16 else "+avxvnni") in FEATURES else "pmaddwd"
    # On Arm the processor's name implies features that LLVM does not list, so see what it makes of a dot product.
    machine = binding.Target.from_triple(TRIPLE).create_target_machine(PROCESSOR, ",".join(FEATURES))
    for name, extend in (("usdot", "zext"), ("sdot", "sext")):
        if name in machine.emit_assembly(binding.parse_assembly(_SUM_OF_PRODUCTS.replace("EXTEND", extend))):
            return name
    return "smlal"


INSTRUCTION = _best_instruction()
LEVEL = np.int16 if INSTRUCTION == "pmaddwd" else np.uint8
"""The type of arrays that hold levels."""
GROUP, ADJACENT = {"vpdpbusd": (4, 4), "pmaddwd": (2, 2), "usdot": (8, 4), "sdot": (8, 4), "smlal": (8, 2)}[INSTRUCTION]
"""The products that `add_group` sums in each lane, and how many of a lane's weights lie side by side."""
OFFSET = 128 if INSTRUCTION in ("sdot", "smlal") else 0
"""A level is stored as `level ^ OFFSET`, which `add_group` reads as `level - OFFSET`."""

_BYTE, _SHORT, _INT = map(ir.IntType, (8, 16, 32))
SUMS, LEVELS = ir.VectorType(_INT, LANES), ir.VectorType(_BYTE if LEVEL is np.uint8 else _SHORT, LANES)
GROUP_LEVELS = _INT if GROUP == ADJACENT else ir.VectorType(_INT, 2)
GROUP_WEIGHTS, SINGLE_WEIGHTS = ir.VectorType(_BYTE, GROUP * LANES), ir.VectorType(_BYTE, LANES)
_QUAD, _SHORTS, _PAIRS = ir.VectorType(_INT, 4), ir.VectorType(_SHORT, 8), ir.VectorType(_SHORT, 2 * LANES)


def flipped(builder: Any, levels: Any) -> Any:
    """`LEVELS` to their stored form, or back."""
    return builder.xor(levels, LEVELS([-OFFSET] * LANES))


def add_group(builder: Any, sums: Any, levels: Any, weights: Any) -> Any:
    """To each lane of `sums`, its own of the `GROUP_WEIGHTS` times the stored `GROUP_LEVELS`."""
    if INSTRUCTION == "vpdpbusd":
        return _vpdpbusd(builder, sums, splat(builder, levels), weights)
    if INSTRUCTION == "pmaddwd":
        return _pmaddwd(builder, sums, splat(builder, levels), builder.sext(weights, _PAIRS))
    on_quad = _smlal if INSTRUCTION == "smlal" else _neon_dot
    quads = [on_quad(builder, _part(builder, sums, quad, 4), levels, weights, quad) for quad in (0, 1)]
    return builder.shuffle_vector(*quads, SUMS(list(range(LANES))))


def add_single(builder: Any, sums: Any, levels: Any, weights: Any) -> Any:
    """To each lane of `sums`, its own of the `SINGLE_WEIGHTS` times its own of the stored `LEVELS`."""
    levels = flipped(builder, levels)
    if INSTRUCTION == "vpdpbusd":
        return _vpdpbusd(builder, sums, builder.zext(levels, SUMS), builder.zext(weights, SUMS))
    if INSTRUCTION == "pmaddwd":
        return _pmaddwd(builder, sums, builder.zext(levels, SUMS), builder.sext(weights, SUMS))
    return builder.add(sums, builder.mul(builder.zext(levels, SUMS), builder.sext(weights, SUMS)))


def _part(builder: Any, vector: Any, number: int, count: int) -> Any:
    """One of the runs of `count` elements that make up a vector."""
    return builder.shuffle_vector(
        vector, vector, ir.VectorType(_INT, count)([number * count + n for n in range(count)])
    )


def _vpdpbusd(builder: Any, sums: Any, levels: Any, weights: Any) -> Any:
    return call_llvm(builder, f"x86.avx512.vpdpbusd.{32 * LANES}", SUMS, sums, levels, builder.bitcast(weights, SUMS))


def _pmaddwd(builder: Any, sums: Any, levels: Any, weights: Any) -> Any:
    """LLVM makes that instruction of the plain form too, but not for a depthwise layer."""
    sides = [builder.bitcast(side, _PAIRS) for side in (levels, weights)]
    if LANES == 8 and "+avx2" in FEATURES:
        return builder.add(sums, call_llvm(builder, "x86.avx2.pmadd.wd", SUMS, *sides))
    products = builder.mul(*(builder.sext(side, ir.VectorType(_INT, 2 * LANES)) for side in sides), flags=["nsw"])
    even, odd = (builder.shuffle_vector(products, products, SUMS([*range(n, 2 * LANES, 2)])) for n in (0, 1))
    return builder.add(sums, builder.add(even, odd))


def _repeated(builder: Any, levels: Any, number: int) -> Any:
    """16 bytes that repeat one run of `ADJACENT` levels."""
    runs = builder.bitcast(levels, ir.VectorType(ir.IntType(8 * ADJACENT), GROUP // ADJACENT))
    picks = ir.VectorType(_INT, 16 // ADJACENT)([number] * (16 // ADJACENT))
    return builder.bitcast(builder.shuffle_vector(runs, runs, picks), ir.VectorType(_BYTE, 16))


def _neon_dot(builder: Any, sums: Any, levels: Any, weights: Any, quad: int) -> Any:
    for run in (0, 1):
        sides = [_repeated(builder, levels, run), _part(builder, weights, 2 * run + quad, 16)]
        sides = sides if INSTRUCTION == "usdot" else sides[::-1]  # LLVM then takes the levels from a register's lane
        sums = call_llvm(builder, f"aarch64.neon.{INSTRUCTION}.v4i32.v16i8", _QUAD, sums, *sides)
    return sums


def _smlal(builder: Any, sums: Any, levels: Any, weights: Any, quad: int) -> Any:
    """Two products fit in int16, since no weight is -128."""

    def products(run: int) -> Any:
        sides = _part(builder, _repeated(builder, levels, run), quad, 8), _part(builder, weights, 2 * run + quad, 8)
        return call_llvm(builder, "aarch64.neon.smull.v8i16", _SHORTS, *sides)

    for run in (0, 2):
        both = builder.add(products(run), products(run + 1))
        sums = builder.add(sums, call_llvm(builder, "aarch64.neon.saddlp.v4i32.v8i16", _QUAD, both))
    return sums
