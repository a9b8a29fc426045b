"""Child processes that leave Ctrl-C to their parent, and never outlive it."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from multiprocessing import resource_tracker
from multiprocessing.context import SpawnContext, SpawnProcess

from salnode.system import stopping


def cores() -> int:
    """How many this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def describe_exit(status: int) -> str:
    """How a process ended, from its exit status as `subprocess` and `multiprocessing` give it."""
    if status < 0:
        return f"ended by signal {-status} ({signal.strsignal(-status)})"
    return f"failed with status {status}" if status else "was stopped from outside"


def _take_input() -> Callable[[], object]:
    """A way to wait for the end of standard input, which itself becomes empty.

    On Windows, loading a library such as numpy waits for any read of standard input that is under way.
    """
    pipe = os.dup(0)
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    return lambda: os.read(pipe, 1)


def end_with_parent(wait: Callable[[], object] | None = None) -> None:
    """Stop this process, as a signal would, once `wait` returns: by default, when standard input closes."""
    until_orphaned = wait or _take_input()

    def watch() -> None:
        until_orphaned()
        stopping.stop(1)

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
