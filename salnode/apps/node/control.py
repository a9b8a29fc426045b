"""Answering the control socket's requests."""

import logging
from typing import Any

from salnode.apps.node.mailbox import Mailbox
from salnode.apps.node.pool import CameraAssignment, WorkerPool
from salnode.apps.node.steering import steer
from salnode.system.rate_limited_log import RateLimitedLog
from salnode.vision.pipeline import Pipeline
from salnode.wire.messages.bodies import Buffer, pack
from salnode.wire.transport.control import Request, unpack_request

log = logging.getLogger(__name__)


class Controller:
    """Reads and replaces the settings, and steers the cameras' pipelines. For use by one thread."""

    def __init__(self, pool: WorkerPool, mailbox: Mailbox[CameraAssignment], limited_log: RateLimitedLog) -> None:
        self._pool, self._mailbox, self._limited_log = pool, mailbox, limited_log
        self.settings_serial = 0

    def answer(self, message: list[Buffer]) -> bytes:
        """The reply to any message at all."""
        try:
            return pack({"ok": True, **self._execute(unpack_request(message))})
        except ValueError as error:
            return pack({"ok": False, "error": str(error)})
        except Exception as error:
            self._limited_log.report(f"a control request failed: {error!r}", error)
            return pack({"ok": False, "error": f"the request failed: {error!r}"})

    def _execute(self, request: Request) -> dict[str, Any]:
        if request.op == "set":
            self._change_settings(request.changes)
        elif request.op != "get":
            return steer(request, self._pool, self._mailbox)
        return {"settings": self._pool.settings, "settings_serial": self.settings_serial}

    def _change_settings(self, changes: dict[str, Any] | None) -> None:
        if changes is None:
            raise ValueError("set needs `changes`, a map of settings")
        # Without a folder, no request can make the node read a file.
        settings = self._pool.settings.changed(changes, folder=None)
        Pipeline(settings)  # what a pipeline would refuse is refused here, before any camera has it
        self._pool.settings = settings
        self.settings_serial += 1
        log.debug("settings changed: %.300r", changes)
