"""The Events view in Chromium, over a made-up log. London is an hour ahead of its times."""

import pytest

from tests.support.processes import wait_until
from tests.support.rig import button
from tests.support.visit_log import MARKUP

expect = pytest.importorskip("playwright.sync_api", reason="needs Playwright").expect


def test_visits_are_listed_by_day_with_pictures_outages_and_older_pages(open_review):
    page = open_review()
    expect(page.locator("#visit-count")).to_have_text("62 visits")
    expect(page.locator("#visits > li")).to_contain_text(
        ["Today", "Person", "Camera door was down for 2 h 0 min", MARKUP, "Yesterday", "Animal"]
    )
    card = page.locator(".visit").first
    for text in ("door", "step", "Today", "11:00:00", "1 min 15 s", "Alert"):
        expect(card).to_contain_text(text)
    wait_until(lambda: card.locator("img").evaluate("image => image.naturalWidth"), "the thumbnail")
    expect(page.locator("#made, #no-log:visible")).to_have_count(0)
    expect(page.locator(".visit")).to_have_count(48)
    button(page, "Show older").click()
    expect(page.locator(".visit")).to_have_count(62)
    expect(button(page, "Show older")).to_be_hidden()


def test_the_timeline_and_filters_choose_visits_and_back_goes_back(open_review):
    page = open_review()
    count = page.locator("#visit-count")
    expect(page.locator("#timeline i")).to_have_count(1)
    button(page, "Yesterday from 14:00: 24 visits").click()
    expect(count).to_have_text("24 visits · Yesterday, 14:00 to 15:00")
    button(page, "Today, 2 visits").click()
    page.get_by_label("Kind").select_option("vehicle")
    page.reload()
    expect(page.locator(".visit")).to_contain_text([MARKUP])
    expect(count).to_have_text("1 visit · Today")
    page.go_back()
    expect(count).to_have_text("2 visits · Today")
    button(page, "Show all").click()
    page.get_by_label("Camera", exact=True).select_option(label="yard")
    expect(count).to_have_text("60 visits")
    expect(page.locator(".outage")).to_have_count(0)
    page.get_by_label("Alerts only").click()
    expect(count).to_have_text("No visits")


def test_a_click_plays_the_clip_and_a_visit_has_an_address(logged, open_review):
    page = open_review()
    page.locator(".visit").first.click()
    wait_until(lambda: page.locator("video").evaluate("video => video.currentTime > 0"), "the clip to play")
    assert page.url.endswith(f"visit={logged.key}")
    page.go_back()
    expect(page.get_by_role("dialog")).to_be_hidden()

    page = open_review(f"&visit={logged.key}")
    expect(page.get_by_role("dialog")).to_contain_text("Person · door")
    button(page, "Older visit").click()
    expect(page.get_by_role("img", name="snapshot")).to_be_visible()
    page.keyboard.press("Escape")
    wait_until(lambda: page.evaluate("location.hash") == "#view=events", "the list's address")
    expect(open_review("&visit=0123").get_by_role("dialog")).to_contain_text("no such visit")
