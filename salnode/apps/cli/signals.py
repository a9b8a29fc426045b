"""Ending a command promptly and quietly on SIGINT or SIGTERM."""

import os
import signal
import socket
import sys
import threading
import time

GRACE_S = 1.7
ENDING = (signal.SIGINT, signal.SIGTERM)

signalled = threading.Event()


def end_on_signals(status: int) -> None:
    """Raise `KeyboardInterrupt` at the first signal, and exit with `status` if still running `GRACE_S` later."""
    for number in ENDING:
        signal.signal(number, _interrupt)
    # Python runs handlers only between bytecodes, but writes to this socket even while a C call is stuck.
    reader, writer = socket.socketpair()
    writer.setblocking(False)
    signal.set_wakeup_fd(writer.fileno(), warn_on_full_buffer=False)
    threading.Thread(target=_enforce, args=(reader, writer, status), name="signals", daemon=True).start()


def _interrupt(*_: object) -> None:
    signalled.set()
    # A terminal and a supervisor may each send a signal; the second must not cut the clean-up short.
    for number in ENDING:
        signal.signal(number, lambda *_: None)
    # Python prints an interrupt that lands in a finaliser or in one of the compiler's callbacks.
    sys.unraisablehook = lambda _: None
    raise KeyboardInterrupt


def _enforce(reader: socket.socket, writer: socket.socket, status: int) -> None:
    with reader, writer:
        while reader.recv(1)[0] not in ENDING:
            pass
        time.sleep(GRACE_S)
        os._exit(status)
