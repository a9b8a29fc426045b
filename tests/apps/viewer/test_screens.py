"""Every screen at the sizes of phones and a laptop: it fits, and axe-core finds nothing serious."""

import pytest

from tests.support.rig import DISC, PHONE, SQUARE, button, drag, on_screen, open_tab

expect = pytest.importorskip("playwright.sync_api", reason="needs Playwright").expect


@pytest.mark.parametrize("options", [{}, PHONE], ids=["laptop", "phone"])
def test_axe_finds_nothing_serious(open_page, open_review, options):
    axe = pytest.importorskip("axe_playwright_python.sync_playwright", reason="needs axe-playwright-python").Axe()

    def check(page):
        found = axe.run(page).response["violations"]
        serious = [one for one in found if one["impact"] in ("serious", "critical")]
        assert [(one["id"], [node["html"] for node in one["nodes"]]) for one in serious] == []

    page = open_page(**options)
    page.mouse.click(*on_screen(page, DISC))
    button(page, "Hold").click()
    expect(button(page, "Let go")).to_be_visible()
    button(page, "Pause").click()
    check(page)
    for tab in ("Tune", "Legend", "Zones"):
        open_tab(page, tab)
        if tab == "Zones":
            button(page, "Draw a zone").click()
            drag(page, DISC, SQUARE)
            page.get_by_label("Action").select_option("alert")
        check(page)

    page = open_review("&day=2030-05-06", **options)
    expect(page.locator(".visit")).to_have_count(2)
    check(page)
    page.locator(".visit").first.click()
    expect(page.locator("video")).to_be_visible()
    check(page)


def test_no_screen_of_a_small_phone_scrolls_sideways(open_page):
    page = open_page(**PHONE)
    page.touchscreen.tap(*on_screen(page, DISC))
    expect(page.locator("#rank")).to_contain_text("Part of the")
    for width, height in [(320, 568), (568, 320)]:
        page.set_viewport_size({"width": width, "height": height})
        for control in [*page.get_by_role("tab").all(), *page.locator("nav a").all()[::-1]]:
            control.tap()
            assert page.evaluate("document.documentElement.scrollWidth") <= width
