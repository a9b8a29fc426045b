"""Scenes for the context network: photos as framed and as a robot would see them, cluttered tables, bare walls."""

from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from salnode.arrays import Array, Bools, Bytes
from salnode.vision.nn.format import CONTEXT_SIZE
from tools.fitting.photos import add_noise, log_uniform, masked_photos, refilm

WIDTH, HEIGHT = CONTEXT_SIZE
HELD_OUT = 25
"""Every 25th photo is kept from the network, for weighing it against the other factors."""
Scene = tuple[Bytes, Bytes]
"""A picture, and its objects numbered from 1."""


class Scenes:
    def __init__(self, folder: Path, held_out: bool = False) -> None:
        photos = enumerate(masked_photos(folder, longest=176), start=1)
        self.photos = [
            (image, mask.view(np.uint8)) for number, (image, mask) in photos if (number % HELD_OUT == 0) == held_out
        ]
        self.cutouts = [cutout for photo in self.photos if (cutout := _cut_out(*photo))]

    def draw(self, rng: Generator) -> Scene:
        kind = rng.random()
        if kind < 0.72:
            image, objects = self.photo(rng)
            if kind < 0.03:
                _scatter(image, objects, rng, int(rng.integers(1, 4)), self.cutouts)
        else:
            image = self.backdrop(rng) if rng.random() < 0.55 else wall(rng)
            objects = np.zeros((HEIGHT, WIDTH), np.uint8)
            if kind < 0.79:
                _set_trays(image, objects, rng, self.cutouts)
            if 0.91 < kind < 0.965:
                _set_rows(image, objects, rng, self.cutouts)
            elif kind < 0.965:
                _scatter(image, objects, rng, int(rng.integers(1, 4 if kind < 0.79 else 11)), self.cutouts)
        return refilm(image, rng, grey_share=0.08), objects

    def photo(self, rng: Generator) -> Scene:
        image, mask = self.photos[rng.integers(len(self.photos))]
        size = np.array(mask.shape[::-1], float)
        box = np.array(cv2.boundingRect(mask), float)
        low, high = size * rng.uniform(-0.04, 0.13, 2), size * rng.uniform(0.87, 1.04, 2)
        framing = rng.random() if box[2] else 0.5
        if framing > 0.68:
            image, mask = _step_back(image, mask, rng)
            low, high = np.zeros(2), np.array(mask.shape[::-1], float)
        elif framing < 0.22:  # push the object into a corner, or partly out of the frame
            margin = rng.uniform(-0.15, 0.1, 2) * box[2:]
            near_start = box[:2] < size - box[:2] - box[2:]
            low = np.where(near_start, np.maximum(box[:2] - margin, 0), 0)
            high = np.where(near_start, size, np.minimum(box[:2] + box[2:] + margin, size))
        view = _view(low, high, rng)
        return _warp(image, view), _warp(mask, view)

    def backdrop(self, rng: Generator) -> Bytes:
        """A part of a photo that holds no object, enlarged or mirrored to fill the frame."""
        for _ in range(30):
            image, mask = self.photos[rng.integers(len(self.photos))]
            extent = (np.array(mask.shape[::-1]) * rng.uniform(0.35, 1, 2)).astype(int) + 1
            x, y = (mask.shape[::-1] - extent).clip(0) * rng.integers(0, 2, 2)
            window = np.s_[y : y + extent[1], x : x + extent[0]]
            if not mask[window].any():
                return _warp(image[window], _view(np.zeros(2), np.array(CONTEXT_SIZE) * rng.uniform(0.6, 1.4), rng))
        return wall(rng)


def _step_back(image: Bytes, mask: Bytes, rng: Generator) -> Scene:
    """Widen a photo by mirroring its margins to and fro, so that its object is smaller and anywhere in the frame."""
    x, y, width, height = cv2.boundingRect(mask)
    growth, indices = rng.uniform(0.15, 1.1), []
    for start, end, length in ((y, y + height, mask.shape[0]), (x, x + width, mask.shape[1])):
        room = np.array([start, length - end]) > 0.07 * length
        shares = rng.random(2) * room
        before, after = (growth * length * shares / (shares.sum() + 1e-9)).astype(int)
        if not room.any():
            indices.append(np.arange(length))
            continue
        head = np.pad(np.arange(start), (before, 0), "symmetric") if before else np.arange(start)
        tail = np.pad(np.arange(end, length), (0, after), "symmetric") if after else np.arange(end, length)
        indices.append(np.concatenate([head, np.arange(start, end), tail]))
    wide = np.dstack([image, mask]).take(indices[0], axis=0).take(indices[1], axis=1)
    small = cv2.resize(wide, None, fx=1 / (1 + 0.7 * growth), fy=1 / (1 + 0.7 * growth), interpolation=cv2.INTER_AREA)
    return np.ascontiguousarray(small[..., :3]), np.ascontiguousarray(small[..., 3])


