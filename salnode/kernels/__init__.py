"""How salnode's inner loops are compiled."""

import gc
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event

F = TypeVar("F", bound=Callable[..., Any])

# Serial and free of the GIL, so that each camera can have a thread. Infinities keep their meaning.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"contract", "nsz", "arcp"}, "no_cfunc_wrapper": True}

unsigned = cast(Callable[[Any], int], np.uint32)
"""An index that a kernel need not check for a minus sign, which costs a tight loop about half its speed."""
signed = cast(Callable[[Any], int], np.int64)
"""An `unsigned` index made fit for sums that may go below 0."""
single = cast(Callable[[Any], float], np.float32)
"""A number that keeps a kernel's arithmetic in float32, where a bare literal would widen it."""


def kernel(function: F) -> F:
    """Compile `function` on first use, and keep the machine code on disk if anywhere is writable."""
    try:
        return cast(F, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:
        return cast(F, numba.njit(**_OPTIONS)(function))


def inlined(function: F) -> F:
    """Compile a small step into the kernels that call it."""
    return cast(F, numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function))


class _Notice(event.Listener):  # type: ignore[misc]
    given = False

    def on_start(self, _: Any) -> None:
        if not self.given:
            logging.getLogger(__name__).info("compiling for this processor, which takes up to half a minute")
        self.given = True

    def on_end(self, _: Any) -> None:
        pass


@contextmanager
def loading_kernels() -> Iterator[None]:
    """Log a line if a kernel has to be compiled, and hold off the garbage collector, which slows that by a fifth."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        with event.install_listener("numba:compile", _Notice()):
            yield
    finally:
        if collecting:
            gc.enable()
