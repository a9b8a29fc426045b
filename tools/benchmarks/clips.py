"""Footage for a benchmark that is given none, made from the photos that come with scikit-image."""

from collections.abc import Iterator
from itertools import count

import cv2
import numpy as np
from skimage import data

from salnode.arrays import Array
from tools.benchmarks.common import VGA, resized

SENSOR_NOISE = 2
"""The standard deviation, in grey levels."""


def generated(pan: int) -> Iterator[Array]:
    """Two people who cross a cluttered scene, seen by a camera that swings by up to `pan` pixels a frame."""
    width, height = VGA
    photos = resized([data.coffee(), data.rocket(), data.chelsea()], VGA)
    scene = np.hstack(photos)[..., ::-1]
    person = cv2.resize(data.astronaut()[:, 60:380, ::-1], (120, 192), interpolation=cv2.INTER_AREA)
    outline = cv2.ellipse(np.zeros(person.shape[:2], np.uint8), ((60, 96), (120, 192), 0), 1, cv2.FILLED) > 0
    rng = np.random.default_rng(0)
    for index in count():
        left = round(width / 2 + 40 * pan * np.sin(index / 40))
        frame = scene[:, left : left + width].copy()
        for top, phase in ((40, index / 50), (height - 220, 2 - index / 70)):
            across = round((width - 120) * (1 + np.sin(phase)) / 2)
            frame[top : top + 192, across : across + 120][outline] = person[outline]
        yield noisy(frame, rng)


def quiet(frame: Array) -> Iterator[Array]:
    """One frame for ever, with fresh sensor noise."""
    rng = np.random.default_rng(0)
    return (noisy(frame, rng) for _ in count())


def noisy(frame: Array, rng: np.random.Generator) -> Array:
    return cv2.add(frame, SENSOR_NOISE * rng.standard_normal(frame.shape, np.float32), dtype=cv2.CV_8U)


def depth_mm(width: int, height: int) -> Array:
    """Six boxes on a floor, with a sensor's noise. It has the cost of real depth, and matches no picture."""
    rng = np.random.default_rng(0)
    depth = np.repeat(1000 / np.linspace(0.2, 1, height)[:, None], width, axis=1)
    for x, y in (rng.uniform(0.1, 0.7, (6, 2)) * (width, height)).astype(int):
        depth[y : y + height // 5, x : x + width // 8] = depth[y + height // 5, 0]
    return rng.normal(depth, depth / 1000).astype(np.uint16)
