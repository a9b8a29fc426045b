"""Gathering the messages of each frame."""

from collections.abc import Iterable

from salnode.system.bounded_dict import BoundedDict
from salnode.wire.messages.bodies import Buffer
from salnode.wire.messages.results import FrameKey, frame_key

MAX_CAMERAS = 4096


class Joiner:
    """Collects one node's bodies until a frame has every kind wanted. A frame that misses one is never given."""

    def __init__(self, kinds: Iterable[str]) -> None:
        self._kinds = set(kinds)
        self._open: BoundedDict[str, tuple[FrameKey, dict[str, Buffer]]] = BoundedDict(MAX_CAMERAS)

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
        return None
