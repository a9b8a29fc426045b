"""Giving each event the preview of its own frame, or else of one close to it."""

import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

from salnode.system.bounded_dict import BoundedDict
from salnode.wire.messages.bodies import Buffer
from salnode.wire.messages.events import Fields
from salnode.wire.messages.results import FrameKey, frame_key, unpack_result

PREVIEW_WAIT_S = 0.5
NEAR_FRAMES, NEAR_NS = 10, 10**9
"""How far from an event's own frame its snapshot may be."""
MAX_CAMERAS = 256


@dataclass
class _Waiting:
    due_s: float
    received_ns: int
    event: Fields
    preview: Buffer | None = None


class SnapshotMatcher:
    """A node sends a frame's events before its preview, so they wait here for it."""

    def __init__(self) -> None:
        self._previews: BoundedDict[str, tuple[FrameKey, Buffer]] = BoundedDict(MAX_CAMERAS)
        self._waiting: deque[_Waiting] = deque()

    def add_event(self, received_ns: int, event: Fields) -> None:
        self._waiting.append(entry := _Waiting(time.monotonic() + PREVIEW_WAIT_S, received_ns, event))
        if last := self._previews.get(event["camera"]):  # a lost camera's events are of its last frame
            _offer(entry, *last)

    def add_preview(self, body: Buffer) -> None:
        key = frame_key(body)
        self._previews.pop(key.camera, None)
        self._previews[key.camera] = key, body
        for entry in self._waiting:
            _offer(entry, key, body)

    def ready(self, patient: bool = True) -> Iterator[tuple[int, Fields, bytes]]:
        """In order, the events that have their JPEG or have waited enough, each after the time at which it came."""
        while self._waiting and not (patient and self._waiting[0].due_s > time.monotonic()):
            entry = self._waiting.popleft()
            yield entry.received_ns, entry.event, _jpeg(entry.preview)


def is_near(frame: FrameKey, seq: int, stamp_ns: int) -> bool:
    """Whether a frame can stand for the one with this number and stamp."""
    return abs(frame.seq - seq) <= NEAR_FRAMES and abs(frame.stamp_ns - stamp_ns) <= NEAR_NS


def _offer(entry: _Waiting, key: FrameKey, preview: Buffer) -> None:
    """Give an event this preview if it is close enough. One of the event's own frame or a later one ends its wait."""
    seq, stamp_ns = entry.event["seq"], entry.event["stamp_ns"]
    if entry.due_s and key.camera == entry.event["camera"] and is_near(key, seq, stamp_ns):
        entry.preview = preview
        if key.seq >= seq and key.stamp_ns >= stamp_ns:
            entry.due_s = 0.0


def _jpeg(preview: Buffer | None) -> bytes:
    try:
        return (preview and unpack_result([preview]).preview) or b""
    except ValueError:  # a bad preview must not cost the event
        return b""
