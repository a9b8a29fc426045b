"""Draw the change network's examples: a photo twice, with things added to either, in other light and weather."""

import cv2
import numpy as np
from numpy.random import Generator

from salnode.arrays import Array, Bytes
from salnode.vision.cues.change import network_input
from tools.fitting import generated, weather
from tools.fitting.datasets import Sample
from tools.fitting.photos import log_uniform, refilm
from tools.fitting.scenes import Scenes, Sets
from tools.fitting.weather import SIDE

ORDINARY_AREA, MOST_LIFT = 250.0, 5.0
"""The pixels of smaller things count for more, up to this many times."""


class Pairs:
    def __init__(self, sets: Sets) -> None:
        self._scenes = Scenes(sets)
        self._photos = [sample.image for sample in sets.objects + 3 * sets.scenes]

    def draw(self, rng: Generator) -> tuple[Bytes, Array]:
        """The network's input; and what has arrived, what has gone, and each pixel's weight."""
        place = self._place(rng)
        usual, now, variance = weather.stir(place, rng) if rng.random() < 0.4 else (place, place, 0.0)
        before, after = generated.empty_scene(usual.copy()), generated.empty_scene(now.copy())
        self._add_things(before, after, rng)
        usual, now = (weather.with_shadows(scene, rng) for scene in (before, after))
        usual, now = weather.relight(usual, now, rng)
        now, variance = weather.shake(now, rng), variance + weather.shake_variance(usual, rng)
        if rng.random() < 0.15:
            weather.add_rain(now, rng)
        usual, now, variance = weather.expose(usual, now, variance, rng)
        planes = np.ascontiguousarray(now.transpose(2, 0, 1)), np.array([*cv2.split(usual), variance], np.float32)
        arrived, areas = after.instances > 0, np.bincount(after.instances.ravel())
        lifts = np.sqrt(ORDINARY_AREA / (areas + 1)).clip(1, MOST_LIFT)
        wanted = arrived, (before.instances > 0) & ~arrived, lifts[after.instances]
        return network_input(*planes), np.array(wanted, np.float32)

    def _place(self, rng: Generator) -> Bytes:
        """A part of a photo, whose own things stay where they are; or a wall."""
        if not self._photos or rng.random() < 0.15:
            return np.ascontiguousarray(generated.wall(rng)[-SIDE:, :SIDE])
        photo = self._photos[rng.integers(len(self._photos))]
        side = max(int(min(photo.shape[:2]) * (log_uniform(rng, 0.15, 0.6) if rng.random() < 0.3 else 1)), 1)
        y, x = (rng.integers(length - side + 1) for length in photo.shape[:2])
        method = cv2.INTER_AREA if side > 2 * SIDE else cv2.INTER_LINEAR
        return refilm(cv2.resize(photo[y : y + side, x : x + side], (SIDE, SIDE), interpolation=method), rng, 0.1)

    def _add_things(self, before: Sample, after: Sample, rng: Generator) -> None:
        light, usual_size = min(before.image.mean() / 110, 1.1), log_uniform(rng, 8, 90)
        for _ in range(rng.choice([0, 1, 1, 2, 3, 5])):
            thing = self._scenes.any_thing(rng) if rng.random() < 0.5 else self._scenes.any_passer_by(rng)
            thing = generated.pick(rng, [thing], 0.8)
            thing = thing._replace(paint=cv2.convertScaleAbs(thing.paint, alpha=light * rng.uniform(0.45, 1.5)))
            size = max(usual_size * log_uniform(rng, 0.6, 1.6), 5)
            centre, fate, seed = rng.uniform(-0.05, 1.05, 2) * SIDE, rng.random(), rng.integers(1 << 30)
            step = size * rng.uniform(0.1, 0.6) * rng.choice([-1, 1]) * np.array([1, rng.normal(0, 0.5)])
            # It has arrived, has moved, or has gone. The same seed gives it the same pose.
            for scene, place, present in ((before, centre, fate > 0.62), (after, centre + step, fate < 0.82)):
                if present:
                    generated.paste(scene, thing, place, size, np.random.default_rng(seed), 10, 13)
