"""The `salnode` program. Each command is `command` in the module of its name, imported when it is chosen.

A command reports a user's mistake by raising `ValueError` or `OSError`, which becomes one line and status 1.
SIGINT and SIGTERM end it at once, unless it has called `stopping.defer` and watches that flag.
"""

import logging
import sys
from importlib import import_module
from typing import Any

import click

from salnode.system import stopping

COMMANDS = {
    "demo": "Run a camera, the node and the viewer, with no hardware.",
    "run": "Run the node: frames in; focus paths, regions and contours out.",
    "camera": "Publish a device, stream, video, folder or recording.",
    "echo": "Print results as JSON lines.",
    "view": "Watch and tune nodes in a browser.",
    "set": "Show or change a running node's settings, or steer it.",
    "analyze": "Analyse every frame of pictures, folders and videos.",
    "record": "Record frames, results and events.",
    "notify": "Tell an MQTT broker or a webhook of visits.",
    "events": "List the visits in an event log.",
    "launch": "Start and supervise the commands of a launch file.",
    "ros2": "Run the node on ROS 2 topics.",
    "keys": "Make keys, and list who is allowed, for use beyond this machine.",
    "health": "Check a running node, for a supervisor.",
}
# A signal is the normal end of the other commands, but leaves these unfinished.
JOBS = ("analyze", "set", "keys", "health", "events")
INTERRUPTED = 130


def load_command(name: str) -> click.Command:
    """Import one of the `COMMANDS`."""
    command: click.Command = import_module(f"salnode.apps.cli.{name}").command
    command.name = name
    return command


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return load_command(cmd_name) if cmd_name in COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:  # how a job says that it saw the flag, and is unfinished
            ctx.exit(INTERRUPTED)
        except BrokenPipeError:
            raise  # click ends quietly when the reader of our output has gone
        except (ValueError, OSError) as error:
            if ctx.params["verbose"]:
                raise
            raise click.ClickException(str(error)) from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="salnode")
@click.option("-v", "--verbose", is_flag=True, help="Log details, and show where an error came from.")
def program(verbose: bool) -> None:
    """Visual attention for live cameras."""
    logging.basicConfig(stream=sys.stderr, format="%(asctime)s %(levelname)s %(message)s", datefmt="%H:%M:%S")
    logging.getLogger("salnode").setLevel(logging.DEBUG if verbose else logging.INFO)


def main() -> None:
    """Run the command line."""
    chosen = next((word for word in sys.argv[1:] if word in COMMANDS), None)
    stopping.stop_on_signals(INTERRUPTED if chosen in JOBS else 0)
    program(prog_name="salnode")
