"""`salnode view`."""

import logging
import threading
import webbrowser
from pathlib import Path

import click

from salnode.apps.cli.options import security_options
from salnode.apps.viewer import DEFAULT_PORT
from salnode.wire import RESULTS_ENDPOINT
from salnode.wire.security import Security

log = logging.getLogger(__name__)


@click.command()
@click.option(
    "--input",
    "inputs",
    metavar="ENDPOINT",
    multiple=True,
    default=[RESULTS_ENDPOINT],
    show_default=True,
    help="Where a node publishes; repeat it for many nodes.",
)
@click.option("--events", metavar="DIR", type=Path, help="Review the visits in this log of `salnode record --events`.")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=DEFAULT_PORT, show_default=True, help="0 takes a free one."
)
@click.option("--host", default="127.0.0.1", show_default=True, help="Listen here. Beyond loopback, a token is needed.")
@click.option("--token", envvar="SALNODE_TOKEN", show_envvar=True, help="The token; otherwise one is made if needed.")
@click.option("--allow-host", "names", metavar="NAME", multiple=True, help="Another DNS name for this machine.")
@click.option("--open", "open_browser", is_flag=True, help="Open the page in a browser.")
@click.option("--starting", is_flag=True, help="Until a node is first heard, say that it is starting.")
@security_options
def command(
    inputs: tuple[str, ...],
    events: Path | None,
    port: int,
    host: str,
    token: str | None,
    names: tuple[str, ...],
    open_browser: bool,
    starting: bool,
    security: Security,
) -> None:
    """Watch and tune nodes in a browser."""
    from salnode.apps.viewer.access import Access
    from salnode.apps.viewer.server import ViewerOptions, serve

    def announce(url: str) -> None:
        # A token that the user chose may be a lasting secret, so it stays out of the log.
        log.info("ready: open %s", f"{url.partition('=')[0]}=YOUR-TOKEN" if token else url)
        if open_browser:
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()

    serve(ViewerOptions(inputs, security, Access(host, token, names), port, events, starting), announce)
