"""Child processes that never outlive their parent."""

import multiprocessing
import os
import signal
import threading

SPAWN = multiprocessing.get_context("spawn")
"""How children start. A fork would copy locks that other threads hold."""


def tie_to_parent() -> None:
    """In a child: leave Ctrl-C to the parent, and end when the parent does, even if it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_follow_parent, daemon=True).start()


def _follow_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
