"""Logging bad input without letting a bad sender fill the disk."""

import logging
import re
import threading
import time

WINDOW_S = 10.0
MAX_LINES = 30
_MAX_CHARACTERS = 400


class RateLimitedLog:
    """Logs each kind of message once a window, and at most `MAX_LINES` kinds. Numbers do not make a new kind."""

    def __init__(self, log: logging.Logger) -> None:
        self._log = log
        self._lock = threading.Lock()
        self._kinds: set[str] = set()
        self._window_end = 0.0
        self._unlogged = 0

    def report(self, message: str, error: BaseException | None = None) -> None:
        """Log a warning, with `error`'s traceback if given, unless there have been enough like it."""
        if len(message) > _MAX_CHARACTERS:
            message = f"{message[: _MAX_CHARACTERS // 2]} ... {message[-_MAX_CHARACTERS // 2 :]}"
        kind = re.sub(r"\d+", "", message)
        with self._lock:
            if (now := time.monotonic()) >= self._window_end:
                self._window_end = now + WINDOW_S
                self._kinds.clear()
            if kind in self._kinds or len(self._kinds) >= MAX_LINES:
                self._unlogged += 1
                return
            self._kinds.add(kind)
            more = f" (and {self._unlogged} earlier, not logged)" if self._unlogged else ""
            self._unlogged = 0
        self._log.warning("%s%s", message, more, exc_info=error)
