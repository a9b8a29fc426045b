"""`salnode demo`."""

import os
import socket
import sys
import tempfile

import click

from salnode.apps.cli import load_command
from salnode.apps.cli.options import security_options
from salnode.apps.viewer import DEFAULT_PORT
from salnode.settings import PRESETS
from salnode.wire import RESULTS_ENDPOINT
from salnode.wire.endpoints import Endpoint
from salnode.wire.security import Security

LOG_BUDGET_MB = 200


# click would quote a stray argument, which may be a URL with its password.
@click.command(context_settings={"allow_extra_args": True})
@click.argument("source", default="demo")
@click.option("--preset", type=click.Choice(list(PRESETS)), default="default", help="The node's preset.")
@click.option("--port", type=click.IntRange(0, 65535), help=f"The viewer's; by default {DEFAULT_PORT} if it is free.")
@click.option("--output", metavar="ENDPOINT", help=f"For results; by default {RESULTS_ENDPOINT} if it is free.")
@click.option("--open/--no-open", "open_browser", default=None, help="Open a browser; by default, on a desktop.")
@security_options
def command(
    source: str, preset: str, port: int | None, output: str | None, open_browser: bool | None, security: Security
) -> None:
    """Run a camera, the node and the viewer, and show the result in a browser.

    The camera is a generated scene, or SOURCE: anything that `salnode camera` takes, such as 0 for a webcam.
    Visits are kept, with their clips, in a temporary log that is deleted at the end.
    """
    if click.get_current_context().args:
        raise click.UsageError("give one SOURCE, in quotes if it has spaces")
    from salnode.apps.launcher.plan import VERSION, plan
    from salnode.apps.launcher.supervisor import Supervisor

    frames = f"tcp://127.0.0.1:{_free_port()}"
    results = output or f"tcp://127.0.0.1:{_free_port(int(Endpoint.parse(RESULTS_ENDPOINT, bind=True).port))}"
    camera = {"source": "demo-visits", "name": "demo"} if source == "demo" else {"source": source}
    with tempfile.TemporaryDirectory(prefix="salnode-demo-", ignore_cleanup_errors=True) as events:
        document = {
            "version": VERSION,
            **{key: value for key, value in security._asdict().items() if value is not None},
            "camera": {**camera, "output": frames, "loop": True},
            "node": {"input": frames, "output": results, "preset": preset},
            "recorder": {"input": results, "events": events, "budget_mb": LOG_BUDGET_MB},
            "viewer": {
                "input": results,
                "events": events,
                "starting": True,
                "port": _free_port(DEFAULT_PORT) if port is None else port,
                "open": _at_a_desktop() if open_browser is None else open_browser,
            },
        }
        if not Supervisor(plan(document, load_command), restart=False).run():
            sys.exit(1)


def _free_port(preferred: int = 0) -> int:
    try:
        probe = socket.create_server(("127.0.0.1", preferred))
    except OSError:
        probe = socket.create_server(("127.0.0.1", 0))
    with probe:
        return int(probe.getsockname()[1])


def _at_a_desktop() -> bool:
    """Without a display, Python would open a text browser over the log."""
    has_display = sys.platform != "linux" or "DISPLAY" in os.environ or "WAYLAND_DISPLAY" in os.environ
    return has_display and sys.stderr.isatty()
