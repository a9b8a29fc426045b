"""`salnode launch`."""

import os
from pathlib import Path

import click

from salnode.apps.cli import load_command


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--check", is_flag=True, help="Check the file, and start nothing.")
def command(file: Path, check: bool) -> None:
    """Start the cameras, nodes, viewer, recorder and notifier of a launch file, and restart any that crashes."""
    from salnode.apps.launcher.plan import plan
    from salnode.apps.launcher.supervisor import Supervisor
    from salnode.settings import read_toml

    document, path = read_toml(file), file.resolve()
    os.chdir(file.parent)  # the file's paths are relative to it
    try:
        programs = plan(document, load_command, path)
    except ValueError as error:
        raise ValueError(f"{file}: {error}") from None
    if check:
        click.echo(f"{file} is valid: {', '.join(program.label for program in programs)}")
    else:
        Supervisor(programs).run()
