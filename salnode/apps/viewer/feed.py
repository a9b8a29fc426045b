"""Listening to one node: its status and events always, its results only while someone watches."""

from collections.abc import Callable
from typing import Any

from salnode.apps.viewer.packing import pack_frame
from salnode.apps.viewer.pump import ResultPump
from salnode.apps.viewer.roster import Roster
from salnode.client import Subscriber
from salnode.result import Result, Steering
from salnode.wire.endpoints import Endpoint
from salnode.wire.security import Security

PARTS = ("path", "regions", "contours", "preview")
SILENT_S = 2.5
"""A node that has said nothing for this long is stale."""


class Feed:
    """`on_frame(address, camera, message)` is called from another thread.

    `pictures` serves the pages that watch. `paths` serves paused ones, which still show what steering is in force.
    """

    def __init__(self, address: str, security: Security, on_frame: Callable[[str, str, bytes], object]) -> None:
        if Endpoint.parse(address, bind=False).bind:
            raise ValueError(f"{address}: the viewer connects to nodes, so it needs a node's own host and port")
        self.address, self.roster = address, Roster()
        self.subscriber = Subscriber(address, parts=(), **security._asdict())
        self._on_frame = on_frame
        self._heard: dict[str, Steering] = {}
        self.pictures = ResultPump(address, security, PARTS, self._show)
        self.paths = ResultPump(address, security, ("path",), self._note)

    @property
    def silent(self) -> bool:
        return self.subscriber.silence_s() > SILENT_S

    def describe(self) -> tuple[dict[str, Any], list[dict[str, Any]]]:
        """The node and its cameras, as the page shows them."""
        status = self.subscriber.statuses.get(self.address)
        heard, self._heard = self._heard.copy(), {}
        for name, steering in heard.items():
            self.roster.note_steering(name, steering)
        stale = self.silent and not heard
        node = {
            "address": self.address,
            "seen": status is not None,
            "stale": stale,
            "revision": f"{status.node} {status.settings_serial}" if status else None,
            **{total: getattr(status, total, 0) for total in ("processed", "dropped", "rejected")},
        }
        return node, [{"node": self.address, **camera} for camera in self.roster.describe(status, stale, heard)]

    def close(self) -> None:
        self.subscriber.close()
        self.pictures.close()
        self.paths.close()

    def _note(self, result: Result) -> None:
        self._heard[result.camera] = result.steering

    def _show(self, result: Result) -> None:
        self._note(result)
        self._on_frame(self.address, result.camera, pack_frame(self.address, result))
