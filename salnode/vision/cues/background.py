"""What a fixed camera usually sees, and what differs from it now."""

from typing import NamedTuple

import cv2
import numpy as np

from salnode.arrays import Array, Bytes, Floats
from salnode.vision.cues import registration
from salnode.vision.cues.change import VARIANCE, compare
from salnode.vision.cues.motion import STILL, EgoMotion
from salnode.vision.cues.registration import CLIPPED, Fit, fit_exposure, reach_of, shifted
from salnode.vision.kernels import f32, inlined, kernel
from salnode.vision.kernels.decay import decay
from salnode.vision.nn.runtime import Network

MEAN_HALF_LIFE_S, VARIANCE_HALF_LIFE_S = 1.5, 3.0
SHAKEN, UPSET = 0.015, 0.25
"""The unexplained shares of a frame at which the camera may have moved, and at which the light or view has changed."""
BETTER = 0.85
"""A new offset must leave less than this of what the old one left unexplained."""
LEAST_OFFSET, MOST_DRIFT, DRIFT_HALF_LIFE_S, STEADY_S = 0.25, 5.0, 0.7, 2.0
"""The background itself is moved once the running mean of its offset is beyond `MOST_DRIFT` pixels, or the offset has
stood for `STEADY_S`. To move it with every shake would blur it."""
SAME_STRUCTURE, SAME_VIEW, LEAST_STRUCTURE, ALL_NEW = 0.6, 0.25, 0.02, 0.6
"""The correlation at which structure is the same. A view is the same if `SAME_VIEW` of its structure is; one with
less than `LEAST_STRUCTURE` is another if `ALL_NEW` of it is unexplained."""
FAINT, LIKELY = 0.2, 0.7
"""The chances of a change from which a pixel is busy, and at which it is no longer learnt."""
HEAL_S, STEADY_LEVELS = 0.4, 14.0
"""Where a thing has gone, the frame becomes the background once it has stayed within these levels for this long."""
RESTLESS, MOST_SQUARE = 30.0, 400.0
"""A squared error counts toward the variance up to the first times the squared step since the last frame, so that a
steady new light adds none; and up to the second plus four times the variance."""
BUSY_RATE = 0.3
"""Where a change has no track, the variance is learnt at this share of its rate."""
NO_BOXES = np.zeros((0, 4))


class Occupancy(NamedTuple):
    """What tracking knows, as (boxes, 4) bounds in working pixels."""

    tracked: Array = NO_BOXES
    """Nothing in these is learnt."""
    at_rest: Array = NO_BOXES
    """These are background from now on."""
    visitors: Array = NO_BOXES
    """People that the background may hold, since they were there when it was learnt."""


class Change(NamedTuple):
    arrived: Floats
    """The chance that a pixel is on something new."""
    image: Floats
    background: Floats
    """The two that were compared, as planes."""
    ego: EgoMotion = STILL
    quiet: bool = True
    """Whether nothing has arrived or gone."""
    healed: Array | None = None
    """True where something that has gone was just taken out of the background."""


