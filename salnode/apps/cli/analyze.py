"""`salnode analyze`."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from salnode.apps.batch.options import KINDS, Options
from salnode.apps.cli.options import settings_options
from salnode.settings import Settings

log = logging.getLogger(__name__)


def _kind_flags(command: Callable[..., Any]) -> Callable[..., Any]:
    for kind, text in reversed(KINDS.items()):
        command = click.option(f"--{kind}", is_flag=True, help=text)(command)
    return command


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option(
    "--out", metavar="DIR", type=click.Path(file_okay=False, path_type=Path), required=True, help="Write here."
)
@_kind_flags
@click.option(
    "--include", type=click.Choice(["regions", "contours"]), multiple=True, help="Add this to each line; repeatable."
)
@click.option("--sequence", is_flag=True, help="Take each folder's pictures as the frames of a video.")
@click.option(
    "--fps",
    metavar="N",
    type=click.FloatRange(0.001),
    help="The rate of such a video (30 by default), or of a bare stream such as .h264.",
)
@click.option(
    "--topic", "topics", multiple=True, help="Only this topic of a bag, or camera of a recording; repeatable."
)
@settings_options
@click.option("--resume", is_flag=True, help="Add new files to a finished run. An unfinished one resumes unasked.")
@click.option("--overwrite", is_flag=True, help="Delete the earlier run's output, and start again.")
@click.option("--workers", metavar="N", type=click.IntRange(1), help="Files to work on at once.  [default: one a core]")
@click.option(
    "--scheduler", metavar="ADDRESS", help="Use this Dask scheduler's workers, which must see the same files."
)
def command(
    paths: tuple[str, ...],
    out: Path,
    include: tuple[str, ...],
    sequence: bool,
    fps: float | None,
    topics: tuple[str, ...],
    settings: Settings,
    resume: bool,
    overwrite: bool,
    workers: int | None,
    scheduler: str | None,
    **flags: bool,
) -> None:
    """Analyse every frame of pictures, folders, videos, recordings and ROS bags, into DIR/results.jsonl.

    What cannot be read is named and skipped, and makes the exit status 1.
    """
    if resume and overwrite:
        raise click.UsageError("choose one of --resume and --overwrite")
    from salnode.apps.batch.folder import RESULTS
    from salnode.apps.batch.run import analyze_files

    kinds = tuple(kind for kind in KINDS if flags[kind.replace("-", "_")])
    options = Options(settings, kinds, tuple(sorted(set(include))), sequence, fps, topics)
    try:
        done = analyze_files(
            paths, out, options, resume=resume, overwrite=overwrite, workers=workers, scheduler=scheduler
        )
    except KeyboardInterrupt:
        log.warning("interrupted; the same command resumes")
        raise
    if done.passed_over:
        log.info("files of other kinds, passed over: %d; `salnode -v analyze` lists them", done.passed_over)
    log.info("wrote %s; files: %d, frames: %d", out / RESULTS, done.files, done.frames)
    if done.problems:
        raise click.ClickException(f"not everything could be read; problems named above: {done.problems}")
