"""Numbering a node's events and keeping the recent ones, with what must outlast any one pipeline or worker."""

import itertools
import logging
import threading
import time
from collections import deque
from collections.abc import Sequence

from msgspec import Raw

from salnode.apps.node.processor import MAX_REMEMBERED, Progress, Publish
from salnode.wire.messages.bodies import Buffer, pack
from salnode.wire.messages.events import EVENTS, Fields, OpenTracks, event_fields
from salnode.wire.messages.history import History, HistoryRequest, pack_history
from salnode.wire.messages.topics import topic

log = logging.getLogger(__name__)

MAX_KEPT = 10_000
MAX_REPLY_EVENTS = 1000
IDS_A_FRAME = 1000
"""More ids than one frame can give. A worker that dies may have published some that it never reported."""


class Journal:
    """All that workers publish goes through `send`. Any thread may use it."""

    def __init__(self, run: str, publish: Publish) -> None:
        self.run, self.count = run, 0
        self._publish, self._lock = publish, threading.RLock()
        self._kept: deque[tuple[float, bytes]] = deque(maxlen=MAX_KEPT)
        self._tracks = OpenTracks()
        self._progress: dict[str, Progress] = {}
        self._stranger = Progress()  # its ids are above those of every camera that has been forgotten
        self._closed = False

    def send(self, messages: Sequence[Sequence[Buffer]]) -> None:
        """Publish either events, which are numbered here, or parts of a result."""
        if bytes(messages[0][0]).startswith(EVENTS):
            self._announce([event_fields(body) for _, body in messages])
        else:
            self._publish(messages)

    def progress(self, camera: str) -> Progress:
        with self._lock:
            return self._progress.get(camera, self._stranger)

    def note(self, camera: str, progress: Progress, requested: bool = False) -> None:
        """Remember how far a camera has come, and tell of a hold that has ended without being `requested` to."""
        with self._lock:
            last = self._progress.pop(camera, progress)
            if last.held not in (None, progress.held) and not requested:
                self._announce_lapse(camera, last)
            self._progress[camera] = progress
            if len(self._progress) > MAX_REMEMBERED:
                forgotten = self._progress.pop(next(iter(self._progress)))
                self._stranger = Progress(max(self._stranger.next_id, forgotten.next_id))

    def steered(self) -> set[str]:
        with self._lock:
            return {camera for camera, last in self._progress.items() if last.held is not None or last.seeking}

    def note_death(self, camera: str) -> None:
        """The camera's pipeline has gone without a word."""
        with self._lock:
            self.end_tracks(camera)
            last = self.progress(camera)
            self.note(camera, Progress(last.next_id + IDS_A_FRAME, last.seen))

    def end_tracks(self, camera: str) -> None:
        """Give a `leave` to each of a camera's tracks that still lacks one."""
        with self._lock:
            last = self.progress(camera)
            on_path = last.fixations()
            frame = last.seen._asdict() if last.seen else {}
            leaves = [leave | frame for leave in self._tracks.end(camera)]
            for leave in leaves:
                leave["fixation"] = on_path.get(leave["fixation"]["id"], leave["fixation"])
            self._announce([event_fields(pack(leave)) for leave in leaves])

    def answer(self, subscription: bytes) -> None:
        """Reply to a subscription, if it asks for this run's events."""
        request = HistoryRequest.parse(subscription)
        if request is None or request.run != self.run:
            return
        with self._lock:
            forgotten = self.count - len(self._kept)
            since_s = -float("inf") if request.within_ms is None else time.monotonic() - request.within_ms / 1000
            too_old = sum(at_s < since_s for at_s, _ in self._kept)
            start = min(max(request.after - forgotten, too_old), len(self._kept))
            events = [Raw(body) for _, body in itertools.islice(self._kept, start, start + MAX_REPLY_EVENTS)]
            lost = 0 if too_old else max(0, forgotten - request.after)
            self._publish([[subscription, pack_history(History(self.run, forgotten + start + 1, lost, events))]])

    def close(self) -> None:
        """End every track. A worker that is still busy can begin no more."""
        with self._lock:
            for camera in self._tracks.cameras():
                self.end_tracks(camera)
            self._closed = True

    def _announce_lapse(self, camera: str, last: Progress) -> None:
        log.warning("camera %r no longer holds track %d, since its tracking has started afresh", camera, last.held)
        frame = last.seen._asdict() if last.seen else {"seq": 0, "stamp_ns": 0, "width": 0, "height": 0}
        fixation = last.fixations().get(last.held)
        self._announce([event_fields(pack({"kind": "hold_lost", "camera": camera, "fixation": fixation, **frame}))])

    def _announce(self, events: list[Fields]) -> None:
        with self._lock:
            for event in () if self._closed else events:
                event |= {"run": self.run, "number": self.count + 1, "time_ns": time.time_ns()}
                self._tracks.note(event)
                self._kept.append((time.monotonic(), body := pack(event)))
                self._publish([[topic("events", event["camera"]), body]])
                self.count += 1  # last, so that no status counts an event that has yet to leave
