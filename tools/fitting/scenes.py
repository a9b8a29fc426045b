"""Scenes for the context network: photos as framed and as a robot would see them, cluttered tables, bare walls."""

from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from salnode.arrays import Array, Bools, Bytes
from salnode.importance.plan import CONTEXT_SIZE
from tools.fitting.photos import add_noise, log_uniform, masked_photos, refilm

WIDTH, HEIGHT = CONTEXT_SIZE
HELD_OUT = 25
"""Every 25th photo is kept from the network, for weighing it against the other factors."""
Scene = tuple[Bytes, Bytes]
"""A picture, and its objects numbered from 1."""


class Scenes:
    def __init__(self, folder: Path) -> None:
        photos = enumerate(masked_photos(folder, longest=176), start=1)
        self.photos = [(image, mask.view(np.uint8)) for number, (image, mask) in photos if number % HELD_OUT]
        self.cutouts = [cutout for photo in self.photos if (cutout := _cut_out(*photo))]

    def draw(self, rng: Generator) -> Scene:
        kind = rng.random()
        if kind < 0.72:
            image, objects = self.photo(rng)
            if kind < 0.05:
                _scatter(image, objects, rng, int(rng.integers(1, 4)), self.cutouts)
        else:
            image, objects = (
                self.backdrop(rng) if rng.random() < 0.5 else _wall(rng),
                np.zeros((HEIGHT, WIDTH), np.uint8),
            )
            if kind < 0.965:
                _scatter(image, objects, rng, int(rng.integers(1, 11)), self.cutouts)
        return refilm(image, rng, grey_share=0.08), objects

    def photo(self, rng: Generator) -> Scene:
        image, mask = self.photos[rng.integers(len(self.photos))]
        size = np.array(mask.shape[::-1], float)
        box = np.array(cv2.boundingRect(mask), float)
        low, high = size * rng.uniform(-0.04, 0.13, 2), size * rng.uniform(0.87, 1.04, 2)
        framing = rng.random()
        if framing > 0.82:  # step back; the photo's mirror images fill the rest
            low, high = size * rng.uniform(-0.3, 0, 2), size * rng.uniform(1, 1.3, 2)
        elif framing < 0.25 and box[2]:  # push the object into a corner, or partly out of the frame
            margin = rng.uniform(-0.15, 0.1, 2) * box[2:]
            near_start = box[:2] < size - box[:2] - box[2:]
            low = np.where(near_start, np.maximum(box[:2] - margin, 0), 0)
            high = np.where(near_start, size, np.minimum(box[:2] + box[2:] + margin, size))
        view = _view(low, high, rng)
        return _warp(image, view), _warp(mask, view)

    def backdrop(self, rng: Generator) -> Bytes:
        """A part of a photo that holds no object."""
        for _ in range(30):
            image, mask = self.photos[rng.integers(len(self.photos))]
            extent = np.array(mask.shape[::-1]) * rng.uniform(0.4, 0.9, 2)
            low = (mask.shape[::-1] - extent) * rng.integers(0, 2, 2)
            (x, y), (right, bottom) = low.astype(int), (low + extent).astype(int)
            if not mask[y:bottom, x:right].any():
                return _warp(image, _view(low, low + extent, rng))
        return _wall(rng)


def plain_scene(rng: Generator) -> Scene:
    """Up to four drawn shapes on a wall with no floor."""
    image, objects = _wall(rng, floor_share=0), np.zeros((HEIGHT, WIDTH), np.uint8)
    _scatter(image, objects, rng, int(rng.integers(5)), [])
    return image, objects


def _scatter(image: Bytes, objects: Bytes, rng: Generator, count: int, cutouts: list[Scene]) -> None:
    """Lay things about, the largest first; some touch the one before or lie on it."""
    smallest = rng.choice([3.5, 7, 14])
    sizes = sorted((log_uniform(rng, smallest, 90 / count**0.35) for _ in range(count)), reverse=True)
    drawn_share = rng.choice([0, 0.4, 1]) if cutouts else 1
    crowding = rng.choice([0.15, 0.45, 0.75])
    centre, reach = rng.random(2) * CONTEXT_SIZE, 0.0
    for number, size in enumerate(sizes, start=2):
        if rng.random() < crowding:
            turn = rng.uniform(0, 2 * np.pi)
            centre = centre + np.array([np.cos(turn), np.sin(turn)]) * (reach + 0.4 * size) * rng.uniform(0, 1.15)
        else:
            centre = rng.random(2) * CONTEXT_SIZE
        reach = 0.4 * size
        thing = _shape(rng) if rng.random() < drawn_share else cutouts[rng.integers(len(cutouts))]
        _paste(image, objects, number, thing, centre, size, rng)


