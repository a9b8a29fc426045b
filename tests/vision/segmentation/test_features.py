import cv2
import numpy as np
import pytest

from salnode import Settings
from salnode.vision.segmentation import features
from salnode.vision.segmentation.features import pixel_features, to_lab

PUBLISHED = Settings.preset("published").segmentation
RNG = np.random.default_rng(0)


def test_lab_agrees_with_opencv_in_floats():
    image = RNG.integers(256, size=(9, 21, 3), dtype=np.uint8)
    expected = cv2.cvtColor(image / np.float32(255), cv2.COLOR_BGR2Lab).transpose(2, 0, 1)
    np.testing.assert_allclose(to_lab(image, 0), expected, atol=0.7)


def test_texture_and_scale_follow_equations_4_23_and_4_25():
    energy = RNG.uniform(0, 12, (3, 50)).astype(np.float32)
    narrow, wide, sharp = RNG.normal(0, 30, (3, 3, 50)).astype(np.float32)
    got = features._texture_and_scale(energy**2, narrow, wide, 2.0)
    full = features._at_full_size(got[:, None], sharp.repeat(2, axis=1)[:, None])[:, 0]
    np.testing.assert_allclose(full[3:, 1:-1:2], (got[3:6, 1:] + got[3:6, :-1]) / 2, atol=1e-4)
    got = full[:, ::2]
    fine, middle, coarse = energy
    beta, total = 3**-0.5, energy.sum(axis=0)
    texture = [total / 3**0.5, beta * (coarse - (middle + fine) / 2), beta * 0.75**0.5 * (middle - fine)]
    np.testing.assert_allclose(got[3:6], 2 * np.array(texture), atol=1e-4)
    scale = np.array([0.5, 1, 2]) @ energy / total * np.minimum(1, total / 15)
    for channel, pixel in np.ndindex(3, 50):
        levels = [planes[channel, pixel] for planes in (sharp, narrow, wide)]
        assert abs(got[channel, pixel] - np.interp(scale[pixel], [0, 1, 2], levels)) < 1e-3


@pytest.mark.parametrize(
    ("wavelength", "least_texture", "most_left"), [(8 / 3, 10, 0.5), (4, 8.5, 0.5), (5.3, 10, 0.51)]
)
def test_stripes_are_averaged_and_have_texture_and_plain_ground_keeps_its_own(wavelength, least_texture, most_left):
    """Equation 4.25 leaves about half of the stripes' swing, and no less.

    At the finest wavelength the scale is a half, so half of the sharp picture stays. At the middle one the average is
    the pyramid's binomial filter, whose gain there is cos(π / 5.3) ** 4 = 0.47. Stripes of 4 pixels are 0 at every
    pixel that the pyramid keeps, so the finest filter alone sees them, and their texture is weaker.
    """
    lab = np.zeros((3, 64, 128), np.float32)
    lab[0] = 50
    lab[0, :, :64] += 40 * np.sin(2 * np.pi * np.arange(64) / wavelength)
    found = pixel_features(lab, PUBLISHED)
    stripes, plain = found[:, :, 16:48], found[:, :, 96:]
    assert 0.45 < stripes[0].std() / lab[0, :, 16:48].std() < most_left
    assert stripes[3].min() > least_texture
    np.testing.assert_allclose(plain[0], 50, atol=0.01)
    np.testing.assert_allclose(plain[3:], 0, atol=0.01)
