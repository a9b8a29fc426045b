"""Score salnode against people's labels, one JSON line a task. Needs the `evaluate` extra."""

import json
from pathlib import Path

import click
import cv2

from salnode import Settings
from salnode.settings import PRESETS, parse_assignment
from tools.scoring import TASKS, starter
from tools.scoring.common import ignore
from tools.scoring.worst import COUNT, Worst


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("tasks", nargs=-1, type=click.Choice(list(TASKS)))
@click.option("--preset", type=click.Choice(list(PRESETS)), help="Use this preset for every task.")
@click.option("--set", "assignments", multiple=True, metavar="KEY=VALUE", help="Change a setting.")
@click.option("--every", default=1, type=click.IntRange(1), help="Take every Nth picture or sequence.")
@click.option(
    "--worst",
    "sheets",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help=f"Draw each task's {COUNT} worst results in DIR/TASK.jpg.",
)
def evaluate(
    data: Path,
    tasks: tuple[str, ...],
    preset: str | None,
    assignments: tuple[str, ...],
    every: int,
    sheets: Path | None,
) -> None:
    for task in tasks or TASKS:
        score, usual_preset = TASKS[task]
        try:
            settings = Settings.preset(preset or usual_preset)
            for assignment in assignments:
                settings = settings.changed(parse_assignment(assignment))
            if sheets:
                sheets.mkdir(parents=True, exist_ok=True)
            worst = Worst()
            figures = score(data, starter(settings), every, worst.note if sheets else ignore)
            if sheets:
                (sheets / f"{task}.jpg").write_bytes(cv2.imencode(".jpg", worst.sheet())[1].tobytes())
        except (OSError, ValueError) as error:
            raise click.ClickException(f"{task}: {error}") from None
        rounded = {name: round(float(value), 3) for name, value in figures.items()}
        click.echo(json.dumps({"task": task, "preset": settings.preset_name} | rounded))


if __name__ == "__main__":
    evaluate()
