"""Cameras whose pictures are known, and ways to read the page's canvas."""

import threading

import cv2
import numpy as np

from salnode.client import FramePublisher
from tests.support.processes import free_endpoint, wait_until

NAME = "front.left"
DISC, SQUARE, WALL = (170, 150), (470, 330), (500, 90)
RADIUS = 60
PHONE = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}

_READ_PIXELS = """(canvas, points) => points.map(([x, y]) => [...canvas.getContext("2d")
    .getImageData((x + 0.5) * canvas.width / 640, (y + 0.5) * canvas.height / 480, 1, 1).data].slice(0, 3))"""


def scene(disc=DISC, square=SQUARE, grey=128):
    """A red disc and a blue square on grey, 640x480."""
    image = np.full((480, 640, 3), grey, np.uint8)
    if disc:
        cv2.circle(image, disc, RADIUS, (0, 0, 230), -1)
    if square:
        x, y = square
        image[y - 50 : y + 50, x - 50 : x + 50] = (230, 60, 0)
    return image


class Cameras:
    """Sends `pictures` in turn, ten a second, under each of `names`. A test may change either."""

    def __init__(self, *names):
        self.names, self.pictures, self.endpoint = names, [scene()], free_endpoint()
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._send)

    def _send(self):
        with FramePublisher(self.endpoint) as publisher:
            count = 0
            while not self._stop.wait(0.1):
                count, pictures = count + 1, self.pictures
                for name in self.names:
                    publisher.send(pictures[count % len(pictures)], camera=name)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._thread.join()


def wait_for_result(rig, condition):
    return wait_until(lambda: (result := rig.results.receive(1)) and condition(result) and result, "a result")


def at(result, point):
    return next((fixation for fixation in result.path if result.mask(fixation)[point[::-1]]), None)


def canvas(page):
    return page.locator(".enlarged .picture")


def pixels(page, *points):
    """The RGB that the enlarged canvas shows at these pixels of the frame, all read at one instant."""
    return np.array(canvas(page).evaluate(_READ_PIXELS, points))


def snapshot(page):
    return canvas(page).evaluate("canvas => canvas.toDataURL()")


def on_screen(page, point):
    """Where a pixel of the frame is in the window."""
    box = canvas(page).bounding_box()
    scale = min(box["width"] / 640, box["height"] / 480)
    x, y = point
    return box["x"] + box["width"] / 2 + (x - 320) * scale, box["y"] + box["height"] / 2 + (y - 240) * scale


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def open_tab(page, name):
    page.get_by_role("tab", name=name).click()


def drag(page, start, end):
    """With the mouse, between two pixels of the frame."""
    page.mouse.move(*on_screen(page, start))
    page.mouse.down()
    page.mouse.move(*on_screen(page, end), steps=3)
    page.mouse.up()


def swipe(page, start, end):
    """With a finger, between two points of the window, so that the browser itself decides whether to scroll."""
    session = page.context.new_cdp_session(page)
    for step, (x, y) in enumerate(np.linspace(start, end, 9).tolist()):
        kind = "touchMove" if step else "touchStart"
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y}]})
    page.wait_for_timeout(300)  # A finger lifted on the move flings, and the next tap only stops the fling.
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    session.detach()


def switch_layers(page, *wanted):
    """Leave these layers on and the others off."""
    for switch in page.locator("#layers button").all():
        if (switch.get_attribute("aria-pressed") == "true") != (switch.text_content() in wanted):
            switch.click()
