"""`salnode health`."""

import time

import click

from salnode.apps.cli.options import security_options
from salnode.wire import RESULTS_ENDPOINT
from salnode.wire.messages.status import Status
from salnode.wire.security import Security


@click.command(context_settings={"show_default": True})
@click.option("--input", "node", metavar="ENDPOINT", default=RESULTS_ENDPOINT, help="The node's output.")
@click.option("--camera", "cameras", metavar="NAME", multiple=True, help="Also require its results; repeatable.")
@click.option("--timeout", metavar="SECONDS", type=click.FloatRange(0.01, 3600), default=5.0, help="How long to wait.")
@click.option(
    "--stuck-after",
    metavar="SECONDS",
    type=click.FloatRange(0.01),
    default=10.0,
    help="The time on one frame after which a worker is stuck.",
)
@security_options
def command(node: str, cameras: tuple[str, ...], timeout: float, stuck_after: float, security: Security) -> None:
    """Exit with status 0 if the node is ready and no worker is stuck; otherwise with 1, and the reason."""
    from salnode.wire.transport.control import statuses

    missing, stuck_s, heard = set(cameras), 0.0, False
    for status in statuses(node, time.monotonic() + timeout, security):
        missing -= {name for name, camera in status.cameras.items() if camera.fps}
        stuck_s, heard = status.busy_s if status.busy_s > stuck_after else 0.0, True
        if not (missing or stuck_s):
            click.echo(f"healthy: {_summary(status)}")
            return
    if not heard:
        raise TimeoutError(f"no node spoke at {node} within {timeout:g} s")
    if stuck_s:
        raise TimeoutError(f"a worker has been on one frame for {stuck_s:.1f} s")
    raise TimeoutError(f"no results within {timeout:g} s for {', '.join(map(repr, sorted(missing)))}")


def _summary(status: Status) -> str:
    live = sum(not camera.lost for camera in status.cameras.values())
    return f"up {status.uptime_s:.0f} s; live cameras {live}, processed {status.processed}, rejected {status.rejected}"
