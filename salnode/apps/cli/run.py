"""`salnode run`."""

import gc
import os
from pathlib import Path
from typing import Any

import click

from salnode.apps.cli.native_errors import log_native_errors
from salnode.apps.cli.options import security_options, settings_options
from salnode.settings import Settings
from salnode.wire import CONTROL_ENDPOINT, FRAMES_ENDPOINT, RESULTS_ENDPOINT
from salnode.wire.messages.inputs import FORMATS, Input


@click.command(context_settings={"show_default": True})
@click.option(
    "--input",
    "inputs",
    metavar="ENDPOINT",
    multiple=True,
    default=[FRAMES_ENDPOINT],
    help="Where frames come from; repeatable. With bind: before it, any number of cameras can connect. "
    "After it may come ,format=NAME ,name=CAMERA ,rgb or ,bgr for this input alone.",
)
@click.option("--input-format", type=click.Choice(list(FORMATS)), default="salnode", help="What the senders are.")
@click.option("--rgb", is_flag=True, help="The senders' arrays have red first, not blue.")
@click.option("--output", metavar="ENDPOINT", default=RESULTS_ENDPOINT, help="Where results are published.")
@click.option(
    "--control", metavar="ENDPOINT", default=CONTROL_ENDPOINT, help="Where settings are taken; * is any port."
)
@click.option("--camera", "cameras", metavar="NAME", multiple=True, help="Take only this camera; repeatable.")
@settings_options
@click.option("--tuning", metavar="FILE", help="Keep what is tuned live in this file, and start with it next time.")
@click.option("--workers", metavar="N", type=click.IntRange(1, 256), help="Most cores to analyse on.  [default: all]")
@click.option(
    "--lost-after",
    "lost_after_s",
    metavar="SECONDS",
    type=click.FloatRange(0.1),
    default=2.0,
    help="The silence after which a camera is lost. A slow camera is allowed three of its usual gaps.",
)
@security_options
@click.option("--metrics-port", metavar="N", type=click.IntRange(0, 65535), help="Serve Prometheus metrics here.")
@click.option("--metrics-host", metavar="HOST", default="127.0.0.1", help="The address for metrics.")
def command(
    settings: Settings, inputs: tuple[str, ...], input_format: str, rgb: bool, tuning: str | None, **options: Any
) -> None:
    """Run the node: camera frames in; focus paths, regions and contours out."""
    sources = [Input.parse(text, input_format, rgb) for text in inputs]
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # read as numpy loads; its own threads would only spin
    gc.disable()  # until the node is ready, since loading makes much that lasts and little garbage
    from salnode.apps.node.service import NodeOptions, run_node
    from salnode.apps.node.tuning import TuningFile, name_overridden

    log_native_errors()
    if config := click.get_current_context().params["config"]:
        name_overridden(config, settings)
    if tuning:
        file = TuningFile(Path(tuning), settings)
        settings, options["keep_settings"] = file.restore(), file.keep
    run_node(NodeOptions(sources, **options), settings)
