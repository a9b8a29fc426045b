"""What a page may ask of a node, passed on to that node's control socket."""

import asyncio
from collections import defaultdict
from collections.abc import Mapping
from typing import Annotated, Any, Literal

import msgspec
from aiohttp import web
from msgspec import Meta, Struct

from salnode.apps.viewer.changes import Changes, editing_zone, preferring_hue, tidying, undoing
from salnode.apps.viewer.feed import Feed
from salnode.settings import Settings
from salnode.settings.camera import Rectangle, Zone

TIMEOUT_S = 3.0
_STEERING = ("hold", "dismiss", "look_for", "release")


class ControlRequest(Struct, forbid_unknown_fields=True):
    """`node` is one of the viewer's inputs. `changes` belongs to `set`; `old`, `name` and `zone` to `edit_zone`."""

    node: str
    op: Literal["get", "set", "prefer_hue", "edit_zone", "hold", "dismiss", "look_for", "release"]
    camera: str | None = None
    changes: Changes = {}
    hue_deg: float = 0.0
    old: str | Rectangle | None = None
    name: Annotated[str, Meta(max_length=100)] = ""
    zone: Zone | None = None
    id: int | None = None
    box: tuple[float, float, float, float] | None = None
    what: str | int | None = None


class ControlDesk:
    """A node's requests go one at a time, since a change is worked out from the settings just before it."""

    def __init__(self, feeds: Mapping[str, Feed]) -> None:
        self._feeds = feeds
        self._turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def handle(self, request: web.Request) -> web.Response:
        """The settings now in force and the changes that would undo the request; or a refusal's reason, as text."""
        try:
            command = msgspec.json.decode(await request.read(), type=ControlRequest)
            if command.node not in self._feeds:
                raise ValueError("this viewer does not listen to that node")
            async with self._turns[command.node]:
                reply = await asyncio.to_thread(_execute, self._feeds[command.node], command)
        except (ValueError, RecursionError, OverflowError, msgspec.DecodeError) as error:
            raise web.HTTPBadRequest(text=str(error)) from None
        except OSError as error:
            raise web.HTTPBadGateway(text=str(error)) from None
        return web.json_response(reply)


def _execute(feed: Feed, command: ControlRequest) -> dict[str, Any]:
    if feed.silent:
        raise TimeoutError(f"the node at {feed.address} is silent")
    control = feed.subscriber.control(timeout=TIMEOUT_S)
    if command.op in _STEERING:
        control.request(command.op, camera=command.camera, id=command.id, box=command.box, what=command.what)
    before = settings = control.get()
    if changes := _changes(command, before):
        settings = control.set(changes)
        if leftovers := tidying(settings):
            settings = control.set(leftovers)
    return {
        "settings": settings.to_mapping(),
        "cameras": {name: settings.for_camera(name).to_mapping() for name in settings.cameras},
        "toml": settings.to_toml(),
        "undo": undoing(settings, before),
    }


def _changes(command: ControlRequest, settings: Settings) -> Changes:
    if command.op == "prefer_hue":
        return preferring_hue(settings, command.camera, command.hue_deg)
    if command.op == "edit_zone":
        return editing_zone(settings, command.camera, command.old, command.name, command.zone)
    return command.changes if command.op == "set" else {}
