"""`salnode echo`."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any

import click
import msgspec

from salnode.apps.cli.options import security_options
from salnode.system import stopping
from salnode.wire import RESULTS_ENDPOINT
from salnode.wire.messages.topics import PARTS
from salnode.wire.security import Security

if TYPE_CHECKING:
    from salnode.client import Subscriber
    from salnode.result import Result

log = logging.getLogger(__name__)

_HINT_AFTER_S = 3.0


@click.command(context_settings={"show_default": True})
@click.option(
    "--input",
    "inputs",
    metavar="ENDPOINT",
    multiple=True,
    default=[RESULTS_ENDPOINT],
    help="A node's output; repeatable.",
)
@click.option("--camera", "cameras", metavar="NAME", multiple=True, help="Only this camera; repeatable.")
@click.option(
    "--part",
    "parts",
    type=click.Choice(list(PARTS)),
    multiple=True,
    default=["path"],
    help="What to print; repeatable.",
)
@click.option("--events", is_flag=True, help="Print events instead of results.")
@click.option("--past", is_flag=True, help="With --events, begin with those that the node has kept.")
@click.option("--status", is_flag=True, help="Print the nodes' statuses instead of results.")
@click.option("-n", "--count", metavar="N", type=click.IntRange(1), help="Stop after this many lines.")
@click.option("--timeout", metavar="SECONDS", type=click.FloatRange(0), help="Fail after this long without a line.")
@security_options
def command(
    inputs: tuple[str, ...],
    cameras: tuple[str, ...],
    parts: tuple[str, ...],
    events: bool,
    past: bool,
    status: bool,
    count: int | None,
    timeout: float | None,
    security: Security,
) -> None:
    """Print each camera's newest results as JSON lines."""
    if events and status:
        raise click.UsageError("choose one of --events and --status")
    if past and not events:
        raise click.UsageError("--past needs --events")
    from salnode.client import Subscriber

    encoder = msgspec.json.Encoder(enc_hook=lambda array: array.tolist())
    parts = () if events or status else parts
    with Subscriber(inputs, cameras, parts, past_events=past, **security._asdict()) as subscriber:
        receive = subscriber.receive_status if status else subscriber.receive_event if events else subscriber.receive
        stop = stopping.defer()  # so that no line is cut short
        threading.Thread(target=_close_on, args=(stop, subscriber), daemon=True).start()
        for item in islice(_received(receive, subscriber, timeout), count):
            click.echo(encoder.encode(item if events or status else _line(item, parts)))


def _close_on(stop: threading.Event, subscriber: Subscriber) -> None:
    stop.wait()
    subscriber.close()


def _received(receive: Callable[[float], Any], subscriber: Subscriber, timeout: float | None) -> Iterator[Any]:
    """Whatever `receive` gives, with a hint in the log when a silence has an evident cause."""
    last_s, hinted = time.monotonic(), None
    while not stopping.requested.is_set():
        left_s = float("inf") if timeout is None else last_s + timeout - time.monotonic()
        if (item := receive(min(left_s, _HINT_AFTER_S))) is not None:
            yield item
            last_s, hinted = time.monotonic(), None
        elif stopping.requested.is_set():
            return
        elif left_s <= _HINT_AFTER_S:
            raise TimeoutError(f"nothing arrived for {timeout:g} s: {_why_silent(subscriber)}")
        elif (hint := _why_silent(subscriber)) != hinted:
            log.info("waiting: %s", hint)
            hinted = hint


def _why_silent(subscriber: Subscriber) -> str:
    live = [status for node, status in subscriber.statuses.items() if subscriber.silence_s(node) < _HINT_AFTER_S]
    if not live:
        return f"no node is heard at {' or '.join(subscriber.endpoints)}"
    cameras = [name for status in live for name, camera in status.cameras.items() if not camera.lost]
    return f"the live cameras are {', '.join(map(repr, cameras))}" if cameras else "the node is getting no frames"


def _line(result: Result, parts: tuple[str, ...]) -> dict[str, Any]:
    from salnode.wire.messages.results import FRAME_FIELDS, PART_FIELDS

    keys = [*FRAME_FIELDS, "events", *(key for part in parts for key in PART_FIELDS[part])]
    return {key: getattr(result, key) for key in keys}
