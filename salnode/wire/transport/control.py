"""The control socket's requests, and a client for it."""

import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import zmq
from msgspec import Struct

from salnode.arrays import Array
from salnode.settings import Settings, checked
from salnode.wire import RESULTS_ENDPOINT
from salnode.wire.endpoints import Endpoint
from salnode.wire.messages.bodies import Buffer, check_plain, convert, pack, unpack_map
from salnode.wire.messages.status import Status, unpack_status
from salnode.wire.messages.topics import STATUS
from salnode.wire.security import Security
from salnode.wire.transport.links import Link
from salnode.wire.transport.receiver import Receiver
from salnode.wire.transport.sockets import Sockets

MAX_REQUEST_BYTES = 1 << 20
MAX_REPLY_BYTES = 64 << 20
HUE_WEIGHT = 4.0


class Request(Struct, frozen=True):
    """`changes` belongs to `set`; `box` to `hold`, `image` to `look_for` and `what` to `release`."""

    op: Literal["get", "set", "hold", "dismiss", "look_for", "release"]
    changes: dict[str, Any] | None = None
    camera: str | None = None
    id: int | None = None
    box: tuple[float, float, float, float] | None = None
    image: bytes | None = None
    what: Literal["hold", "look_for", "dismiss"] | int | None = None


def unpack_request(parts: list[Buffer]) -> Request:
    """A checked request, or `ValueError`."""
    if len(parts) != 1:
        raise ValueError(f"a request has 1 part; got {len(parts)}")
    fields = unpack_map(parts[0], MAX_REQUEST_BYTES, "the request")
    check_plain(fields.get("changes"), "changes")
    return convert(fields, Request, "the request")


def hue_preference(hue_deg: float, weight: float = HUE_WEIGHT) -> dict[str, Any]:
    """The changes of settings that make a hue important."""
    return {"ranking.hue_deg": hue_deg, "weights.hue": weight}


def reachable_control(control: str, node: str) -> str:
    """The address of the control socket that the node heard at `node` calls `control` in its status."""
    theirs, heard_at = Endpoint.parse(control, bind=False), Endpoint.parse(node, bind=False)
    if theirs.local and not heard_at.local:
        raise ValueError(f"the node at {node} takes settings only on its own machine, at {control}")
    if theirs.everywhere:
        theirs = theirs._replace(host=heard_at.host or "127.0.0.1")
    return theirs.address.replace("tcp://", f"tcp://{heard_at.peer}@") if heard_at.peer else theirs.address


def statuses(node: str, deadline_s: float, security: Security) -> Iterator[Status]:
    """Each status of the node that publishes at `node`, until a monotonic time."""
    with Sockets(security) as sockets:
        receiver = Receiver(sockets, [node], lambda _: None)
        receiver.subscribe([STATUS])
        while (left_s := deadline_s - time.monotonic()) > 0:
            for _, parts in receiver.receive(left_s):
                yield unpack_status(parts[-1])


class Control:
    """Reads and changes a running node's settings, and steers it. Any thread may use it; it holds nothing open.

    A refusal raises `ValueError` with the node's reason, and changes nothing. Silence raises `TimeoutError`.
    `camera` may be left out while the node has only one. `keys` and `insecure` are as for a `Subscriber`.
    """

    def __init__(
        self, endpoint: str, timeout_s: float = 5.0, *, keys: str | Path | None = None, insecure: bool = False
    ) -> None:
        self.endpoint, self.timeout_s = endpoint, timeout_s
        self._security = Security(keys, insecure)

    @classmethod
    def find(
        cls,
        node: str = RESULTS_ENDPOINT,
        timeout_s: float = 5.0,
        *,
        keys: str | Path | None = None,
        insecure: bool = False,
    ) -> Control:
        """The control socket of the node that publishes at `node`, as its next status gives it."""
        for status in statuses(node, time.monotonic() + timeout_s, Security(keys, insecure)):
            return cls(reachable_control(status.control, node), timeout_s, keys=keys, insecure=insecure)
        raise TimeoutError(f"no node spoke at {node} within {timeout_s:g} s")

    def get(self) -> Settings:
        """The settings in force."""
        return checked(self.request("get")["settings"], Settings)

    def set(self, changes: Mapping[str, Any]) -> Settings:
        """Apply all of `changes` (dotted keys or nested tables) or none, and give the settings now in force."""
        return checked(self.request("set", changes=dict(changes))["settings"], Settings)

    def prefer_hue(self, hue_deg: float, weight: float = HUE_WEIGHT) -> Settings:
        """Make regions of this hue more important, for every camera."""
        return self.set(hue_preference(hue_deg, weight))

    def hold(self, id: int | None = None, camera: str | None = None, *, box: Sequence[float] | None = None) -> int:
        """Keep the gaze on a track, or on what is in a box of the camera's newest frame. Gives its id."""
        return int(self.request("hold", id=id, box=box, camera=camera)["id"])

    def dismiss(self, id: int, camera: str | None = None) -> None:
        """Take a track off the path."""
        self.request("dismiss", id=id, camera=camera)

    def look_for(self, id: int | None = None, camera: str | None = None, *, image: Array | None = None) -> bool:
        """Prefer things that look like a track, or like a picture of the thing alone.

        A picture is for every camera unless one is named, and waits for a camera that has yet to send a frame.
        Gives whether the search has begun, rather than waits.
        """
        data = None
        if image is not None:
            from salnode.wire.messages.examples import pack_example

            data = pack_example(image)
        return not self.request("look_for", id=id, image=data, camera=camera).get("waiting")

    def release(self, camera: str | None = None, *, what: str | int | None = None) -> None:
        """Undo `hold`, `dismiss` and `look_for`, for one camera or for all.

        `what` names just one of the three, or a dismissed id.
        """
        self.request("release", camera=camera, what=what)

    def request(self, op: str, **fields: Any) -> dict[str, Any]:
        """Send one request, and give the reply's keys."""
        with Sockets(self._security) as sockets:
            endpoint = Endpoint.parse(self.endpoint, bind=False)
            link = Link(sockets, zmq.REQ, endpoint, queue=1, max_part=MAX_REPLY_BYTES)
            socket = link.socket
            socket.sndtimeo = socket.rcvtimeo = round(self.timeout_s * 1000)
            try:
                socket.send(pack({"op": op, **fields}))
                reply = unpack_map(socket.recv(), MAX_REPLY_BYTES, "the reply")
            except zmq.Again:
                link.check()  # logs a refused handshake
                raise TimeoutError(f"no node answered at {self.endpoint} within {self.timeout_s:g} s") from None
        if not reply.get("ok"):
            raise ValueError(reply.get("error", "the node refused"))
        return reply