class BackgroundModel:
    """A running mean and variance of each pixel, kept where the camera first pointed, and learnt where all is quiet."""

    def __init__(self) -> None:
        self._model: Floats = np.zeros((0, 0, 0), np.float32)

    def _restart(self, image: Floats, ego: EgoMotion) -> Change:
        self._model, self._previous = _as_background(image), image[1]
        self._timers, self._busy = np.zeros((2, *image.shape[1:]), np.float32), np.zeros(image.shape[1:], np.uint8)
        self._offset, self._drift, self._age_s, self._steady_s = STILL.camera, STILL.camera, 0.0, 0.0
        return Change(np.zeros_like(image[0]), image, self._model, ego)

    def step(
        self,
        network: Network,
        image_bgr: Bytes,
        ignored: Floats | None,
        occupancy: Occupancy,
        elapsed_s: float,
        absorb_s: float,
    ) -> Change:
        image = _as_planes(image_bgr)
        if self._model.shape[1:] != image.shape[1:]:
            return self._restart(image, STILL)
        busy = self._busy if ignored is None else self._busy | (ignored > 0)
        view, fit, ego = self._registered(image, busy, elapsed_s)
        before = None if view is self._model else view.copy()
        upset = fit.unexplained > UPSET or fit.switched
        if upset:
            registration.recolour(image, view, busy)
            correlation, textured, detail = registration.shared_structure(image, view)
            if _is_another_view(correlation, textured & (busy <= busy.min()), fit):
                return self._restart(image, STILL._replace(cut=True))
        if ignored is not None:
            np.copyto(view[:3], image, where=ignored > 0)
        for box in occupancy.at_rest.tolist():
            rows, columns = (slice(max(int(box[axis]) - 1, 0), int(box[2 + axis]) + 1) for axis in (1, 0))
            view[:3, rows, columns] = image[:, rows, columns]
        arrived, gone = compare(network, image, view)
        if upset:  # the network was not fitted on this much
            arrived *= _new_structure(arrived, correlation, detail) | (self._busy > 0)
            gone[:] = 0
        if ignored is not None:
            arrived *= 1 - ignored
            gone *= 1 - ignored
        self._busy = _changed(arrived, gone)
        self._age_s += elapsed_s
        rates = [
            max(1 - decay(elapsed_s, half_life_s), elapsed_s / (self._age_s + elapsed_s))
            for half_life_s in (MEAN_HALF_LIFE_S, VARIANCE_HALF_LIFE_S)
        ]
        rates = [1.0, 0.0] if upset else rates
        healed, heals, changes = _learn(
            *(view, self._timers, image, self._previous, arrived, gone, self._busy),
            *(occupancy.tracked, rates[0], rates[1], elapsed_s, absorb_s),
        )
        if before is not None:
            self._model += shifted(view - before, -self._offset, np.zeros_like(view))
            np.maximum(self._model, 0, out=self._model)
        self._previous = image[1]
        return Change(arrived, image, view, ego, not changes, healed if heals else None)

    def _registered(self, image: Floats, busy: Bytes, elapsed_s: float) -> tuple[Floats, Fit, EgoMotion]:
        """The background as the camera would now see it, which may be the model itself; and how the camera moved."""
        view, ego = self._view(image, self._offset), STILL
        fit = fit_exposure(image, view, busy)
        self._steady_s += elapsed_s
        if fit.unexplained > SHAKEN:
            offset = registration.find_offset(image, self._model)
            offset = offset if reach_of(offset, image.shape) > LEAST_OFFSET else STILL.camera
            if offset.any() or self._offset.any():
                other_view = self._view(image, offset)
                if (other := fit_exposure(image, other_view, busy)).unexplained < BETTER * fit.unexplained:
                    view, fit, ego = other_view, other, STILL._replace(camera=offset - self._offset)
                    self._offset, self._steady_s = offset, 0.0
        registration.apply_gains(self._model, fit.gains)
        if view is not self._model:
            view = self._view(image, self._offset)
            self._drift = self._offset + decay(elapsed_s, DRIFT_HALF_LIFE_S) * (self._drift - self._offset)
            if self._steady_s > STEADY_S or reach_of(self._drift, image.shape) > MOST_DRIFT:
                self._model, self._offset, self._drift = view, STILL.camera, STILL.camera
        return view, fit, ego

    def _view(self, image: Floats, offset: Floats) -> Floats:
        return shifted(self._model, offset, _as_background(image)) if any(offset.flat) else self._model


def _is_another_view(correlation: Array, textured: Array, fit: Fit) -> bool:
    if textured.mean() < LEAST_STRUCTURE:
        return fit.unexplained > ALL_NEW and bool(np.median(correlation) < SAME_STRUCTURE)
    return bool((correlation[textured] > SAME_STRUCTURE).mean() < SAME_VIEW)


def _new_structure(arrived: Floats, correlation: Array, detail: Array) -> Array:
    """The blobs of change whose detail is not the background's in other colours."""
    blobs = np.asarray(cv2.connectedComponents((arrived > FAINT).view(np.uint8))[1], np.int32)
    unlike = np.bincount(blobs.ravel(), (detail * (SAME_STRUCTURE - correlation)).ravel()) > 0
    return np.asarray(unlike[blobs] & (blobs > 0))


