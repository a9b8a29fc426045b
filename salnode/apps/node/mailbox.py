"""Each camera's newest frame, and whose turn it is. No sockets and no pictures."""

import statistics
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import NamedTuple

from salnode.apps.node.counters import FrameCounters, StageTimes
from salnode.wire.messages.frames import Frame
from salnode.wire.messages.status import CameraStatus, Timings

MAX_CAMERAS = 256
MAX_HELD_BYTES = 10**9
EXPIRE_S = 60.0
"""How long a lost camera stays listed, unless a new one needs its place."""
FORGET_S = 600.0
"""How long its pace is remembered, so that a slow camera's second frame shows it to be slow."""


class _Slot[State]:
    def __init__(self, state: State, now_s: float) -> None:
        self.state = state
        self.waiting: Frame | None = None
        self.worker = 0
        self.cost_s = self.asked_s = 0.0  # the work of its usual frame, and of all since the last `demands`
        self.scheduled = False  # in a queue or with a worker, and never both
        self.lost = self.unlisted = False
        self.arrived_s = now_s
        self.gaps_s: deque[float] = deque(maxlen=4)
        self.size = 0, 0
        self.counters = FrameCounters()


class Turn(NamedTuple):
    """A worker's next job: a camera's newest frame, or `None` to say that the camera has fallen silent."""

    camera: str
    frame: Frame | None
    arrived_s: float


