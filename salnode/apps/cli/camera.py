"""`salnode camera`."""

import logging
from pathlib import Path

import click

from salnode.apps.cli.options import security_options
from salnode.wire import FRAMES_ENDPOINT
from salnode.wire.security import Security

log = logging.getLogger(__name__)


# click would quote a stray argument, which may be a URL with its password.
@click.command(context_settings={"allow_extra_args": True})
@click.argument("source")
@click.option("--name", help="The camera's name. By default it comes from the source.")
@click.option(
    "--output",
    metavar="ENDPOINT",
    default=FRAMES_ENDPOINT,
    show_default=True,
    help="Listen here. With connect: before it, connect to a node that listens.",
)
@click.option(
    "--fps", metavar="N", type=click.FloatRange(0.001), help="Play a file at this rate, or hold a live camera to it."
)
@click.option("--loop", is_flag=True, help="Play a file or folder for ever.")
@click.option(
    "--topic", "topics", multiple=True, help="Only this topic of a bag, or camera of a recording; repeatable."
)
@click.option(
    "--encoding",
    type=click.Choice(["raw", "jpeg", "png"]),
    default="raw",
    help="Compress frames, for a slow network. By default they go raw, or as a bag or recording holds them.",
)
@click.option("--quality", type=click.IntRange(1, 100), default=90, show_default=True, help="Of JPEG frames.")
@click.option("--calibration", metavar="FILE", type=Path, help="A ROS calibration file, to send with each frame.")
@security_options
def command(
    source: str,
    name: str | None,
    output: str,
    fps: float | None,
    loop: bool,
    topics: tuple[str, ...],
    encoding: str,
    quality: int,
    calibration: Path | None,
    security: Security,
) -> None:
    """Publish SOURCE as a camera.

    SOURCE is `demo`, a device (0 or /dev/video0), an RTSP or HTTP URL, a video, a picture, a folder of pictures,
    a recording or a ROS bag.
    """
    if click.get_current_context().args:
        raise click.UsageError("give one SOURCE, in quotes if it has spaces")
    from salnode.client import FramePublisher
    from salnode.settings import Calibration
    from salnode.sources import open_source
    from salnode.sources.address import without_secrets
    from salnode.sources.base import quieten_opencv
    from salnode.sources.files import printable
    from salnode.sources.playback import default_name, play
    from salnode.system.rate_limited_log import RateLimitedLog

    quieten_opencv()
    shown, limited_log = printable(without_secrets(source)), RateLimitedLog(log)
    optics = Calibration.load(calibration) if calibration else None

    def on_error(problem: str) -> None:
        limited_log.report(f"{shown}: {printable(problem)}")

    camera = default_name(source) if name is None else name
    with FramePublisher(
        output, camera, encoding=encoding, quality=quality, calibration=optics, **security._asdict()
    ) as publisher:
        try:
            opened = open_source(source, on_error, fps, topics)
            log.info("ready: publishing %s at %s", shown, publisher.endpoint)
            sent = play(opened, publisher, on_error, fps, loop, rename=name is not None)
        except ValueError as error:
            raise ValueError(f"{shown}: {error}") from None
    log.info("%s has ended; frames: %d", shown, sent)
