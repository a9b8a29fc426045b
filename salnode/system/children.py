"""Child processes that leave Ctrl-C to their parent, and never outlive it."""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from multiprocessing import resource_tracker
from multiprocessing.context import SpawnContext, SpawnProcess


def cores() -> int:
    """How many this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _wait_for_end_of_input() -> None:
    os.read(0, 1)


def end_with_parent(wait: Callable[[], object] = _wait_for_end_of_input, grace_s: float = 0) -> None:
    """Exit this process once `wait` returns: by default, when the parent's pipe to standard input closes.

    With `grace_s`, the process first gets SIGTERM and that long to clean up.
    """

    def watch() -> None:
        wait()
        if grace_s:
            os.kill(os.getpid(), signal.SIGTERM)
            time.sleep(grace_s)
        os._exit(1)

    threading.Thread(target=watch, name="parent watcher", daemon=True).start()


class _Child(SpawnProcess):
    def start(self) -> None:
        """On a thread, since an interrupt half-way through would leave the child without its arguments."""
        with ThreadPoolExecutor(1) as thread:
            thread.submit(self._start_with_sigint_blocked).result()

    def _start_with_sigint_blocked(self) -> None:
        if sys.platform != "win32":
            # A terminal signals the whole group. The child inherits this mask, so it is safe even while it starts up.
            resource_tracker.ensure_running()  # starting that would undo the mask
            signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        super().start()

    def run(self) -> None:
        if parent := multiprocessing.parent_process():
            end_with_parent(parent.join)
        super().run()


class _Context(SpawnContext):
    Process = _Child


SPAWN = _Context()
"""How children start. A fork would copy locks that other threads hold."""
