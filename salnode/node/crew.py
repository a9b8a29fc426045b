"""The workers. The first analyses in this process, and each further one in a `Helper`, started when it is needed."""

import itertools
import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pickle import PickleBuffer
from typing import Any

from msgspec.structs import replace

from salnode.node.analyst import Analyst
from salnode.node.balance import rebalanced
from salnode.node.helper import Helper
from salnode.node.mailbox import Mailbox, Turn
from salnode.node.tally import Spent
from salnode.settings import Settings
from salnode.wire.complaints import Complaints
from salnode.wire.outlet import Outlet

log = logging.getLogger(__name__)

RESTART_AFTER_S = 2.0
STOP_S = 0.7


class Seat:
    """Where a camera's memory is. Whoever uses the camera holds `lock`."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.lock = threading.Lock()
        self.helper: Helper | None = None


class Crew:
    """One thread starts, balances and closes it."""

    def __init__(
        self, count: int, settings: Settings, mailbox: Mailbox[Seat], outlet: Outlet, complaints: Complaints
    ) -> None:
        self.settings = settings
        """Replacing them takes effect at each camera's next frame."""
        self._mailbox, self._outlet, self._complaints = mailbox, outlet, complaints
        self._analyst = Analyst(outlet.send, complaints)
        self._threads: dict[int, threading.Thread] = {}
        self._helpers: dict[int, Helper] = {}
        self._busy_since_s: list[float | None] = [None] * count
        self._serials = itertools.count(1)

    def start(self, worker: int = 0) -> None:
        if worker not in self._threads or not self._threads[worker].is_alive():
            self._threads[worker] = threading.Thread(target=self._work, args=[worker], daemon=True)
            self._threads[worker].start()

    def balance(self, elapsed_s: float) -> None:
        """Move cameras away from workers that have failed or have too much to do, to those that are ready."""
        ready = {0, *self._helpers}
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

    def steer(self, seat: Seat, method: str, *arguments: int) -> None:
        with seat.lock:
            self._call(seat.helper, Analyst.steer, seat.name, method, *arguments)

    def close(self) -> None:
        self._mailbox.close()
        deadline_s = time.monotonic() + STOP_S
        for worker in self._threads.keys() & {0, *self._helpers}:
            self._threads[worker].join(deadline_s - time.monotonic())
        for helper in list(self._helpers.values()):
            helper.close()

    def _work(self, worker: int) -> None:
        if worker == 0:
            return self._take_turns(worker, None)
        try:
            self._helpers[worker] = Helper(self._outlet.send)
            log.info("worker %d has started, to share the load", worker + 1)
            self._take_turns(worker, self._helpers[worker])
        except OSError as error:
            self._complaints.report(f"worker {worker + 1} has failed, and its cameras start afresh: {error}")
            if helper := self._helpers.pop(worker, None):
                helper.close()
            time.sleep(RESTART_AFTER_S)

    def _take_turns(self, worker: int, helper: Helper | None) -> None:
        given = None
        while taken := self._mailbox.take(worker):
            self._busy_since_s[worker], spent = time.monotonic(), None
            try:
                if given is not self.settings:
                    self._call(helper, Analyst.configure, given := self.settings)
                spent = self._serve(*taken, helper)
            finally:
                self._mailbox.finish(taken[0], spent)
                self._busy_since_s[worker] = None
            del taken  # or an idle worker would keep its last frame

    def _serve(self, turn: Turn, seat: Seat, helper: Helper | None) -> Spent | None:
        with seat.lock:
            if turn.frame is None:  # this process alone remembers the lost
                self._move(seat, None)
                self._analyst.lose(seat.name)
                return None
            self._move(seat, helper)
            frame = replace(turn.frame, pixels=PickleBuffer(turn.frame.pixels)) if helper else turn.frame
            arguments = frame, turn.arrived_s, self._outlet.subscriptions(), next(self._serials)
            spent: Spent | None = self._call(helper, Analyst.analyse, *arguments)
            return spent

    def _move(self, seat: Seat, to: Helper | None) -> None:
        """Bring a camera's memory to where it is now served, so that its tracks go on."""
        if seat.helper is not to:
            camera = None
            with suppress(OSError, ValueError):  # its process has died, or its file of weights is gone
                camera = self._call(seat.helper, Analyst.take, seat.name)
            seat.helper = to
            if camera:
                self._call(to, Analyst.adopt, camera)

    def _call(self, helper: Helper | None, method: Callable[..., Any], *arguments: Any) -> Any:
        return helper.call(method, *arguments) if helper else method(self._analyst, *arguments)
