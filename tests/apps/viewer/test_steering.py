"""Steering a real node from the page, and seeing what is in force."""

import itertools

import cv2
import numpy as np
import pytest

from tests.support.rig import DISC, SQUARE, at, button, drag, on_screen, scene, wait_for_result

expect = pytest.importorskip("playwright.sync_api", reason="needs Playwright").expect


def test_each_kind_of_steering_is_listed_and_undone_by_itself(rig, page):
    in_force = page.locator("#in-force li")
    rig.control.set({"gaze.dwell_s": 0.1})
    expect(button(page, "Hold")).to_be_disabled()
    page.mouse.click(*on_screen(page, DISC))
    button(page, "Dismiss").click()
    wait_for_result(rig, lambda result: not at(result, DISC))
    page.mouse.click(*on_screen(page, SQUARE))
    button(page, "Hold").click()
    wait_for_result(rig, lambda result: result.steering.held is not None)
    assert all(result.gaze == at(result, SQUARE) for result in itertools.islice(rig.results, 8))
    button(page, "Look for this").click()
    expect(in_force).to_contain_text(["Holding", "Looking for", "Dismissed"])

    page.reload()
    button(page, "Let go").dblclick()
    expect(in_force).to_have_count(2)
    steering = wait_for_result(rig, lambda result: result.steering.held is None).steering
    assert steering.seeking
    assert steering.dismissed
    button(page, "Pause").click()
    button(page, "Bring back").press("Enter")
    expect(in_force).to_have_count(1)
    assert wait_for_result(rig, lambda result: not result.steering.dismissed).steering.seeking
    button(page, "Release").click()
    expect(in_force).to_have_count(0)


def test_a_dragged_box_is_held_and_said_to_be_hidden(rig, page):
    button(page, "Hold a box").click()
    drag(page, (SQUARE[0] + 55, SQUARE[1] + 55), (SQUARE[0] - 55, SQUARE[1] - 55))
    wait_for_result(rig, lambda result: at(result, SQUARE) and result.steering.held == at(result, SQUARE).id)
    rig.cameras.pictures = [scene(square=None)]
    expect(page.locator("#in-force")).to_contain_text("out of sight")


def test_what_the_settings_cannot_do_is_disabled_with_the_reason(rig, page):
    page.mouse.click(*on_screen(page, DISC))
    rig.control.set({"weights.likeness": 0})
    expect(page.locator("#steering-hint")).to_contain_text("likeness")
    expect(button(page, "Look for this")).to_be_disabled()
    expect(button(page, "Hold")).to_be_enabled()
    rig.control.set({"preset": "published"})
    expect(page.locator("#steering-hint")).to_contain_text("track nothing")
    for name in ("Hold", "Hold a box", "Dismiss", "Look for this", "Release"):
        expect(button(page, name)).to_be_disabled()


def test_preferring_a_hue_keeps_a_higher_weight_and_can_be_undone(rig, page):
    before = rig.control.set({"weights.hue": 6})
    page.mouse.click(*on_screen(page, SQUARE))
    button(page, "Prefer its hue").click()
    expect(page.locator("#toast")).to_contain_text("Preferring")
    _, a, b = cv2.cvtColor(scene().astype(np.float32) / 255, cv2.COLOR_BGR2Lab)[SQUARE[::-1]]
    settings = rig.control.get()
    assert settings.ranking.hue_deg == pytest.approx(np.degrees(np.arctan2(b, a)) % 360, abs=3)
    assert settings.weights.hue == 6
    button(page, "Undo").click()
    expect(page.locator("#toast")).to_contain_text("Undone")
    assert rig.control.get() == before
