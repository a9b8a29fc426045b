"""Receiving on one thread and writing on another, so that a slow disk costs counted messages and nothing else."""

import logging
import queue
import threading
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

from salnode.recording.disk import DiskFullError
from salnode.system.bounded_dict import BoundedDict
from salnode.system.rate_limited_log import RateLimitedLog
from salnode.wire.messages.bodies import Buffer
from salnode.wire.messages.events import EVENTS
from salnode.wire.messages.frames import unpack_frame
from salnode.wire.messages.joining import MAX_CAMERAS
from salnode.wire.messages.status import unpack_status
from salnode.wire.messages.topics import STATUS, parse_topic
from salnode.wire.security import Security
from salnode.wire.transport.follower import MAX_RUNS, EventFollower, Run
from salnode.wire.transport.receiver import Receiver
from salnode.wire.transport.sockets import Sockets

log = logging.getLogger(__name__)

MAX_BACKLOG_BYTES = 128 << 20
MAX_BACKLOG_S = 0.5  # with the writer's own delay, this is what a kill can lose
SILENCE_WARNING_S = 5.0
LEAVE_WAIT_S = 0.9
"""How long a recorder that is stopped waits for the last events of a node that is stopped with it."""
_MAX_EVENT_BYTES = 1 << 16
_POLL_S = 0.1


class Sink(Protocol):
    """Where messages go. `write` raises `ValueError` for a bad message; any method raises `OSError` for a bad disk.

    `DiskFullError` from `write` costs only that message.
    """

    path: Path

    def write(self, logged_ns: int, parts: list[Buffer]) -> None: ...
    def tick(self) -> None: ...
    def close(self) -> None: ...
    def abandon(self) -> None: ...


