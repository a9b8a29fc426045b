"""A subscription to some cameras' results that exists only while they are wanted."""

import threading
from collections.abc import Callable

from salnode.client import Subscriber
from salnode.result import Result
from salnode.wire.security import Security

_POLL_S = 0.1

Cameras = frozenset[str] | None
"""Some cameras' names, or `None` for all."""


class ResultPump:
    """Calls `on_result` from a thread of its own. The node makes no part that nobody has asked for."""

    def __init__(
        self, address: str, security: Security, parts: tuple[str, ...], on_result: Callable[[Result], object]
    ) -> None:
        self._address, self._security, self._parts, self._on_result = address, security, parts, on_result
        self._wanted: Cameras = frozenset()
        self._changed = threading.Event()
        self._closed = False
        self._thread = threading.Thread(target=self._run, name="salnode viewer pump", daemon=True)
        self._thread.start()

    def want(self, cameras: Cameras) -> None:
        """Subscribe to these cameras and no others."""
        if cameras != self._wanted:
            self._wanted = cameras
            self._changed.set()

    def close(self) -> None:
        self._closed = True
        self._changed.set()
        self._thread.join()

    def _run(self) -> None:
        while self._changed.wait():
            self._changed.clear()
            if self._closed:
                return
            if (wanted := self._wanted) == frozenset():
                continue
            with Subscriber(self._address, wanted, self._parts, **self._security._asdict()) as results:
                while not self._changed.is_set():
                    if result := results.receive(_POLL_S):
                        self._on_result(result)
