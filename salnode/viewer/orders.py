"""What a page may ask of a node, passed on to that node's control socket."""

import asyncio
from collections.abc import Mapping
from typing import Any, Literal

import msgspec
from aiohttp import web
from msgspec import Struct

from salnode.settings import Settings
from salnode.viewer.feed import SILENT_S, Feed

TIMEOUT_S = 3.0


class Order(Struct, forbid_unknown_fields=True):
    """`node` is one of the viewer's inputs. `changes` belongs to `set`, `camera` and `id` to steering."""

    node: str
    op: Literal["get", "set", "prefer_hue", "hold", "dismiss", "look_for", "release"]
    changes: dict[str, Any] = {}
    hue_deg: float = 0.0
    camera: str | None = None
    id: int | None = None


async def answer_order(feeds: Mapping[str, Feed], request: web.Request) -> web.Response:
    """The settings now in force, also as TOML; or else the reason for a refusal, as plain text."""
    try:
        order = msgspec.json.decode(await request.read(), type=Order)
        if order.node not in feeds:
            raise ValueError("this viewer does not listen to that node")
        settings = await asyncio.to_thread(_carry_out, feeds[order.node], order)
    except (ValueError, RecursionError, OverflowError, msgspec.DecodeError) as error:
        raise web.HTTPBadRequest(text=str(error)) from None
    except OSError as error:
        raise web.HTTPBadGateway(text=str(error)) from None
    return web.json_response({"settings": settings.to_mapping(), "toml": settings.to_toml()})


def _carry_out(feed: Feed, order: Order) -> Settings:
    if feed.news.silence_s() > SILENT_S:
        raise TimeoutError(f"the node at {feed.address} is silent")
    control = feed.news.control(timeout=TIMEOUT_S)
    if order.op == "set":
        return control.set(order.changes)
    if order.op == "prefer_hue":
        return control.prefer_hue(order.hue_deg)
    if order.op != "get":
        control.request(order.op, camera=order.camera, id=order.id)
    return control.get()
