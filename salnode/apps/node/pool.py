"""The workers. The first analyses in this process, and the others each in a `WorkerProcess`, started on demand."""

import itertools
import logging
import threading
import time
from collections.abc import Callable
from pickle import PickleBuffer
from typing import Any, cast

from msgspec.structs import replace

from salnode.apps.node.balance import rebalanced
from salnode.apps.node.counters import StageTimes
from salnode.apps.node.journal import Journal
from salnode.apps.node.mailbox import Mailbox, Turn
from salnode.apps.node.processor import Camera, FrameProcessor, Outcome, Progress
from salnode.apps.node.worker_process import WorkerProcess
from salnode.arrays import Bytes
from salnode.settings import Settings
from salnode.system.rate_limited_log import RateLimitedLog
from salnode.wire.messages.bodies import Buffer
from salnode.wire.messages.frames import Frame
from salnode.wire.transport.publisher import Publisher

log = logging.getLogger(__name__)

RESTART_AFTER_S = 2.0
STOP_S = 0.7


class CameraAssignment:
    """Where a camera's memory is. Whoever uses the camera holds `lock`."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.lock = threading.Lock()
        self.process: WorkerProcess | None = None
        self.example: Bytes | None = None


class WorkerPool:
    """One thread starts, balances and closes it."""

    def __init__(
        self,
        count: int,
        settings: Settings,
        mailbox: Mailbox[CameraAssignment],
        publisher: Publisher,
        journal: Journal,
        limited_log: RateLimitedLog,
    ) -> None:
        self.settings = settings
        """Replacing them takes effect at each camera's next frame."""
        self.examples: dict[str | None, Bytes | None] = {}
        """What each camera is to look for from its next frame on; under `None`, those that are not named."""
        self._mailbox, self._publisher, self._limited_log = mailbox, publisher, limited_log
        self._journal = journal
        self._processor = FrameProcessor(journal.send, limited_log)
        self._threads: dict[int, threading.Thread] = {}
        self._processes: dict[int, WorkerProcess] = {}
        self._busy_since_s: list[float | None] = [None] * count
        self._serials = itertools.count(1)

    def start(self, worker: int = 0) -> None:
        if worker not in self._threads or not self._threads[worker].is_alive():
            self._threads[worker] = threading.Thread(target=self._work, args=[worker], daemon=True)
            self._threads[worker].start()

    def balance(self, elapsed_s: float) -> None:
        """Move cameras away from workers that have failed or have too much to do, to those that are ready."""
        ready = {0, *self._processes}
        for worker in self._threads.keys() - ready:
            self._mailbox.dismiss(worker)
        for camera, worker in rebalanced(self._mailbox.demands(elapsed_s)).items():
            if worker in ready:
                self._mailbox.assign(camera, worker)
            else:
                self.start(worker)

    def busy_s(self, now_s: float) -> float:
        """The longest that any worker has been on its present frame."""
        return max([0.0, *(now_s - since_s for since_s in self._busy_since_s if since_s is not None)])

    def steer(self, assignment: CameraAssignment, method: str, arguments: dict[str, Any]) -> int | None:
        """Call a method of a camera's pipeline, and give the id that it then holds."""
        with assignment.lock:
            try:
                return self._steer(assignment, method, arguments)
            except OSError:  # its process has died
                self._move(assignment, None)
                return self._steer(assignment, method, arguments)

    def steered(self) -> set[str]:
        """The cameras, live or lost, that hold or seek something."""
        return self._journal.steered()

    def close(self) -> None:
        self._mailbox.close()
        deadline_s = time.monotonic() + STOP_S
        for worker in self._threads.keys() & {0, *self._processes}:
            self._threads[worker].join(deadline_s - time.monotonic())
        self._journal.close()
        for process in list(self._processes.values()):
            process.close()

    def _work(self, worker: int) -> None:
        if worker == 0:
            return self._take_turns(worker, None)
        try:
            self._processes[worker] = WorkerProcess(self._journal.send)
            log.info("worker %d has started, to share the load", worker + 1)
            self._take_turns(worker, self._processes[worker])
        except OSError as error:
            self._limited_log.report(f"worker {worker + 1} has failed, and its cameras start afresh: {error}")
            if process := self._processes.pop(worker, None):
                process.close()
            time.sleep(RESTART_AFTER_S)

    def _take_turns(self, worker: int, process: WorkerProcess | None) -> None:
        given = None
        while taken := self._mailbox.take(worker):
            self._busy_since_s[worker], times = time.monotonic(), None
            try:
                if given is not self.settings:
                    self._call(process, FrameProcessor.configure, given := self.settings)
                times = self._serve(*taken, process)
            finally:
                self._mailbox.finish(taken[0], times)
                self._busy_since_s[worker] = None
            del taken  # or an idle worker would keep its last frame

    def _serve(self, turn: Turn, assignment: CameraAssignment, process: WorkerProcess | None) -> StageTimes | None:
        with assignment.lock:
            if turn.frame is None:  # this process alone remembers the lost
                self._move(assignment, None)
                last = self._journal.progress(assignment.name)
                steered = last.held is not None or (last.seeking and self._example(assignment.name) is None)
                self._processor.lose(assignment.name, keep=steered)
                self._journal.end_tracks(assignment.name)
                assignment.example = None
                return None
            self._move(assignment, process)
            self._give_example(assignment)
            frame = _uncopied(turn.frame) if process else turn.frame
            arguments = frame, turn.arrived_s, self._publisher.subscriptions(), next(self._serials)
            first_id = self._journal.progress(assignment.name).next_id
            outcome: Outcome = self._call(process, FrameProcessor.analyse, *arguments, first_id)
            self._journal.note(assignment.name, outcome.progress)
            if not outcome.tracking:
                self._journal.end_tracks(assignment.name)
            return outcome.times

    def _steer(self, assignment: CameraAssignment, method: str, arguments: dict[str, Any]) -> int | None:
        name, last = assignment.name, self._journal.progress(assignment.name)
        self._call(assignment.process, FrameProcessor.configure, self.settings)  # no frame may have brought them yet
        progress: Progress = self._call(assignment.process, FrameProcessor.steer, name, method, arguments, last)
        self._journal.note(name, progress, requested=True)
        return progress.held

    def _example(self, camera: str) -> Bytes | None:
        examples = self.examples
        return examples.get(camera, examples.get(None))

    def _give_example(self, assignment: CameraAssignment) -> None:
        """To a camera that has not had it, or whose pipeline has started afresh."""
        example = self._example(assignment.name)
        if example is None or (example is assignment.example and self._journal.progress(assignment.name).seeking):
            return
        try:
            self._steer(assignment, "look_for", {"image": example})
            assignment.example = example
        except ValueError as error:
            self._limited_log.report(f"camera {assignment.name!r} is not looking for its example: {error}")

    def _move(self, assignment: CameraAssignment, to: WorkerProcess | None) -> None:
        """Bring a camera's memory to where it is now served, so that its tracks go on."""
        if assignment.process is not to:
            try:
                camera = self._call(assignment.process, FrameProcessor.take, assignment.name)
            except OSError, ValueError:  # its process has died, or its file of weights is gone
                self._journal.note_death(assignment.name)
                camera = Camera(assignment.name, self._journal.progress(assignment.name))
            assignment.process = to
            if camera:
                self._call(to, FrameProcessor.adopt, camera)

    def _call(self, process: WorkerProcess | None, method: Callable[..., Any], *arguments: Any) -> Any:
        return process.call(method, *arguments) if process else method(self._processor, *arguments)


def _uncopied(frame: Frame) -> Frame:
    """For pickling, with its bulk out of band."""
    depth = frame.depth and frame.depth._replace(data=cast(Buffer, PickleBuffer(frame.depth.data)))
    return replace(frame, pixels=PickleBuffer(frame.pixels), depth=depth)
