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
@click.option("--look-for", metavar="ID", type=int, help="Prefer things that look like this track.")
@click.option("--hold", metavar="ID", type=int, help="Keep the gaze on this track.")
@click.option("--dismiss", metavar="ID", type=int, help="Take this track off the path.")
@click.option("--release", is_flag=True, help="Undo --look-for, --hold and --dismiss.")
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
    release: bool,
    camera: str | None,
    show_all: bool,
    timeout: float,
    security: Security,
    **tracks: int | None,
) -> None:
    """Change a running node's settings, or steer it. Prints the settings then in force, as TOML.

    \b
      salnode set
      salnode set weights.contrast=2 contours.threshold=1.5
      salnode set --hold 12 --camera front

    A bad value is refused with the reason, and changes nothing.
    """
    from salnode.wire.transport.control import Control, hue_preference

    changes = Settings.load(config, preset).to_mapping() if config else {"preset": preset} if preset else {}
    changes |= {} if prefer_hue is None else hue_preference(prefer_hue)
    changes |= {key: _with_file_read(key, value) for key, value in parse_assignments(assignments).items()}
    steering = {op: track for op, track in tracks.items() if track is not None}
    if changes and (steering or release):
        raise click.UsageError("change settings and steer in separate commands, so that each is all or nothing")
    if camera is not None and not (steering or release):
        raise click.UsageError("--camera goes with steering; one camera's settings are cameras.NAME.KEY=VALUE")
    if len(steering) > 1:
        raise click.UsageError("choose one of --look-for, --hold and --dismiss")

    reach = Control if control else Control.find
    remote = reach(control or node, timeout, **security._asdict())
    if release:
        remote.release(camera)
    for op, track in steering.items():
        remote.request(op, id=track, camera=camera)
    if not (steering or release):
        settings = remote.set(changes) if changes else remote.get()
        click.echo(_every_setting(settings) if show_all else settings.to_toml(), nl=False)


def _with_file_read(key: str, value: Any) -> Any:
    """A node opens no file for a request, so a calibration travels as its values."""
    return Calibration.load(value) if key.endswith(".calibration") and isinstance(value, str) else value


def _every_setting(settings: Settings) -> str:
    """As TOML, which has no way to write `None`."""

    def without_none(table: dict[str, Any]) -> dict[str, Any]:
        kept = {key: value for key, value in table.items() if value is not None}
        return {key: without_none(value) if isinstance(value, dict) else value for key, value in kept.items()}

    return msgspec.toml.encode(without_none(settings.to_mapping())).decode()
