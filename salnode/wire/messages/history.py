"""Asking a node for the events that it has kept. The request is a subscription, and the reply has it as its topic."""

import re
import secrets
from typing import NamedTuple

from msgspec import Raw, Struct
from msgspec.structs import asdict

from salnode.wire.messages.bodies import Buffer, decode, pack

HISTORY = b"history/"
_REQUEST = re.compile(rb"history/(\w{1,64}),(\d{1,18}),(\d{0,18}),\w{1,64}/")


class HistoryRequest(NamedTuple):
    """The events of `run` whose numbers are above `after`; with `within_ms`, only those that are no older."""

    run: str
    after: int
    within_ms: int | None = None

    def topic(self) -> bytes:
        """New at each call, since ZeroMQ tells a publisher only of subscriptions that it does not have."""
        within = "" if self.within_ms is None else self.within_ms
        return HISTORY + f"{self.run},{self.after},{within},{secrets.token_hex(4)}/".encode()

    @classmethod
    def parse(cls, subscription: bytes) -> HistoryRequest | None:
        found = _REQUEST.fullmatch(subscription)
        return cls(found[1].decode(), int(found[2]), int(found[3]) if found[3] else None) if found else None


class History(Struct, frozen=True):
    """The bodies of consecutive events from the number `first`. `lost` wanted ones before it are no longer kept."""

    run: str
    first: int
    lost: int
    events: list[Raw]


def pack_history(history: History) -> bytes:
    return pack(asdict(history))


def unpack_history(body: Buffer) -> History:
    """A reply, or `ValueError`."""
    return decode(body, History)
