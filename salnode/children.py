"""Child processes that leave Ctrl-C to their parent, and never outlive it."""

import multiprocessing
import os
import signal
import sys
import threading
from multiprocessing import resource_tracker
from multiprocessing.context import SpawnContext, SpawnProcess


def cores() -> int:
    """How many this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _Child(SpawnProcess):
    def start(self) -> None:
        if sys.platform == "win32":
            return super().start()
        # A terminal signals the whole group. The child inherits this mask, so it is deaf even while it starts up.
        resource_tracker.ensure_running()  # starting that would undo the mask
        before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            super().start()
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)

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
