"""A result drawn over its picture."""

import math
from itertools import pairwise

import cv2
import numpy as np

from salnode.arrays import Array, Bytes, Floats
from salnode.result import Fixation, Result
from salnode.vision.image import as_bgr, check_image

# BGR. A colour goes with a fixation's id, so that an object keeps it when its rank changes.
COLOURS = (
    (80, 200, 255),
    (250, 205, 70),
    (190, 130, 255),
    (130, 230, 110),
    (90, 150, 255),
    (255, 160, 180),
    (215, 235, 95),
    (110, 240, 220),
)
WHITE, INK = (255, 255, 255), (32, 26, 22)
_SHIFT = 4  # OpenCV takes sub-pixel points as integers with this many bits of fraction


def draw(image: Array, result: Result) -> Bytes:
    """A new BGR picture: `image` with the result's fixations lit and outlined, its contours and its numbered path.

    The gaze has a white ring, and people, vehicles and animals are named.
    `image` may be the frame at another size, such as a preview. A part that a subscriber
    did not ask for is left out.
    """
    check_image(image)
    canvas = _Canvas(as_bgr(image), result)
    if result.regions and result.path:
        canvas.dim_surroundings()
    canvas.trace_contours()
    for fixation in reversed(result.path):
        canvas.outline(fixation)
    for start, end in pairwise(result.path):
        canvas.arrow(start, end)
    for rank, fixation in reversed(list(enumerate(result.path, 1))):
        canvas.badge(fixation, rank)
        if fixation.kind != "thing":
            canvas.caption(fixation)
    return canvas.image


class _Canvas:
    """A copy of a picture, and marks on it whose weight suits its size."""

    def __init__(self, image: Bytes, result: Result) -> None:
        self.image = np.array(image, order="C")
        self._result = result
        self._size = image.shape[1], image.shape[0]
        self._unit = max(0.6, math.hypot(*self._size) / 800)
        self._radius = 11 * self._unit

    def dim_surroundings(self) -> None:
        light = np.full(len(self._result.regions), 165, np.uint8)
        light[[index for fixation in self._result.path for index in fixation.regions]] = 255
        shade = cv2.resize(cv2.cvtColor(light[self._result.labels], cv2.COLOR_GRAY2BGR), self._size)
        cv2.multiply(self.image, shade, self.image, scale=1 / 255)

    def trace_contours(self) -> None:
        traced = self.image.copy()
        lines = [_fixed(self._place(line)) for line in self._result.contours]
        cv2.polylines(traced, lines, False, WHITE, self._width(1), cv2.LINE_AA, _SHIFT)
        cv2.addWeighted(traced, 0.45, self.image, 0.55, 0, self.image)

    def outline(self, fixation: Fixation) -> None:
        """A fixation's border, or its box if the result has no regions."""
        if self._result.regions and fixation.regions:
            borders = [self._place(border) for border in _borders(self._result, fixation)]
        else:
            x, y, width, height = fixation.box
            borders = [self._place(np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * (width - 1, height - 1) + (x, y))]
        self._stroke(borders, _colour(fixation), closed=True)

    def arrow(self, start: Fixation, end: Fixation) -> None:
        tail, tip = self._place(np.array([(start.x, start.y), (end.x, end.y)]))
        length, gap, head = math.dist(tail, tip), 1.55 * self._radius, 7 * self._unit
        if length > 2 * gap + head:
            along = (tip - tail) / length
            across = 0.55 * along[::-1] * (1, -1)
            tail, tip = tail + gap * along, tip - gap * along
            barbs = [tip - head * (along + across), tip, tip - head * (along - across)]
            self._stroke([np.array([tail, tip]), np.array(barbs)], WHITE, width=1.4)

    def badge(self, fixation: Fixation, rank: int) -> None:
        centre = self._place(np.array([fixation.x, fixation.y]))
        gazed = self._result.gaze is not None and self._result.gaze.id == fixation.id
        rings = [(1.48, INK), (1.38, WHITE)] if gazed else []
        for share, colour in [*rings, (1.14, INK), (1, _colour(fixation))]:
            radius = round(share * self._radius * (1 << _SHIFT))
            cv2.circle(self.image, _fixed(centre).tolist(), radius, colour, cv2.FILLED, cv2.LINE_AA, _SHIFT)
        font, scale, weight = cv2.FONT_HERSHEY_DUPLEX, (0.55 if rank < 10 else 0.42) * self._unit, self._width(1)
        # Fonts and their metrics differ between OpenCV's releases, so the number is centred by its ink.
        ink = np.zeros((math.ceil(3 * self._radius),) * 2, np.uint8)
        origin = np.array([1, len(ink) * 2 // 3])
        cv2.putText(ink, str(rank), origin.tolist(), font, scale, WHITE, weight, cv2.LINE_AA)
        x, y, width, height = cv2.boundingRect(ink)
        corner = np.rint(centre + origin - (x + (width - 1) / 2, y + (height - 1) / 2)).astype(int)
        cv2.putText(self.image, str(rank), corner.tolist(), font, scale, INK, weight, cv2.LINE_AA)

    def caption(self, fixation: Fixation) -> None:
        """Its kind, beside its badge."""
        font, scale, gap = cv2.FONT_HERSHEY_DUPLEX, 0.45 * self._unit, 1.7 * self._radius
        (width, height), _ = cv2.getTextSize(fixation.kind, font, scale, self._width(1))
        x, y = self._place(np.array([fixation.x, fixation.y]))
        x = x + gap if x + gap + width < self._size[0] else x - gap - width
        left, baseline, pad = round(x), round(y + height / 2), self._width(2)
        cv2.rectangle(
            self.image, (left - pad, baseline - height - pad), (left + width + pad, baseline + 2 * pad), INK, -1
        )
        cv2.putText(self.image, fixation.kind, (left, baseline), font, scale, WHITE, self._width(1), cv2.LINE_AA)

    def _stroke(self, lines: list[Array], colour: tuple[int, ...], closed: bool = False, width: float = 2) -> None:
        """Lines with a dark edge, which show on any picture."""
        points = [_fixed(line) for line in lines]
        cv2.polylines(self.image, points, closed, INK, self._width(width + 1), cv2.LINE_AA, _SHIFT)
        cv2.polylines(self.image, points, closed, colour, self._width(width), cv2.LINE_AA, _SHIFT)

    def _place(self, points: Array) -> Array:
        """Points of the frame as points of this picture."""
        return np.asarray((points + 0.5) * self._size / (self._result.width, self._result.height) - 0.5)

    def _width(self, units: float) -> int:
        return max(1, round(units * self._unit))


def _borders(result: Result, fixation: Fixation) -> list[Floats]:
    """The closed borders of a fixation's regions, holes included, in pixels of the frame and without the steps."""
    inside = np.isin(result.labels, fixation.regions).astype(np.uint8)
    # At twice the size, the centres of the outermost pixels lie close to the true border.
    doubled = inside.repeat(2, axis=0).repeat(2, axis=1)
    found, _ = cv2.findContours(doubled, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    scale = result.width / doubled.shape[1], result.height / doubled.shape[0]
    smoothed = [np.mean([np.roll(border.reshape(-1, 2), by, 0) for by in range(-3, 4)], 0) for border in found]
    return [((border[::2] + 0.5) * scale - 0.5).astype(np.float32) for border in smoothed]


def _colour(fixation: Fixation) -> tuple[int, int, int]:
    return COLOURS[fixation.id % len(COLOURS)]


def _fixed(points: Array) -> Array:
    return np.asarray(np.rint(points * (1 << _SHIFT)), np.int32)
