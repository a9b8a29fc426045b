"""What a fixed camera usually sees, and what differs from it now."""

import math

import cv2
import numpy as np

from salnode.arrays import Array, Bools, Bytes, Floats, Ints
from salnode.vision.cues.planes import Planes
from salnode.vision.kernels import f32, kernel
from salnode.vision.kernels.decay import decay
from salnode.vision.segmentation.regions import border_pixels

FAINTEST = 9.0
"""Grey levels under which nothing counts as changed."""
DEVIATIONS = 4.0
DRIFT_HALF_LIFE_S = 2.0
SETTLE_S = 0.4
"""After a scene change, while the exposure or the mount comes to rest, each frame replaces the background."""
SQUARE = np.ones((3, 3), np.uint8)
SHADOW = 0.7
"""The `change` of what may be a shadow. It may also be a grey thing, so it is not ignored."""


class BackgroundModel:
    """A running mean and variance of each pixel, learnt only where nothing has changed."""

    def __init__(self) -> None:
        self._mean: Floats = np.zeros((0, 0, 0), np.float32)
        self._settle_s = 0.0

    def _restart(self, image: Floats, objects: Floats) -> Floats:
        self._mean, self._previous, self._first_objects = image.copy(), image, objects > 0.15
        self._variance, self._still_s = np.zeros((2, *image.shape[1:]), np.float32)
        self._log_gain = self._age_s = self._usual_share = 0.0
        return np.zeros(image.shape[1:], np.float32)

    def step(self, image_bgr: Bytes, planes: Planes, elapsed_s: float, absorb_s: float) -> tuple[Floats, bool]:
        """The `change` factor at each pixel, and whether the scene as a whole is changing."""
        image = np.array(cv2.split(image_bgr), np.float32)
        objects = np.zeros_like(image[0]) if planes.context is None else planes.context
        self._settle_s -= elapsed_s
        if self._mean.shape != image.shape or self._settle_s > 0:
            return self._restart(image, objects), self._settle_s > 0
        gains = _median((image[:, ::5, ::5] + 4) / (self._mean[:, ::5, ::5] + 4))
        self._mean *= gains[:, None, None]
        self._log_gain = self._log_gain * decay(elapsed_s, 0.5) + math.log(float(gains.mean()))
        noise = float(_median(np.square(image[:, ::5, ::5] - self._mean[:, ::5, ::5])).mean()) / 0.455
        change, squares = _compare(image, self._mean, self._variance, noise)
        if planes.ignored is not None:
            change *= 1 - planes.ignored
        changed = cv2.medianBlur((change > 0.5).view(np.uint8), 3)
        if abs(self._log_gain) > 0.15 or self._all_different(changed, image, noise, elapsed_s):
            self._settle_s = SETTLE_S
            return self._restart(image, objects), True
        count, numbered = cv2.connectedComponents(changed)
        blobs = np.asarray(numbered, np.int32)
        pictures = np.array([image, self._mean, self._previous]).reshape(3, 3, -1)
        outlined, vacant = find_ghosts(blobs, count, pictures)
        self._age_s += elapsed_s
        rate = max(1 - decay(elapsed_s, DRIFT_HALF_LIFE_S), elapsed_s / (self._age_s + elapsed_s + 1e-9))
        state = (self._mean, self._variance, self._still_s)
        near = cv2.dilate(changed, SQUARE)
        # What was in view from the start stays joined to its own ghost while it moves off, so outlines cannot tell.
        ghosts = (outlined.take(blobs) | self._first_objects) & (objects < 0.3) & (near > 0)
        ghosts = np.maximum(ghosts, cv2.dilate((outlined & vacant).take(blobs).view(np.uint8), SQUARE))
        _learn(*state, image, self._previous, squares, near, ghosts, noise, rate, elapsed_s, absorb_s)
        self._previous = image
        return change * (near > ghosts), False

    def _all_different(self, changed: Array, image: Floats, noise: float, elapsed_s: float) -> bool:
        """Whether half the picture changed, even if evenly enough to pass for noise; or the camera was knocked."""
        share = cv2.countNonZero(changed) / changed.size
        if share > 0.5 or (noise > 60 and noise > 6 * _grain(image)):
            return True
        usual, self._usual_share = self._usual_share, share + decay(elapsed_s, 0.5) * (self._usual_share - share)
        if share < 0.01 + 1.5 * usual:  # a knock is sudden
            return False
        edges = cv2.morphologyEx(self._mean[1], cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8)) > 20 + 5 * math.sqrt(
            noise
        )
        before, after = self._mean[1], image[1]
        difference = cv2.absdiff(before, after)
        if np.count_nonzero(edges & (difference > FAINTEST)) <= 0.3 * np.count_nonzero(edges) or min(after.shape) < 8:
            return False
        # Traffic also changes most edges, but no one shift of the background accounts for it.
        spread = cv2.moments(changed, binaryImage=True)
        if math.sqrt((spread["mu20"] + spread["mu02"]) / spread["m00"]) < 0.2 * max(changed.shape):
            return False
        moved = cv2.absdiff(_aligned(before, after), after)
        return bool(np.count_nonzero(moved > 2 * FAINTEST) < 0.4 * np.count_nonzero(difference > 2 * FAINTEST))