def _set_rows(image: Bytes, objects: Bytes, rng: Generator, cutouts: list[Scene]) -> None:
    """Like things in rows. Mirrored backdrops alone would teach that whatever repeats is backdrop."""
    counts = np.array([rng.integers(2, 8), rng.integers(1, 6)])
    pitch = np.array(CONTEXT_SIZE) * rng.uniform(0.65, 1) / counts
    size, jitter = min(pitch.min() * rng.uniform(0.45, 0.9), 40), rng.uniform(0, 0.1) * pitch
    paint, mask = cutouts[rng.integers(len(cutouts))] if cutouts and rng.random() < 0.6 else _shape(rng)
    if rng.random() < 0.3:  # a round, mottled thing
        paint, mask = cv2.resize(paint, (48, 48)), cv2.circle(np.zeros((48, 48), np.uint8), (24, 24), 23, 255, -1)
    for number, place in enumerate(np.ndindex(*counts), start=2):
        centre = np.array(CONTEXT_SIZE) / 2 + (place - (counts - 1) / 2) * pitch + rng.normal(0, 1, 2) * jitter
        _paste(image, objects, number, (paint, mask), centre, size * rng.uniform(0.85, 1.1), rng)


def _set_trays(image: Bytes, objects: Bytes, rng: Generator, cutouts: list[Scene]) -> None:
    """A row of plain boxes or plates, most with something on them."""
    size, turn = rng.uniform(22, 50), rng.uniform(0, 2 * np.pi) if rng.random() < 0.4 else rng.integers(4) * np.pi / 2
    count, step = int(rng.integers(1, 4)), np.array([np.cos(turn), np.sin(turn)]) * size * rng.uniform(0.75, 1.1)
    centres = rng.uniform(0.25, 0.75, 2) * CONTEXT_SIZE + step * (np.arange(count) - (count - 1) / 2)[:, None]
    for number, centre in enumerate(centres, start=20):
        _paste(image, objects, number, _shape(rng, tray=True), centre, size * rng.uniform(0.8, 1.15), rng)
    for number, centre in enumerate(centres, start=30):
        if rng.random() < 0.85:
            thing = cutouts[rng.integers(len(cutouts))] if cutouts and rng.random() < 0.7 else _shape(rng)
            _paste(
                image,
                objects,
                number,
                thing,
                centre + rng.normal(0, 0.15 * size, 2),
                size * rng.uniform(0.2, 0.75),
                rng,
            )


def plain_scene(rng: Generator) -> Scene:
    """Up to four drawn shapes on a wall with no floor."""
    image, objects = wall(rng, floor_share=0), np.zeros((HEIGHT, WIDTH), np.uint8)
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


def wall(rng: Generator, floor_share: float = 0.25) -> Bytes:
    """A plain, unevenly lit, mottled or noisy surface, sometimes meeting a floor."""
    surface = np.full((HEIGHT, WIDTH, 3), _colour(rng), np.float32)
    if rng.random() < floor_share:
        left, right = rng.integers(0, HEIGHT, 2)
        cv2.fillPoly(
            surface, [np.array([[0, left], [WIDTH, right], [WIDTH, HEIGHT], [0, HEIGHT]])], _colour(rng).tolist()
        )
    if rng.random() < 0.6:
        surface *= 1 + _blotches(rng, CONTEXT_SIZE, int(rng.integers(2, 4)), 0.15)
    if rng.random() < 0.4:
        surface += _blotches(rng, CONTEXT_SIZE, int(log_uniform(rng, 12, 100)), log_uniform(rng, 1, 14))
    return add_noise(surface.clip(0, 255).astype(np.uint8), rng, log_uniform(rng, 0.3, 40) * (rng.random() < 0.5))


def _shape(rng: Generator, tray: bool = False) -> Scene:
    """A disc, ring, crescent, box or polygon: flat, shaded, mottled, or in stripes or sectors of several colours."""
    mask, kind, half = np.zeros((48, 48), np.uint8), rng.random(), int(rng.choice([23, rng.integers(4, 24)]))
    if tray:
        kind, half = rng.choice([0.3, 0.7, 0.7]), int(rng.integers(16, 24))
    if kind < 0.5:
        cv2.ellipse(mask, (24, 24), (23, half), 0, 0, 360, 255, -1)
        if kind < 0.12 and half == 23:
            cv2.circle(mask, (24 + int(rng.choice([0, 10])), 24), int(rng.integers(10, 19)), 0, -1)
    elif kind < 0.8:
        mask[24 - half : 24 + half] = 255
    else:
        cv2.fillPoly(mask, [cv2.convexHull(rng.integers(0, 48, (6, 2)).astype(np.int32))], 255)
    paint = np.full((48, 48, 3), _colour(rng), np.float32)
    if not tray and rng.random() < 0.25:
        y, x = (np.mgrid[:48, :48] + 0.5) / 48
        where = (x, y, np.arctan2(y - 0.5, x - 0.5) / (2 * np.pi) + 0.5)[rng.integers(3)]
        palette = np.array([_colour(rng) for _ in range(rng.integers(2, 5))], np.float32)
        paint = palette[(where * rng.integers(2, 7)).astype(int) % len(palette)]
    if rng.random() < (0.8 if tray else 0.5):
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
