"""The Tune tab changes what was meant, and nothing else."""

import pytest

from salnode.settings import Settings
from tests.support.processes import wait_until
from tests.support.rig import DISC, NAME, PHONE, at, button, open_tab, swipe, wait_for_result

expect = pytest.importorskip("playwright.sync_api", reason="needs Playwright").expect


@pytest.fixture
def page(page):
    open_tab(page, "Tune")
    return page


def field(page, key):
    return page.locator(f"[id='{key}']")


def enter(page, key, text):
    field(page, key).fill(text)
    page.keyboard.press("Enter")


def test_a_changed_weight_changes_results_and_one_just_typed_is_copied(rig, page, tmp_path):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.get_by_label("weights.context slider").press("Home")
    wait_for_result(rig, lambda result: not at(result, DISC))
    field(page, "weights.location").fill("2,5")
    button(page, "Copy as TOML").click()
    expect(page.locator("#toast")).to_contain_text("Copied")
    (tmp_path / "copied.toml").write_text(page.evaluate("navigator.clipboard.readText()"))
    copied = Settings.load(tmp_path / "copied.toml")
    assert (copied.weights.context, copied.weights.location) == (-20, 2.5)
    assert copied == rig.control.get()


def test_a_bad_value_is_refused_in_plain_words_and_only_while_it_matters(rig, page):
    before, refusal = rig.control.get(), page.locator(".refusal:visible")
    page.locator("summary", has_text="segmentation").click()
    for text in ("7", "", "half"):
        enter(page, "segmentation.cut", text)
        expect(refusal).to_contain_text("enter a number from 0 to 1")
        expect(field(page, "segmentation.cut")).to_have_value(str(before.segmentation.cut))
    assert rig.control.get() == before
    rig.control.set({"segmentation.cut": 0.5})
    expect(refusal).to_have_count(0)


def test_every_setting_follows_the_node_except_the_one_being_typed(rig, page):
    keys = page.locator(".setting label").evaluate_all("labels => labels.map(label => label.htmlFor)")
    assert sorted(keys) == sorted(each.key for each in Settings.declarations() if each.kind != "other")
    field(page, "weights.motion").fill("1.")
    rig.control.set({"weights.popout": 1.25, "weights.motion": 9})
    expect(field(page, "weights.popout")).to_have_value("1.25")
    expect(field(page, "weights.motion")).to_have_value("1.")
    page.keyboard.press("Escape")
    expect(field(page, "weights.motion")).to_have_value("9")


def test_a_preset_waits_for_its_button_and_it_and_reset_can_be_undone(rig, page):
    tuned = rig.control.set({"weights.popout": 1.25, "gaze.dwell_s": 7})
    page.get_by_label("Preset").press("ArrowDown")
    expect(button(page, "Use published")).to_be_visible()
    assert rig.control.get() == tuned
    for name, preset in [("Use published", "published"), ("Reset", "default")]:
        button(page, name).click()
        expect(button(page, "Undo")).to_be_enabled()
        assert rig.control.get() == Settings.preset(preset)
        page.reload()
        button(page, "Undo").click()
        wait_until(lambda: rig.control.get() == tuned, "the tuning to be back")


def test_one_camera_is_tuned_apart_and_follows_again(rig, page):
    before = rig.control.get()
    page.get_by_label("Tune for").select_option(label=f"Only {NAME}")
    enter(page, "weights.location", "2")
    expect(page.locator(".own label")).to_have_text(["location"])
    settings = rig.control.get()
    assert (settings.weights.location, settings.for_camera(NAME).weights.location) == (0, 2)
    button(page, "Unset").click()
    wait_until(lambda: rig.control.get() == before, "the camera to follow")

    page.reload()
    page.locator("summary", has_text="camera").click()
    enter(page, "camera.fov_deg", "70")
    expect(page.locator(".own label")).to_contain_text(["fov_deg"])
    assert (rig.control.get().camera.fov_deg, rig.control.get().cameras[NAME].fov_deg) == (0, 70)
    button(page, "Unset").click()

    page.get_by_label("Preset").select_option("monitor")
    button(page, "Use monitor").click()
    wait_until(lambda: rig.control.get().for_camera(NAME).preset_name == "monitor", "the camera's preset")
    assert rig.control.get().preset_name == "default"
    button(page, "Reset").click()
    wait_until(lambda: rig.control.get() == before, "the camera to follow")


def test_a_finger_moves_a_slider_only_sideways_and_one_undo_takes_it_back(rig, open_page):
    page, before = open_page(**PHONE), rig.control.get()
    open_tab(page, "Tune")
    slider = page.get_by_label("weights.gaze slider")

    def middle():
        slider.evaluate("slider => slider.scrollIntoView({block: 'end'})")
        box = slider.bounding_box()
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    x, y = middle()
    page.touchscreen.tap(x, y)
    swipe(page, (x, y), (x - 100, y + 4))
    wait_until(lambda: rig.control.get().weights.gaze < before.weights.gaze - 2, "the weight to fall")
    button(page, "Undo").tap()
    expect(page.locator("#toast")).to_contain_text("Undone")
    assert rig.control.get() == before

    x, y = middle()
    scrolled = page.evaluate("scrollY")
    swipe(page, (x, y), (x + 25, y - 150))
    wait_until(lambda: page.evaluate("scrollY") > scrolled + 50, "the page to scroll")
    expect(field(page, "weights.gaze")).to_have_value(f"{before.weights.gaze:g}")
    expect(button(page, "Undo")).to_be_disabled()
    assert rig.control.get() == before
