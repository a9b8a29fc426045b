"""Listening to one node: its status and events always, its pictures only while someone watches."""

import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from salnode.apps.viewer.packing import pack_frame
from salnode.client import Subscriber
from salnode.wire.endpoints import Endpoint
from salnode.wire.messages.status import CameraStatus
from salnode.wire.security import Security

PARTS = ("path", "regions", "contours", "preview")
SILENT_S = 2.5
"""A node that has said nothing for this long is stale."""
FORGET_S = 60.0
"""A camera that its node no longer lists stays on the page for this long."""
_POLL_S = 0.1

Cameras = frozenset[str] | None
"""Some cameras' names, or `None` for all."""


class Feed:
    """`on_frame(address, camera, message)` is called from the feed's own thread."""

    def __init__(self, address: str, security: Security, on_frame: Callable[[str, str, bytes], object]) -> None:
        if Endpoint.parse(address, bind=False).bind:
            raise ValueError(f"{address}: the viewer connects to nodes, so it needs a node's own host and port")
        self.address = address
        self._subscribe = partial(Subscriber, address, **security._asdict())
        self.subscriber = self._subscribe(parts=())
        self._on_frame = on_frame
        self._wanted: Cameras = frozenset()
        self._changed = threading.Event()
        self._closed = False
        self._shown: set[str] = set()
        self._listed_at: dict[str, float] = {}
        self._thread = threading.Thread(target=self._pump, name="salnode viewer feed", daemon=True)
        self._thread.start()

    def want(self, cameras: Cameras) -> None:
        """Subscribe to these cameras' pictures and no others. The node makes none that nobody has asked for."""
        if cameras != self._wanted:
            self._wanted = cameras
            self._changed.set()

    def describe(self) -> tuple[dict[str, Any], list[dict[str, Any]]]:
        """The node and its cameras, as the page shows them."""
        now = time.monotonic()
        status = self.subscriber.statuses.get(self.address)
        listed = status.cameras if status else {}
        shown, self._shown = self._shown.copy(), set()
        stale = self.subscriber.silence_s() > SILENT_S and not shown
        remembered = {name: at for name, at in self._listed_at.items() if stale or now - at < FORGET_S}
        self._listed_at = remembered | dict.fromkeys([*listed, *shown], now)
        node = {
            "address": self.address,
            "seen": status is not None,
            "stale": stale,
            "revision": f"{status.node} {status.settings_serial}" if status else None,
            **{total: getattr(status, total, 0) for total in ("processed", "dropped", "rejected")},
        }
        return node, [self._figures(name, listed.get(name), stale, name in shown) for name in self._listed_at]

    def close(self) -> None:
        self._closed = True
        self._changed.set()
        self.subscriber.close()
        self._thread.join()

    def _figures(self, name: str, camera: CameraStatus | None, node_stale: bool, shown: bool) -> dict[str, Any]:
        stopped = not shown and (camera is None or camera.lost)
        reason = "the node is silent" if node_stale else "the camera has stopped" if stopped else None
        return {
            "node": self.address,
            "camera": name,
            "stale": reason,
            "fps": camera.fps if camera and not reason else None,
            "age_ms": camera.age_ms if camera and camera.fps and not reason else None,
            "dropped": camera.dropped if camera else 0,
        }

    def _pump(self) -> None:
        while self._changed.wait():
            self._changed.clear()
            if self._closed:
                return
            if (wanted := self._wanted) == frozenset():
                continue
            with self._subscribe(cameras=wanted, parts=PARTS) as results:
                while not self._changed.is_set():
                    if result := results.receive(_POLL_S):
                        self._shown.add(result.camera)
                        self._on_frame(self.address, result.camera, pack_frame(self.address, result))
