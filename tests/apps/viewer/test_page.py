"""The page in Chromium, showing one real node."""

import itertools
import re
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from salnode.client import Control, Subscriber
from salnode.settings import Settings
from tests.support.chromium import page_address
from tests.support.processes import NodeProcess, Process, wait_until
from tests.support.rig import (
    DISC,
    RADIUS,
    SQUARE,
    WALL,
    Cameras,
    button,
    on_screen,
    pixels,
    scene,
    snapshot,
    switch_layers,
)

expect = pytest.importorskip("playwright.sync_api", reason="needs Playwright").expect
NAME = "front.left"


@pytest.fixture(scope="module")
def shared():
    with (
        Cameras(NAME) as cameras,
        NodeProcess(input=cameras.endpoint) as node,
        Process("view", "--input", node.output, "--port", 0) as viewer,
        Subscriber(node.wait_ready().output) as results,
    ):
        yield SimpleNamespace(
            cameras=cameras, results=results, control=Control.find(node.output, 60), url=page_address(viewer)
        )


@pytest.fixture
def rig(shared):
    shared.cameras.pictures = [scene()]
    shared.control.set({"preset": "default", "cameras": {NAME: {"ignore": []}}})
    shared.control.release()
    return shared


@pytest.fixture
def page(rig, visit):
    wait_for_result(rig, lambda result: at(result, DISC) and at(result, SQUARE))
    page = visit(rig.url)
    expect(page.locator("#path li").nth(1)).to_be_visible()
    expect(button(page, "Draw a zone")).to_be_enabled()
    return page


def wait_for_result(rig, condition):
    return wait_until(lambda: (result := rig.results.receive(1)) and condition(result) and result, "a result")


def at(result, point):
    return next((fixation for fixation in result.path if result.mask(fixation)[point[::-1]]), None)


def around(point, reach):
    return [(point[0] + x, point[1] + y) for x in range(-reach, reach + 1, 3) for y in range(-reach, reach + 1, 3)]


def test_the_overlay_lands_on_the_objects(page):
    switch_layers(page)
    places = [around(point, 15) for point in (DISC, SQUARE, WALL)]
    bare = [pixels(page, *place) for place in places]
    assert np.abs(bare[0] - (230, 0, 0)).max() < 12

    switch_layers(page, "Path")
    marked = [np.abs(pixels(page, *place) - before).max() > 60 for place, before in zip(places, bare, strict=True)]
    assert marked == [True, True, False]

    switch_layers(page)
    page.get_by_label("Heat map").select_option("importance")
    inside, outside = pixels(page, (DISC[0] + RADIUS - 10, DISC[1]), (DISC[0] + RADIUS + 10, DISC[1]))
    assert inside.sum() > 400 > 200 > outside.sum()


def test_the_overlay_belongs_to_the_picture_under_it(rig, page):
    switch_layers(page, "Path")
    rig.control.set({"preset": "published", "ranking.fixations": 1})
    rig.cameras.pictures = [scene(DISC, None), scene(SQUARE, None)]
    wait_until(lambda: pixels(page, (SQUARE[0] + 40, SQUARE[1]))[0][0] > 180, "the disc in its other place")
    seen = []

    def look():
        places = pixels(page, *around(DISC, 24), *around(SQUARE, 24)).reshape(2, -1, 3)
        has_disc = (places[:, 0, 0] > 180).tolist()
        has_number = (np.ptp(places, axis=1).max(axis=1) > 60).tolist()
        assert has_number == has_disc
        seen.append(has_disc)
        return sum(one != other for one, other in itertools.pairwise(seen)) >= 8

    wait_until(look, "the disc to jump eight times")


def test_each_layer_and_map_switches_on_and_off(rig, page):
    rig.cameras.pictures = [scene((DISC[0] + 8 * abs(step), DISC[1])) for step in range(-10, 10)]
    wait_until(lambda: pixels(page, (DISC[0] + RADIUS + 60, DISC[1]))[0][2] < 100, "the disc to move")
    switch_layers(page)

    def all_differ():
        """In one paused frame. A track that has only just begun has no trail, so it may take another frame."""
        button(page, "Pause").click()
        pictures = [bare := snapshot(page)]
        for layer in ("Path", "Masks", "Borders", "Contours", "Gaze", "Ids", "Trails"):
            button(page, layer).click()
            pictures.append(snapshot(page))
            button(page, layer).click()
            assert snapshot(page) == bare
        for name in ("importance", "factor:context", "factor:popout"):
            page.get_by_label("Heat map").select_option(name)
            pictures.append(snapshot(page))
        page.get_by_label("Heat map").select_option(index=0)
        assert snapshot(page) == bare
        button(page, "Paused").click()
        for _ in range(4):
            before = snapshot(page)
            wait_until(lambda before=before: snapshot(page) != before, "another frame")
        return len(set(pictures)) == len(pictures)

    wait_until(all_differ, "each layer and map to show")


@pytest.mark.parametrize("preset", ["default", "published"])
def test_a_click_shows_the_sum_behind_a_regions_importance(rig, page, preset):
    ranking = rig.control.set({"preset": preset}).ranking
    factor = "context" if preset == "default" else "foreground"
    # A click on a frame of the old preset would choose a track that is about to end.
    expect(page.get_by_role("combobox", name="Heat map")).to_contain_text(f"Factor: {factor}")
    page.mouse.click(*on_screen(page, DISC))
    expect(page.locator("#factors")).to_contain_text(factor)
    expect(page.locator("#formula")).to_contain_text(ranking.combine)
    expect(page.locator("#rank")).to_contain_text("Part of #")
    button(page, "Pause").click()
    total = sum(map(float, page.locator("#factors td:last-child").all_text_contents()))
    importance = 1 / (1 + np.exp(-total - ranking.bias)) if ranking.combine == "logistic" else total
    assert float(page.locator("#importance").text_content()) == pytest.approx(importance, abs=0.03)


