"""Where `Pipeline.process` spends its time at a camera's pace, and what awkward inputs cost in a tight loop.

FOOTAGE is videos, or folders of photos, which are resized to the size under test. `paced.py` has the main table.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from itertools import count, islice
from pathlib import Path
from pkgutil import resolve_name
from unittest.mock import patch

import click
import cv2
import numpy as np

import salnode
from salnode.arrays import Array
from salnode.vision.pipeline import needed_size
from salnode.vision.warmup import warm_up
from salnode.wire.messages.frames import Header, describe_frame
from salnode.wire.messages.pixels import decode_frame
from tools.benchmarks.common import PERIOD_S, VGA, footage, resized, table

PRESETS = ("published", "default", "monitor", "faces")
HD = 1920, 1080
STAGES = {
    "shrink": ["cues.extractor.shrink"],
    "context network": ["cues.context.predict_context", "cues.context:ContextStream.step"],
    "face network": ["cues.faces.find_heads", "cues.faces.confirmed"],
    "motion": ["cues.motion:MotionEstimator.step"],
    "background": ["cues.background:BackgroundModel.step"],
    "features": ["cues.extractor:CueExtractor._guided_lab", "segmentation.pixel_features"],
    "samples, density, hierarchy": ["segmentation.cluster_samples"],
    "regions, clean-up": ["segmentation.regions_of"],
    "statistics, objects": ["analysis.Scene"],
    "factors": ["analysis.rank_regions"],
    "targets": ["analysis.find_targets", "analysis.head_targets"],
    "regions and targets, carried": ["analysis:Analysis.carried"],
    "tracks, gaze": ["pipeline:Attention.track", "pipeline:Attention.gaze", "pipeline:EventDetector.step"],
    "contours": ["pipeline:Pipeline._contours"],
    "result": ["report:Report.regions", "report:Report.path", "report:Report.labels"],
}
Job = Callable[[int], object]


def stream(preset: str, frames: Sequence[Array]) -> Job:
    pipeline, stamps = salnode.Pipeline(salnode.Settings.preset(preset)), count(0, 33_000_000)
    return lambda index: pipeline.process(frames[index], next(stamps))


def jpeg_stream(preset: str, jpegs: Sequence[Array]) -> Job:
    """Decoded as the node does."""
    pipeline, stamps = salnode.Pipeline(salnode.Settings.preset(preset)), count(0, 33_000_000)
    sent = [describe_frame("camera", Header(0, 0, "jpeg"), jpeg.tobytes()) for jpeg in jpegs]
    size = sent[0].width, sent[0].height
    needed = needed_size(*size, pipeline.settings)
    return lambda index: pipeline.process(decode_frame(sent[index], needed), next(stamps), frame_size=size)


def race[Key](jobs: dict[Key, Job], frames: int) -> dict[Key, Array]:
    """Each job's milliseconds a frame. They take turns in short runs, so that a slow spell falls on all alike."""
    times = defaultdict(list)
    for job in jobs.values():
        job(0)
    for first in range(0, frames, 20):
        for name, job in jobs.items():
            for index in range(first, min(first + 20, frames)):
                started = time.perf_counter()
                job(index)
                times[name].append(1000 * (time.perf_counter() - started))
    return {name: np.array(spent) for name, spent in times.items()}


def by_stage(frames: Sequence[Array]) -> None:
    spent: dict[tuple[str, str], float] = defaultdict(float)

    def timed(key: tuple[str, str], function: Callable[..., object]) -> Callable[..., object]:
        def call(*arguments: object, **options: object) -> object:
            started = time.perf_counter()
            answer = function(*arguments, **options)
            spent[key] += 1000 * (time.perf_counter() - started) / len(frames)
            return answer

        return call

    for preset in PRESETS:
        job = timed(("whole", preset), stream(preset, resized(frames, VGA)))
        with ExitStack() as patches:
            for stage, name in ((stage, f"salnode.vision.{name}") for stage, names in STAGES.items() for name in names):
                patches.enter_context(patch(name.replace(":", "."), timed((stage, preset), resolve_name(name))))
            for index in range(len(frames)):
                time.sleep(PERIOD_S)
                job(index)
    table(("mean ms", *PRESETS), [(row, *(spent[row, name] or "" for name in PRESETS)) for row in (*STAGES, "whole")])


def by_input(frames: Sequence[Array]) -> None:
    step, rng = max(len(frames) // 4, 10), np.random.default_rng(0)
    frames = [frame for first in range(0, len(frames), step) for frame in frames[first : first + 10]]
    y, x = np.mgrid[:480, :640]
    board = np.repeat(((x // 16 + y // 16) % 2 * 255).astype(np.uint8)[..., None], 3, axis=2)
    inputs = {
        "photo": resized(frames, VGA),
        "1920x1080": resized(frames, HD),
        "noise": [rng.integers(256, size=board.shape, dtype=np.uint8) for _ in frames],
        "checkerboard": [np.roll(board, shift, axis=1) for shift in range(len(frames))],
    }
    jpegs = [cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 85])[1] for picture in inputs["1920x1080"]]
    jobs = {(name, preset): stream(preset, pictures) for preset in PRESETS for name, pictures in inputs.items()}
    for preset in PRESETS:
        jobs["JPEG", preset] = jpeg_stream(preset, jpegs)
        jobs["decoding", preset] = lambda index: cv2.imdecode(jpegs[index], cv2.IMREAD_COLOR)
    rounds = [race(jobs, len(frames)) for _ in range(3)]
    times = {key: np.median([one[key] for one in rounds]) for key in jobs}
    ratios = {f"{name}, against a 640x480 photo": (name, "photo") for name in list(inputs)[1:]}
    ratios["a 1920x1080 JPEG with decoding, against `cv2.imdecode` alone"] = "JPEG", "decoding"
    rows = [(title, *(times[one, p] / times[other, p] for p in PRESETS)) for title, (one, other) in ratios.items()]
    table(("times as long", *PRESETS), rows)


TABLES = {"stages": by_stage, "inputs": by_input}


@click.command(help=__doc__)
@click.argument("paths", metavar="FOOTAGE...", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--table", "tables", multiple=True, type=click.Choice(list(TABLES)), help="Only this table; repeatable.")
@click.option("--frames", default=100, show_default=True, help="How many to take from each.")
def benchmark(paths: tuple[Path, ...], tables: tuple[str, ...], frames: int) -> None:
    cv2.setNumThreads(1)
    pictures = [frame for path in paths for frame in islice(footage(path), frames)]
    if not pictures:
        raise click.ClickException("no frame could be read")
    warm_up()
    for name in tables or TABLES:
        TABLES[name](pictures)


if __name__ == "__main__":
    benchmark()
