"""A node's inputs: the senders' formats, and how an input is written."""

from typing import NamedTuple

from salnode.wire.endpoints import Endpoint
from salnode.wire.messages.topics import topic


class Format(NamedTuple):
    """`family` says what the messages hold. The node has a `socket` of this kind, and answers with `reply`."""

    family: str
    socket: str = "SUB"
    bind: bool = False
    reply: bytes | None = None

    @property
    def keyless(self) -> bool:
        """Whether its senders know nothing of our keys."""
        return self.family != "salnode"


# NetGear takes any reply, except in its bidirectional mode, which reads these keys.
_NETGEAR_REPLY = b'{"return_type": "NoneType", "data": null}'
FORMATS = {
    "salnode": Format("salnode"),
    "imagezmq": Format("imagezmq"),
    "imagezmq-reqrep": Format("imagezmq", "ROUTER", bind=True, reply=b"OK"),
    "netgear": Format("netgear", "PAIR", bind=True, reply=_NETGEAR_REPLY),
    "netgear-reqrep": Format("netgear", "ROUTER", bind=True, reply=_NETGEAR_REPLY),
    "netgear-pubsub": Format("netgear", bind=True),
    "netgear-pushpull": Format("netgear", "PULL", bind=True),
    "bare": Format("bare"),
}


class Input(NamedTuple):
    """One input. `name` replaces the sender's name for its camera, and `rgb` says that red comes first."""

    endpoint: Endpoint
    format: Format
    name: str | None
    rgb: bool

    @classmethod
    def parse(cls, text: str, format: str = "salnode", rgb: bool = False) -> Input:
        """Read `ENDPOINT[,format=NAME][,name=CAMERA][,rgb|,bgr]`. The arguments hold where it says nothing."""
        place, *options = text.split(",")
        name = None
        for option in options:
            key, equals, value = option.strip().partition("=")
            if key == "format" and equals:
                format = value
            elif key == "name" and equals:
                topic("frame", name := value)  # refuses a bad name now, not at every frame
            elif key in ("rgb", "bgr") and not equals:
                rgb = key == "rgb"
            else:
                raise ValueError(f"{text!r}: after an input's commas come format=NAME, name=CAMERA, rgb or bgr")
        if format not in FORMATS:
            raise ValueError(f"no format is called {format!r}; choose from {', '.join(FORMATS)}")
        return cls(Endpoint.parse(place, bind=FORMATS[format].bind), FORMATS[format], name, rgb)
