"""The viewer's web server: the page, its WebSocket, its control requests and the review."""

import asyncio
import contextlib
import errno
import socket
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from aiohttp import web

from salnode.apps.viewer.access import Access, add_headers
from salnode.apps.viewer.control import ControlDesk
from salnode.apps.viewer.hub import Hub
from salnode.apps.viewer.review.heard import HeardVisits
from salnode.apps.viewer.review.logged import LoggedVisits
from salnode.apps.viewer.review.routes import Review
from salnode.wire.security import Security

PAGE = Path(__file__).with_name("page")
_SHUTDOWN_S = 0.1


@dataclass(frozen=True)
class ViewerOptions:
    """Port 0 takes a free one. `events` is an event log's folder."""

    nodes: Sequence[str]
    security: Security
    access: Access
    port: int
    events: Path | None
    starting: bool


def serve(options: ViewerOptions, on_ready: Callable[[str], object]) -> None:
    """Show the nodes until interrupted. `on_ready` is given the page's address."""
    with _listen(options.access.host, options.port) as listener:
        asyncio.run(_serve(options, listener, on_ready))


async def _serve(options: ViewerOptions, listener: socket.socket, on_ready: Callable[[str], object]) -> None:
    access = options.access
    with contextlib.ExitStack() as stack:
        hub = stack.enter_context(contextlib.closing(Hub(options.starting)))
        hub.listen(options.nodes, options.security)
        visits = LoggedVisits(options.events) if options.events else HeardVisits(list(hub.feeds), options.security)
        stack.callback(visits.close)
        app = web.Application(middlewares=[access.guard])
        app.on_response_prepare.append(add_headers)
        app.router.add_get("/", _index)
        app.router.add_static("/page", PAGE)
        app.router.add_get("/live", hub.serve_page)
        app.router.add_post("/control", ControlDesk(hub.feeds).handle)
        app.router.add_routes(Review(visits, hub.events).routes())
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=_SHUTDOWN_S)
        await runner.setup()
        try:
            await web.SockSite(runner, listener).start()
            on_ready(access.url(listener.getsockname()[1]))
            await hub.keep_reporting()
        finally:
            await runner.cleanup()


async def _index(request: web.Request) -> web.FileResponse:
    return web.FileResponse(PAGE / "index.html")


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        reason = "it is already in use; choose another with --port" if error.errno == errno.EADDRINUSE else error
        raise OSError(f"cannot listen on {host}:{port}: {reason}") from None
