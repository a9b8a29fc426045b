"""Whether a program's sockets have keys, and where they may go without."""

from pathlib import Path
from typing import NamedTuple

from salnode.wire.endpoints import Endpoint


class Security(NamedTuple):
    """With `keys`, a folder from `salnode keys`, every socket uses them. `insecure` allows sockets that have none."""

    keys: str | Path | None = None
    insecure: bool = False

    def check(self, endpoint: Endpoint, keyless: bool = False) -> None:
        """Raise `ValueError` unless a socket may be opened there. `keyless` says that its peers cannot use keys."""
        if endpoint.peer and (keyless or self.keys is None):
            reason = "that format has no keys" if keyless else "no --keys are given"
            raise ValueError(f"{endpoint.address} names the key {endpoint.peer!r}, but {reason}")
        if self.insecure or (self.keys is not None and not keyless):
            return
        if keyless and (self.keys is not None or not endpoint.local):
            raise ValueError(
                f"senders of this format have no keys, so anyone who reaches {endpoint.address} could send frames; "
                "--insecure accepts that"
            )
        if not endpoint.local:
            raise ValueError(
                f"{endpoint.address} is beyond loopback, so it needs --keys DIR (see `salnode keys`), or --insecure "
                "to go unencrypted and open to anyone; in Python, keys= or insecure=True"
            )


LOOPBACK_ONLY = Security()