def test_a_changed_weight_changes_results_and_is_copied_as_toml(rig, page, tmp_path):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.get_by_role("tab", name="Tune").click()
    page.get_by_label("weights.context slider").fill("0")
    wait_for_result(rig, lambda result: not at(result, DISC))
    page.get_by_label("location", exact=True).fill("2.5")
    page.keyboard.press("Enter")
    wait_for_result(rig, lambda result: "location" in result.regions[0].factors)

    expect(page.locator("#toml")).to_have_value(re.compile("location"))
    button(page, "Copy as TOML").click()
    expect(page.locator("#toast")).to_contain_text("Copied")
    (tmp_path / "copied.toml").write_text(page.evaluate("navigator.clipboard.readText()"))
    copied = Settings.load(tmp_path / "copied.toml")
    assert (copied.weights.context, copied.weights.location) == (-20, 2.5)
    assert copied == rig.control.get()


def test_a_bad_value_is_refused_with_the_reason_and_changes_nothing(rig, page):
    before = rig.control.get()
    page.get_by_role("tab", name="Tune").click()
    page.locator("summary", has_text="segmentation").click()
    field = page.get_by_label("cut", exact=True)
    field.fill("7")
    page.keyboard.press("Enter")
    expect(page.locator(".refusal:visible")).to_contain_text("segmentation.cut: expected float <= 1")
    expect(field).to_have_value(str(before.segmentation.cut))
    assert rig.control.get() == before


def test_every_setting_has_a_control_that_follows_the_node(rig, page):
    keys = page.locator(".setting label").evaluate_all("labels => labels.map(label => label.htmlFor)")
    assert sorted(keys) == sorted(each.key for each in Settings.declarations() if each.kind != "other")
    page.get_by_role("tab", name="Tune").click()
    rig.control.set({"weights.popout": 1.25})
    expect(page.get_by_label("popout", exact=True)).to_have_value("1.25")
    page.get_by_label("Preset").select_option("published")
    wait_until(lambda: rig.control.get().weights == Settings.preset("published").weights, "the preset")


def test_a_zone_is_drawn_kept_in_the_toml_and_removed(rig, page):
    button(page, "Draw a zone").click()
    page.mouse.move(*on_screen(page, (320, 240)))
    page.mouse.down()
    page.mouse.move(*on_screen(page, (-15, 48)), steps=3)
    page.mouse.up()
    expect(page.locator("#zones li")).to_have_count(1)
    assert rig.control.get().cameras[NAME].ignore == (pytest.approx((0, 0.1, 0.5, 0.4), abs=0.005),)
    assert f'[cameras."{NAME}"]' in page.locator("#toml").input_value()
    wait_for_result(rig, lambda result: at(result, SQUARE) and not at(result, DISC))

    button(page, "Remove").click()
    expect(page.locator("#zones li")).to_have_count(0)
    wait_for_result(rig, lambda result: at(result, DISC))


def test_a_selected_fixation_steers_the_node(rig, page):
    rig.control.set({"gaze.dwell_s": 0.1})
    expect(button(page, "Hold")).to_be_disabled()
    page.mouse.click(*on_screen(page, SQUARE))
    button(page, "Hold").click()
    expect(page.locator("#toast")).to_contain_text("Holding")
    wait_for_result(rig, lambda result: result.gaze == at(result, SQUARE))
    assert all(result.gaze == at(result, SQUARE) for result in itertools.islice(rig.results, 8))

    button(page, "Look for this").click()
    result = wait_for_result(rig, lambda result: "likeness" in result.regions[0].factors)
    likeness = result.paint(np.array([region.factors["likeness"] for region in result.regions]))
    assert likeness[SQUARE[::-1]] > 0.8 > 0.2 > likeness[DISC[::-1]]

    button(page, "Prefer its hue").click()
    expect(page.locator("#toast")).to_contain_text("Preferring")
    _, a, b = cv2.cvtColor(scene().astype(np.float32) / 255, cv2.COLOR_BGR2Lab)[SQUARE[::-1]]
    settings = rig.control.get()
    assert settings.ranking.hue_deg == pytest.approx(np.degrees(np.arctan2(b, a)) % 360, abs=3)
    assert settings.weights.hue > 0

    button(page, "Dismiss").click()
    wait_for_result(rig, lambda result: not at(result, SQUARE))
    button(page, "Release").click()
    wait_for_result(rig, lambda result: at(result, SQUARE))


def test_events_and_the_scene_change_flag_are_shown(rig, page):
    page.get_by_role("tab", name="Events").click()
    expect(page.locator("#event-list .appear").first).to_contain_text(NAME)
    rig.cameras.pictures = [scene()] * 10 + [scene() // 4] * 10
    expect(page.locator(".scene-change")).to_be_visible()
    expect(page.locator("#event-list .scene_change").first).to_be_visible()


def test_a_phone_needs_no_sideways_scrolling_and_can_tap_a_region(rig, visit):
    page = visit(rig.url, viewport={"width": 360, "height": 740}, is_mobile=True, has_touch=True)
    expect(page.locator("#path li").nth(1)).to_be_visible()
    page.touchscreen.tap(*on_screen(page, DISC))
    expect(page.locator("#rank")).to_contain_text("Part of #")
    for tab in page.get_by_role("tab").all():
        tab.tap()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
