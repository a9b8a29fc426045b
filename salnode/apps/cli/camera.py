"""`salnode camera`."""

import logging
import re
from pathlib import Path

import click

from salnode.apps.cli.options import security_options
from salnode.sources import is_device, open_source
from salnode.sources.modes import FORMATS, Mode
from salnode.wire import FRAMES_ENDPOINT
from salnode.wire.security import Security

log = logging.getLogger(__name__)


def _size(context: click.Context, parameter: click.Parameter, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (found := re.fullmatch(r"([1-9][0-9]{0,4})[xX]([1-9][0-9]{0,4})", text)):
        raise click.BadParameter("write it as 1280x720")
    return int(found[1]), int(found[2])


def _pairs(context: click.Context, parameter: click.Parameter, texts: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in text for text in texts):
        raise click.BadParameter("write it as KEY=VALUE")
    return dict(text.split("=", 1) for text in texts)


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
@click.option("--calibration", metavar="FILE", type=Path, help="A calibration file, to send with each frame.")
@click.option("--size", metavar="WxH", callback=_size, help="A device's frame size.")
@click.option("--rate", metavar="N", type=click.FloatRange(0.001), help="A device's frames a second.")
@click.option("--format", type=click.Choice(list(dict.fromkeys(FORMATS.values()))), help="A device's pixel format.")
@click.option("--list-modes", is_flag=True, help="Print the sizes, rates and formats that a device offers, and end.")
@click.option(
    "--ffmpeg-option",
    "ffmpeg_options",
    metavar="KEY=VALUE",
    multiple=True,
    callback=_pairs,
    help="For opening a live source, such as rtsp_transport=udp; repeatable.",
)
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
    size: tuple[int, int] | None,
    rate: float | None,
    format: str | None,
    list_modes: bool,
    ffmpeg_options: dict[str, str],
    security: Security,
) -> None:
    """Publish SOURCE as a camera.

    SOURCE is `demo`, a device (0 or /dev/video0), an RTSP or HTTP URL, a video, a picture, a folder of pictures,
    a recording, a ROS bag, or - for a stream on standard input.
    """
    if click.get_current_context().args:
        raise click.UsageError("give one SOURCE, in quotes if it has spaces")
    mode = Mode(size, rate, format)
    if (list_modes or any(mode)) and not is_device(source):
        raise click.UsageError("--size, --rate, --format and --list-modes are for devices")
    if list_modes:
        from salnode.sources.device import Device

        click.echo("\n".join(map(str, Device(source, {}, mode).modes())) or "it lists no modes for capturing video")
        return
    from salnode.client import FramePublisher
    from salnode.settings import Calibration
    from salnode.sources.address import without_secrets
    from salnode.sources.base import quieten_opencv
    from salnode.sources.files import printable
    from salnode.sources.playback import default_name, play
    from salnode.system.rate_limited_log import RateLimitedLog

    quieten_opencv()
    shown, limited_log = "standard input" if source == "-" else printable(without_secrets(source)), RateLimitedLog(log)
    optics = Calibration.load(calibration) if calibration else None

    def on_error(problem: str) -> None:
        limited_log.report(f"{shown}: {printable(problem)}")

    camera = default_name(source) if name is None else name
    with FramePublisher(
        output, camera, encoding=encoding, quality=quality, calibration=optics, **security._asdict()
    ) as publisher:
        try:
            calibrated = (optics.width, optics.height) if optics else None
            opened = open_source(
                source, on_error, fps, topics, ffmpeg_options=ffmpeg_options, mode=mode, preferred_size=calibrated
            )
            log.info("ready: publishing %s at %s", shown, publisher.endpoint)
            sent = play(opened, publisher, on_error, fps, loop, rename=name is not None)
        except ValueError as error:
            raise ValueError(f"{shown}: {error}") from None
    log.info("%s has ended; frames: %d", shown, sent)
