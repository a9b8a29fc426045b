"""What is wrong, for the log and for `/diagnostics`."""

import logging
import time
from collections.abc import Callable
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue

from salnode.result import Result
from salnode.system.rate_limited_log import RateLimitedLog
from salnode.wire.messages.status import CameraStatus, Status

log = logging.getLogger(__name__)

SHOWN_S = 5.0


class Problems:
    """Any thread may use it."""

    def __init__(self) -> None:
        self._limited_log = RateLimitedLog(log)
        self._last = "", 0.0

    @property
    def recent(self) -> str:
        """The last, for `SHOWN_S`."""
        message, until_s = self._last
        return message if time.monotonic() < until_s else ""

    def report(self, message: str, error: Exception | None = None) -> None:
        self._last = message, time.monotonic() + SHOWN_S
        self._limited_log.report(message, error)

    def guarded(self, topic: str, action: Callable[..., object]) -> Callable[..., None]:
        """`action`, reporting a bad message or a refusal instead of raising it."""

        def call(*arguments: Any) -> None:
            try:
                action(*arguments)
            except (ValueError, OSError) as error:
                self.report(f"{topic}: {error}")
            except Exception as error:  # one message must not end the bridge, or a relay's thread
                self.report(f"{topic}: {error!r}", error)

        return call


def diagnosis(
    camera: str, status: Status | None, last: Result | None, image_topic: str, has_images: bool, problem: str
) -> DiagnosticStatus:
    """`status` is the node's, unless it is silent, and `last` its last result."""
    own = (status and status.cameras.get(camera)) or CameraStatus(lost=True)
    if status is None:
        level, message = DiagnosticStatus.ERROR, "the node is silent, or is still starting"
    elif not has_images:
        level, message = DiagnosticStatus.ERROR, problem or f"no pictures come on {image_topic}"
    elif own.lost or not own.processed:
        level, message = DiagnosticStatus.ERROR, problem or "the node gives no results"
    elif problem:
        level, message = DiagnosticStatus.WARN, problem
    elif last and last.gaze and last.gaze.yaw is None:
        level, message = DiagnosticStatus.WARN, "no gaze or path is published without a CameraInfo or camera.fov_deg"
    else:
        level, message = DiagnosticStatus.OK, "running"
    values = {name: getattr(own, name) for name in ("received", "processed", "dropped", "rejected", "fps", "age_ms")}
    pairs = [KeyValue(key=key, value=str(round(value, 1))) for key, value in values.items()]
    return DiagnosticStatus(level=level, message=message, hardware_id=camera, values=pairs)
