import pytest

from tests.support.chromium import CHROMIUM, open_chromium, page_address
from tests.support.processes import DEADLINE_S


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

    def visit(url, **options):
        page = closing(chromium.new_context(**{"viewport": {"width": 1280, "height": 900}, **options})).new_page()
        page.set_default_timeout(DEADLINE_S * 1000)
        own = (url.partition("?")[0], "blob:")
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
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
