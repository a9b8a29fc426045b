"""Compile the kernels, or load them from numba's cache, so that no frame has to wait for one."""

import gc
import logging
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
from numba.core import event

from salnode.children import cores
from salnode.cues import Senses
from salnode.pipeline import Pipeline
from salnode.settings import PRESETS, Settings

_FRAMES = np.full((2, 48, 64, 3), 128, np.uint8)
_FRAMES[0, 16:28, 20:32] = _FRAMES[1, 16:28, 24:36] = (0, 0, 255)
_ASSIST = "import sys; sys.path[:] = sys.argv[1:]; from salnode.warming import assist; assist()"


def warm_up(settings: Settings | None = None) -> None:
    """Ready every kernel, with a second process to share any compiling; or, alone, just those that `settings` need."""
    collecting = gc.isenabled()
    gc.disable()  # it would slow compiling by a fifth
    try:
        with ExitStack() as stack, event.install_listener("numba:compile", _FirstCompile(stack, settings is None)):
            for chosen in [settings] if settings else map(Settings.preset, ("published", *PRESETS)):
                pipeline = Pipeline(chosen)
                for number, frame in enumerate(_FRAMES):
                    pipeline.process(frame, number * 40_000_000)
    finally:
        if collecting:
            gc.enable()


def assist() -> None:
    """Put into numba's cache, until standard input closes, the kernels that `warm_up` will come to last."""

    def follow() -> None:
        os.read(0, 1)
        os._exit(0)

    threading.Thread(target=follow, daemon=True).start()
    gc.disable()
    for name in PRESETS:
        senses = Senses()
        senses.configure(Settings.preset(name), ())
        for frame in _FRAMES:
            senses.sense(frame, frame.shape[1::-1], 0.04)


class _FirstCompile(event.Listener):  # type: ignore[misc]
    def __init__(self, stack: ExitStack, assisted: bool) -> None:
        self._stack, self._assisted, self._begun = stack, assisted, False

    def on_start(self, _: Any) -> None:
        if not self._begun:
            logging.getLogger(__name__).info("compiling for this processor, which takes up to half a minute")
            if self._assisted and cores() > 1:
                self._stack.enter_context(_assistant())
        self._begun = True

    def on_end(self, _: Any) -> None:
        pass


@contextmanager
def _assistant() -> Iterator[None]:
    """Whatever becomes of it, `warm_up` compiles what is missing. `multiprocessing` would rerun a user's script."""
    command = [sys.executable, "-c", _ASSIST, *sys.path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL):
        yield