class Recorder:
    """Gives each sink the messages that begin with its prefixes, and closes the sinks on leaving a `with` block.

    `written` counts messages by kind of topic. `lost` counts the rest by cause. A sink that fails is given up, and
    the others go on.
    """

    def __init__(self, sinks: Mapping[Sink, Iterable[bytes]]) -> None:
        self.written, self.lost = Counter[str](), Counter[str]()
        self._sinks = {sink: tuple(prefixes) for sink, prefixes in sinks.items()}
        self._limited_log = RateLimitedLog(log)
        self._backlog: queue.SimpleQueue[tuple[float, int, list[Buffer]] | None] = queue.SimpleQueue()
        self._bytes_in = self._bytes_out = 0  # each has one thread that changes it
        self._last_seq: dict[str, int] = {}
        self._uptimes_s: BoundedDict[str, float] = BoundedDict(MAX_RUNS)
        self._failure: OSError | None = None
        self._counting = threading.Lock()
        self._writer = threading.Thread(target=self._write_all, name="salnode recorder", daemon=True)
        self._writer.start()

    def listen(
        self,
        endpoints: Iterable[str],
        security: Security,
        stop: threading.Event,
        cameras: Iterable[str] = (),
        logged: Iterable[Run] | None = None,
    ) -> None:
        """Record until `stop` is set, or every sink has failed. With `logged`, events go on from where those were."""
        wanted = {prefix for prefixes in self._sinks.values() for prefix in prefixes}
        frames_due = time.monotonic() + SILENCE_WARNING_S if any(p.startswith(b"frame/") for p in wanted) else None
        with Sockets(security) as sockets:
            receiver = Receiver(sockets, endpoints, self._limited_log.report, queue=64)
            follower = EventFollower(
                receiver,
                lambda what: self._lose("malformed", detail=f": {what}"),
                lambda count, node: self._lose("events no longer kept", count, f" at {node}"),
                cameras,
                past=logged is not None,
                runs=logged or (),
            )
            receiver.subscribe(wanted - {EVENTS, STATUS})
            log.info("ready: recording to %s", " and ".join(str(sink.path) for sink in self._sinks))
            while self._writer.is_alive() and not stop.is_set():
                for _, parts in follower.receive(_POLL_S):
                    self.take(parts)
                if frames_due and time.monotonic() > frames_due:
                    frames_due = None
                    if not self._last_seq:
                        log.warning("no frames yet; --frames must be where a camera listens")
            deadline_s = time.monotonic() + LEAVE_WAIT_S
            while follower.awaiting and time.monotonic() < deadline_s:
                for _, parts in follower.receive(_POLL_S):
                    self.take(parts)
            # A log's next recorder fetches what is missing, so only a recording must give it up.
            for _, parts in follower.finish() if logged is None else ():
                self.take(parts)
        if not stop.is_set():
            self._failure = self._failure or OSError("the recorder stopped writing")

    def take(self, parts: list[Buffer]) -> None:
        """Queue one wire message, without waiting."""
        try:
            self._check(parts)
        except ValueError as error:
            self._lose("malformed", detail=f": {error}")
            return
        if self._bytes_in - self._bytes_out > MAX_BACKLOG_BYTES and not _is_event(parts):
            self._lose("writing too slow")
        else:
            self._bytes_in += sum(map(len, parts))
            self._backlog.put((time.monotonic(), time.time_ns(), parts))

    def __enter__(self) -> Recorder:
        return self

    def __exit__(self, *_: object) -> None:
        self._backlog.put(None)
        self._writer.join()
        log.info("messages taken: %s", _listed(self.written))
        log.log(logging.WARNING if self.lost else logging.INFO, "messages lost: %s", _listed(self.lost))
        if self._failure:
            raise self._failure

    def _check(self, parts: list[Buffer]) -> None:
        """Refuse what is not ours, and note the frames that a camera numbered but that never came."""
        if parts[0] == STATUS or parse_topic(parts[0])[0] != "frame":
            if len(parts) != 2:
                raise ValueError(f"a node's message has 2 parts; got {len(parts)}")
            if parts[0] == STATUS and any(STATUS in prefixes for prefixes in self._sinks.values()):
                self._check_status(parts[1])
            return
        frame = unpack_frame(parts)
        seq = frame.header.seq
        if (missed := seq - self._last_seq.pop(frame.camera, seq) - 1) > 0:
            self._lose("frames that never arrived", missed, f" from {frame.camera!r}")
        if len(self._last_seq) < MAX_CAMERAS:
            self._last_seq[frame.camera] = seq

    def _check_status(self, body: Buffer) -> None:
        """A node's status comes once a second, so those that are missing measure what else is."""
        status = unpack_status(body)
        if (missed_s := int(status.uptime_s - self._uptimes_s.get(status.node, status.uptime_s)) - 1) > 0:
            self._lose("seconds of results that never arrived", missed_s)
        self._uptimes_s[status.node] = status.uptime_s

    def _write_all(self) -> None:
        working = list(self._sinks)
        while working:
            for sink in list(working):
                with self._guarding(sink, working):
                    sink.tick()
            try:
                entry = self._backlog.get(timeout=_POLL_S)
            except queue.Empty:
                continue
            if entry is None:
                break
            self._write(*entry, working)
        for sink in list(working):
            with self._guarding(sink, working):
                sink.close()

    def _write(self, arrived_s: float, logged_ns: int, parts: list[Buffer], working: list[Sink]) -> None:
        self._bytes_out += sum(map(len, parts))
        if time.monotonic() - arrived_s > MAX_BACKLOG_S and len(parts) >= 3:  # frames are the bulk
            self._lose("writing too slow")
            return
        topic, written = bytes(parts[0]), False
        for sink in [sink for sink in working if topic.startswith(self._sinks[sink])]:
            with self._guarding(sink, working):
                try:
                    sink.write(logged_ns, parts)
                    written = True
                except DiskFullError:
                    self._lose("disk nearly full")
        if written:
            self.written[topic.partition(b"/")[0].decode()] += 1

    @contextmanager
    def _guarding(self, sink: Sink, working: list[Sink]) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            self._lose("malformed", detail=f": {error}")
        except OSError as error:
            self._failure = OSError(f"{sink.path}: {error.strerror or error}; what was written before is kept")
            sink.abandon()
            working.remove(sink)
            if working:
                log.error("%s, and %s goes on", self._failure, working[0].path)

    def _lose(self, cause: str, count: int = 1, detail: str = "") -> None:
        with self._counting:
            self.lost[cause] += count
        self._limited_log.report(f"not recorded ({self.lost[cause]} so far): {cause}{detail}")


def _is_event(parts: list[Buffer]) -> bool:
    return parts[0][: len(EVENTS)] == EVENTS and len(parts[1]) < _MAX_EVENT_BYTES


def _listed(counts: Counter[str]) -> str:
    return ", ".join(f"{name} {count}" for name, count in sorted(counts.items())) or "none"
