"""Keeping apart senders that use one camera name."""

import itertools
import logging
from collections.abc import Callable, Hashable
from dataclasses import dataclass

from salnode.system.bounded_dict import BoundedDict
from salnode.system.rate_limited_log import RateLimitedLog
from salnode.wire.messages.topics import MAX_NAME_BYTES

MAX_STREAMS = 4096


@dataclass
class _Stream[Sender: Hashable]:
    sender: Sender
    first_s: float
    last_s: float
    gap_s: float = 0.0
    name: str = ""
    settled: bool = False


class CameraNames[Sender: Hashable]:
    """The first live sender of a name has it, and the next has `NAME#2`, and so on.

    A sender is live while it is `connected` and not overdue. A newcomer takes the name over if its holder ends without
    having sent again, for then it is the same camera on a new connection.
    """

    def __init__(self, connected: Callable[[Sender], bool], lost_after_s: float) -> None:
        self._connected, self._lost_after_s = connected, lost_after_s
        self._streams: BoundedDict[tuple[Sender, str], _Stream[Sender]] = BoundedDict(MAX_STREAMS)
        self._holders: BoundedDict[str, _Stream[Sender]] = BoundedDict(MAX_STREAMS)
        self._limited_log = RateLimitedLog(logging.getLogger(__name__))

    def name(self, sender: Sender, camera: str, now_s: float) -> str:
        """The name for a frame that has just come from `sender` as `camera`."""
        stream = self._streams.pop((sender, camera), None) or _Stream(sender, now_s, now_s)
        self._streams[sender, camera] = stream
        stream.gap_s, stream.last_s = now_s - stream.last_s, now_s
        if not stream.settled or self._holders.get(stream.name) is not stream:
            self._choose(stream, camera, now_s)
        self._holders.move_to_end(stream.name)
        return stream.name

    def _choose(self, stream: _Stream[Sender], camera: str, now_s: float) -> None:
        if self._holders.get(stream.name) is stream:
            del self._holders[stream.name]
        stem = camera.encode()[: MAX_NAME_BYTES - 8].decode(errors="ignore")
        names = itertools.chain([camera], (f"{stem}#{number}" for number in itertools.count(2)))
        name = next(name for name in names if not self._is_taken(name, now_s))
        stream.settled = name == camera or self._holders[camera].last_s > stream.first_s
        if name not in (camera, stream.name):
            self._limited_log.report(f"two senders are called {camera!r}, so one is now {name!r}; give each a name")
        stream.name, self._holders[name] = name, stream

    def _is_taken(self, name: str, now_s: float) -> bool:
        holder = self._holders.get(name)
        if holder is None or now_s - holder.last_s > max(self._lost_after_s, 3 * holder.gap_s):
            return False
        return self._connected(holder.sender)
