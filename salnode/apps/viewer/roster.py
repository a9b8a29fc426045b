"""One node's cameras, as the page lists them. A camera that dies stays until someone dismisses it."""

import time
from collections import deque
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from salnode.result import Steering
from salnode.system.bounded_dict import BoundedDict
from salnode.wire.messages.status import CameraStatus, Status

MAX_CAMERAS = 1024
RATE_WINDOW_S = 3.0


class RateMeter:
    """Frames a second, timed from one frame's arrival to another's. Counting by the second fails for slow cameras."""

    def __init__(self) -> None:
        self._samples: deque[tuple[float, int]] = deque()

    def measure(self, uptime_s: float, camera: CameraStatus) -> float | None:
        """`None` until two statuses have counted frames."""
        samples, arrived_s = self._samples, uptime_s - camera.idle_s
        if samples and (camera.processed < samples[-1][1] or uptime_s < samples[-1][0]):
            samples.clear()  # the node has restarted
        if not samples or (camera.processed > samples[-1][1] and arrived_s > samples[-1][0]):
            samples.append((arrived_s, camera.processed))
        while len(samples) > 2 and samples[-1][0] - samples[1][0] >= RATE_WINDOW_S:
            samples.popleft()
        if len(samples) < 2:
            return None
        (first_s, first), (last_s, last) = samples[0], samples[-1]
        rate, waited_s = (last - first) / (last_s - first_s), uptime_s - last_s
        return 1 / waited_s if waited_s > max(1, 2 / rate) else rate


@dataclass
class _Entry:
    rate: RateMeter = field(default_factory=RateMeter)
    age_ms: float | None = None
    dropped: int = 0
    last_frame_s: float | None = None
    """By the wall clock."""
    steering: Steering | None = None
    dismissed: bool = False


class Roster:
    def __init__(self) -> None:
        self._entries: BoundedDict[str, _Entry] = BoundedDict(MAX_CAMERAS)

    def note_steering(self, name: str, steering: Steering) -> None:
        self._entries.setdefault(name, _Entry()).steering = steering

    def dismiss(self, name: str) -> None:
        """Leave a camera out until it is live again."""
        if name in self._entries:
            self._entries[name].dismissed = True

    def describe(self, status: Status | None, silent: bool, shown: Collection[str]) -> list[dict[str, Any]]:
        """`shown` are the cameras whose pictures have come since the last call, which may be ahead of `status`."""
        listed = status.cameras if status else {}
        for name in (*listed, *shown):
            self._entries.setdefault(name, _Entry())
        described = []
        for name, entry in self._entries.items():
            camera, fps = listed.get(name), None
            stopped = name not in shown and (camera is None or camera.lost)
            reason = "the node is silent" if silent else "the camera has stopped" if stopped else None
            if status and camera and not silent:
                entry.dropped, entry.last_frame_s = camera.dropped, time.time() - camera.idle_s
                entry.age_ms = camera.age_ms if camera.fps else entry.age_ms
                fps = entry.rate.measure(status.uptime_s, camera)
            if reason:
                entry.rate, entry.age_ms, entry.steering, fps = RateMeter(), None, None, None
            else:
                entry.dismissed = False
            if not entry.dismissed:
                figures = {key: getattr(entry, key) for key in ("age_ms", "dropped", "last_frame_s", "steering")}
                described.append({"camera": name, "stale": reason, "fps": fps, **figures})
        return described
