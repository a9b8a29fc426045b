"""Compile the kernels, or load them from numba's cache, so that no frame has to wait for one."""

import gc
import logging
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import numpy as np
from numba.core import event

from salnode.settings import PRESETS, Settings
from salnode.system.children import cores, end_with_parent
from salnode.vision.analysis import carry
from salnode.vision.cues.background import Occupancy
from salnode.vision.cues.extractor import CueExtractor
from salnode.vision.cues.motion import STILL
from salnode.vision.cues.planes import Planes
from salnode.vision.importance.targets import TARGET, Targets
from salnode.vision.pipeline import Pipeline
from salnode.vision.tracking.tracker import Tracker

_FRAMES = np.full((5, 120, 160, 3), 128, np.uint8)
for _step in range(1, len(_FRAMES)):
    _FRAMES[_step, 50:70, 40 + 2 * _step : 60 + 2 * _step] = (0, 0, 255)
_NO_TARGETS = Targets(np.zeros(0, TARGET), np.zeros((0, 1), np.uint8))
_PRECOMPILE = "import sys; sys.path[:] = sys.argv[1:]; from salnode.vision.warmup import precompile; precompile()"


def warm_up(settings: Settings | None = None) -> None:
    """Ready every kernel, with a second process to share any compiling; or, alone, just those that `settings` need."""
    collecting = gc.isenabled()
    gc.disable()  # it would slow compiling by a fifth
    try:
        with ExitStack() as stack, event.install_listener("numba:compile", _FirstCompile(stack, settings is None)):
            for chosen in [settings] if settings else _in_turn():
                _exercise(chosen)
    finally:
        if collecting:
            gc.enable()


def _in_turn() -> Iterator[Settings]:
    """Every preset, after the stages that `precompile` leaves to this process."""
    yield Settings.preset("published").changed({"segmentation.texture_weight": 0, "contours.method": "none"})
    yield from map(Settings.preset, sorted(PRESETS, key=lambda name: name not in ("default", "monitor")))


def _exercise(settings: Settings) -> None:
    """Run every stage that these settings have: on something that comes and moves, with depth, and held."""
    pipeline, depth_m = Pipeline(settings), np.ones((8, 8), np.float32)
    for number, frame in enumerate(_FRAMES):
        last = number == len(_FRAMES) - 1
        if last and pipeline.own_settings.tracking.enabled:
            with suppress(ValueError):  # the box may be in a zone to ignore
                pipeline.hold(box=(46, 50, 20, 20))
        pipeline.process(frame, number * 40_000_000, depth_m=depth_m if last else None)


def precompile() -> None:
    """Put into numba's cache, until standard input closes, the kernels that `warm_up` will come to last."""
    end_with_parent()
    gc.disable()
    _exercise_tracker()
    for name in PRESETS:
        _exercise_cues(Settings.preset(name))
    _exercise_carrying()
    for name in ("published", "faces"):
        _exercise(Settings.preset(name))


def _exercise_cues(settings: Settings) -> None:
    extractor, size = CueExtractor(), _FRAMES.shape[2:0:-1]
    extractor.configure(settings)
    for frame in _FRAMES:
        shrunk = extractor.shrink(frame, size, size, Occupancy(), 0.04)
        extractor.extract(shrunk, extractor.follow(shrunk))


def _exercise_tracker() -> None:
    tracker, settings, labels = Tracker(0), Settings().tracking, np.zeros((1, 1), np.int32)
    turned = tracker.turned_shifts(None, (1, 1))
    tracker.step(_NO_TARGETS, -1, Planes(), labels, turned, STILL.camera, None, 0.04, settings)
    tracker.rank(Planes(), labels, 0.04, settings, np.zeros(0, np.int64), 1)


def _exercise_carrying() -> None:
    image, flow, size = _FRAMES[0], np.zeros((1, 1, 2), np.float32), _FRAMES.shape[1:3]
    regions = np.zeros((3, *size), np.float32), np.zeros(size, np.int32), np.zeros(1, np.float32)
    carry(image, flow, *regions, *_NO_TARGETS, 1)


class _FirstCompile(event.Listener):  # type: ignore[misc]
    def __init__(self, stack: ExitStack, parallel: bool) -> None:
        self._stack, self._parallel, self._begun = stack, parallel, False

    def on_start(self, _: Any) -> None:
        if not self._begun:
            logging.getLogger(__name__).info("compiling for this processor, which takes up to a minute")
            if self._parallel and cores() > 1:
                self._stack.enter_context(_compiler_process())
        self._begun = True

    def on_end(self, _: Any) -> None:
        pass


@contextmanager
def _compiler_process() -> Iterator[None]:
    """Whatever becomes of it, `warm_up` compiles what is missing. `multiprocessing` would rerun a user's script."""
    command = [sys.executable, "-c", _PRECOMPILE, *sys.path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL):
        yield
