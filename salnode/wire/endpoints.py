"""Where a socket goes, and whether it binds or connects there."""

import ipaddress
import re
from typing import NamedTuple

KEY_NAME = r"\w[\w.-]*"
_FORM = re.compile(
    r"(?:(?P<side>bind|connect):)?"
    rf"(?:tcp://(?:(?P<peer>{KEY_NAME})@)?(?P<host>[^/\s@]+):(?P<port>\d{{1,5}}|\*)|ipc://(?P<path>.+))"
)
_EVERYWHERE = ("*", "0.0.0.0", "[::]")


class Endpoint(NamedTuple):
    """A TCP `host` and `port`, or an IPC `path`. `peer` names the key of whoever listens there."""

    bind: bool
    host: str = ""
    port: str = ""
    path: str = ""
    peer: str = ""

    @classmethod
    def parse(cls, text: str, *, bind: bool) -> Endpoint:
        """Read `[bind:|connect:]tcp://[PEER@]HOST:PORT` or `...ipc://PATH`. Unless told, this end does as `bind`."""
        match = _FORM.fullmatch(text)
        if not match or ((match["port"] or "").isdigit() and int(match["port"]) > 65535):
            raise ValueError(f"{text!r} is not an endpoint such as tcp://127.0.0.1:5555 or ipc:///tmp/frames")
        side, peer, host, port, path = match.groups("")
        wildcard = host in _EVERYWHERE or port in ("*", "0")
        if wildcard and side == "connect":
            raise ValueError(f"{text!r}: connecting needs a definite host and port")
        bind = side == "bind" if side else bind or wildcard
        if bind and peer:
            raise ValueError(f"{text!r}: only the end that connects names its peer's key")
        return cls(bind, "127.0.0.1" if host == "localhost" else host, port, path, peer)

    @property
    def address(self) -> str:
        """As ZeroMQ takes it."""
        return f"ipc://{self.path}" if self.path else f"tcp://{self.host}:{self.port}"

    @property
    def everywhere(self) -> bool:
        """Whether it stands for all of a machine's interfaces."""
        return self.host in _EVERYWHERE

    @property
    def local(self) -> bool:
        """Whether only this machine can reach it."""
        try:
            return bool(self.path) or ipaddress.ip_address(self.host.strip("[]")).is_loopback
        except ValueError:
            return False
