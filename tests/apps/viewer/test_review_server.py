"""What the server answers about visits, and which files it gives."""

import asyncio
import io
import json
import random
import time
from datetime import timedelta

import pytest
from aiohttp import test_utils, web
from PIL import Image

from salnode.apps.viewer.review.catalogue import PAGE_VISITS, Catalogue, Question
from salnode.apps.viewer.review.logged import LoggedVisits
from salnode.apps.viewer.review.routes import Review
from salnode.apps.viewer.review.thumbnail import make_thumbnail
from salnode.recording.visits import Visit
from tests.support.processes import free_endpoint, run_salnode
from tests.support.visit_log import CLIP, SNAPSHOT, visit_lines, write_log
from tests.support.visits import NOON, append_lines
from tests.support.watching import fetch


def made_up(number, seconds=0, camera="door", node="a", **more):
    start = NOON + timedelta(seconds=seconds)
    return Visit(key=f"{number:x}", node=node, run="r", camera=camera, id=number, start=start, **more)


def test_a_thumbnail_shows_the_visitor_and_a_clip_is_served_in_ranges(logged):
    thumbnail = Image.open(io.BytesIO(fetch(f"{logged.url}visits/{logged.key}/thumbnail.jpg")[1]))
    assert thumbnail.getpixel((thumbnail.width // 2, thumbnail.height // 2)) == pytest.approx((230, 0, 0), abs=12)
    clip = (logged.folder / CLIP).read_bytes()
    assert fetch(f"{logged.url}visits/{logged.key}/clip.mp4", Range="bytes=10-19") == (206, clip[10:20])


@pytest.mark.parametrize("box", [(0, 0, 0, 0), (-50, -50, 5000, 3), (630, 470, 90, 90), (9, 9, -5, -5), None])
def test_any_box_gives_a_thumbnail(logged, box):
    jpeg = make_thumbnail((logged.folder / SNAPSHOT).read_bytes(), made_up(1, box=box, width=640, height=480))
    assert 100 < Image.open(io.BytesIO(jpeg)).width <= 320


def test_only_the_logs_own_files_are_served_and_the_log_is_followed(start_viewer, tmp_path):
    folder = tmp_path / "log"
    url = start_viewer("--input", free_endpoint(), "--events", folder).url
    assert "no event log" in json.loads(fetch(f"{url}visits", {})[1])["warning"]
    folder.mkdir()
    key = write_log(folder)
    assert fetch(f"{url}visits/{key}/snapshot.jpg") == (200, (folder / SNAPSHOT).read_bytes())

    (folder / SNAPSHOT).rename(tmp_path / "private.jpg")
    (folder / SNAPSHOT).symlink_to(tmp_path / "private.jpg")
    (folder / CLIP).unlink()
    for path in (f"{key}/snapshot.jpg", f"{key}/clip.mp4", f"{key}/events.jsonl", "..%2Fprivate.jpg", SNAPSHOT):
        assert fetch(f"{url}visits/{path}")[0] == 404
    append_lines(folder / "events.jsonl", *visit_lines(0, 200), visit_lines(0, 201)[0] | {"snapshot": "../private.jpg"})
    answer = json.loads(fetch(f"{url}visits", {})[1])
    assert (answer["total"], answer["visits"][0]["id"]) == (63, 200)
    assert "left out: 1" in answer["warning"]
    assert fetch(f"{url}visits", {"since": "dawn"})[0] == 400


@pytest.mark.parametrize(
    ("camera", "id", "age_s", "warned"),
    [("door", 999, 60, True), ("door", 101, 60, False), ("door", 999, -600, False), ("unlogged", 999, 60, False)],
)
def test_a_log_that_lacks_what_was_heard_is_flagged(logged, camera, id, age_s, warned):
    appear = {"kind": "appear", "run": "a", "camera": camera, "fixation": {"id": id}, "heard_s": time.time() - age_s}

    async def ask():
        app = web.Application()
        app.router.add_routes(Review(LoggedVisits(logged.folder), [appear]).routes())
        async with test_utils.TestClient(test_utils.TestServer(app, host="127.0.0.1")) as client:
            return await (await client.post("/visits", json={})).json()

    assert ("still running" in (asyncio.run(ask())["warning"] or "")) == warned


def test_a_file_is_no_log(tmp_path):
    (tmp_path / "events.jsonl").touch()
    ended = run_salnode("view", "--port", 0, "--input", free_endpoint(), "--events", tmp_path / "events.jsonl")
    assert (ended.returncode, len(ended.stderr.splitlines())) == (1, 1)
    assert "is a folder" in ended.stderr


def test_pages_of_100_000_visits_hold_each_chosen_one_once():
    chance = random.Random(0)
    visits = [
        made_up(number, number // 3, chance.choice("xyz"), chance.choice("ab"), alert=chance.random() < 0.2)
        for number in range(100_000, 0, -1)
    ]
    catalogue, noon = Catalogue(visits, []), NOON.timestamp()
    filters = {"camera": "x", "node": "a", "alert": True, "since": noon + 1000, "until": noon + 3000}
    due = [one.key for one in visits if (one.camera, one.node, one.alert) == ("x", "a", True) and 3000 <= one.id < 9000]
    keys, more = [], True
    while more:
        answer = catalogue.answer(Question(**filters, after=keys[-1] if keys else None))
        assert answer["total"] == len(due) > PAGE_VISITS >= len(answer["visits"])
        keys, more = keys + [visit["key"] for visit in answer["visits"]], answer["more"]
    assert keys == due
    assert catalogue.answer(Question(edges=[noon + 1, noon + 11, noon + 31]))["timeline"]["visits"] == [30, 60]
