"""A generated scene, so that salnode can be tried and tested with no camera: toys drifting over a calm backdrop."""

import itertools
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import cv2
import numpy as np

from salnode.arrays import Array, Bytes, Floats
from salnode.sources.base import DEFAULT_FPS, OnError, Source, SourceFrame

WIDTH, HEIGHT = 640, 480
_MARGIN = 26  # around a toy, for its shadow

Outline = Callable[[Array, Array], Array]
"""From x and y, in radii from a toy's centre, to the depth inside its edge in radii; negative outside."""


def _ball(x: Array, y: Array) -> Array:
    return np.asarray(1 - np.hypot(x, y))


def _block(x: Array, y: Array) -> Array:
    along, across = 0.96 * x + 0.28 * y, 0.96 * y - 0.28 * x
    return np.asarray(0.8 - (along**6 + across**6) ** (1 / 6))


def _star(x: Array, y: Array) -> Array:
    return np.asarray(0.8 + 0.2 * np.cos(5 * np.arctan2(x, -y)) - np.hypot(x, y))


def _ring(x: Array, y: Array) -> Array:
    return np.asarray(0.29 - np.abs(np.hypot(x, y) - 0.71))


class Toy(NamedTuple):
    """One object. It swings `reach` pixels either way about `home`, taking `period_s` along each axis."""

    name: str
    outline: Outline
    colour_bgr: tuple[int, int, int]
    radius: int
    home: tuple[int, int]
    reach: tuple[int, int]
    period_s: tuple[float, float]

    def centre(self, time_s: float) -> tuple[float, float]:
        """Where it is, as (x, y), `time_s` after the scene's start."""
        x, y = (
            home + reach * math.sin(2 * math.pi * time_s / period_s)
            for home, reach, period_s in zip(self.home, self.reach, self.period_s, strict=True)
        )
        return x, y


# Their ranges do not meet, so each is always whole and in view.
TOYS = (
    Toy("ball", _ball, (48, 52, 232), 54, (205, 160), (105, 45), (11, 7)),
    Toy("star", _star, (30, 196, 252), 50, (490, 135), (-60, 48), (8, 13)),
    Toy("block", _block, (214, 118, 30), 48, (435, 350), (-105, -42), (14, 6)),
    Toy("ring", _ring, (92, 176, 40), 42, (150, 365), (65, -38), (9, 12)),
)


class Scene:
    """Draws the scene at any moment. The backdrop and toys are shaded once; a frame only pastes them together."""

    def __init__(self) -> None:
        self._backdrop = _backdrop()
        self._sprites = [_sprite(toy) for toy in TOYS]

    def picture(self, time_s: float) -> Bytes:
        """A new 640x480 BGR picture of the scene, `time_s` after its start."""
        image = self._backdrop.copy()
        for toy, (paint, through) in zip(TOYS, self._sprites, strict=True):
            left, top = (round(value) - len(paint) // 2 for value in toy.centre(time_s))
            window = image[top : top + len(paint), left : left + len(paint)]
            window[:] = cv2.add(cv2.multiply(window, through, scale=1 / 255), paint)
        return image


class Demo(Source):
    """The scene, without end."""

    def __init__(self, fps: float | None = None) -> None:
        self.fps: float = fps or DEFAULT_FPS

    def frames(self, on_error: OnError) -> Iterator[SourceFrame]:
        scene = Scene()
        for seq in itertools.count():
            yield SourceFrame(scene.picture(seq / self.fps), seq, round(seq / self.fps * 1e9))


def _backdrop() -> Bytes:
    """Slate-blue cloth, lit from the upper left."""
    random = np.random.default_rng(0)
    y, x = np.mgrid[0 : 1 : HEIGHT * 1j, 0 : 1 : WIDTH * 1j]
    light = 1.08 - 0.36 * ((x - 0.4) ** 2 + (y - 0.3) ** 2)
    for columns, rows, strength in ((8, 6, 0.008), (WIDTH, 60, 0.008), (80, HEIGHT, 0.008)):
        noise = random.standard_normal((rows, columns))
        light += strength * cv2.resize(noise, (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC)
    return np.asarray(light[..., None] * (112, 100, 90), np.uint8)


def _sprite(toy: Toy) -> tuple[Bytes, Bytes]:
    """What a toy adds to the picture, and the share of the backdrop (of 255) left by the toy and its shadow."""
    half = toy.radius + _MARGIN
    y, x = np.mgrid[-half : half + 1, -half : half + 1] / toy.radius
    depth = toy.outline(x, y)
    cover = np.clip(depth * toy.radius + 0.5, 0, 1)[..., None]
    shadow = cv2.GaussianBlur(np.roll(cover, (8, 5), (0, 1)), (0, 0), 6)[..., None]
    diffuse, gleam = _lighting(depth, toy.radius)
    paint = cover * np.clip((0.62 + 0.42 * diffuse) * toy.colour_bgr + 120 * gleam, 0, 255)
    through = 255 * (1 - cover) * (1 - 0.3 * shadow)
    return paint.astype(np.uint8), through.repeat(3, axis=2).astype(np.uint8)


def _lighting(depth: Array, radius: int) -> tuple[Floats, Floats]:
    """Matt and glossy light, each (rows, columns, 1), on an outline blown up like a cushion."""
    thickest = depth.max()
    height = np.sqrt(thickest**2 - (thickest - depth.clip(0)) ** 2) * radius
    down, across = np.gradient(cv2.GaussianBlur(height, (0, 0), 2))
    normal = np.dstack([-across, -down, np.ones_like(height)])
    normal /= np.linalg.norm(normal, axis=2, keepdims=True)
    diffuse, gleam = (normal @ (-0.42, -0.56, 0.71)).clip(0), (normal @ (-0.3, -0.4, 0.866)).clip(0) ** 40
    return diffuse[..., None], gleam[..., None]
