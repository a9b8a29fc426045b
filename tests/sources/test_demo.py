import itertools
import math

import numpy as np

from salnode.sources.demo import TOYS, Scene


def test_toys_are_where_they_say_and_never_meet():
    scene = Scene()
    for time_s in np.random.default_rng(0).uniform(0, 5000, 200):
        image = scene.picture(time_s)
        assert image.shape == (480, 640, 3)
        for toy in TOYS:
            x, y = toy.centre(time_s)
            colour = image[round(y), round(x + 0.55 * toy.radius)].astype(float)
            assert colour @ toy.colour_bgr / np.linalg.norm(colour) / np.linalg.norm(toy.colour_bgr) > 0.97
        for one, other in itertools.combinations(TOYS, 2):
            assert math.dist(one.centre(time_s), other.centre(time_s)) > one.radius + other.radius
