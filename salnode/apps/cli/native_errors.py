"""Keeping what C libraries print within the log's rate limit."""

import faulthandler
import logging
import os
import sys
import threading

from salnode.system.rate_limited_log import RateLimitedLog

log = logging.getLogger(__name__)


def log_native_errors() -> None:
    """Route file descriptor 2 through the log, for the rest of the process. Python's own output is untouched.

    libjpeg and libpng print a line for every damaged picture, and OpenCV has no switch for it.
    """
    sys.stderr.flush()
    sys.stderr = os.fdopen(os.dup(2), "w", buffering=1, encoding=sys.stderr.encoding, errors="backslashreplace")
    for handler in logging.getLogger().handlers:
        if isinstance(handler, logging.StreamHandler):
            handler.setStream(sys.stderr)
    faulthandler.enable(sys.stderr)  # a crash leaves no time to relay its last words
    reader, writer = os.pipe()
    os.dup2(writer, 2)
    os.close(writer)
    threading.Thread(target=_relay, args=(reader,), name="native errors", daemon=True).start()


def _relay(reader: int) -> None:
    limited_log = RateLimitedLog(log)
    with os.fdopen(reader, errors="replace") as lines:
        for line in lines:
            if line.strip():
                limited_log.report(line.strip())
