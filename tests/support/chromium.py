"""Headless Chromium for the tests, the benchmark and the screenshot."""

import re
import shutil
from contextlib import contextmanager

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextmanager
def open_chromium():
    from playwright.sync_api import sync_playwright

    if not CHROMIUM:
        raise OSError("chromium is not on the PATH")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS) as browser:
        yield browser


def page_address(process):
    """The address that a starting viewer prints."""
    process.wait_for_log("ready: open http://")
    return re.search(r"ready: open (\S+)", process.stderr)[1]
