"""What a page may ask of a node, passed on to that node's control socket."""

import asyncio
from collections.abc import Mapping
from typing import Any, Literal

import msgspec
from aiohttp import web
from msgspec import Struct

from salnode.apps.viewer.feed import SILENT_S, Feed
from salnode.settings import Settings

TIMEOUT_S = 3.0


class ControlRequest(Struct, forbid_unknown_fields=True):
    """`node` is one of the viewer's inputs. `changes` belongs to `set`, `camera` and `id` to steering."""

    node: str
    op: Literal["get", "set", "prefer_hue", "hold", "dismiss", "look_for", "release"]
    changes: dict[str, Any] = {}
    hue_deg: float = 0.0
    camera: str | None = None
    id: int | None = None


async def handle_control(feeds: Mapping[str, Feed], request: web.Request) -> web.Response:
    """The settings now in force, also as TOML; or else the reason for a refusal, as plain text."""
    try:
        command = msgspec.json.decode(await request.read(), type=ControlRequest)
        if command.node not in feeds:
            raise ValueError("this viewer does not listen to that node")
        settings = await asyncio.to_thread(_execute, feeds[command.node], command)
    except (ValueError, RecursionError, OverflowError, msgspec.DecodeError) as error:
        raise web.HTTPBadRequest(text=str(error)) from None
    except OSError as error:
        raise web.HTTPBadGateway(text=str(error)) from None
    return web.json_response({"settings": settings.to_mapping(), "toml": settings.to_toml()})


def _execute(feed: Feed, command: ControlRequest) -> Settings:
    if feed.subscriber.silence_s() > SILENT_S:
        raise TimeoutError(f"the node at {feed.address} is silent")
    control = feed.subscriber.control(timeout=TIMEOUT_S)
    if command.op == "set":
        return control.set(command.changes)
    if command.op == "prefer_hue":
        return control.prefer_hue(command.hue_deg)
    if command.op != "get":
        control.request(command.op, camera=command.camera, id=command.id)
    return control.get()
