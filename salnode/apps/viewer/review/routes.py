"""The review's addresses. A file is asked for by its visit's key, never by a path."""

import asyncio
import time
from collections.abc import Reversible
from typing import Any

import msgspec
from aiohttp import web

from salnode.apps.viewer.review.catalogue import Catalogue, Question, describe
from salnode.apps.viewer.review.heard import HeardVisits
from salnode.apps.viewer.review.logged import LoggedVisits
from salnode.apps.viewer.review.thumbnail import make_thumbnail
from salnode.recording.visits import Visit

LOGGED_WITHIN_S = 15.0
_KEPT = {"Cache-Control": "private, max-age=3600"}


class Review:
    """Reads the log only while a page asks, and off the event loop, so that live pictures keep flowing.

    `heard` are the hub's latest events, by which a recorder that has stopped is noticed.
    """

    def __init__(self, source: LoggedVisits | HeardVisits, heard: Reversible[dict[str, Any]]) -> None:
        self._source, self._heard, self._catalogue = source, heard, Catalogue([], [])
        self._reading = asyncio.Lock()

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post("/visits", self._list),
            web.get("/visits/{key}", self._one),
            web.get("/visits/{key}/{size:snapshot|thumbnail}.jpg", self._picture),
            web.get("/visits/{key}/clip.mp4", self._clip),
        ]

    async def _list(self, request: web.Request) -> web.Response:
        try:
            question = msgspec.json.decode(await request.read(), type=Question)
        except (ValueError, RecursionError) as error:
            raise web.HTTPBadRequest(text=str(error)) from None
        await self._refresh()
        due_s = time.time() - LOGGED_WITHIN_S
        due = next((one for one in reversed(self._heard) if one["kind"] == "appear" and one["heard_s"] < due_s), None)
        return web.json_response(await asyncio.to_thread(self._answer, question, due))

    async def _one(self, request: web.Request) -> web.Response:
        await self._refresh()
        return web.json_response(describe(await self._visit(request)))

    async def _picture(self, request: web.Request) -> web.Response:
        visit = await self._visit(request)
        try:
            jpeg = await asyncio.to_thread(self._source.snapshot, visit)
            if jpeg and request.match_info["size"] == "thumbnail":
                jpeg = await asyncio.to_thread(make_thumbnail, jpeg, visit)
        except OSError:
            jpeg = None
        if not jpeg:
            raise web.HTTPNotFound(text="This visit has no picture.")
        return web.Response(body=jpeg, content_type="image/jpeg", headers=_KEPT)

    async def _clip(self, request: web.Request) -> web.FileResponse:
        if not (path := self._source.clip(await self._visit(request))):
            raise web.HTTPNotFound(text="This visit has no clip.")
        return web.FileResponse(path, headers={"Content-Type": "video/mp4"})

    async def _visit(self, request: web.Request) -> Visit:
        key = request.match_info["key"]
        if not (visit := await asyncio.to_thread(self._source.visit, key)):
            await self._refresh()
            visit = await asyncio.to_thread(self._source.visit, key)
        if not visit:
            raise web.HTTPNotFound(text="There is no such visit. The oldest are deleted to make room.")
        return visit

    async def _refresh(self) -> None:
        async with self._reading:
            try:
                await asyncio.to_thread(self._read)
            except OSError as error:
                raise web.HTTPServiceUnavailable(text=f"The event log cannot be read: {error.strerror}.") from None

    def _read(self) -> None:
        if self._source.refresh():
            self._catalogue = Catalogue(self._source.visits(), self._source.outages())

    def _answer(self, question: Question, due: dict[str, Any] | None) -> dict[str, Any]:
        """`due` is an `appear` that should be in the log by now."""
        logged, warning = isinstance(self._source, LoggedVisits), self._source.warning()
        if (
            logged
            and due
            and due["fixation"]
            and self._catalogue.lacks(due["run"], due["camera"], due["fixation"]["id"])
        ):
            warning = warning or f"The log lacks a recent visit to {due['camera']}. Is salnode record still running?"
        return self._catalogue.answer(question) | {"logged": logged, "warning": warning}
