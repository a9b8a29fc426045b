"""Posting each alert, with its snapshot, to a web server."""

import base64
import http.client
import ssl
from contextlib import closing
from urllib.parse import urlencode

import msgspec
from msgspec.structs import asdict

from salnode.apps.notifier.address import Address
from salnode.apps.notifier.alerts import Alert
from salnode.apps.notifier.outbox import RefusedError

TIMEOUT_S = 10.0
_TOO_LARGE = 413
_BAD_MESSAGE = (400, _TOO_LARGE, 414, 415, 422)


class Webhook:
    """It follows no redirect and uses no proxy, so a picture goes only where it was told to."""

    def __init__(self, address: Address, tls: ssl.SSLContext | None, body_format: str) -> None:
        self._address, self._tls, self._format = address, tls, body_format

    def deliver(self, alert: Alert, jpeg: bytes) -> None:
        """As `Outbox` calls it."""
        status = self._post(alert, jpeg)
        if jpeg and status in _BAD_MESSAGE:  # it may take no pictures, or none so large
            status = self._post(alert, b"")
        if status in _BAD_MESSAGE:
            raise RefusedError(f"it answered {status}")
        if not 200 <= status < 300:
            raise OSError(f"it answered {status}")

    def _post(self, alert: Alert, jpeg: bytes) -> int:
        address = self._address
        target, kind, body = (_as_ntfy if self._format == "ntfy" else _as_json)(address.target, alert, jpeg)
        headers = {"Content-Type": kind, "Idempotency-Key": alert.key, "User-Agent": "salnode"}
        if address.user or address.password:
            credentials = f"{address.user or ''}:{address.password or ''}".encode()
            headers["Authorization"] = f"Basic {base64.b64encode(credentials).decode()}"
        connection = (
            http.client.HTTPSConnection(address.host, address.port, timeout=TIMEOUT_S, context=self._tls)
            if self._tls
            else http.client.HTTPConnection(address.host, address.port, timeout=TIMEOUT_S)
        )
        try:
            with closing(connection):
                connection.request("POST", target, body, headers)
                return connection.getresponse().status
        except http.client.HTTPException as error:  # its text may quote the request
            raise OSError(f"it gave no proper answer ({type(error).__name__})") from None


def _as_json(target: str, alert: Alert, jpeg: bytes) -> tuple[str, str, bytes]:
    return target, "application/json", msgspec.json.encode(asdict(alert) | {"snapshot": jpeg or None})


def _as_ntfy(target: str, alert: Alert, jpeg: bytes) -> tuple[str, str, bytes]:
    """ntfy takes an attachment as the body, and the words in the query."""
    words = {"title": alert.text[:200], "message": f"{alert.time.astimezone():%a %H:%M:%S}"}
    query = urlencode(words | ({"filename": f"{alert.key}.jpg"} if jpeg else {}))
    return f"{target}{'&' if '?' in target else '?'}{query}", "image/jpeg" if jpeg else "text/plain", jpeg
