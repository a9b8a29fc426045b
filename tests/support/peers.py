"""The other ends of a node, written with plain pyzmq and msgpack as a stranger would, and scenes to send it."""

import itertools
import threading
import time

import cv2
import msgpack
import numpy as np
import zmq

from tests.support.processes import DEADLINE_S

RED, BLUE = (30, 30, 220), (220, 60, 30)


def discs(*spots, size=(320, 240)):
    """Grey, with a disc for each (x, y, colour); by default a red one at (200, 90)."""
    image = np.full((size[1], size[0], 3), 128, np.uint8)
    for x, y, colour in spots or [(200, 90, RED)]:
        cv2.circle(image, (x, y), size[1] // 9, colour, -1)
    return image


def frame_message(image, camera="front", seq=0, **changes):
    height, width = image.shape[:2]
    header = {"v": 1, "seq": seq, "stamp_ns": time.time_ns(), "encoding": "bgr8", "width": width, "height": height}
    return [f"frame/{camera}/".encode(), msgpack.packb(header | changes), image.tobytes()]


class Plain:
    """One socket with its own context, so that closing frees the port."""

    def __init__(self, kind, endpoint, bind, **options):
        self.socket = zmq.Context().socket(kind)
        for name, value in {"linger": 0, "rcvtimeo": DEADLINE_S * 1000, **options}.items():
            setattr(self.socket, name, value)
        (self.socket.bind if bind else self.socket.connect)(endpoint)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.context.destroy()


class PlainPublisher(Plain):
    def __init__(self, endpoint, bind=True):
        super().__init__(zmq.XPUB, endpoint, bind)

    def wait_for_subscriptions(self, count=1):
        """The next prefixes that anyone subscribes to."""
        notices = (notice[1:] for notice in iter(self.socket.recv, None) if notice[0] == 1)
        return set(itertools.islice(notices, count))

    def send(self, parts):
        self.socket.send_multipart(parts)


class PlainSubscriber(Plain):
    def __init__(self, endpoint, *prefixes, **options):
        super().__init__(zmq.SUB, endpoint, False, **options)
        for prefix in prefixes:
            self.socket.subscribe(prefix)

    def next(self, prefix="", where=lambda body: True):
        """The body of the next message that has this topic and passes this test."""
        deadline = time.monotonic() + DEADLINE_S
        while True:
            topic, packed = self.socket.recv_multipart()
            body = msgpack.unpackb(packed, max_ext_len=0)
            if topic.decode().startswith(prefix) and where(body):
                return body
            assert time.monotonic() < deadline, f"no such {prefix} message; the last was {topic} {body}"


class Repeating:
    """Calls `action` in a thread, with a pause between calls, until the `with` block ends."""

    def __init__(self, action, pause_s=0.04):
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._run, args=(action, pause_s))

    def _run(self, action, pause_s):
        while not self._done.wait(pause_s):
            action()

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._done.set()
        self._thread.join()


def first(receive, where=lambda item: True):
    """The first thing from one of a `Subscriber`'s receiving methods that passes a test."""
    deadline = time.monotonic() + DEADLINE_S
    while True:
        item = receive(max(0, deadline - time.monotonic()))
        assert item is not None, "nothing arrived"
        if where(item):
            return item
        assert time.monotonic() < deadline, f"the last was {item}"
