"""The two ends of a node, for Python programs. Neither loads numba, and only compressing a frame loads OpenCV."""

import logging
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from salnode.arrays import Array
from salnode.result import Event, Result
from salnode.settings import Calibration
from salnode.system.bounded_dict import BoundedDict
from salnode.system.rate_limited_log import RateLimitedLog
from salnode.wire import FRAMES_ENDPOINT, RESULTS_ENDPOINT
from salnode.wire.messages.bodies import Buffer
from salnode.wire.messages.depth import Depth
from salnode.wire.messages.encodings import COMPRESSED
from salnode.wire.messages.events import unpack_event
from salnode.wire.messages.frames import Header, pack_frame, quaternion, raw_encoding, raw_pixels, unpack_frame
from salnode.wire.messages.joining import MAX_CAMERAS, Joiner
from salnode.wire.messages.results import unpack_result
from salnode.wire.messages.status import Status, unpack_status
from salnode.wire.messages.topics import PARTS, STATUS, parse_topic, prefixes, topic
from salnode.wire.security import Security
from salnode.wire.transport.control import Control, reachable_control
from salnode.wire.transport.follower import EventFollower
from salnode.wire.transport.publisher import Publisher
from salnode.wire.transport.receiver import Receiver
from salnode.wire.transport.sockets import Sockets

__all__ = ["Control", "FramePublisher", "Subscriber"]

log = logging.getLogger(__name__)

DEFAULT_PARTS = ("path", "regions", "contours")
MAX_EVENTS = 10_000
_POLL_S = 0.1

_Source = tuple[str, str]
"""A node's endpoint and a camera's name."""


