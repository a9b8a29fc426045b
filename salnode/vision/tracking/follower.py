"""Follow one box through a film, whether or not anything salient is in it: single-object tracking.

The context network looks at a magnified window round the predicted place. Each place in it is scored by a colour
template, by the descriptor of appearance, by the cells' votes for a box of this size, and by its distance.
Places are complex numbers, x + iy, in the frame's pixels from its corner; so are sizes.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from salnode.arrays import Array, Bytes, Floats
from salnode.vision.cues import context
from salnode.vision.cues.context import STRIDE
from salnode.vision.cues.descriptors import window
from salnode.vision.kernels.decay import decay
from salnode.vision.nn.runtime import Network

WINDOW, HALF = 112, 56
"""The side of the window, and of the grid of places in it."""
Q = {
    "side": 28.0,
    "longest": 60.0,
    "template": 1.0,
    "first": 0.3,
    "looks": 1.0,
    "votes": 1.0,
    "near": 0.5,
    "least": 0.5,
    "sure": 0.7,
    "again": 0.8,
    "learn": 0.7,
    "vel": 0.35,
    "size": 0.5,
    "sigma": 0.45,
    "speed": 1.0,
    "gain": 0.8,
}
_Y, _X = np.mgrid[:HALF, :HALF].astype(np.float32) + 0.5
_CELLS = (np.indices((WINDOW // STRIDE,) * 2)[::-1].transpose(1, 2, 0).reshape(-1, 2) + 0.5) * STRIDE


class View(NamedTuple):
    """One frame's picture, which may be a reduced copy of a frame of `size`."""

    image_bgr: Bytes
    size: tuple[int, int]


class _Look(NamedTuple):
    """A window round `centre`, magnified `zoom` times. Its maps are on the grid of places."""

    centre: complex
    zoom: float
    colours: Floats
    features: Floats
    """(rows, columns, APPEARANCE), weighted by the chance of an object."""
    votes: Floats
    """(votes, 5): a box's centre and size in the window's pixels, and its weight."""