def _view(low: Array, high: Array, rng: Generator) -> Array:
    """The map from scene to photo that shows the window from `low` to `high`, a little turned and maybe mirrored."""
    turn = rng.normal(0, 0.07)
    linear = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]]) * (high - low) / CONTEXT_SIZE
    linear[:, 0] *= 1 if rng.random() < 0.5 else -1
    return np.column_stack([linear, (low + high - 1) / 2 - linear @ (np.array(CONTEXT_SIZE) - 1) / 2])


def _warp(picture: Bytes, view: Array) -> Bytes:
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(picture, view, CONTEXT_SIZE, flags=flags, borderMode=cv2.BORDER_REFLECT)


def _colour(rng: Generator) -> Array:
    return rng.uniform(0, 255, 3) if rng.random() < 0.5 else rng.uniform(10, 245) + rng.normal(0, 6, 3)


def _blotches(rng: Generator, size: tuple[int, int], cells: int, sigma: float) -> Array:
    return cv2.resize(rng.normal(0, sigma, (cells, cells)).astype(np.float32), size, interpolation=cv2.INTER_CUBIC)[
        ..., None
    ]


def _wall(rng: Generator, floor_share: float = 0.25) -> Bytes:
    """A plain, unevenly lit, mottled or noisy surface, sometimes meeting a floor."""
    wall = np.full((HEIGHT, WIDTH, 3), _colour(rng), np.float32)
    if rng.random() < floor_share:
        left, right = rng.integers(0, HEIGHT, 2)
        cv2.fillPoly(wall, [np.array([[0, left], [WIDTH, right], [WIDTH, HEIGHT], [0, HEIGHT]])], _colour(rng).tolist())
    if rng.random() < 0.6:
        wall *= 1 + _blotches(rng, CONTEXT_SIZE, int(rng.integers(2, 4)), 0.15)
    if rng.random() < 0.4:
        wall += _blotches(rng, CONTEXT_SIZE, int(log_uniform(rng, 12, 100)), log_uniform(rng, 1, 14))
    return add_noise(wall.clip(0, 255).astype(np.uint8), rng, log_uniform(rng, 0.3, 40) * (rng.random() < 0.5))


def _shape(rng: Generator) -> Scene:
    """A disc, ring, crescent, box or polygon: flat, shaded or patterned."""
    mask, kind, half = np.zeros((48, 48), np.uint8), rng.random(), int(rng.choice([23, rng.integers(4, 24)]))
    if kind < 0.5:
        cv2.ellipse(mask, (24, 24), (23, half), 0, 0, 360, 255, -1)
        if kind < 0.12 and half == 23:
            cv2.circle(mask, (24 + int(rng.choice([0, 10])), 24), int(rng.integers(10, 19)), 0, -1)
    elif kind < 0.8:
        mask[24 - half : 24 + half] = 255
    else:
        cv2.fillPoly(mask, [cv2.convexHull(rng.integers(0, 48, (6, 2)).astype(np.int32))], 255)
    paint = np.full((48, 48, 3), _colour(rng), np.float32)
    if rng.random() < 0.5:
        paint *= 1 + _blotches(rng, (48, 48), int(rng.choice([2, 3, 10])), 0.18)
    return paint.clip(0, 255).astype(np.uint8), mask


def _cut_out(image: Bytes, mask: Bools) -> Scene | None:
    """The photo's object, if it is one whole thing."""
    count, _, stats, _ = cv2.connectedComponentsWithStats(mask)
    if count != 2:
        return None
    x, y, width, height, area = stats[1]
    if min(x, y, mask.shape[1] - x - width, mask.shape[0] - y - height) < 1 or area < 0.4 * width * height:
        return None
    return image[y : y + height, x : x + width], mask[y : y + height, x : x + width] * 255


def _paste(image: Bytes, objects: Bytes, number: int, thing: Scene, centre: Array, size: float, rng: Generator) -> None:
    scale = size / max(thing[1].shape)
    extent = tuple(max(2, round(side * scale)) for side in thing[1].shape[::-1])
    small = cv2.resize(np.dstack(thing), extent, interpolation=cv2.INTER_AREA)
    reach = int(0.75 * size) + 2
    x, y = np.maximum(centre.astype(int) - reach, 0)
    window = np.s_[y : max(0, int(centre[1]) + reach), x : max(0, int(centre[0]) + reach)]
    under = image[window]
    if not under.size:
        return
    move = cv2.getRotationMatrix2D((extent[0] / 2, extent[1] / 2), rng.normal(0, 40) * (rng.random() < 0.7), 1)
    move[:, 2] += centre - (x, y) - np.array(extent) / 2
    placed = cv2.warpAffine(small, move, under.shape[1::-1])
    alpha = placed[..., 3:] / np.float32(255)
    inside = alpha[..., 0] > 0.5
    if inside.any() and np.abs(placed[inside, :3].astype(np.int16) - under[inside]).max(axis=1).mean() > 20:  # visible
        under[:] = under + alpha * (placed[..., :3].astype(np.float32) - under)
        objects[window][inside] = number
