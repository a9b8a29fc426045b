import numpy as np
import pytest

from salnode.vision.contours.baselines import second_crossing
from salnode.vision.contours.energy import frame_sigma


@pytest.mark.parametrize("baseline", ["half-normal", "white-noise"])
def test_l2_of_a_small_picture_stays_near_that_of_a_large_one(baseline):
    rng = np.random.default_rng(0)

    def l2_in_sigmas(pixels):
        energy = rng.lognormal(0, 1, pixels)
        return second_crossing(energy, baseline) / frame_sigma(energy)

    small = np.array([l2_in_sigmas(32 * 24) for _ in range(50)])
    assert small.min() > 1
    assert np.median(small) == pytest.approx(l2_in_sigmas(200_000), rel=0.15)


def test_a_light_tail_has_no_l2():
    assert second_crossing(np.full(100, 3.0)) == np.inf
