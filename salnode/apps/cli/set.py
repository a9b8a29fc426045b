"""`salnode set`."""

from pathlib import Path
from typing import Any

import click
import msgspec

from salnode.apps.cli.options import security_options
from salnode.settings import PRESETS, Calibration, Settings, parse_assignments
from salnode.wire import RESULTS_ENDPOINT
from salnode.wire.security import Security


@click.command(context_settings={"show_default": True})
@click.argument("assignments", metavar="[KEY=VALUE]...", nargs=-1)
@click.option("--input", "node", metavar="ENDPOINT", default=RESULTS_ENDPOINT, help="The node's output.")
@click.option("--control", metavar="ENDPOINT", help="The node's control socket, to save waiting for its status.")
@click.option("--preset", metavar="NAME", help=f"Start again from this preset: {', '.join(PRESETS)}.")
@click.option("--config", metavar="FILE", type=click.Path(path_type=Path), help="Apply a TOML file of settings.")
@click.option("--prefer-hue", metavar="DEGREES", type=float, help="Make this hue important.")
@click.option("--look-for", metavar="ID|PICTURE", help="Prefer things that look like this track, or this picture.")
@click.option("--hold", metavar="ID|X,Y,W,H", help="Keep the gaze on this track, or on what is in this box.")
@click.option("--dismiss", metavar="ID", type=int, help="Take this track off the path.")
@click.option(
    "--release",
    metavar="[WHAT]",
    is_flag=False,
    flag_value="all",
    help="Undo those three; or only `look-for`, `hold`, `dismiss`, or the dismissal of one id.",
)
@click.option("--camera", metavar="NAME", help="The camera to steer, if the node has several.")
@click.option("--all", "show_all", is_flag=True, help="Print every setting, not only what differs from the preset.")
@click.option("--timeout", metavar="SECONDS", type=click.FloatRange(0.01, 3600), default=5.0, help="How long to wait.")
@security_options
def command(
    assignments: tuple[str, ...],
    node: str,
    control: str | None,
    preset: str | None,
    config: Path | None,
    prefer_hue: float | None,
    look_for: str | None,
    hold: str | None,
    dismiss: int | None,
    release: str | None,
    camera: str | None,
    show_all: bool,
    timeout: float,
    security: Security,
) -> None:
    """Change a running node's settings, or steer it. Prints the settings then in force, as TOML.

    \b
      salnode set
      salnode set weights.contrast=2 contours.threshold=1.5
      salnode set --hold 12 --camera front
      salnode set --look-for mug.png

    A bad value is refused with the reason, and changes nothing.
    """
    from salnode.wire.transport.control import Control, hue_preference

    changes = Settings.load(config, preset).to_mapping() if config else {"preset": preset} if preset else {}
    changes |= {} if prefer_hue is None else hue_preference(prefer_hue)
    changes |= {key: _with_file_read(key, value) for key, value in parse_assignments(assignments).items()}
    steering = [one for one in (look_for, hold, dismiss) if one is not None]
    if changes and (steering or release):
        raise click.UsageError("change settings and steer in separate commands, so that each is all or nothing")
    if camera is not None and not (steering or release):
        raise click.UsageError("--camera goes with steering; one camera's settings are cameras.NAME.KEY=VALUE")
    if len(steering) > 1:
        raise click.UsageError("choose one of --look-for, --hold and --dismiss")

    sought = None if look_for is None else _sought(look_for)
    held = None if hold is None else _held(hold)
    reach = Control if control else Control.find
    remote = reach(control or node, timeout, **security._asdict())
    if release:
        what = int(release) if release.isdecimal() else release.replace("-", "_")
        remote.release(camera, what=None if what == "all" else what)
    if sought and not remote.look_for(camera=camera, **sought):
        click.echo("The search begins with the camera's first frame.", err=True)
    if held:
        click.echo(remote.hold(camera=camera, **held))
    if dismiss is not None:
        remote.dismiss(dismiss, camera)
    if not (steering or release):
        settings = remote.set(changes) if changes else remote.get()
        click.echo(_every_setting(settings) if show_all else settings.to_toml(), nl=False)


def _sought(text: str) -> dict[str, Any]:
    if text.isdecimal():
        return {"id": int(text)}
    from salnode.wire.messages.examples import unpack_example

    return {"image": unpack_example(Path(text).read_bytes())}


def _held(text: str) -> dict[str, Any]:
    try:
        return {"box": [float(number) for number in text.split(",")]} if text.count(",") == 3 else {"id": int(text)}
    except ValueError:
        raise click.UsageError(f"--hold takes an id, or a box as X,Y,WIDTH,HEIGHT; got {text!r}") from None


def _with_file_read(key: str, value: Any) -> Any:
    """A node opens no file for a request, so a calibration travels as its values."""
    return Calibration.load(value) if key.endswith(".calibration") and isinstance(value, str) else value


def _every_setting(settings: Settings) -> str:
    """As TOML, which has no way to write `None`."""

    def without_none(table: dict[str, Any]) -> dict[str, Any]:
        kept = {key: value for key, value in table.items() if value is not None}
        return {key: without_none(value) if isinstance(value, dict) else value for key, value in kept.items()}

    return msgspec.toml.encode(without_none(settings.to_mapping())).decode()
