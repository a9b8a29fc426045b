"""Pictures and films whose answer is known."""

import cv2
import numpy as np

import salnode

RED, GREEN, BLUE, YELLOW = (30, 30, 220), (40, 180, 40), (220, 70, 30), (30, 215, 230)
WHITE, BLACK = (245, 245, 245), (20, 20, 20)


def wall(level=128, size=(640, 480)):
    return np.full((size[1], size[0], 3), level, np.uint8)


def carpet(size=(640, 480), seed=0):
    """A dull, mottled surface: enough detail to tell how the camera moved, and nothing to look at."""
    mottle = np.random.default_rng(seed).normal(120, 9, (size[1] // 12, size[0] // 12)).astype(np.float32)
    return cv2.cvtColor(cv2.resize(mottle, size, interpolation=cv2.INTER_CUBIC).astype(np.uint8), cv2.COLOR_GRAY2BGR)


def discs(*things, on=None):
    """Each thing is x, y, radius, colour."""
    image = wall() if on is None else on.copy()
    for x, y, radius, colour in things:
        cv2.circle(image, (round(x), round(y)), radius, colour, -1, cv2.LINE_AA)
    return image


def noisy(image, sigma, seed=0):
    noise = np.empty(image.shape, np.int16)
    cv2.setRNGSeed(seed + 1)
    cv2.randn(noise, (0,) * 3, (sigma,) * 3)
    return cv2.add(image, noise, dtype=cv2.CV_8U)


def blobs(seed, shape=(40, 56), kinds=5):
    """Random patches of the numbers under `kinds`, ragged in places."""
    rng = np.random.default_rng(seed)
    coarse = rng.integers(kinds, size=(1 + shape[0] // 6, 1 + shape[1] // 6)).astype(np.int32)
    patches = cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_NEAREST)
    return np.where(rng.random(shape) < 0.1, rng.integers(kinds, size=shape), patches).astype(np.int32)


def same_partition(one, other):
    pairs = set(zip(np.ravel(one).tolist(), np.ravel(other).tolist(), strict=True))
    return len(pairs) == len(np.unique(one)) == len(np.unique(other))


def at(result, x, y, within=30):
    """The fixation nearest to a place, or None if none is close."""
    nearest = min(result.path, key=lambda fixation: np.hypot(fixation.x - x, fixation.y - y), default=None)
    return nearest if nearest and np.hypot(nearest.x - x, nearest.y - y) <= within else None


class Film:
    """Feeds a pipeline the frames that a function of time draws."""

    def __init__(self, preset="default", changes=None, fps=25):
        self.pipeline = salnode.Pipeline(salnode.Settings.preset(preset).changed(changes or {}))
        self.fps, self.frames = fps, 0

    def play(self, draw, seconds, noise=0):
        """Gives (time, result) for each frame. Time runs on from one call to the next."""
        shown = []
        for _ in range(round(seconds * self.fps)):
            time = self.frames / self.fps
            image = draw(time) if callable(draw) else draw
            image = noisy(image, noise, self.frames) if noise else image
            shown.append((time, self.pipeline.process(image, round(time * 1e9))))
            self.frames += 1
        return shown
