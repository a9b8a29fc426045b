"""Drawing and editing zones, by mouse, finger and keys."""

import numpy as np
import pytest

from tests.support.processes import wait_until
from tests.support.rig import (
    DISC,
    NAME,
    PHONE,
    SQUARE,
    at,
    button,
    drag,
    on_screen,
    open_tab,
    swipe,
    wait_for_result,
)

expect = pytest.importorskip("playwright.sync_api", reason="needs Playwright").expect
TRIANGLE = {"points": [[0.8, 0], [1, 0], [1, 0.2]]}


def zones(rig):
    return rig.control.get().for_camera(NAME).camera.zones


def begin(page):
    open_tab(page, "Zones")
    button(page, "Draw a zone").click()


def save(page):
    button(page, "Save zone").click()
    expect(button(page, "Draw a zone")).to_be_visible()


def test_two_pages_each_add_a_zone_and_both_stay(rig, open_page):
    pages = open_page(), open_page()
    for page, corners in zip(pages, [((320, 240), (-15, 48)), ((600, 20), (630, 60))], strict=True):
        begin(page)
        drag(page, *corners)
    for page in pages:
        save(page)
    assert sorted(zones(rig)) == ["zone 1", "zone 2"]
    assert np.allclose(zones(rig)["zone 1"].points, [(0.5, 0.5), (0, 0.5), (0, 0.1), (0.5, 0.1)], atol=0.005)
    assert f'[cameras."{NAME}"' in pages[0].locator("#toml").input_value()
    wait_for_result(rig, lambda result: at(result, SQUARE) and not at(result, DISC))


def test_a_double_click_removes_one_zone_and_undo_brings_it_back(rig, page):
    own = {"zones": {"a": TRIANGLE, "b": TRIANGLE}, "ignore": [[0, 0, 0.1, 0.1], [0, 0.9, 0.1, 0.1]]}
    before = rig.control.set({"cameras": {NAME: own}})
    open_tab(page, "Zones")
    button(page, "Remove a").click()
    expect(page.locator("#zone-list li")).to_have_count(3)
    page.mouse.down(click_count=2)  # the second half, now over the next zone's button
    page.mouse.up(click_count=2)
    button(page, "Remove Unnamed rectangle").first.press("Enter")
    expect(page.locator("#zone-list li")).to_have_count(2)
    assert (list(zones(rig)), rig.control.get().cameras[NAME].ignore) == (["b"], ((0, 0.9, 0.1, 0.1),))
    button(page, "Undo").click(click_count=2)
    wait_until(lambda: rig.control.get() == before, "both to be back")


def test_a_finger_taps_out_a_polygon_to_alert_on_and_moves_a_corner(rig, open_page):
    rig.control.set({"camera": {"zones": {"taken": TRIANGLE}}})
    page = open_page(**PHONE)
    begin(page)
    for corner in [(64, 48), (320, 48), (448, 240), (320, 432), (64, 432)]:
        page.touchscreen.tap(*on_screen(page, corner))
    swipe(page, on_screen(page, (448, 240)), on_screen(page, (576, 336)))
    page.get_by_label("Action").select_option("alert")
    page.get_by_role("checkbox", name="person").check()
    page.get_by_label("After seconds inside").fill("2.5")
    page.get_by_role("textbox", name="Name").fill("taken")
    button(page, "Save zone").click()
    expect(page.locator("#zone-refusal")).to_contain_text("already called")
    page.get_by_role("textbox", name="Name").fill("<i>step.1")
    save(page)
    zone = zones(rig)["<i>step.1"]
    assert (zone.action, zone.kinds, zone.min_inside_s) == ("alert", ("person",), 2.5)
    assert np.allclose(zone.points, [(0.1, 0.1), (0.5, 0.1), (0.9, 0.7), (0.5, 0.9), (0.1, 0.9)], atol=0.01)
    expect(page.locator("#zone-list")).to_contain_text("<i>step.1")


def test_keys_alone_reshape_and_rename_a_zone(rig, page):
    rig.control.set({"camera": {"zones": {"old": TRIANGLE}}})
    open_tab(page, "Zones")
    button(page, "Edit old").press("Enter")
    for key in ("Enter", "Tab", "Delete", "ArrowLeft"):  # add a corner in the middle, drop the first, move the next
        page.keyboard.press(key)
    page.get_by_role("textbox", name="Name").fill("new")
    page.keyboard.press("Enter")
    expect(button(page, "Draw a zone")).to_be_focused()
    [(name, zone)] = rig.control.get().camera.zones.items()
    assert (name, zone.points) == ("new", ((0.96, 0), (1, 0.2), (0.5, 0.5)))
