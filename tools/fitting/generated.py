"""Generated scenes: walls, drawn shapes and cut-out objects, scattered, in rows and on trays."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from salnode.arrays import Array, Bytes
from salnode.vision.cues.context import INPUT_SIZE
from tools.fitting.datasets import PLAIN_THING, SALIENT, SINGLE, Sample
from tools.fitting.photos import add_noise, log_uniform

WIDTH, HEIGHT = INPUT_SIZE
SIDE = 64
"""Of a drawn shape, before it is pasted."""


class Cutout(NamedTuple):
    paint: Bytes
    mask: Bytes
    flags: int = PLAIN_THING


def cut_outs(sample: Sample, least_area: int) -> list[Cutout]:
    """The sample's objects that are not too thin, in one piece and clear of the frame's edge."""
    found = []
    for number in np.flatnonzero(sample.flags & SINGLE):
        mask = cv2.compare(sample.instances, int(number), cv2.CMP_EQ)
        x, y, width, height = cv2.boundingRect(mask)
        mask = mask[y : y + height, x : x + width]
        clear = min(x, y, sample.image.shape[1] - x - width, sample.image.shape[0] - y - height) > 0
        compact = clear and cv2.countNonZero(mask) > max(least_area, 0.22 * mask.size)
        if compact and cv2.connectedComponents(mask)[0] == 2:
            found.append(Cutout(sample.image[y : y + height, x : x + width], mask.copy(), sample.flags[number]))
    return found


def empty_scene(image: Bytes) -> Sample:
    return Sample(image, np.zeros(image.shape[:2], np.uint8), marks_salient=True, marks_all=True)


def plain_scene(rng: Generator) -> Sample:
    """Up to four drawn shapes on a wall with no floor."""
    scene = empty_scene(wall(rng, floor_share=0))
    scatter(scene, rng, int(rng.integers(5)), [])
    return scene


def set_rows(scene: Sample, rng: Generator, cutouts: Sequence[Cutout]) -> None:
    """Like things in rows. Mirrored backdrops alone would teach that whatever repeats is backdrop."""
    counts = np.array([rng.integers(2, 8), rng.integers(1, 6)])
    pitch = np.array(INPUT_SIZE) * rng.uniform(0.65, 1) / counts
    size, jitter = min(pitch.min() * rng.uniform(0.45, 0.9), 70), rng.uniform(0, 0.1) * pitch
    thing = pick(rng, cutouts, 0.6)
    if rng.random() < 0.3:  # a round, mottled thing
        disc = cv2.circle(np.zeros((SIDE, SIDE), np.uint8), (SIDE // 2,) * 2, SIDE // 2 - 1, 255, -1)
        thing = Cutout(cv2.resize(thing.paint, (SIDE, SIDE)), disc)
    for place in np.ndindex(*counts):
        centre = np.array(INPUT_SIZE) / 2 + (place - (counts - 1) / 2) * pitch + rng.normal(0, 1, 2) * jitter
        paste(scene, thing, centre, size * rng.uniform(0.85, 1.1), rng)


def set_trays(scene: Sample, rng: Generator, cutouts: Sequence[Cutout]) -> None:
    """A row of plain boxes or plates, most with something on them."""
    size, turn = rng.uniform(38, 86), rng.uniform(0, 2 * np.pi) if rng.random() < 0.4 else rng.integers(4) * np.pi / 2
    count, step = int(rng.integers(1, 4)), np.array([np.cos(turn), np.sin(turn)]) * size * rng.uniform(0.6, 1.1)
    centres = rng.uniform(0.25, 0.75, 2) * INPUT_SIZE + step * (np.arange(count) - (count - 1) / 2)[:, None]
    tilt = rng.choice([3, 40])
    for centre in centres:
        paste(scene, _shape(rng, tray=True), centre, size * rng.uniform(0.8, 1.15), rng, tilt)
    for centre in centres.repeat(rng.choice(3, count, p=(0.15, 0.7, 0.15)), axis=0):
        place = centre + rng.normal(0, 0.16 * size, 2)
        paste(scene, pick(rng, cutouts, 0.75), place, size * log_uniform(rng, 0.18, 0.8), rng)


def scatter(scene: Sample, rng: Generator, count: int, cutouts: Sequence[Cutout]) -> None:
    """Lay things about, the largest first; some touch the one before or lie on it."""
    smallest = rng.choice([6, 12, 24])
    sizes = sorted((log_uniform(rng, smallest, 150 / count**0.35) for _ in range(count)), reverse=True)
    cutout_share, crowding = rng.choice([1, 0.6, 0]), rng.choice([0.15, 0.45, 0.75])
    centre, reach = rng.random(2) * INPUT_SIZE, 0.0
    for size in sizes:
        if rng.random() < crowding:
            turn = rng.uniform(0, 2 * np.pi)
            centre = centre + np.array([np.cos(turn), np.sin(turn)]) * (reach + 0.4 * size) * rng.uniform(0, 1.15)
        else:
            centre = rng.random(2) * INPUT_SIZE
        reach = 0.4 * size
        paste(scene, pick(rng, cutouts, cutout_share), centre, size, rng)


def heap(scene: Sample, rng: Generator, count: int, cutouts: Sequence[Cutout]) -> None:
    """Things of like size that stand close, the nearer in front."""
    size = log_uniform(rng, 25, 65)
    spread = size * count**0.5 * rng.uniform(0.22, 0.4) * np.array([1.2, 0.7])
    centres = rng.uniform(0.3, 0.7, 2) * INPUT_SIZE + rng.normal(0, 1, (count, 2)) * spread
    for centre in centres[centres[:, 1].argsort()]:
        paste(scene, pick(rng, cutouts, 0.9), centre, size * log_uniform(rng, 0.6, 1.5), rng, tilt=20)


def set_passers_by(scene: Sample, rng: Generator, people: Sequence[Cutout], vehicles: Sequence[Cutout]) -> None:
    """Small people and vehicles on a ground that recedes to a horizon, lit like the place where each stands."""
    horizon = rng.uniform(0.35, 0.7) * HEIGHT
    for height in sorted(log_uniform(rng, 13, 45) for _ in range(rng.integers(3, 10))):
        is_person = rng.random() < 0.75 or not vehicles
        thing = pick(rng, people if is_person else vehicles, 1)
        x, y = rng.integers(WIDTH), int(horizon + height * rng.normal(0.15, 0.2))
        if scene.instances[min(max(y, 0), HEIGHT - 1), x] and rng.random() < 0.8:
            continue
        light = scene.image[max(y - 15, 0) : y + 15, max(x - 15, 0) : x + 15].mean()
        lit = thing._replace(paint=cv2.convertScaleAbs(thing.paint, alpha=min(light / 130, 1) * rng.uniform(0.45, 1.1)))
        paste(scene, lit, np.array([x, y], float), height * (1 if is_person else 1.6), rng, tilt=3, least_contrast=11)


def pick(rng: Generator, cutouts: Sequence[Cutout], cutout_share: float) -> Cutout:
    return cutouts[rng.integers(len(cutouts))] if cutouts and rng.random() < cutout_share else _shape(rng)


def _colour(rng: Generator) -> Array:
    return rng.uniform(0, 255, 3) if rng.random() < 0.5 else rng.uniform(10, 245) + rng.normal(0, 6, 3)


def _blotches(rng: Generator, size: tuple[int, int], cells: int, sigma: float) -> Array:
    coarse = rng.normal(0, sigma, (cells, cells)).astype(np.float32)
    return cv2.merge([cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC)] * 3)


def wall(rng: Generator, floor_share: float = 0.25) -> Bytes:
    """A plain, unevenly lit, mottled or noisy surface, sometimes meeting a floor."""
    surface = cv2.rectangle(np.empty((HEIGHT, WIDTH, 3), np.float32), (0, 0), INPUT_SIZE, _colour(rng).tolist(), -1)
    if rng.random() < floor_share:
        left, right = rng.integers(0, HEIGHT, 2)
        floor = np.array([[0, left], [WIDTH, right], [WIDTH, HEIGHT], [0, HEIGHT]])
        cv2.fillPoly(surface, [floor], _colour(rng).tolist())
    if rng.random() < 0.6:
        surface *= 1 + _blotches(rng, INPUT_SIZE, int(rng.integers(2, 4)), 0.15)
    if rng.random() < 0.4:
        surface += _blotches(rng, INPUT_SIZE, int(log_uniform(rng, 12, 150)), log_uniform(rng, 1, 14))
    return add_noise(surface.clip(0, 255).astype(np.uint8), rng, log_uniform(rng, 0.3, 40) * (rng.random() < 0.5))


def _shape(rng: Generator, tray: bool = False) -> Cutout:
    """A disc, ring, crescent, box or polygon: flat, shaded, mottled, or in stripes or sectors of several colours."""
    mask, kind, middle = np.zeros((SIDE, SIDE), np.uint8), rng.random(), SIDE // 2
    half = int(rng.choice([middle - 1, rng.integers(5, middle)]))
    if tray:
        kind, half = rng.choice([0.3, 0.7, 0.7]), int(rng.integers(21, middle))
    if kind < 0.5:
        cv2.ellipse(mask, (middle, middle), (middle - 1, half), 0, 0, 360, 255, -1)
        if kind < 0.2 and half == middle - 1:
            cv2.circle(mask, (middle + int(rng.choice([0, 0, 13])), middle), int(rng.integers(13, 25)), 0, -1)
    elif kind < 0.8:
        mask[middle - half : middle + half] = 255
    else:
        cv2.fillPoly(mask, [cv2.convexHull(rng.integers(0, SIDE, (6, 2)).astype(np.int32))], 255)
    paint = np.full((SIDE, SIDE, 3), _colour(rng), np.float32)
    if not tray and rng.random() < 0.25:
        y, x = (np.mgrid[:SIDE, :SIDE] + 0.5) / SIDE
        where = (x, y, np.arctan2(y - 0.5, x - 0.5) / (2 * np.pi) + 0.5)[rng.integers(3)]
        palette = np.array([_colour(rng) for _ in range(rng.integers(2, 5))], np.float32)
        paint = palette[(where * rng.integers(2, 7)).astype(int) % len(palette)]
    if rng.random() < (0.8 if tray else 0.5):
        paint *= 1 + _blotches(rng, (SIDE, SIDE), int(rng.choice([2, 3, 10])), 0.18)
    if tray and rng.random() < 0.6:  # a side or a rim, in another light
        top = np.roll(cv2.erode(mask, None, iterations=int(rng.integers(1, 5))), rng.integers(-7, 8, 2), (0, 1))
        paint[top == 0] *= log_uniform(rng, 0.45, 1.35)
    if tray and rng.random() < 0.4:  # gloss
        paint += (_blotches(rng, (SIDE, SIDE), int(rng.integers(3, 7)), 40) - 15).clip(0)
    return Cutout(paint.clip(0, 255).astype(np.uint8), mask)


def paste(
    scene: Sample,
    thing: Cutout,
    centre: Array,
    size: float,
    rng: Generator,
    tilt: float = 40,
    least_contrast: float = 20,
) -> None:
    """Add a thing whose longer side is `size`, unless it would not be visible there."""
    scale = size / max(thing.mask.shape) * np.array([rng.uniform(0.8, 1.2), 1])
    extent = np.maximum(scale * thing.mask.shape[::-1], 2).round().astype(int)
    small = cv2.resize(cv2.merge([thing.paint, thing.mask]), extent.tolist(), interpolation=cv2.INTER_AREA)
    reach = int(0.75 * size) + 2
    x, y = np.maximum(centre.astype(int) - reach, 0)
    window = np.s_[y : max(0, int(centre[1]) + reach), x : max(0, int(centre[0]) + reach)]
    under = scene.image[window]
    if not under.size:
        return
    move = cv2.getRotationMatrix2D((extent / 2).tolist(), rng.normal(0, tilt) * (rng.random() < 0.7), 1)
    move[:, 2] += centre - (x, y) - extent / 2
    placed = cv2.warpAffine(small[:, :: rng.choice([-1, 1])], move, under.shape[1::-1])
    paint, alpha = cv2.cvtColor(placed, cv2.COLOR_BGRA2BGR), placed[..., 3] / np.float32(255)
    inside = alpha > 0.5
    if max(cv2.mean(cv2.absdiff(paint, under), inside.view(np.uint8))) > least_contrast:
        under[:] = cv2.blendLinear(paint, under, alpha, 1 - alpha)
        number = 1 + scene.flags[1:].argmin()
        scene.instances[window][inside], scene.flags[number] = number, thing.flags | SALIENT * scene.marks_salient
