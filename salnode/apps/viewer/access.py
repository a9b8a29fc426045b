"""Who may see the pictures: no other site's pages, and beyond loopback only holders of the token."""

import hashlib
import hmac
import ipaddress
import secrets
import socket
from collections.abc import Sequence
from urllib.parse import unquote, urlencode, urlsplit

from aiohttp import web
from aiohttp.typedefs import Handler

HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


class Access:
    """The rules for a viewer that listens on `host`, and is also known by `names`.

    One that other machines can reach always has a token: without one given, it makes its own.
    """

    def __init__(self, host: str = "127.0.0.1", token: str | None = None, names: Sequence[str] = ()) -> None:
        self.host = host
        self._local = _is_loopback(host)
        self.token = token or (None if self._local and not names else secrets.token_urlsafe(16))
        machine = socket.gethostname()
        own = () if self._local else (host, machine, f"{machine}.local")
        self._names = {name.lower() for name in (*names, *own)}
        self._proof = _digest(self.token or "")
        # Cookies are shared among a host's ports, so each token gets a cookie of its own.
        self._cookie = f"salnode-{_digest(self._proof)[:8]}"

    def url(self, port: int) -> str:
        """The address to open, with the token if there is one."""
        address = _address(self.host)
        host = socket.gethostname() if address and address.is_unspecified else self.host
        query = f"?{urlencode({'token': self.token})}" if self.token else ""
        return f"http://{f'[{host}]' if ':' in host else host}:{port}/{query}"

    @web.middleware
    async def guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        if not self._is_own_name(request.host):
            raise web.HTTPForbidden(text="This viewer is not known by that name. Start it with --allow-host NAME.")
        if request.headers.get("Origin") not in (None, f"http://{request.host}", f"https://{request.host}"):
            raise web.HTTPForbidden(text="Another site's page may not use this viewer.")
        if self.token and any(self._proves(_digest(given)) for given in _readings_of_token(request)):
            # The token moves to a cookie, out of the address bar.
            welcome = web.Response(status=303, headers={"Location": "."})
            welcome.set_cookie(self._cookie, self._proof, httponly=True, samesite="Lax")
            return welcome
        if self.token and not self._proves(request.cookies.get(self._cookie, "")):
            raise web.HTTPUnauthorized(
                text="This viewer needs its token. Open the address that it printed at its start."
            )
        return await handler(request)

    def _is_own_name(self, authority: str) -> bool:
        """Another site can point its own name at this machine, but cannot own a numeric address."""
        try:
            name = urlsplit(f"//{authority}").hostname or ""
        except ValueError:
            return False
        return _is_loopback(name) or name in self._names or (not self._local and _address(name) is not None)

    def _proves(self, proof: str) -> bool:
        return proof.isascii() and hmac.compare_digest(proof, self._proof)


async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
    """Have the browser load nothing from elsewhere, and keep the page out of other sites' frames."""
    for name, value in HEADERS.items():
        response.headers.setdefault(name, value)


def _readings_of_token(request: web.Request) -> set[str]:
    """A token may be escaped as in a form, where `+` is a space, or just pasted into the address."""
    pasted = request.rel_url.raw_query_string.partition("token=")[2]
    return {request.query.get("token", ""), unquote(pasted), pasted}


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def _is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host == "localhost"
