"""Who is let in. Every server here is on loopback, whatever address its rules were made for."""

import asyncio
from urllib.parse import urlsplit

import aiohttp
import pytest
from aiohttp import test_utils, web
from yarl import URL

from salnode.apps.viewer.access import Access
from tests.support.processes import free_endpoint


def statuses(access, *requests):
    """What one browser, which keeps cookies, is answered for each (path, headers)."""

    async def welcome(request):
        return web.Response()

    async def ask():
        app = web.Application(middlewares=[access.guard])
        app.router.add_get("/", welcome)
        async with test_utils.TestClient(test_utils.TestServer(app, host="127.0.0.1")) as client:
            return [(await client.get(path, headers=headers)).status for path, headers in requests]

    return asyncio.run(ask())


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),
        ({"Host": "[::1]:9000"}, 200),
        ({"Host": "other.example"}, 403),
        ({"Host": "localhost.other.example"}, 403),
        ({"Host": "other.example", "Origin": "http://other.example"}, 403),
        ({"Host": "[broken"}, 403),
        ({"Host": "localhost:9000", "Origin": "http://localhost:9001"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_loopback_needs_no_token_but_refuses_other_sites(headers, status):
    assert statuses(Access(), ("/", headers)) == [status]


@pytest.mark.parametrize("access", [Access("0.0.0.0"), Access("192.0.2.7", ""), Access(names=["robot.example"])])
def test_a_viewer_that_others_can_reach_needs_its_token(access):
    assert len(access.token) > 20
    paths = ["/", "/?token=", "/?token=wrøng", f"/?{urlsplit(access.url(1)).query}", "/"]
    assert statuses(access, *((path, {}) for path in paths)) == [401, 401, 401, 200, 200]


@pytest.mark.parametrize("token", ["a+b/c==", "a+b&c", "50%25+x"])
def test_a_token_works_pasted_or_escaped(token):
    access = Access("0.0.0.0", token)
    for query in (f"token={token}", urlsplit(access.url(1)).query):
        assert statuses(access, (URL(f"/?{query}x", encoded=True), {}), (URL(f"/?{query}", encoded=True), {})) == [
            401,
            200,
        ]


def test_the_token_does_not_let_another_site_in():
    hosts = [{"Host": "192.0.2.7:80"}, {"Host": "Robot.Example"}, {"Host": "other.example"}]
    asked = [("/?token=t", {}), *(("/", headers) for headers in (*hosts, {"Origin": "http://other.example"}))]
    assert statuses(Access("0.0.0.0", "t", ["robot.example"]), *asked) == [200, 200, 200, 403, 403]


def test_every_route_of_the_real_viewer_is_guarded(start_viewer):
    url = start_viewer("--input", free_endpoint(), "--token", "t").url.partition("?")[0]
    assert urlsplit(url).hostname == "127.0.0.1"

    async def ask():
        async with aiohttp.ClientSession() as session:
            read = ["", "page/main.js", "live", "visits/0", "visits/0/thumbnail.jpg", "visits/0/clip.mp4"]
            for method, path in [*(("GET", path) for path in read), ("POST", "control"), ("POST", "visits")]:
                for headers, status in [({}, 401), ({"Origin": "http://other.example"}, 403)]:
                    async with session.request(method, url + path, headers=headers) as response:
                        assert response.status == status
                        assert "default-src 'self'" in response.headers["Content-Security-Policy"]

    asyncio.run(ask())
