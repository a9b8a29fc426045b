"""The viewer's web server: the page, its WebSocket and its control requests."""

import asyncio
import contextlib
import errno
import socket
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from aiohttp import web

from salnode.apps.viewer.access import Access, add_headers
from salnode.apps.viewer.control import handle_control
from salnode.apps.viewer.hub import Hub
from salnode.wire.security import Security

PAGE = Path(__file__).with_name("page")
_SHUTDOWN_S = 0.1


def serve(
    nodes: Sequence[str], security: Security, access: Access, port: int, on_ready: Callable[[str], object]
) -> None:
    """Show these nodes until interrupted. `on_ready` is given the page's address. Port 0 takes a free one."""
    with _listen(access.host, port) as listener:
        asyncio.run(_serve(nodes, security, access, listener, on_ready))


async def _serve(
    nodes: Sequence[str], security: Security, access: Access, listener: socket.socket, on_ready: Callable[[str], object]
) -> None:
    with contextlib.closing(Hub()) as hub:
        hub.listen(nodes, security)
        app = web.Application(middlewares=[access.guard])
        app.on_response_prepare.append(add_headers)
        app.router.add_get("/", _index)
        app.router.add_static("/page", PAGE)
        app.router.add_get("/live", hub.serve_page)
        app.router.add_post("/control", partial(handle_control, hub.feeds))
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
