"""Gathering the messages of each frame."""

from collections.abc import Iterable

from salnode.wire.bodies import Buffer
from salnode.wire.results import FrameKey, frame_key

MAX_CAMERAS = 4096


class Joiner:
    """Collects one node's bodies until a frame has every kind wanted. A frame that misses one is never given."""

    def __init__(self, kinds: Iterable[str]) -> None:
        self._kinds = set(kinds)
        self._open: dict[str, tuple[FrameKey, dict[str, Buffer]]] = {}

    def add(self, kind: str, body: Buffer) -> list[Buffer] | None:
        """The frame's bodies, if this one completes it. Raises `ValueError` for a body that is not ours."""
        if kind not in self._kinds:
            return None
        key = frame_key(body)
        open_key, bodies = self._open.pop(key.camera, (key, {}))
        if open_key != key:
            bodies = {}
        bodies[kind] = body
        if len(bodies) == len(self._kinds):
            return list(bodies.values())
        self._open[key.camera] = key, bodies
        if len(self._open) > MAX_CAMERAS:
            del self._open[next(iter(self._open))]
        return None
