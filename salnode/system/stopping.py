"""Ending a command promptly and quietly on SIGINT or SIGTERM. A signal sets a flag, and never raises."""

import os
import signal
import socket
import threading
import time
from typing import NoReturn

GRACE_S = 1.7
ENDING = (signal.SIGINT, signal.SIGTERM)

requested = threading.Event()
"""Set once the process has been asked to stop."""
_deferred = threading.Event()


def defer() -> threading.Event:
    """Say that this program has something to finish, and give `requested`, which it must watch from now on."""
    _deferred.set()
    return requested


def stop(status: int) -> NoReturn:
    """Exit at once; or, after `defer`, if still running `GRACE_S` later. Call it from a thread of its own."""
    requested.set()
    if _deferred.is_set():
        time.sleep(GRACE_S)
    os._exit(status)


def stop_on_signals(status: int) -> None:
    """`stop` at the first signal. A terminal and a supervisor may each send one, so later ones change nothing."""
    # Python runs handlers only between bytecodes, but writes to this socket even while a C call is stuck.
    reader, writer = socket.socketpair()
    writer.setblocking(False)
    signal.set_wakeup_fd(writer.fileno(), warn_on_full_buffer=False)
    for number in ENDING:
        signal.signal(number, lambda *_: None)
    threading.Thread(target=_watch, args=(reader, writer, status), name="signals", daemon=True).start()


def _watch(reader: socket.socket, writer: socket.socket, status: int) -> None:
    with reader, writer:
        while reader.recv(1)[0] not in ENDING:
            pass
        stop(status)
