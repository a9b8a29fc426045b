"""Run a page's Python blocks as one program: `python -m tests.support.page_runner PAGE FRAMES RESULTS`.

The two endpoints stand in for the default ports, on whatever host a block names, and where it names none.
"""

import re
import sys
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import salnode.wire
from tests.support.pages import blocks
from tests.support.processes import DEADLINE_S, free_endpoint

RESULTS, EVENTS = 20, 2


def closing_after(limit, receive):
    """End a subscriber's endless loop once its body has run `limit` times."""

    def limited(subscriber, timeout=None):
        given = vars(subscriber).setdefault("given", [])
        if given.count(receive) == limit:
            subscriber.close()
            if given.count(None) > 10:  # a loop that takes `None` for a timeout
                raise Finished
            given.append(None)
            return None
        item = receive(subscriber, DEADLINE_S if timeout is None else timeout)
        assert item or timeout is not None, f"nothing came for {DEADLINE_S} s"
        given += [receive] if item else []
        return item

    return limited


class Finished(BaseException):
    """A block's loop has run long enough."""


def main(page, frames, results):
    by_port = defaultdict(free_endpoint, {"5555": frames, "5556": results})
    salnode.wire.FRAMES_ENDPOINT, salnode.wire.RESULTS_ENDPOINT = frames, results
    subscriber = salnode.Subscriber
    subscriber.receive = closing_after(RESULTS, subscriber.receive)
    subscriber.receive_event = closing_after(EVENTS, subscriber.receive_event)
    names = {"__name__": "__main__"}
    for block in blocks("python", pages=[Path(page)]):
        source = "\n" * (block.line - 1) + block.text  # so that a traceback quotes the page
        source = re.sub(r"tcp://[^:\s]+:(\d+)", lambda match: by_port[match[1]], source)
        source = source.replace("VideoCapture(0)", "VideoCapture('webcam.avi')")
        with suppress(Finished):
            exec(compile(source, page, "exec"), names)


if __name__ == "__main__":
    main(*sys.argv[1:])
