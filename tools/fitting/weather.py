"""What alters a fixed camera's picture though nothing has come or gone: wind, water, light, shake, rain and noise."""

import cv2
import numpy as np
from numpy.random import Generator

from salnode.arrays import Array, Bytes, Floats
from tools.fitting.datasets import Sample
from tools.fitting.photos import log_uniform

SIDE = 96
_GRID = np.dstack(np.mgrid[:SIDE, :SIDE][::-1]).astype(np.float32)
_NOISE = np.random.default_rng(0).standard_normal((4 * SIDE, 4 * SIDE, 3), np.float32)


def _field(rng: Generator, columns: int, rows: int | None = None, channels: int = 1) -> Floats:
    """Smooth noise of about unit deviation."""
    coarse = rng.standard_normal((rows or columns, columns, channels), np.float32)
    return cv2.resize(coarse, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)


def _times(image: Array, gain: Array) -> Floats:
    return image * cv2.merge([gain] * 3)


def _sampled(image: Array, grid: Floats) -> Array:
    return cv2.remap(image, grid, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)


def stir(place: Bytes, rng: Generator) -> tuple[Bytes, Bytes, Floats]:
    """A part of the place sways like foliage or glitters like water. Gives its mean, one moment, and its variance."""
    part = (2 * _field(rng, 3) + rng.uniform(0, 2)).clip(0, 1)
    is_water, grain = rng.random() < 0.25, int(log_uniform(rng, 3, 30))
    reach, glitter = log_uniform(rng, 0.3, 3.5), log_uniform(rng, 0.03, 0.3) * (is_water or rng.random() < 0.4)
    leaves = None
    if not is_water and rng.random() < 0.65:  # a layer in front, which may hide a bright sky
        density = _field(rng, int(rng.integers(15, 70))) + _field(rng, int(rng.integers(4, 14))) * rng.uniform(0.5, 1.5)
        leaves, reach = (3 * (density + 2 * part - rng.uniform(1, 2.5))).clip(0, 1), log_uniform(rng, 0.7, 6)
        colour = rng.uniform((0, 20, 10), (80, 140, 170)) * rng.uniform(0.25, 1.2)
        paint = cv2.convertScaleAbs(_times(np.full(place.shape, colour, np.float32), 1 + 0.35 * _field(rng, 60)))
        if rng.random() < 0.5:
            sky = (3 * _field(rng, 3) + 1).clip(0, 1)
            place = cv2.blendLinear(np.full_like(place, rng.uniform((225, 200, 170), 255)), place, sky, 1 - sky)
    flicker = (int(rng.integers(8, 40)), int(rng.integers(30, 90))) if is_water else (int(rng.integers(20, 70)),) * 2
    moments = []
    for _ in range(4):
        grid = _GRID + _field(rng, grain, channels=2) * cv2.merge([reach * part] * 2)
        moved = _sampled(place if leaves is None else paint, grid)
        if leaves is not None:
            cover = _sampled(leaves, grid)
            moved = cv2.blendLinear(moved, place, cover, 1 - cover)
        moments.append(_times(moved, 1 + glitter * part * _field(rng, *flicker)))
    mean = (moments[0] + moments[1] + moments[2]) / 3
    variance = cv2.blur(sum(np.square(moment[..., 1] - mean[..., 1]) for moment in moments[:3]) / 2, (3, 3))
    usual = moments[0] if rng.random() < 0.3 else mean
    return cv2.convertScaleAbs(usual), cv2.convertScaleAbs(moments[3]), variance


def with_shadows(scene: Sample, rng: Generator) -> Floats:
    """The scene's picture, in which its things may cast shadows, and be mirrored in the floor."""
    image, sunny, shiny = scene.image.astype(np.float32), rng.random() < 0.55, rng.random() < 0.15
    if not (scene.instances.any() and (sunny or shiny)):
        return image
    free, shade = (scene.instances == 0).astype(np.float32), np.zeros((SIDE, SIDE), np.float32)
    lean, length = rng.normal(0, 0.9), rng.choice([-1, 1]) * log_uniform(rng, 0.15, 1)
    offset = rng.normal(0, 0.3, 2) * (rng.random() < 0.4)
    for number in range(1, scene.instances.max() + 1):
        mask = (scene.instances == number).astype(np.float32)
        _, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
        foot = top + height * rng.uniform(0.75, 1)
        cast = np.array([[1, -lean, lean * foot + offset[0] * width], [0, length, (1 - length) * foot]])
        cast[1, 2] += offset[1] * height
        shade = np.maximum(shade, cv2.warpAffine(mask, cast, (SIDE, SIDE)))
        if shiny:
            mirror = np.array([[1, 0, 0], [0, -1, 2.0 * (top + height)]])
            share = cv2.blur(cv2.warpAffine(mask, mirror, (SIDE, SIDE)), (3, 5)) * free * rng.uniform(0.1, 0.35)
            image = cv2.blendLinear(cv2.warpAffine(image, mirror, (SIDE, SIDE)), image, share, 1 - share)
    shade = cv2.GaussianBlur(shade, (0, 0), log_uniform(rng, 0.5, 4)) * free * sunny
    return image * (1 - shade[..., None] * (rng.uniform(0.15, 0.65) * rng.normal(1, 0.05, 3)).astype(np.float32))


