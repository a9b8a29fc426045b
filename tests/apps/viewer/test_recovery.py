"""The page in Chromium while cameras, nodes and the viewer come and go."""

import pytest

from salnode.client import Control
from tests.support.processes import free_endpoint, free_port, wait_until
from tests.support.rig import DISC, Cameras, button, pixels, scene

expect = pytest.importorskip("playwright.sync_api", reason="needs Playwright").expect


def test_what_stops_is_marked_stale_and_then_recovers(closing, start_node, start_viewer, visit):
    cameras, output, port = closing(Cameras("front")), free_endpoint(), free_port()
    viewer = start_viewer("--input", output, "--starting", port=port)
    page = visit(viewer.url)
    stale = page.locator(".stale-reason")

    def shows_new_pictures():
        expect(page.locator("[data-figure=rate]")).to_contain_text("fps")
        expect(stale).to_be_hidden()
        for disc in (None, DISC):
            cameras.pictures = [scene(disc)]
            wait_until(lambda disc=disc: (pixels(page, (130, 130))[0][0] > 180) == bool(disc), "a new picture")

    expect(page.locator("#waiting")).to_contain_text("Starting the node")
    expect(page.locator("#waiting")).not_to_contain_text("salnode run")
    node = start_node("--set", "weights.popout=3", input=cameras.endpoint, output=output)
    shows_new_pictures()
    expect(page.locator("[id='weights.popout']")).to_have_value("3")

    node.kill()
    expect(stale).to_have_text("Stale: the node is silent")
    expect(page.locator("#nodes")).to_contain_text("Stale")
    start_node("--set", "weights.popout=5", input=cameras.endpoint, output=output)
    shows_new_pictures()
    expect(page.locator("[id='weights.popout']")).to_have_value("5")

    cameras.names = []
    expect(stale).to_have_text("Stale: the camera has stopped")
    expect(page.locator("#event-list")).to_contain_text("Camera lost")
    cameras.names = ["front"]
    shows_new_pictures()

    viewer.kill()
    expect(stale).to_have_text("Stale: no connection")
    expect(page.locator("[data-figure=rate]")).to_have_text("\N{EN DASH}")
    expect(page.locator("#offline")).to_contain_text("Reconnecting")
    viewer = start_viewer("--input", output, port=port)
    shows_new_pictures()
    expect(page.locator("#offline")).to_be_hidden()

    assert viewer.stop() == 0
    assert "Traceback" not in viewer.stderr


def test_one_page_shows_many_nodes_and_names_stay_text(closing, start_node, start_viewer, visit):
    markup = '<b id="made">é/%"</b>'
    cameras = closing(Cameras("shared", markup))
    one = start_node("--camera", "shared", input=cameras.endpoint)
    other = start_node("--preset", "published", input=cameras.endpoint)
    viewer = start_viewer("--input", one.output, "--input", other.output, "--token", "open sesame")
    page = visit(viewer.url.replace("YOUR-TOKEN", "open+sesame"))

    expect(page.locator(".tile h2")).to_have_text([markup, "shared", "shared"])
    assert "sesame" not in page.url + viewer.stderr
    assert page.locator("#made").count() == 0

    page.get_by_role("link", name="Enlarge").first.click()
    expect(page.locator(".tile:visible")).to_have_count(1)
    page.get_by_role("tab", name="Tune").click()
    expect(page.get_by_label("Preset")).to_have_value("published")
    page.get_by_label("Preset").select_option("monitor")
    button(page, "Use monitor").click()
    expect(page.locator("#toast")).to_contain_text("monitor")
    assert [Control.find(node.output, 60).get().preset_name for node in (one, other)] == ["default", "monitor"]

    button(page, "All cameras").click()
    expect(page.locator(".tile:visible")).to_have_count(3)
