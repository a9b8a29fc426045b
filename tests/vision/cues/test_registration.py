import numpy as np

from salnode.vision.cues.registration import recolour


def test_colours_are_mapped_though_no_sampled_pixel_is_free():
    background = np.random.default_rng(0).uniform(20, 200, (4, 30, 40)).astype(np.float32)
    image, busy = 0.5 * background[2::-1] + 10, np.ones((30, 40), np.uint8)
    busy[1, 1] = 0
    recolour(image, background, busy)
    np.testing.assert_allclose(background[:3], image, atol=0.1)
