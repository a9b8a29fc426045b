"""What troubles a fixed camera, drawn on a picture."""

import cv2
import numpy as np
import pytest


def photo(name, size=(640, 480)):
    """One of scikit-image's public-domain photos."""
    image = getattr(pytest.importorskip("skimage.data"), name)()
    return cv2.resize(cv2.cvtColor(image, cv2.COLOR_RGB2BGR if image.ndim == 3 else cv2.COLOR_GRAY2BGR), size)


def shifted(image, x, y, turn_deg=0):
    move = cv2.getRotationMatrix2D((320, 240), turn_deg, 1)
    move[:, 2] += (x, y)
    return cv2.warpAffine(image, move, (640, 480), borderMode=cv2.BORDER_REFLECT)


def lit(image, gain):
    return (image * np.atleast_3d(gain)).clip(0, 255).astype(np.uint8)


def lamp(image):
    return lit(image, np.linspace(1.7, 0.9, 640) * np.linspace(1, 0.7, 480)[:, None])


def pool_of_light(image, x=300, y=330):
    pool = cv2.ellipse(np.zeros((480, 640), np.float32), ((x, y), (230, 130), 0), 1, -1)
    return lit(image, 1 + 0.6 * cv2.blur(pool, (41, 41)))


def infrared(image):
    return cv2.merge([cv2.transform(image, np.array([[0.2, 0.3, 0.7]]))] * 3)


def rain(image, time_s):
    rng, streaks = np.random.default_rng(round(1000 * time_s)), image.copy()
    for x, y in rng.integers((640, 480), size=(25, 2)).tolist():
        cv2.line(streaks, (x, y), (x + 12, y + 70), (235, 235, 235), 2, cv2.LINE_AA)
    return streaks


def swaying(image, time_s):
    """The upper half waves, like foliage or water."""
    y, x = np.mgrid[:480, :640].astype(np.float32)
    wave = 5 * np.sin(x / 23 + y / 17 + 7 * np.float32(time_s)) * (y < 240)
    return cv2.remap(image, x + wave, y + 0.5 * wave, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