def _as_background(image: Floats) -> Floats:
    return np.concatenate([image, np.zeros_like(image[:1])])


@kernel
def _as_planes(image_bgr: Bytes) -> Floats:
    height, width, _ = image_bgr.shape
    planes, levels = np.empty((3, height * width), np.float32), image_bgr.reshape(-1)
    blue, green, red = planes[0], planes[1], planes[2]
    for pixel in range(len(blue)):
        blue[pixel], green[pixel], red[pixel] = levels[3 * pixel], levels[3 * pixel + 1], levels[3 * pixel + 2]
    return planes.reshape(3, height, width)


@kernel
def _changed(arrived: Floats, gone: Floats) -> Bytes:
    """1 within a pixel of any change."""
    height, width = arrived.shape
    marks, busy = np.zeros((height + 2, width + 2), np.uint8), np.empty((height, width), np.uint8)
    for y in range(height):
        for x in range(width):
            marks[y + 1, x + 1] = max(arrived[y, x], gone[y, x]) > f32(FAINT)
    for y in range(height):
        column = marks[y]
        for x in range(width + 2):
            column[x] |= marks[y + 1, x] | marks[y + 2, x]
        for x in range(width):
            busy[y, x] = column[x] | column[x + 1] | column[x + 2]
    return busy


@kernel
def _learn(
    background: Floats,
    timers: Floats,
    image: Floats,
    previous: Floats,
    arrived: Floats,
    gone: Floats,
    busy: Bytes,
    tracked: Array,
    mean_rate: float,
    variance_rate: float,
    elapsed_s: float,
    absorb_s: float,
) -> tuple[Array, int, int]:
    """Drift where all is quiet. Take the frame whole where a thing has gone, or has had no track for long.

    `timers` has, for each pixel, how long a thing has been gone from it and how long it has been busy. Gives the
    pixels that were healed, their count, and the count of busy ones.
    """
    height, width = busy.shape
    healed, heals, changes = np.empty((height, width), np.bool_), 0, 0
    rates, free = np.empty((2, width), np.float32)
    zero, one, step = f32(0), f32(1), f32(elapsed_s)
    for y in range(height):
        _outside(free, tracked, y)
        gone_s, busy_s, variance = timers[0, y], timers[1, y], background[VARIANCE, y]
        for x in range(width):
            steady = abs(image[1, y, x] - previous[y, x]) < f32(STEADY_LEVELS)
            gone_s[x] = gone_s[x] + step if (gone[y, x] > f32(0.5)) & steady else zero
            busy_s[x] = (busy_s[x] + step) * free[x] if busy[y, x] else zero
            healed[y, x] = gone_s[x] > f32(HEAL_S)
            heals, changes = heals + healed[y, x], changes + busy[y, x]
        for x in range(width):
            quiet, square = free[x] * max(one - max(arrived[y, x], gone[y, x]) * f32(1 / LIKELY), zero), zero
            for channel in range(3):
                square += (image[channel, y, x] - min(background[channel, y, x], f32(255))) ** 2 * f32(1 / 3)
            square = min(square, f32(RESTLESS) * (image[1, y, x] - previous[y, x]) ** 2 + f32(1))
            square = min(square, f32(4) * variance[x] + f32(MOST_SQUARE))
            variance[x] += max(quiet, f32(BUSY_RATE) * free[x]) * f32(variance_rate) * (square - variance[x])
            whole = healed[y, x] | (busy_s[x] > f32(2 * absorb_s))
            rates[x] = one if whole else quiet * f32(mean_rate)
        for channel in range(3):
            now, usual = image[channel, y], background[channel, y]
            for x in range(width):
                usual[x] += zero if min(now[x], usual[x]) > f32(CLIPPED) else rates[x] * (now[x] - usual[x])
    return healed, heals, changes


@inlined
def _outside(row: Floats, boxes: Array, y: int) -> None:
    """Fill row `y` of a mask: 0 within a pixel of a box, and 1 elsewhere."""
    row[:] = 1
    for box in boxes:
        if box[1] - 1 <= y < box[3] + 1:
            row[max(int(box[0]) - 1, 0) : max(int(box[2]) + 1, 0)] = 0
