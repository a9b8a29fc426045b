"""Several cameras on two made-up nodes, so that a test decides exactly what each says."""

import re
import threading

import cv2
import pytest
from msgspec.structs import replace

from salnode.result import Event
from salnode.wire.messages.events import pack_event
from salnode.wire.messages.results import pack_part
from salnode.wire.messages.status import CameraStatus, Status, pack_status
from salnode.wire.messages.topics import PARTS, STATUS, topic
from salnode.wire.transport.publisher import Publisher
from salnode.wire.transport.sockets import Sockets
from tests.support.processes import free_endpoint
from tests.support.rig import PHONE, button, scene
from tests.support.samples import RESULT

expect = pytest.importorskip("playwright.sync_api", reason="needs Playwright").expect
LONG_NAME = "the-camera-above-the-workshops-northern-gate"


class MadeUpNode:
    """Sends a status and a result for each of `cameras`, and a scene change for each of `changing`, until closed."""

    def __init__(self, *cameras):
        self.address, self.cameras, self.changing = free_endpoint(), cameras, ()
        self._stop, self._thread = threading.Event(), threading.Thread(target=self._send)

    def _send(self):
        result = replace(RESULT, preview=cv2.imencode(".jpg", scene())[1].tobytes(), scene_change=False)
        with Sockets() as sockets:
            publisher, count = Publisher(sockets, self.address, queue=1000), 0
            while not self._stop.wait(0.2):
                count += 1
                cameras = {name: CameraStatus(processed=count) for name in self.cameras}
                totals = dict.fromkeys(("received", "processed", "dropped", "rejected"), 0)
                status = Status(cameras=cameras, uptime_s=2.5 * count, control="", **totals)
                publisher.send([[STATUS, pack_status(status)]])
                for name in self.changing:
                    publisher.send([[topic("events", name), pack_event(Event("scene_change", name, count, 0), 8, 6)]])
                for name in cameras:
                    own = replace(result, camera=name, seq=count)
                    publisher.send([[topic(kind, name), pack_part(part, own)] for part, kind in PARTS.items()])

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._thread.join()


@pytest.fixture
def fleet(closing, start_viewer):
    nodes = closing(MadeUpNode("door", LONG_NAME)), closing(MadeUpNode("door", "yard"))
    return *nodes, start_viewer("--input", nodes[0].address, "--input", nodes[1].address).url


def tile(page, name, node):
    return page.locator(".tile", has_text=re.compile(f"{name}{node.address.removeprefix('tcp://')}"))


def test_namesakes_are_kept_apart_and_each_has_an_address(fleet, visit):
    one, other, url = fleet
    page = visit(url)
    other.changing = ["door"]
    expect(tile(page, "door", other).locator(".scene-change")).to_be_visible()
    assert tile(page, "door", one).locator(".scene-change").is_hidden()
    expect(tile(page, "door", one).locator("[data-figure=rate]")).to_have_text("0.4 fps")

    tile(page, "door", other).get_by_role("link").press("Enter")
    expect(page.locator(".enlarged .picture")).to_be_focused()
    page.reload()
    expect(page.locator(".tile:visible")).to_have_count(1)
    expect(tile(page, "door", other)).to_be_visible()
    page.go_back()
    expect(page.locator(".tile:visible")).to_have_count(4)
    page.go_forward()
    expect(page.locator(".tile:visible")).to_have_count(1)
    page.keyboard.press("Escape")
    expect(page.locator(".tile:visible")).to_have_count(4)


def test_a_dead_camera_is_flagged_beside_an_enlarged_one_until_dismissed(fleet, visit):
    one, other, url = fleet
    page = visit(url)
    expect(page.locator(".tile")).to_have_count(4)
    tile(page, "door", one).click()
    other.cameras = ["door"]
    expect(page.locator("#down")).to_contain_text("yard")
    page.reload()
    page.locator("#down a").click()
    expect(page.locator(".enlarged")).to_contain_text("Stale: the camera has stopped")
    button(page, "Dismiss camera").click()
    expect(page.locator(".tile:visible")).to_have_count(3)
    expect(page.locator("#down li")).to_have_count(0)


def test_on_a_phone_enlarging_enlarges_nothing_is_cut_off_and_the_controls_are_near(fleet, visit):
    page = visit(fleet[2], **PHONE)
    expect(page.locator(".tile")).to_have_count(4)
    cut_off = """all => all.filter(one => one.scrollWidth > one.clientWidth || one.scrollHeight > one.clientHeight + 1
        || one.getBoundingClientRect().right > innerWidth).map(one => one.textContent)"""
    shown_width = "canvas => Math.min(canvas.clientWidth, canvas.clientHeight * 4 / 3)"
    for width, height in [(320, 568), (390, 844), (568, 320), (844, 390)]:
        page.set_viewport_size({"width": width, "height": height})
        picture, widths = tile(page, LONG_NAME, fleet[0]).locator(".picture"), []
        for step in (tile(page, LONG_NAME, fleet[0]), button(page, "All cameras")):
            page.evaluate("scrollTo(0, 0)")
            expect(page.locator(".tile:visible")).to_have_count(1 if widths else 4)
            widths.append(picture.evaluate(shown_width))
            assert page.locator("#nodes li, .tile h2").evaluate_all(cut_off) == []
            for control in (button(page, "Pause"), page.get_by_role("tab", name="Tune")):
                expect(control).to_be_in_viewport()
            step.tap()
        assert widths[1] > 1.5 * widths[0]
