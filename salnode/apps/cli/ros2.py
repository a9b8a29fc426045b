"""`salnode ros2`."""

import threading
from contextlib import ExitStack
from pathlib import Path

import click

from salnode.apps.cli.options import security_options
from salnode.settings import PRESETS, chosen_settings
from salnode.system import stopping
from salnode.wire import FRAMES_ENDPOINT, RESULTS_ENDPOINT
from salnode.wire.security import Security


class _WithRosArguments(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """All from `--ros-args` on is ROS's."""
        start = args.index("--ros-args") if "--ros-args" in args else len(args)
        left = super().parse_args(ctx, args[:start])
        ctx.params["ros_arguments"] = args[start:]
        return left


@click.command(
    cls=_WithRosArguments, options_metavar="[OPTIONS] [--ros-args ...]", context_settings={"show_default": True}
)
@click.option("--name", metavar="NAME", default="camera", help="The camera's name in results.")
@click.option("--frames", metavar="ENDPOINT", default=FRAMES_ENDPOINT, help="Where frames go to the node.")
@click.option("--results", metavar="ENDPOINT", default=RESULTS_ENDPOINT, help="Where the node publishes results.")
@click.option("--node/--no-node", "own_node", default=True, help="Start a node too, or use one that runs elsewhere.")
@click.option("--preset", metavar="NAME", help=f"Start the node from this preset: {', '.join(PRESETS)}.")
@click.option("--config", metavar="FILE", type=click.Path(path_type=Path), help="A TOML file of the node's settings.")
@click.option("--set", "assignments", metavar="KEY=VALUE", multiple=True, help="Change one setting; repeatable.")
@security_options
def command(
    name: str,
    frames: str,
    results: str,
    own_node: bool,
    preset: str | None,
    config: Path | None,
    assignments: tuple[str, ...],
    security: Security,
    ros_arguments: list[str],
) -> None:
    """Run the node on ROS 2 topics: image, camera_info, depth and orientation in; gaze, path and masks out.

    \b
      salnode ros2 --ros-args -r image:=/camera/image_raw -p gaze.dwell_s:=2
    """
    if not own_node and (preset or config or assignments):
        raise click.UsageError("with --no-node, give settings to that node, or as ROS parameters")
    settings = chosen_settings(preset, config, assignments)
    try:
        from salnode.apps.ros2.bridge import Bridge, ros_node
    except ImportError as error:
        raise ValueError(
            f"this needs ROS 2 ({error}): source its setup.bash, and install salnode for the Python that it uses"
        ) from None
    from salnode.apps.launcher.supervisor import Program, Supervisor

    with ExitStack() as stack:
        bridge = Bridge(stack, stack.enter_context(ros_node(ros_arguments)), settings, name, frames, results, security)
        stop = stopping.defer()
        if own_node:
            given = {"input": frames, "output": results, "preset": preset, "config": config, "keys": security.keys}
            flags = [f"--{flag}={value}" for flag, value in given.items() if value is not None]
            flags += [*(f"--set={one}" for one in assignments), *["--insecure"] * security.insecure]
            supervising = threading.Thread(target=Supervisor([Program("node", ["run", *flags])]).run)
            supervising.start()
            stack.callback(supervising.join)
            stack.callback(stop.set)
        bridge.spin(stop)