def _aligned(before: Floats, after: Floats) -> Array:
    """`before`, shifted to lie on `after`, which fills what comes into view."""
    (x, y), _ = cv2.phaseCorrelate(before.copy(), after.copy())
    if math.hypot(x, y) > 0.25 * max(after.shape):  # too little overlap to prove anything
        return before
    move = np.array([[1, 0, x], [0, 1, y]])
    return cv2.warpAffine(before, move, after.shape[::-1], after.copy(), borderMode=cv2.BORDER_TRANSPARENT)


def _median(planes: Array) -> Floats:
    values = planes.reshape(len(planes), -1)
    return np.partition(values, values.shape[1] // 2, axis=1)[:, values.shape[1] // 2]


def _grain(image: Floats) -> float:
    """The variance that sensor noise could have, judged from neighbouring pixels of one frame."""
    return float(_median(np.square(image - np.roll(image, 1, axis=2))[:, ::5, ::5]).mean()) / 0.91


@kernel
def _compare(image: Floats, mean: Floats, variance: Floats, noise: float) -> tuple[Floats, Floats]:
    """The change from 0 to 1, half at the threshold; and the mean squared difference over the channels."""
    _, height, width = image.shape
    change, squares = np.empty((height, width), np.float32), np.empty((height, width), np.float32)
    one, third = f32(1), f32(1 / 3)
    for y in range(height):
        for x in range(width):
            blue, green, red = image[0, y, x], image[1, y, x], image[2, y, x]
            old_blue, old_green, old_red = mean[0, y, x], mean[1, y, x], mean[2, y, x]
            square = third * ((blue - old_blue) ** 2 + (green - old_green) ** 2 + (red - old_red) ** 2)
            limit = f32(FAINTEST**2) + f32(DEVIATIONS**2) * max(variance[y, x], f32(noise))
            dimmed = (blue + green + red + one) / (old_blue + old_green + old_red + one)
            tinted = (blue - dimmed * old_blue) ** 2 + (green - dimmed * old_green) ** 2 + (red - dimmed * old_red) ** 2
            shadow = (dimmed > f32(0.35)) & (dimmed < one) & (tinted < limit)
            ratio = (square / limit) ** 2
            change[y, x] = min(ratio / (one + ratio), f32(SHADOW) if shadow else one)
            squares[y, x] = square
    return change, squares


@kernel
def find_ghosts(blobs: Ints, count: int, pictures: Floats) -> tuple[Bools, Bools]:
    """For each blob: whether its outline is more of an edge in the background than now, and whether it is vacant.

    A vacant blob is at rest, or has hardly an outline.

    `pictures` is (3, channels, pixels): this frame, the background and the last frame.
    """
    outlines = np.zeros((count, 3), np.float32)
    flat, ends = blobs.reshape(-1), border_pixels(blobs)
    for step in range(len(ends)):
        one, other = ends[step, 0], ends[step, 1]
        blob = max(flat[one], flat[other])
        for channel in range(3):
            now = pictures[0, channel, one] - pictures[0, channel, other]
            outlines[blob, 0] += abs(now)
            outlines[blob, 1] += abs(pictures[1, channel, one] - pictures[1, channel, other])
            outlines[blob, 2] += abs(now - pictures[2, channel, one] + pictures[2, channel, other])
    outlined, vacant = np.zeros(count, np.bool_), np.zeros(count, np.bool_)
    for blob in range(1, count):
        outlined[blob] = outlines[blob, 0] < 0.85 * outlines[blob, 1]
        vacant[blob] = outlines[blob, 2] < 0.05 * outlines[blob, 1] or outlines[blob, 0] < 0.4 * outlines[blob, 1]
    return outlined, vacant


@kernel
def _learn(
    mean: Floats,
    variance: Floats,
    still_s: Floats,
    image: Floats,
    previous: Floats,
    squares: Floats,
    changed: Array,
    gone: Array,
    noise: float,
    rate: float,
    elapsed_s: float,
    absorb_s: float,
) -> None:
    """Drift where nothing changed. Take the picture whole where something has left, or has lain still for long."""
    height, width = variance.shape
    zero, steady = f32(0), f32(FAINTEST**2 + 2 * DEVIATIONS**2 * noise)
    rates = np.empty(width, np.float32)
    for y in range(height):
        for x in range(width):
            resting = (changed[y, x] > 0) & ((image[1, y, x] - previous[1, y, x]) ** 2 < steady)
            rested = still_s[y, x] + f32(elapsed_s)
            still_s[y, x] = rested if resting else f32(0.5) * still_s[y, x]
            drift = zero if changed[y, x] else f32(rate)
            variance[y, x] += drift * (min(squares[y, x], f32(4) * variance[y, x] + f32(25)) - variance[y, x])
            rates[x] = f32(1) if (gone[y, x] > 0) | (resting & (rested > f32(absorb_s))) else drift
        for channel in range(3):
            for x in range(width):
                mean[channel, y, x] += rates[x] * (image[channel, y, x] - mean[channel, y, x])
