"""How salnode's inner loops are compiled."""

from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np

# Serial and free of the GIL, so that other threads can go on. Infinities keep their meaning.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"contract", "nsz", "arcp"}, "no_cfunc_wrapper": True}

unsigned = cast(Callable[[Any], int], np.uint32)
"""An index that a kernel need not check for a minus sign, which costs a tight loop about half its speed."""
signed = cast(Callable[[Any], int], np.int64)
"""An `unsigned` index made fit for sums that may go below 0."""
flag = cast(Callable[[bool], bool], np.bool_)
"""Like `signed`, it keeps numba from compiling a callee anew for each constant that it is given."""
f32 = cast(Callable[[Any], float], np.float32)
"""A number that keeps a kernel's arithmetic in float32, where a bare literal would widen it."""


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile `function` on first use, and keep the machine code on disk if anywhere is writable."""
    return _cached(function, "never")


def substage[F: Callable[..., Any]](function: F) -> F:
    """A kernel that one stage's kernel calls. It is compiled as a part of that one, and not a second time by itself.

    A frame finds the caches cold, and then a call from Python costs as much as a small kernel's work.
    """
    return _cached(function, "always")


def _cached[F: Callable[..., Any]](function: F, inline: str) -> F:
    try:
        return cast(F, numba.njit(cache=True, inline=inline, **_OPTIONS)(function))
    except RuntimeError:
        return cast(F, numba.njit(inline=inline, **_OPTIONS)(function))


def inlined[F: Callable[..., Any]](function: F) -> F:
    """Compile a small helper into the kernels that call it."""
    return cast(F, numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function))
