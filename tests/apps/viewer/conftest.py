from datetime import timedelta
from types import SimpleNamespace

import pytest

from salnode.client import Control, Subscriber
from tests.support.chromium import CHROMIUM, open_chromium, page_address
from tests.support.processes import DEADLINE_S, NodeProcess, Process, free_endpoint
from tests.support.rig import DISC, NAME, SQUARE, Cameras, at, button, scene, wait_for_result
from tests.support.visit_log import write_log
from tests.support.visits import NOON


@pytest.fixture(scope="module")
def chromium():
    api = pytest.importorskip("playwright.sync_api", reason="needs Playwright")
    if not CHROMIUM:
        pytest.skip("needs chromium on the PATH")
    api.expect.set_options(timeout=DEADLINE_S * 1000)
    with open_chromium() as browser:
        yield browser


@pytest.fixture
def visit(chromium, closing):
    """`visit(url)` gives a page. Any script error, or request to another origin, fails the test."""
    faults = []

    def visit(url, now=None, **options):
        page = closing(chromium.new_context(**{"viewport": {"width": 1280, "height": 900}, **options})).new_page()
        page.set_default_timeout(DEADLINE_S * 1000)
        own = (url.partition("?")[0].partition("#")[0], "blob:", "data:")
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
        if now:
            page.clock.set_fixed_time(now)
        page.goto(url)
        return page

    yield visit
    assert not faults


@pytest.fixture
def start_viewer(start):
    """`start_viewer(*flags)` gives a ready viewer, with its `url`."""

    def start_viewer(*arguments, port=0):
        viewer = start("view", "--port", port, *arguments)
        viewer.url = page_address(viewer)
        return viewer

    return start_viewer


@pytest.fixture(scope="session")
def shared():
    """A real node and its viewer. Between tests no frames are sent, so they rest."""
    with (
        Cameras() as cameras,
        NodeProcess("--workers", 1, "--lost-after", 3600, input=cameras.endpoint) as node,
        Process("view", "--input", node.output, "--port", 0) as viewer,
        Subscriber(node.wait_ready().output, cameras=NAME) as results,
    ):
        control = Control.find(node.output, DEADLINE_S)
        yield SimpleNamespace(
            cameras=cameras, results=results, control=control, node=node.output, url=page_address(viewer)
        )


@pytest.fixture
def rig(shared):
    """One camera, which sees a disc and a square, with the default settings."""
    shared.cameras.pictures, shared.cameras.names = [scene()], [NAME]
    settings = shared.control.get()
    zones = dict.fromkeys(settings.camera.zones)
    shared.control.set({"preset": "default", "cameras": dict.fromkeys(settings.cameras), "camera": {"zones": zones}})
    shared.control.release()
    wait_for_result(shared, lambda result: at(result, DISC) and at(result, SQUARE))
    yield shared
    shared.cameras.names = []


@pytest.fixture
def open_page(rig, visit):
    """`open_page(**options)` gives a page that shows the rig's camera and knows its settings."""
    from playwright.sync_api import expect

    def open_page(**options):
        page = visit(rig.url, **options)
        expect(page.locator("#path li").nth(1)).to_be_visible()
        expect(button(page, "Hold a box")).to_be_enabled()
        return page

    return open_page


@pytest.fixture
def page(open_page):
    return open_page()


@pytest.fixture(scope="session")
def logged(tmp_path_factory):
    """A viewer of `write_log`'s visits, with no node."""
    folder = tmp_path_factory.mktemp("events")
    key = write_log(folder)
    with Process("view", "--input", free_endpoint(), "--port", 0, "--events", folder) as viewer:
        yield SimpleNamespace(url=page_address(viewer), key=key, folder=folder)


@pytest.fixture
def open_review(logged, visit):
    """`open_review(more, **options)` opens the Events view in London, on the evening of the log's second day."""
    settings = {"now": NOON + timedelta(hours=8), "timezone_id": "Europe/London", "locale": "en-GB"}
    return lambda more="", **options: visit(f"{logged.url}#view=events{more}", **settings, **options)
