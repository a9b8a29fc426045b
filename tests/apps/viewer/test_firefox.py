"""Watching and reviewing in Firefox."""

import asyncio

import pytest

from tests.support.firefox import FIREFOX, open_firefox
from tests.support.rig import DISC, RADIUS

pytestmark = pytest.mark.skipif(not FIREFOX, reason="needs firefox-esr on the PATH")

DISC_IS_RED = f"""(canvas => canvas.getContext("2d").getImageData(
    {(DISC[0] + RADIUS - 15) / 640} * canvas.width, {DISC[1] / 480} * canvas.height, 1, 1).data[0] > 180
)(document.querySelector(".picture"))"""


def test_firefox_watches_inspects_and_plays_a_clip(rig, logged, tmp_path):
    async def browse():
        async with open_firefox(tmp_path) as page:
            await page.goto(rig.url)
            await page.wait_for(DISC_IS_RED)
            await page.click("#path button")
            await page.wait_for("document.getElementById('terms').textContent.includes('Importance')")

            await page.goto(logged.url)
            await page.click("#to-review")
            await page.wait_for("document.querySelector('.visit img').naturalWidth")
            await page.click(".visit")
            await page.wait_for("document.querySelector('video').currentTime > 0")
            await page.click("#close-visit")
            await page.wait_for("location.hash === '#view=events'")
            assert page.errors == []

    asyncio.run(browse())
