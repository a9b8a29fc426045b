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
from salnode.vision.kernels.decay import decay
from salnode.vision.nn.runtime import Network
from salnode.vision.shrink import window

WINDOW, HALF = 112, 56
"""The side of the window, and of the grid of places in it."""
BOX_SIDE, LONGEST_SIDE = 28.0, 60.0
"""In the window's pixels: the root of the box's area, unless its longer side would then pass the second."""
FIRST_SHARE, LEARN_HALF_LIFE_S = 0.3, 0.7
"""The share of the template and descriptor that stays as first seen; and how fast the rest follows the thing."""
LEAST_MATCH, SURE_MATCH, ELSEWHERE_MATCH = 0.5, 0.7, 0.8
"""The match that it needs while followed, after `LOST_S` out of sight, and to be known at another place."""
LOST_S, ELSEWHERE_S, COAST_S = 1.0, 0.3, 1.5
"""Once it is hidden: when other places are tried too, and how long it keeps its velocity."""
LEAST_DOUBT, DOUBT_A_SECOND, FAR_COST = 0.45, 1.0, 0.5
"""Its place is uncertain by these many sides; a place beyond that loses up to the last from its match."""
VELOCITY_HALF_LIFE_S, SIZE_HALF_LIFE_S, LEAST_GAIN = 0.35, 0.5, 0.8
FEW_VOTES, MANY_VOTES = 0.05, 0.15
"""Shares of a box that vote for it: under the first, it is no object to the network; from the second, votes count."""
SIZE_SIGMA, PLACE_SIGMA = 0.4, 0.15
"""How far a vote for this box may be out: in the log of its sides, and in sides."""
_MIDDLE = complex(HALF / 2, HALF / 2)
_Y, _X = np.mgrid[:HALF, :HALF].astype(np.float32) + 0.5
_CELLS = (np.indices((WINDOW // STRIDE,) * 2)[::-1].transpose(1, 2, 0).reshape(-1, 2) + 0.5) * STRIDE


class View(NamedTuple):
    """One frame's picture, which may be a reduced copy of a frame of `size`."""

    image_bgr: Bytes
    size: tuple[int, int]


class Anchor(NamedTuple):
    """An object of the whole frame that is the followed thing, and how far to believe its box, up to 1."""

    centre: complex
    size: complex
    weight: float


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
        look = self._look(view, centre)
        self._first = self._template = self._patch(look, _MIDDLE)
        self._first_looks = self._looks = self._describe(look, _MIDDLE)
        self._usual_votes = float(
            self._vote_map(look)[HALF // 2 - 1 : HALF // 2 + 1, HALF // 2 - 1 : HALF // 2 + 1].max()
        )

    def predict(self, shift: complex, elapsed_s: float) -> None:
        """Move on to the next frame. The camera moved it by `shift`."""
        self._age_s += elapsed_s
        self.centre += shift + self.velocity * elapsed_s * (self.hidden_s < COAST_S)

    def observe(
        self, view: View, elapsed_s: float, anchor: Anchor | None = None, elsewhere: complex | None = None
    ) -> bool:
        """Whether it is in view. While it is hidden, `elsewhere` is tried as well."""
        predicted, is_new = self.centre, self._age_s <= 2 * elapsed_s
        if anchor:
            self.centre += anchor.weight * (anchor.centre - self.centre)
            self.size += anchor.weight / 2 * (anchor.size - self.size)
        doubt = LEAST_DOUBT + DOUBT_A_SECOND * (elapsed_s + self.hidden_s) * (4 if is_new else 1)
        match, place, look = self._search(view, self.centre, doubt)
        if anchor:
            place += anchor.weight * (_MIDDLE - place)
            match = max(match, LEAST_MATCH + (SURE_MATCH - LEAST_MATCH) * anchor.weight)
        found = match > (LEAST_MATCH if self.hidden_s < LOST_S else SURE_MATCH)
        if not found and elsewhere is not None and self.hidden_s > ELSEWHERE_S:
            match, place, look = self._search(view, elsewhere, 1.0)
            if found := match > ELSEWHERE_MATCH:
                predicted, self.velocity = self._in_frame(look, place), 0j
        seen, margin = self._in_frame(look, place), math.sqrt(self.size.real * self.size.imag) / 4
        if not (found and -margin < seen.real < view.size[0] + margin and -margin < seen.imag < view.size[1] + margin):
            self.hidden_s += elapsed_s
            return False
        since_s, self.hidden_s = self.hidden_s + elapsed_s, 0.0
        trust = min(max((match - LEAST_MATCH) / (SURE_MATCH - LEAST_MATCH), 0.0), 1.0)
        learnt = max(1 - decay(since_s, VELOCITY_HALF_LIFE_S), since_s / self._age_s) * (0.3 + 0.7 * trust)
        self.velocity += learnt * (seen - predicted) / since_s
        self.centre = predicted + (LEAST_GAIN + (1 - LEAST_GAIN) * trust) * (seen - predicted)
        self._learn(look, place, trust, elapsed_s)
        return True

    def _look(self, view: View, centre: complex) -> _Look:
        width, height = self.size.real, self.size.imag
        zoom = min(BOX_SIDE / math.sqrt(width * height), LONGEST_SIDE / max(width, height))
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
        weights = 1.0, float(self._looks.any()), min(self._usual_votes / MANY_VOTES, 1.0)
        template = (1 - FIRST_SHARE) * self._template + FIRST_SHARE * self._first
        rows, columns = template.shape[:2]
        padded = cv2.copyMakeBorder(
            look.colours, rows // 2, (rows - 1) // 2, columns // 2, (columns - 1) // 2, cv2.BORDER_REPLICATE
        )
        votes = np.minimum(self._vote_map(look) / max(self._usual_votes, FEW_VOTES), 1.2)
        maps = cv2.matchTemplate(padded, template, cv2.TM_CCOEFF_NORMED), self._likeness_map(look), votes
        match = np.average(maps, axis=0, weights=weights)
        reach = sides * BOX_SIDE / 2
        score = match - FAR_COST * (1 - np.exp(((_X - HALF / 2) ** 2 + (_Y - HALF / 2) ** 2) / (-2 * reach**2)))
        row, column = np.unravel_index(score.argmax(), score.shape)
        return float(match[row, column]), complex(column + columns % 2 / 2, row + rows % 2 / 2), look

    def _vote_map(self, look: _Look) -> Array:
        """The share of a box of this size, at each place, that votes for it."""
        size = np.array([self.size.real, self.size.imag]) * look.zoom
        fit = np.exp(-(np.log(look.votes[:, 2:4] / size) ** 2).sum(axis=1) / (2 * SIZE_SIGMA**2))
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
        looks = (1 - FIRST_SHARE) * self._looks + FIRST_SHARE * self._first_looks
        return np.asarray(cv2.resize(self._pooled(look) @ (looks / (np.linalg.norm(looks) + 1e-9)), (HALF, HALF)))

    def _describe(self, look: _Look, place: complex) -> Array:
        pooled = self._pooled(look)
        row, column = (min(int(value * len(pooled) / HALF), len(pooled) - 1) for value in (place.imag, place.real))
        return np.asarray(pooled[row, column])

    def _patch(self, look: _Look, place: complex) -> Array:
        """The box at a place, with a margin of a pixel, which gives a plain thing its outline."""
        size = [round(side * look.zoom / 2) + 2 for side in (self.size.real, self.size.imag)]
        return np.asarray(cv2.getRectSubPix(look.colours, size, (place.real - 0.5, place.imag - 0.5)))

    def _in_frame(self, look: _Look, place: complex) -> complex:
        return look.centre + (place - _MIDDLE) * 2 / look.zoom

    def _learn(self, look: _Look, place: complex, trust: float, elapsed_s: float) -> None:
        learnt, patch = trust * (1 - decay(elapsed_s, LEARN_HALF_LIFE_S)), self._patch(look, place)
        self._first, old = (cv2.resize(one, patch.shape[1::-1]) for one in (self._first, self._template))
        self._template = old + learnt * (patch - old)
        self._looks = self._looks + learnt * (self._describe(look, place) - self._looks)
        if self._usual_votes < FEW_VOTES:
            return
        self._usual_votes += learnt * (
            max(self._vote_map(look)[int(place.imag), int(place.real)], FEW_VOTES) - self._usual_votes
        )
        size = np.array([self.size.real, self.size.imag]) * look.zoom
        ratios = np.log(look.votes[:, 2:4] / size)
        apart = (((look.votes[:, :2] - (2 * place.real, 2 * place.imag)) / size) ** 2).sum(axis=1)
        weights = look.votes[:, 4] * np.exp(
            -apart / (2 * PLACE_SIGMA**2) - (ratios**2).sum(axis=1) / (2 * SIZE_SIGMA**2)
        )
        across, down = np.exp(weights @ ratios / (weights.sum() + 0.3) * (1 - decay(elapsed_s, SIZE_HALF_LIFE_S)))
        self.size = complex(self.size.real * across, self.size.imag * down)