class Follower:
    def __init__(self, network: Network | None, view: View, centre: complex, size: complex) -> None:
        self.centre, self.size, self.velocity, self.hidden_s = centre, size, 0j, 0.0
        self._network, self._age_s = network, 0.0
        look, middle = self._look(view, centre), complex(HALF / 2, HALF / 2)
        self._first = self._template = self._patch(look, middle)
        self._first_looks = self._looks = self._describe(look, middle)
        self._usual_votes = float(
            self._vote_map(look)[HALF // 2 - 1 : HALF // 2 + 1, HALF // 2 - 1 : HALF // 2 + 1].max()
        )

    def step(self, view: View, shift: complex, elapsed_s: float, elsewhere: complex | None) -> bool:
        """Whether it is in view. The camera moved it by `shift`. While it is hidden, `elsewhere` is tried as well."""
        self._age_s += elapsed_s
        self.centre += shift + self.velocity * elapsed_s * (self.hidden_s < 1.5)
        unknown_s = (elapsed_s + self.hidden_s) * (4 if self._age_s <= 2 * elapsed_s else 1)
        side = math.sqrt(self.size.real * self.size.imag)
        match, place, look = self._search(view, self.centre, Q["sigma"] + Q["speed"] * unknown_s)
        found = match > (Q["least"] if self.hidden_s < 1 else Q["sure"])
        if not found and elsewhere is not None and self.hidden_s > 0.3:
            match, place, look = self._search(view, elsewhere, 1.0)
            if found := match > Q["again"]:
                self.centre, self.velocity = self._in_frame(look, place), 0j
        seen = self._in_frame(look, place)
        if not (
            found
            and -side / 4 < seen.real < view.size[0] + side / 4
            and -side / 4 < seen.imag < view.size[1] + side / 4
        ):
            self.hidden_s += elapsed_s
            return False
        since_s, self.hidden_s = self.hidden_s + elapsed_s, 0.0
        trust = min(max((match - Q["least"]) / (Q["sure"] - Q["least"]), 0.0), 1.0)
        self.velocity += (
            max(1 - decay(since_s, Q["vel"]), since_s / self._age_s)
            * (0.3 + 0.7 * trust)
            * (seen - self.centre)
            / since_s
        )
        self.centre += (Q["gain"] + (1 - Q["gain"]) * trust) * (seen - self.centre)
        self._learn(look, place, trust, elapsed_s)
        return True

    def _look(self, view: View, centre: complex) -> _Look:
        width, height = self.size.real, self.size.imag
        zoom = min(Q["side"] / math.sqrt(width * height), Q["longest"] / max(width, height))
        across, down = (view.image_bgr.shape[1 - axis] / view.size[axis] for axis in range(2))
        box = centre.real * across, centre.imag * down, WINDOW / zoom * across, WINDOW / zoom * down
        picture = window(view.image_bgr, *box, (WINDOW, WINDOW))
        colours = np.asarray(cv2.resize(picture, (HALF, HALF), interpolation=cv2.INTER_AREA), np.float32)
        if self._network is None:
            return _Look(
                centre, zoom, colours, np.zeros((1, 1, context.APPEARANCE), np.float32), np.zeros((0, 5), np.float32)
            )
        cells, features = context.predict_context(self._network, picture)
        on_object = cv2.resize(cells[..., context.OBJECT], features.shape[1::-1], interpolation=cv2.INTER_AREA)
        flat = cells.reshape(-1, context.CHANNELS)
        voters = flat[:, context.OBJECT] > 0.3
        before, after = np.split(context.SIDE_UNIT * flat[voters, context.SIDES :], 2, axis=1)
        votes = np.column_stack([_CELLS[voters] + (after - before) / 2, before + after, flat[voters, context.QUALITY]])
        return _Look(centre, zoom, colours, features * (0.05 + on_object[..., None]), votes.astype(np.float32))

    def _search(self, view: View, centre: complex, sides: float) -> tuple[float, complex, _Look]:
        """The best place near `centre`, which is uncertain by this many `sides`; and how well it matches, up to 1."""
        look = self._look(view, centre)
        weights = Q["template"], Q["looks"] * bool(self._looks.any()), Q["votes"] * min(self._usual_votes / 0.15, 1.0)
        template = (1 - Q["first"]) * self._template + Q["first"] * self._first
        rows, columns = template.shape[:2]
        padded = cv2.copyMakeBorder(
            look.colours, rows // 2, (rows - 1) // 2, columns // 2, (columns - 1) // 2, cv2.BORDER_REPLICATE
        )
        votes = np.minimum(self._vote_map(look) / max(self._usual_votes, 0.05), 1.2)
        maps = cv2.matchTemplate(padded, template, cv2.TM_CCOEFF_NORMED), self._likeness_map(look), votes
        match = sum(weight * one for weight, one in zip(weights, maps, strict=True)) / sum(weights)
        reach = sides * Q["side"] / 2
        score = match - Q["near"] * (1 - np.exp(((_X - HALF / 2) ** 2 + (_Y - HALF / 2) ** 2) / (-2 * reach**2)))
        row, column = np.unravel_index(score.argmax(), score.shape)
        return float(match[row, column]), complex(column + columns % 2 / 2, row + rows % 2 / 2), look

    def _vote_map(self, look: _Look) -> Array:
        """The share of a box of this size, at each place, that votes for it."""
        size = np.array([self.size.real, self.size.imag]) * look.zoom
        fit = np.exp(-(np.log(look.votes[:, 2:4] / size) ** 2).sum(axis=1) / (2 * 0.4**2))
        x, y = (look.votes[:, :2] / 2).astype(int).clip(0, HALF - 1).T
        counts = np.bincount(y * HALF + x, fit * look.votes[:, 4], HALF * HALF).reshape(HALF, HALF).astype(np.float32)
        sigma = np.maximum(0.1 * size, 1.0)
        return np.asarray(
            cv2.GaussianBlur(counts, (0, 0), sigma[0], sigmaY=sigma[1])
            * (2 * np.pi * sigma.prod() * STRIDE**2 / size.prod())
        )

    def _pooled(self, look: _Look) -> Array:
        """The descriptor of a box of this size at each of the features' cells."""
        sigma = np.array([self.size.real, self.size.imag]) * look.zoom / 4 * len(look.features) / WINDOW
        pooled = cv2.GaussianBlur(look.features, (0, 0), sigma[0], sigmaY=sigma[1]).reshape(look.features.shape)
        return np.asarray(pooled / (np.linalg.norm(pooled, axis=2, keepdims=True) + 1e-9))

    def _likeness_map(self, look: _Look) -> Array:
        looks = (1 - Q["first"]) * self._looks + Q["first"] * self._first_looks
        return cv2.resize(self._pooled(look) @ (looks / (np.linalg.norm(looks) + 1e-9)), (HALF, HALF))

    def _describe(self, look: _Look, place: complex) -> Array:
        pooled = self._pooled(look)
        row, column = (min(int(value * len(pooled) / HALF), len(pooled) - 1) for value in (place.imag, place.real))
        return np.asarray(pooled[row, column])

    def _patch(self, look: _Look, place: complex) -> Array:
        """The box at a place, with a margin of a pixel, which gives a plain thing its outline."""
        size = tuple(round(side * look.zoom / 2) + 2 for side in (self.size.real, self.size.imag))
        return cv2.getRectSubPix(look.colours, size, (place.real - 0.5, place.imag - 0.5))

    def _in_frame(self, look: _Look, place: complex) -> complex:
        return look.centre + (place - complex(HALF / 2, HALF / 2)) * 2 / look.zoom

    def _learn(self, look: _Look, place: complex, trust: float, elapsed_s: float) -> None:
        learnt, patch = trust * (1 - decay(elapsed_s, Q["learn"])), self._patch(look, place)
        self._first, old = (cv2.resize(one, patch.shape[1::-1]) for one in (self._first, self._template))
        self._template = old + learnt * (patch - old)
        self._looks = self._looks + learnt * (self._describe(look, place) - self._looks)
        if self._usual_votes < 0.05:
            return
        self._usual_votes += learnt * (
            max(self._vote_map(look)[int(place.imag), int(place.real)], 0.05) - self._usual_votes
        )
        size = np.array([self.size.real, self.size.imag]) * look.zoom
        ratios = np.log(look.votes[:, 2:4] / size)
        apart = (((look.votes[:, :2] - (2 * place.real, 2 * place.imag)) / size) ** 2).sum(axis=1)
        weights = look.votes[:, 4] * np.exp(-apart / (2 * 0.15**2) - (ratios**2).sum(axis=1) / (2 * 0.4**2))
        across, down = np.exp(weights @ ratios / (weights.sum() + 0.3) * (1 - decay(elapsed_s, Q["size"])))
        self.size = complex(self.size.real * across, self.size.imag * down)