class Mailbox[State]:
    """Hands frames from the receiver to the workers: each worker's cameras in turn. A camera starts with the first.

    `new_state` makes what workers keep for a camera. A camera is lost after `lost_after_s` without a frame, or
    after three of its usual gaps if that is longer. Times are monotonic seconds.
    """

    def __init__(self, new_state: Callable[[str], State], lost_after_s: float, workers: int = 1) -> None:
        self._new_state, self._lost_after_s = new_state, lost_after_s
        self._lock = threading.Lock()
        self._slots: dict[str, _Slot[State]] = {}
        self._queues: list[SimpleQueue[str]] = [SimpleQueue() for _ in range(workers)]
        self._held_bytes = 0
        self._counters = FrameCounters()
        self._closed = False

    def put(self, frame: Frame, now_s: float) -> None:
        """Replace a camera's waiting frame. Past a limit it raises `ValueError`, and counts nothing."""
        with self._lock:
            slot = self._slots.get(frame.camera)
            replaced = slot.waiting if slot else None
            held = self._held_bytes + frame.nbytes - (replaced.nbytes if replaced else 0)
            if held > MAX_HELD_BYTES:
                raise ValueError(f"camera {frame.camera!r}: frames held would pass {MAX_HELD_BYTES / 1e9:g} GB")
            if slot is None:
                slot = self._admit(frame.camera, now_s)
            else:
                slot.gaps_s.append(now_s - slot.arrived_s)
            self._held_bytes = held
            slot.waiting, slot.arrived_s, slot.size, slot.lost = frame, now_s, (frame.width, frame.height), False
            slot.unlisted = False
            slot.asked_s += slot.cost_s
            for counters in self._counters, slot.counters:
                counters.received += 1
                counters.dropped += replaced is not None
            self._schedule(frame.camera)

    def reject(self) -> None:
        """Count a message that never became a waiting frame."""
        with self._lock:
            self._counters.received += 1
            self._counters.rejected += 1

    def take(self, worker: int = 0) -> tuple[Turn, State] | None:
        """Wait for a turn, which must be given back to `finish`. `None` once closed."""
        camera = self._queues[worker].get()
        with self._lock:
            if self._closed:
                return None
            slot = self._slots[camera]
            frame, slot.waiting = slot.waiting, None
            return Turn(camera, frame, slot.arrived_s), slot.state

    def finish(self, turn: Turn, times: StageTimes | None) -> None:
        """End a turn. Its frame was processed in the time `times`, or else rejected."""
        with self._lock:
            slot = self._slots[turn.camera]
            if turn.frame:
                self._held_bytes -= turn.frame.nbytes
                self._counters.finish(times)
                slot.counters.finish(times)
            if times:
                slot.cost_s += (times.work_s - slot.cost_s) / min(slot.counters.processed, 8)
            slot.scheduled = False
            if slot.waiting:
                self._schedule(turn.camera)

    def demands(self, elapsed_s: float) -> list[dict[str, float]]:
        """For each worker, the share of a core that each of its cameras has asked for since the last call."""
        demands: list[dict[str, float]] = [{} for _ in self._queues]
        with self._lock:
            for camera, slot in self._slots.items():
                if slot.asked_s:
                    demands[slot.worker][camera], slot.asked_s = min(slot.asked_s / elapsed_s, 1), 0.0
        return demands

    def assign(self, camera: str, worker: int) -> None:
        """Give a camera's later turns to this worker."""
        with self._lock:
            self._slots[camera].worker = worker

    def dismiss(self, worker: int) -> None:
        """Give all that a worker had to the first."""
        with self._lock:
            for slot in self._slots.values():
                slot.worker = 0 if slot.worker == worker else slot.worker
            with suppress(Empty):
                while True:
                    self._queues[0].put(self._queues[worker].get_nowait())

    def sweep(self, now_s: float) -> None:
        """Give a turn to each camera that has just been lost, and forget those lost long ago."""
        with self._lock:
            for camera, slot in list(self._slots.items()):
                idle_s = now_s - slot.arrived_s
                if slot.scheduled or idle_s < self._lost_after_s:
                    continue
                overdue_s = idle_s - max(self._lost_after_s, 3 * statistics.median_low(slot.gaps_s or [0]))
                if overdue_s >= 0 and not slot.lost:
                    slot.lost, slot.worker = True, 0
                    self._schedule(camera)
                elif overdue_s >= FORGET_S:
                    del self._slots[camera]
                elif overdue_s >= EXPIRE_S:
                    slot.unlisted = True

    def states(self) -> dict[str, State]:
        """What workers keep for each camera that is not lost."""
        with self._lock:
            return {camera: slot.state for camera, slot in self._slots.items() if not slot.lost}

    def state(self, camera: str) -> State | None:
        """What workers keep for a camera, also a lost one, unless it is forgotten."""
        with self._lock:
            return self._slots[camera].state if camera in self._slots else None

    def report(self, now_s: float, elapsed_s: float) -> tuple[dict[str, int], Timings, dict[str, CameraStatus]]:
        """The node's totals, its timings and each camera's status, `elapsed_s` after the last report."""
        with self._lock:
            listed = {camera: slot for camera, slot in self._slots.items() if not slot.unlisted}
            cameras = {camera: _status(slot, now_s, elapsed_s) for camera, slot in listed.items()}
            return self._counters.totals(), self._counters.rates(elapsed_s).timings, cameras

    def close(self) -> None:
        """Send the workers home."""
        with self._lock:
            self._closed = True
            for queue in self._queues:
                queue.put("")

    def _admit(self, camera: str, now_s: float) -> _Slot[State]:
        if len(self._slots) >= MAX_CAMERAS:
            spare = next((name for name, slot in self._slots.items() if slot.lost and not slot.scheduled), None)
            if spare is None:
                raise ValueError(f"camera {camera!r}: the node already has {MAX_CAMERAS} live cameras")
            del self._slots[spare]
        slot = self._slots[camera] = _Slot(self._new_state(camera), now_s)
        return slot

    def _schedule(self, camera: str) -> None:
        slot = self._slots[camera]
        if not slot.scheduled:
            slot.scheduled = True
            self._queues[slot.worker].put(camera)


def _status[State](slot: _Slot[State], now_s: float, elapsed_s: float) -> CameraStatus:
    rates = slot.counters.rates(elapsed_s)
    return CameraStatus(
        **slot.counters.totals(),
        width=slot.size[0],
        height=slot.size[1],
        input_fps=rates.input_fps,
        fps=rates.fps,
        age_ms=rates.age_ms,
        idle_s=now_s - slot.arrived_s,
        lost=slot.lost,
    )