class Subscriber:
    """Each camera's newest result from one or more nodes, with their events and statuses.

    `cameras` names those to listen to (all, by default). `parts` chooses among path, regions, contours, preview
    and crops. A thread keeps receiving, so a slow reader skips frames and never falls behind.
    Events that it misses are fetched from the node, and `lost_events` counts those that could not be. They start
    from the subscriber's own start, or with `past_events` from the oldest that the node has kept.
    Beyond loopback it needs `keys`, a folder from `salnode keys`, or else `insecure`.
    """

    def __init__(
        self,
        endpoints: str | Iterable[str] = RESULTS_ENDPOINT,
        cameras: str | Iterable[str] | None = None,
        parts: str | Iterable[str] = DEFAULT_PARTS,
        *,
        past_events: bool = False,
        keys: str | Path | None = None,
        insecure: bool = False,
    ) -> None:
        self.endpoints, parts = _several(endpoints), _several(parts)
        if not self.endpoints:
            raise ValueError("a subscriber needs at least one endpoint")
        if unknown := [part for part in parts if part not in PARTS]:
            raise ValueError(f"a result has no part called {unknown[0]!r}; choose from {', '.join(PARTS)}")
        kinds = [PARTS[part] for part in parts]
        names = [] if cameras is None else _several(cameras)
        wanted = prefixes(kinds, names)
        self.lost_events = 0
        self._joiners = {endpoint: Joiner(kinds) for endpoint in self.endpoints}
        self._newest: BoundedDict[_Source, tuple[list[Buffer], deque[Event]]] = BoundedDict(MAX_CAMERAS)
        self._early_events: BoundedDict[_Source, deque[Event]] = BoundedDict(MAX_CAMERAS)
        self._events: deque[Event] = deque(maxlen=MAX_EVENTS)
        self._statuses: dict[str, tuple[Status, float]] = {}
        self._unread_statuses: dict[str, Status] = {}
        self._changed = threading.Condition(threading.Lock())
        self._closed = False
        self._limited_log = RateLimitedLog(log)
        self._sockets = Sockets(Security(keys, insecure))
        try:
            receiver = Receiver(self._sockets, self.endpoints, self._limited_log.report, queue=256)
            self._follower = EventFollower(receiver, self._skip, self._lose_events, names, past=past_events)
            receiver.subscribe(wanted)
        except BaseException:
            self._sockets.close()
            raise
        self._thread = threading.Thread(target=self._drain, name="salnode subscriber", daemon=True)
        self._thread.start()

    def receive(self, timeout: float | None = None) -> Result | None:
        """The newest result of the camera whose turn it is; `None` after `timeout` seconds, or once closed.

        Its `events` are all of that camera's since its last result given, also those of skipped frames.
        """
        deadline = None if timeout is None else time.monotonic() + timeout
        while True:
            with self._changed:
                left = None if deadline is None else deadline - time.monotonic()
                if not self._changed.wait_for(lambda: self._newest or self._closed, left) or self._closed:
                    return None
                bodies, events = self._newest.pop(next(iter(self._newest)))
            try:
                return unpack_result(bodies, events)
            except ValueError as error:
                self._limited_log.report(f"skipped a result: {error}")

    def receive_event(self, timeout: float | None = None) -> Event | None:
        """The oldest event not yet taken by this method; `None` after `timeout` seconds, or once closed."""
        with self._changed:
            self._changed.wait_for(lambda: self._events or self._closed, timeout)
            return self._events.popleft() if self._events else None

    def events(self) -> list[Event]:
        """Take every waiting event from the same queue as `receive_event`, oldest first."""
        return list(iter(lambda: self.receive_event(0), None))

    def receive_status(self, timeout: float | None = None) -> Status | None:
        """A node's newest status, if not yet taken by this method; `None` after `timeout` seconds, or once closed."""
        with self._changed:
            self._changed.wait_for(lambda: self._unread_statuses or self._closed, timeout)
            return self._unread_statuses.pop(next(iter(self._unread_statuses))) if self._unread_statuses else None

    @property
    def statuses(self) -> dict[str, Status]:
        """The last status of each node that has been heard, by endpoint."""
        with self._changed:
            return {node: status for node, (status, _) in self._statuses.items()}

    def silence_s(self, node: str | None = None) -> float:
        """Seconds since a node's last status: at most about one while it runs, and infinite before the first."""
        heard = self._statuses.get(node or self.endpoints[0])
        return time.monotonic() - heard[1] if heard else float("inf")

    def control(self, node: str | None = None, timeout: float = 5.0) -> Control:
        """A client for a node's control socket. Ask again after the node restarts, since its port may change."""
        node = node or self.endpoints[0]
        with self._changed:
            heard = self._changed.wait_for(lambda: self._statuses.get(node), timeout)
        if heard is None:
            raise TimeoutError(f"no node spoke at {node} within {timeout:g} s")
        return Control(reachable_control(heard[0].control, node), timeout, **self._sockets.security._asdict())

    def close(self) -> None:
        """Stop receiving, and end any thread's wait."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        self._thread.join()

    def __iter__(self) -> Iterator[Result]:
        return iter(self.receive, None)

    def __enter__(self) -> Subscriber:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _drain(self) -> None:
        with self._sockets:
            while not self._closed:
                for node, message in self._follower.receive(_POLL_S):
                    try:
                        self._take(node, message)
                    except ValueError as error:
                        self._skip(f"a message from {node}: {error}")

    def _skip(self, what: str) -> None:
        self._limited_log.report(f"skipped {what}")

    def _lose_events(self, count: int, node: str) -> None:
        self.lost_events += count
        self._limited_log.report(f"events lost: {count} from {node}, and {self.lost_events} in all")

    def _take(self, node: str, message: list[Buffer]) -> None:
        if len(message) != 2:
            raise ValueError(f"a node's message has 2 parts; got {len(message)}")
        name, body = message
        if name == STATUS:
            status = unpack_status(body)
            with self._changed:
                self._statuses[node] = status, time.monotonic()
                self._unread_statuses[node] = status
                self._changed.notify_all()
            return
        kind, camera = parse_topic(name)
        if kind == "events":
            if event := unpack_event(body):
                self._take_event((node, camera), event)
        elif bodies := self._joiners[node].add(kind, body):
            self._take_frame((node, camera), bodies)

    def _take_event(self, source: _Source, event: Event) -> None:
        """A node sends a frame's events before its parts, so they wait here for their result."""
        self._early_events.setdefault(source, deque(maxlen=MAX_EVENTS)).append(event)
        with self._changed:
            self._events.append(event)
            self._changed.notify_all()

    def _take_frame(self, source: _Source, bodies: list[Buffer]) -> None:
        with self._changed:
            # Replacing a key keeps its place in the dict, which is the camera's place in the queue.
            events = self._newest[source][1] if source in self._newest else deque(maxlen=MAX_EVENTS)
            events.extend(self._early_events.pop(source, ()))
            self._newest[source] = bodies, events
            self._changed.notify_all()


