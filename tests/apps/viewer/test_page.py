"""Watching and inspecting in Chromium, with one real node."""

import itertools

import numpy as np
import pytest

from salnode.settings import Settings
from tests.support.processes import wait_until
from tests.support.rig import (
    DISC,
    NAME,
    RADIUS,
    SQUARE,
    WALL,
    at,
    button,
    canvas,
    on_screen,
    open_tab,
    pixels,
    scene,
    snapshot,
    switch_layers,
    wait_for_result,
)

expect = pytest.importorskip("playwright.sync_api", reason="needs Playwright").expect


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
        for layer in ("Path", "Masks", "Borders", "Contours", "Gaze", "Kinds", "Ids", "Trails"):
            button(page, layer).click()
            pictures.append(snapshot(page))
            button(page, layer).click()
            assert snapshot(page) == bare
        for name in ("importance", "factor:context", "factor:popout"):
            page.get_by_label("Heat map").select_option(name)
            pictures.append(snapshot(page))
        page.get_by_label("Heat map").select_option(index=0)
        assert snapshot(page) == bare
        button(page, "Resume").click()
        for _ in range(4):
            before = snapshot(page)
            wait_until(lambda before=before: snapshot(page) != before, "another frame")
        return len(set(pictures)) == len(pictures)

    wait_until(all_differ, "each layer and map to show")


def terms(page):
    """The inspector's figures by name, all read at one instant."""
    read = "rows => rows.map(row => [row.firstChild.textContent, parseFloat(row.lastChild.textContent)])"
    return dict(page.locator("#factors tr, #terms tr").evaluate_all(read))


def check_sum(page):
    """Work the table through as a reader would, and give it."""
    shown = wait_until(lambda: "Sum" in (shown := terms(page)) and shown, "the sum")
    running = 0
    for name, figure in shown.items():
        if name.startswith("Logistic"):
            running = 1 / (1 + np.exp(-running))
        if name.startswith(("Logistic", "Sum", "Importance")):
            assert figure == pytest.approx(running, abs=0.008), shown
        else:
            running += figure
    return shown


def choose(page, point, factor):
    """A click on a frame of earlier settings would choose a track that is about to end."""
    expect(page.get_by_role("combobox", name="Heat map")).to_contain_text(f"Factor: {factor}")
    page.mouse.click(*on_screen(page, point))


def test_a_click_shows_the_sum_behind_a_regions_importance(rig, page):
    for preset, factor, word in [("default", "context", "logistic"), ("published", "foreground", "mean")]:
        rig.control.set({"preset": preset})
        choose(page, DISC, factor)
        expect(page.locator("#formula")).to_contain_text(word)
        expect(page.locator("#rank")).to_contain_text("Part of the")
        assert factor in check_sum(page)
    rig.control.set({"cameras": {NAME: {"preset": "osberger"}}})
    choose(page, DISC, "grey_contrast")
    expect(page.locator("#formula")).to_contain_text("squares")
    assert 0 < check_sum(page)["Importance"] < 1


def test_clamping_and_zones_are_terms_of_the_sum(rig, page):
    rig.control.set({"preset": "published", "weights.size": -20})
    choose(page, DISC, "foreground")
    expect(page.locator("#terms")).to_contain_text("Clamped")
    assert (shown := check_sum(page))["Sum"] < 0 == shown["Importance"]

    zone = {"points": [[0, 0], [0.5, 0], [0.5, 0.6], [0, 0.6]], "action": "ignore"}
    rig.control.set({"weights.size": 0.3, "camera": {"zones": {"hedge": zone}}})
    expect(page.locator("#terms")).to_contain_text("hedge")
    assert (shown := check_sum(page))["Sum"] > 0.3 > 0 == shown["Importance"]


def test_a_paused_frame_keeps_the_weights_that_it_was_made_with(rig, page):
    button(page, "Pause").click()
    rig.control.set({"weights.context": -3, "ranking.bias": 2})
    expect(page.locator("[id='weights.context']")).to_have_value("-3")
    page.mouse.click(*on_screen(page, DISC))
    assert check_sum(page)["Bias"] == Settings().ranking.bias
    button(page, "Resume").click()
    wait_until(lambda: terms(page).get("Bias") == 2, "the new bias")
    assert check_sum(page)["context"] < 0


def test_objects_show_their_kind_and_everything_has_a_meaning(rig, page):
    kind = wait_for_result(rig, lambda result: result.path).path[0].kind
    expect(page.locator("#path li").first).to_contain_text(kind)
    meanings = {each.key: each.help for each in Settings.declarations()}
    page.get_by_label("Heat map").select_option("factor:context")
    expect(page.locator("#scale")).to_contain_text(meanings["weights.context"])
    open_tab(page, "Legend")
    for name in (*page.locator("#layers button").all_text_contents(), meanings["weights.popout"]):
        expect(page.locator("#legend")).to_contain_text(name)


def test_a_factor_that_is_not_computed_is_not_drawn(rig, page):
    switch_layers(page)
    page.get_by_label("Heat map").select_option("factor:context")
    assert pixels(page, WALL).max() < 100
    rig.control.set({"preset": "published"})
    expect(page.locator(".no-factor")).to_contain_text("context")
    assert np.abs(pixels(page, WALL) - 128).max() < 5


def test_a_reload_keeps_the_layers_the_map_and_the_tab(page):
    switch_layers(page, "Borders")
    page.get_by_label("Heat map").select_option("factor:popout")
    open_tab(page, "Tune")
    page.reload()
    expect(page.locator("#layers [aria-pressed=true]")).to_have_text(["Borders"])
    expect(page.get_by_label("Heat map")).to_have_value("factor:popout")
    expect(page.get_by_label("Preset")).to_be_visible()


def test_keys_choose_a_region_and_the_picture_keeps_no_others(rig, page):
    button(page, "Ids").press("Enter")
    canvas(page).focus()
    for key in ["ArrowLeft"] * 6 + ["ArrowUp"] * 5 + ["Enter"]:
        page.keyboard.press(key)
    disc = at(wait_for_result(rig, lambda result: at(result, DISC)), DISC)
    expect(page.locator("#path [aria-pressed=true]")).to_contain_text(f"id {disc.id}")
    unprevented = "(canvas, key) => canvas.dispatchEvent(new KeyboardEvent('keydown', {key, cancelable: true}))"
    assert canvas(page).evaluate(unprevented, "F5")
    page.keyboard.press("Tab")
    expect(page.get_by_role("tab", name="Inspect")).to_be_focused()
    page.keyboard.press("ArrowRight")
    expect(button(page, "Draw a zone")).to_be_visible()


def test_with_no_log_this_runs_visits_are_shown_with_pictures(rig, page):
    page.get_by_role("link", name="Events").click()
    expect(page.locator("#no-log")).to_contain_text("salnode record --events")
    rig.cameras.pictures = [scene()] * 10 + [scene() // 4] * 10
    expect(page.locator("#event-list .scene_change").first).to_contain_text(NAME)
    rig.cameras.pictures = [scene()]
    card = page.locator(".visit:has(img)").first
    expect(card).to_contain_text(NAME)
    wait_until(lambda: card.locator("img").evaluate("image => image.naturalWidth"), "the thumbnail")
    card.click()
    expect(page.get_by_role("img", name="snapshot")).to_be_visible()