def relight(usual: Floats, now: Floats, rng: Generator) -> tuple[Floats, Floats]:
    """Pools of light, clouds' shadows, uneven light and infrared, each in one of the two pictures."""
    pair = [usual, now]
    if rng.random() < 0.3:
        pool = np.zeros((SIDE, SIDE), np.float32)
        cv2.ellipse(pool, (rng.random(2) * SIDE, log_uniform(rng, 14, 90) * rng.uniform(0.5, 1.5, 2), 0), 1, -1)
        pool = pool if rng.random() < 0.7 else (_field(rng, 4) > 0.4).astype(np.float32)
        pool, lit = cv2.GaussianBlur(pool, (0, 0), log_uniform(rng, 2, 8))[..., None], int(rng.random() < 0.7)
        tint = rng.normal(1, 0.15, 3).astype(np.float32)
        if rng.random() < 0.7:
            glow = rng.uniform(0, 70) * (rng.random() < 0.5)
            pair[lit] = pair[lit] + pool * tint * (pair[lit] * rng.uniform(0.1, 1.1) + glow)
        else:
            pair[lit] = pair[lit] * (1 - pool * rng.uniform(0.15, 0.5))
    if rng.random() < 0.3:
        pair[1] = _times(pair[1], np.exp(_field(rng, int(rng.integers(2, 4))) * log_uniform(rng, 0.03, 0.3)))
    if rng.random() < 0.06:
        mixes = np.array([0.114, 0.587, 0.299]), rng.dirichlet((3, 6, 6))
        pair = [cv2.transform(one, np.tile(mix, (3, 1))) for one, mix in zip(pair, mixes, strict=True)]
    return pair[0], pair[1]


def shake(image: Floats, rng: Generator) -> Floats:
    """What alignment leaves of the camera's shake: a slight shift, and blur."""
    if rng.random() < 0.4:
        turn = cv2.getRotationMatrix2D((SIDE / 2, SIDE / 2), rng.normal(0, 0.3), 1)
        turn[:, 2] += rng.normal(0, log_uniform(rng, 0.1, 0.8), 2)
        image = cv2.warpAffine(image, turn, (SIDE, SIDE), borderMode=cv2.BORDER_REFLECT)
    if rng.random() < 0.2:
        image = cv2.GaussianBlur(image, (0, 0), log_uniform(rng, 0.3, 1.6), sigmaY=log_uniform(rng, 0.3, 1.6))
    return image


def shake_variance(usual: Floats, rng: Generator) -> Floats:
    """What a background learns from shake and from things that passed."""
    edges = np.square(cv2.morphologyEx(usual[..., 1], cv2.MORPH_GRADIENT, None) * log_uniform(rng, 0.01, 0.3))
    return edges + np.square(_field(rng, 5).clip(0) * log_uniform(rng, 0.3, 12))


def add_rain(image: Floats, rng: Generator) -> None:
    """Streaks, or flakes."""
    streaks, slant, length = np.zeros((SIDE, SIDE), np.uint8), rng.normal(0, 0.3), log_uniform(rng, 5, 45)
    length, thickness = (0.5, 1) if rng.random() < 0.15 else (length, 1 + (length > 20 and rng.random() < 0.3))
    for _ in range(int(log_uniform(rng, 1.5, 60))):
        start = rng.uniform(-10, SIDE, 2)
        end = start + length * rng.uniform(0.6, 1.4) * np.array([slant + rng.normal(0, 0.05), 1])
        ends = ((16 * point).astype(int).tolist() for point in (start, end))
        cv2.line(streaks, *ends, int(rng.integers(110, 256)), thickness, cv2.LINE_AA, 4)
    share = streaks * np.float32(log_uniform(rng, 0.15, 0.9) / 255)
    image += _times(rng.uniform(190, 255) - image, share)


def expose(usual: Floats, now: Floats, variance: Floats, rng: Generator) -> tuple[Floats, Floats, Floats]:
    """Both through one sensor, at exposures that the background's gain has only partly made up for."""
    level, noise = log_uniform(rng, 0.12, 1) if rng.random() < 0.15 else 1, log_uniform(rng, 0.3, 4.5)
    gain = log_uniform(rng, 0.5, 1.8) if rng.random() < 0.2 else 1
    usual = np.minimum(np.minimum(usual, 255) * (level * gain), 255)
    if rng.random() < 0.3:
        usual = cv2.GaussianBlur(usual, (3, 3), rng.uniform(0.3, 0.7))
    error = log_uniform(rng, 0.005, 0.1)
    now = cv2.transform(now, np.diag(level * gain * rng.normal(1 + rng.normal(0, error), error / 3, 3)))
    y, x = rng.integers(3 * SIDE, size=2)
    now = (now + noise * _NOISE[y : y + SIDE, x : x + SIDE] + rng.normal(0, 40 * error * level)).clip(0, 255)
    learnt = (rng.random() < 0.75) * log_uniform(rng, 0.3, 1.5)
    return usual.clip(0), now, learnt * (variance * (level * gain) ** 2 + noise**2)