class FramePublisher:
    """Sends one camera's frames to any nodes that listen, and never blocks.

    It binds unless `endpoint` says `connect:`. `encoding` is `raw`, `jpeg` (at `quality`) or `png`.
    Up to `queue` frames wait for a node that is slow to take them; later ones are lost.
    `keys` and `insecure` are as for a `Subscriber`.
    """

    def __init__(
        self,
        endpoint: str = FRAMES_ENDPOINT,
        camera: str = "camera",
        *,
        encoding: str = "raw",
        quality: int = 90,
        calibration: Calibration | None = None,
        queue: int = 8,
        keys: str | Path | None = None,
        insecure: bool = False,
    ) -> None:
        if encoding not in ("raw", *COMPRESSED):
            raise ValueError(f"the encoding is raw, jpeg or png; got {encoding!r}")
        if not 1 <= quality <= 100:
            raise ValueError(f"the quality is 1 to 100; got {quality}")
        topic("frame", camera)  # refuses a bad name now, not at the first frame
        self.camera, self.encoding, self.quality, self.calibration = camera, encoding, quality, calibration
        self._next_seq: dict[str, int] = {}
        self._sockets = Sockets(Security(keys, insecure))
        try:
            self._publisher = Publisher(self._sockets, endpoint, queue=queue)
        except BaseException:
            self._sockets.close()
            raise
        self.endpoint = self._publisher.address

    def send(
        self,
        image: Array,
        stamp_ns: int | None = None,
        *,
        seq: int | None = None,
        meta: dict[str, Any] | None = None,
        camera: str | None = None,
        calibration: Calibration | None = None,
        depth_m: Array | None = None,
        depth_mm: Array | None = None,
        orientation: Sequence[float] | None = None,
    ) -> int:
        """Send a copy of a grey, BGR or BGRA picture of 8 or 16 bits, and give its `seq`.

        The stamp defaults to the time of the call, `seq` to one more than the last, and the rest to the publisher's.
        `depth_m` and `orientation` are as for `Pipeline.process`; `depth_mm`, uint16 millimetres, is half the bytes.
        """
        stamp_ns = time.time_ns() if stamp_ns is None else stamp_ns
        camera = self.camera if camera is None else camera
        encoding, depth = raw_encoding(image), Depth.of(depth_m, depth_mm)
        height, width = image.shape[:2]
        turn = None if orientation is None else quaternion(orientation)
        if depth:
            depth.check(width, height)
        seq = self._next_seq.get(camera, 0) if seq is None else seq
        self._next_seq[camera] = seq + 1
        if not self.has_listener(camera):
            return seq
        pixels: Buffer
        if self.encoding == "raw":
            pixels = raw_pixels(image)
        else:
            from salnode.wire.messages.pixels import compress

            encoding, pixels = self.encoding, compress(image, self.encoding, self.quality)
        lens = calibration or self.calibration
        header = Header(seq, stamp_ns, encoding, width, height, meta=meta, calibration=lens, orientation=turn)
        self._publish(camera, header, pixels, depth)
        return seq

    def send_encoded(
        self, header: Header, pixels: Buffer, camera: str | None = None, depth: Depth | None = None
    ) -> None:
        """Send pixels that are already in the header's encoding. What a node would reject raises `ValueError`."""
        self._publisher.subscriptions()  # lets ZeroMQ learn that its queues have room again
        self._publish(self.camera if camera is None else camera, header, memoryview(pixels).cast("B"), depth)

    def has_listener(self, camera: str | None = None) -> bool:
        """Whether a frame sent now would go anywhere."""
        return topic("frame", self.camera if camera is None else camera).startswith(self._publisher.subscriptions())

    def wait_for_listener(self, timeout: float | None = None, camera: str | None = None) -> bool:
        """Wait up to `timeout` seconds until `has_listener`, for a sender whose first frame matters."""
        started = time.monotonic()
        while not self.has_listener(camera):
            if timeout is not None and time.monotonic() - started >= timeout:
                return False
            time.sleep(0.02)
        return True

    def close(self) -> None:
        """Give queued frames a moment to leave, and free the port."""
        self._publisher.close()
        self._sockets.close()

    def __enter__(self) -> FramePublisher:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _publish(self, camera: str, header: Header, pixels: Buffer, depth: Depth | None) -> None:
        message = pack_frame(camera, header, pixels, depth)
        unpack_frame(message)
        self._publisher.send([message])


def _several(names: str | Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(dict.fromkeys(names))
