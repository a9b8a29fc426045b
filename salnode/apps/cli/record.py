"""`salnode record`."""

import os
from pathlib import Path

import click

from salnode.apps.cli.options import security_options
from salnode.system import stopping
from salnode.wire import FRAMES_ENDPOINT, RESULTS_ENDPOINT
from salnode.wire.messages.topics import PARTS, STATUS, prefixes
from salnode.wire.security import Security


@click.command()
@click.argument("file", required=False)
@click.option(
    "--frames",
    metavar="ENDPOINT",
    multiple=True,
    default=[FRAMES_ENDPOINT],
    show_default=True,
    help="Where a camera publishes; repeatable.",
)
@click.option(
    "--input",
    "results",
    metavar="ENDPOINT",
    multiple=True,
    default=[RESULTS_ENDPOINT],
    show_default=True,
    help="Where a node publishes; repeatable.",
)
@click.option("--no-frames", is_flag=True, help="Keep only results.")
@click.option("--camera", "cameras", metavar="NAME", multiple=True, help="Only this camera; repeatable.")
@click.option(
    "--part",
    "parts",
    type=click.Choice(list(PARTS)),
    multiple=True,
    default=["path", "regions", "contours"],
    show_default=True,
    help="Which parts of each result to keep; repeatable.",
)
@click.option("--jpeg", metavar="QUALITY", type=click.IntRange(1, 100), help="Compress raw frames, to save disk.")
@click.option("--overwrite", is_flag=True, help="Replace FILE if it exists.")
@click.option(
    "--rotate-mb",
    type=click.IntRange(1),
    default=2000,
    show_default=True,
    help="In a folder, start a new file at this size, or after an hour.",
)
@click.option("--keep-mb", type=click.IntRange(1), help="In a folder, delete the oldest recordings beyond this size.")
@click.option(
    "--reserve-mb",
    type=click.IntRange(0),
    help="The free disk that recordings and clips leave.  [default: 1000, or a twentieth of a smaller disk]",
)
@click.option("--events", metavar="DIR", type=Path, help="Keep a log of events here, with snapshots and clips.")
@click.option("--no-clips", is_flag=True, help="Keep no clip of each visit in --events.")
@click.option(
    "--budget-mb",
    type=click.IntRange(1),
    default=1000,
    show_default=True,
    help="The most disk that --events may take; the oldest go first.",
)
@security_options
def command(
    file: str | None,
    frames: tuple[str, ...],
    results: tuple[str, ...],
    no_frames: bool,
    cameras: tuple[str, ...],
    parts: tuple[str, ...],
    jpeg: int | None,
    overwrite: bool,
    rotate_mb: int,
    keep_mb: int | None,
    reserve_mb: int | None,
    events: Path | None,
    no_clips: bool,
    budget_mb: int,
    security: Security,
) -> None:
    """Record frames and results to the MCAP file FILE, or events to a folder, or both, until stopped.

    If FILE is a folder or ends in a slash, it gets a series of files, each named by the time of its start.
    """
    if not file and not events:
        raise click.UsageError("give a FILE to record to, or --events DIR")
    in_folder = file and (file.endswith(("/", os.sep)) or os.path.isdir(file))
    if keep_mb and not in_folder:
        raise click.UsageError("--keep-mb needs a folder as FILE")
    from salnode.recording.disk import Reserve
    from salnode.recording.events import EventLog
    from salnode.recording.folder import RecordingFolder
    from salnode.recording.recorder import Recorder, Sink
    from salnode.recording.writer import RecordingWriter
    from salnode.wire.endpoints import Endpoint
    from salnode.wire.messages.events import EVENTS
    from salnode.wire.security.keys import check_ahead

    frames = frames if file and not no_frames else ()
    for endpoint in (*frames, *results):
        check_ahead(security, Endpoint.parse(endpoint, bind=False))  # a mistake must not leave an empty file behind
    kinds = [*(["frame"] if frames else []), *(PARTS[part] for part in parts)]
    sinks: dict[Sink, list[bytes]] = {}
    stop, logged = stopping.defer(), None
    reserve = Reserve(None if reserve_mb is None else reserve_mb * 10**6)
    if events:
        log = EventLog(events, budget_mb * 10**6, reserve, clips=not no_clips)
        sinks[log] = [EVENTS, *prefixes(["focus", "preview"], cameras)]
        logged = log.runs()
    if file:
        recording: Sink = (
            RecordingFolder(Path(file), rotate_mb * 10**6, keep_mb and keep_mb * 10**6, jpeg, reserve)
            if in_folder
            else RecordingWriter(Path(file), overwrite, jpeg, reserve)
        )
        sinks[recording] = [*prefixes(kinds, cameras), EVENTS, STATUS]
    with Recorder(sinks) as recorder:
        recorder.listen([*frames, *results], security, stop, cameras, logged)
