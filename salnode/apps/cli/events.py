"""`salnode events`."""

import re
from datetime import datetime, time, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import msgspec

from salnode.kinds import KINDS

if TYPE_CHECKING:
    from salnode.recording.visits import Visit

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def _moment(_: click.Context, __: click.Parameter, text: str | None) -> datetime | None:
    if text is None:
        return None
    now = datetime.now()
    try:
        if ago := re.fullmatch(r"([0-9]+(?:\.[0-9]+)?)([smhdw])", text):
            return now.astimezone() - timedelta(**{_UNITS[ago[2]]: float(ago[1])})
        if text in ("today", "yesterday"):
            return datetime.combine(now - timedelta(days=text == "yesterday"), time()).astimezone()
        return datetime.fromisoformat(re.sub("Z$", "+00:00", text)).astimezone()
    except ValueError, OverflowError:
        raise click.BadParameter(f"{text!r} is not like 2h, 7d, today, 2030-05-06 or 2030-05-06T18:30") from None


@click.command()
@click.argument("folder", type=click.Path(path_type=Path))
@click.option("--camera", "cameras", metavar="NAME", multiple=True, help="Only this camera; repeatable.")
@click.option("--kind", "kinds", type=click.Choice(KINDS), multiple=True, help="Only this kind; repeatable.")
@click.option("--zone", "zones", metavar="NAME", multiple=True, help="Only visits to this zone; repeatable.")
@click.option("--alerts", "alerts_only", is_flag=True, help="Only visits that raised an alert.")
@click.option("--since", metavar="TIME", callback=_moment, help="Like 2h, 7d, today, or a local 2030-05-06T18:30.")
@click.option("--until", metavar="TIME", callback=_moment, help="Only visits that began before this.")
@click.option("--last", "limit", metavar="N", type=click.IntRange(1, 10**9), help="Only the newest N.")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON line for each, with paths relative to FOLDER.")
def command(folder: Path, as_json: bool, **filters: Any) -> None:
    """List the visits in the event log that `salnode record --events FOLDER` keeps, oldest first."""
    from salnode.recording.segments import logs_in
    from salnode.recording.visits import VisitIndex

    if not (folder.is_dir() and any(map(Path.exists, logs_in(folder).values()))):
        raise ValueError(f"{folder} is not a folder with an event log")
    (index := VisitIndex(folder)).refresh()
    visits = index.visits(**filters)[::-1]
    if as_json:
        click.echo(msgspec.json.Encoder().encode_lines(visits), nl=False)
    elif visits:
        rows = [("START", "SECONDS", "CAMERA", "KIND", "ZONES", "NOTES", "FILES")]
        rows += [_row(visit, folder) for visit in visits]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        click.echo("\n".join("  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows))
    else:
        click.echo("no visits", err=True)
    if index.skipped:
        click.echo(f"lines of the log that could not be read: {index.skipped}", err=True)


def _row(visit: Visit, folder: Path) -> tuple[str, str, str, str, str, str, str]:
    return (
        f"{visit.start.astimezone():%Y-%m-%d %H:%M:%S}",
        f"{(visit.end - visit.start).total_seconds():.1f}" if visit.end else "open",
        _printable(visit.camera),
        _printable(visit.kind),
        _printable(",".join(visit.zones)) or "-",
        ",".join(note for note in ("alert", "rested", "removed") if getattr(visit, note)) or "-",
        " ".join(str(folder / name) for name in (visit.snapshot, visit.clip) if name) or "-",
    )


def _printable(name: str) -> str:
    """A name must not steer the terminal, or start a line."""
    return name if name.isprintable() else repr(name)
