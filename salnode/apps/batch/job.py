"""The work on one input, as a local process or a Dask worker does it."""

import errno
import time
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from salnode.apps.batch.folder import Outcome, Parts
from salnode.apps.batch.options import FORMAT_VERSION, Options
from salnode.apps.batch.outputs import DRAWN_FROM_FRAME, SHOW_CONTOURS, WRITERS, Target, Writer, folder_name
from salnode.apps.batch.plan import Job
from salnode.arrays import Array
from salnode.result import Result
from salnode.settings import Settings
from salnode.sources import open_file
from salnode.sources.base import MinDecodeSize, OnError, Reduced, Size, Source, SourceFrame, quieten_opencv
from salnode.sources.files import as_text, printable
from salnode.sources.pictures import Pictures

_Decoded = tuple[SourceFrame, Reduced, Array, Array | None]
"""A frame, its picture to analyse, its picture to write, and its depth."""

MAX_PROBLEMS = 20
LARGE_PIXELS = 1 << 20
_PROGRESS_EVERY_S = 0.25
_LINE_KEYS = ("camera", "seq", "stamp_ns", "width", "height", "meta", "path", "gaze", "scene_change", "events")


def run_job(job: Job, options: Options, out: Path) -> Outcome:
    """Analyse every frame of one input, leaving its lines in the output folder's `Parts`.

    What is wrong with the input is told in the outcome. What is wrong with the output raises `OSError`.
    """
    quieten_opencv()
    parts = Parts(out)
    if not parts.folder.is_dir():
        raise OSError(0, "a worker cannot see this folder; all must share the inputs and the output", str(out))
    fingerprint, problems = job.fingerprint(), list[str]()
    draft = parts.draft(job.key, uuid.uuid4().hex)  # a worker that was given up on may still be writing its own
    try:
        frames = _write_lines(job, options, out, draft, problems.append)
    except Exception as error:
        if isinstance(error, OSError) and error.errno != errno.ENAMETOOLONG:
            raise
        frames = 0
        problems.append(str(error) if isinstance(error, ValueError) else repr(error))
    if len(problems) > MAX_PROBLEMS:
        problems[MAX_PROBLEMS:] = [f"and {len(problems) - MAX_PROBLEMS} more problems"]
    outcome = Outcome(job.key, fingerprint, frames, [as_text(problem) for problem in problems])
    parts.commit(draft, outcome)
    return outcome


def check_start(jobs: list[Job], options: Options) -> None:
    """Raise `ValueError` or `OSError` unless the settings work and some input gives a frame."""
    quieten_opencv()
    min_size, problems = partial(_min_decode_size, options.settings), list[str]()
    for job in jobs:
        try:
            source = _open(job, options, min_size)
        except ValueError as error:
            problems.append(str(error))
            continue
        if next(_analysed(_decoded(source, min_size, False, problems.append), options), None):
            return
    cause = printable(f"{jobs[0].given}: {problems[0]}" if problems else "they have no frames")
    raise ValueError(f"no input can be read, so the earlier results are kept ({cause})")


def _open(job: Job, options: Options, min_size: MinDecodeSize) -> Source:
    if job.pictures:
        return Pictures(job.pictures, options.fps, min_size)
    return open_file(job.path, options.fps, options.topics, min_size)


def _write_lines(job: Job, options: Options, out: Path, draft: Path, on_error: OnError) -> int:
    min_size = partial(_min_decode_size, options.settings)
    source = _open(job, options, min_size)
    decoded = _decoded(source, min_size, not DRAWN_FROM_FRAME.isdisjoint(options.kinds), on_error)
    encoder = msgspec.json.Encoder(enc_hook=lambda array: array.astype(float).round(2).tolist())
    writers: dict[tuple[str, str | None], Writer] = {}
    frames, reported = 0, time.monotonic()
    with draft.open("wb") as lines, ExitStack() as open_writers:
        for frame, image, result in _prefetched(_analysed(_prefetched(decoded), options)):
            line: dict[str, Any] = {
                "v": FORMAT_VERSION,
                "source": as_text(job.given / frame.file.name if frame.file else job.given),
                **{key: getattr(result, key) for key in (*_LINE_KEYS, *options.include)},
                "files": {},
            }
            for kind in options.kinds:
                if (kind, frame.camera) not in writers:
                    name = f"{kind}/{job.name}" + ("" if frame.camera is None else f"/{folder_name(frame.camera)}")
                    writer = WRITERS[kind](
                        Target(partial(Parts(out).written.add, kind), name, source, options.settings)
                    )
                    writers[kind, frame.camera] = open_writers.enter_context(closing(writer))
                line["files"][kind] = [as_text(file) for file in writers[kind, frame.camera].write(image, result)]
            lines.write(encoder.encode(line) + b"\n")
            frames += 1
            if source.length and time.monotonic() > reported + _PROGRESS_EVERY_S:
                Parts(out).report_progress(job.key, frames / source.length)
                reported = time.monotonic()
    return frames


def _min_decode_size(settings: Settings, width: int, height: int) -> Size:
    """Decoding a large JPEG whole, or converting all of a large frame, can take longer than analysing it."""
    from salnode.vision.pipeline import needed_size  # only workers load numba

    across, down = needed_size(width, height, settings)
    return (2 * across, 2 * down) if width * height > LARGE_PIXELS else (width, height)


def _decoded(source: Source, min_size: MinDecodeSize, whole: bool, on_error: OnError) -> Iterator[_Decoded]:
    """Every frame that can be read, to analyse and to write. Those before a fault in the file are kept.

    A frame that is needed `whole` is still analysed reduced, so that results do not depend on what is written.
    """
    try:
        for frame in source.frames(on_error):
            try:
                small = frame.reduced(min_size)
                image = frame.image() if whole and small.image.shape[1::-1] != small.size else small.image
                yield frame, small, image, frame.depth_m()
            except ValueError as error:
                on_error(f"frame {frame.seq} of {frame.camera!r}: {error}")
    except ValueError as error:
        on_error(str(error))


def _analysed(decoded: Iterator[_Decoded], options: Options) -> Iterator[tuple[SourceFrame, Array, Result]]:
    from salnode.vision.pipeline import Pipeline

    pipelines: dict[str | None, Pipeline] = {}
    contours = "contours" in options.include or not SHOW_CONTOURS.isdisjoint(options.kinds)
    for frame, small, image, depth_m in decoded:
        if frame.camera not in pipelines:
            pipelines[frame.camera] = Pipeline(options.settings, "camera" if frame.camera is None else frame.camera)
        result = pipelines[frame.camera].process(
            small.image,
            frame.stamp_ns,
            seq=frame.seq,
            meta=frame.meta,
            frame_size=small.size,
            calibration=frame.calibration,
            contours=contours,
            depth_m=depth_m,
            orientation=frame.orientation,
        )
        yield frame, image, result


def _prefetched[T](items: Iterator[T]) -> Iterator[T]:
    """`items`, each made on another thread while the one before is used, so that one video fills several cores."""
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = thread.submit(next, items, None)
            yield item
