"""Child processes that leave Ctrl-C to their parent, and never outlive it."""

import multiprocessing
import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from multiprocessing import resource_tracker
from multiprocessing.context import SpawnContext, SpawnProcess


def cores() -> int:
    """How many this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _Child(SpawnProcess):
    def start(self) -> None:
        """On a thread, since an interrupt half-way through would leave the child without its orders."""
        with ThreadPoolExecutor(1) as thread:
            thread.submit(self._start_deaf).result()

    def _start_deaf(self) -> None:
        if sys.platform != "win32":
            # A terminal signals the whole group. The child inherits this mask, so it is deaf even while it starts up.
            resource_tracker.ensure_running()  # starting that would undo the mask
            signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        super().start()

    def run(self) -> None:
        threading.Thread(target=_follow_parent, daemon=True).start()
        super().run()


def _follow_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


class _Context(SpawnContext):
    Process = _Child


SPAWN = _Context()
"""How children start. A fork would copy locks that other threads hold."""
