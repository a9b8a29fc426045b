"""Each filter beside OpenCV's, at sizes around the vectors' width and under the filters' own."""

import cv2
import numpy as np
import pytest

from salnode.vision.kernels import planes
from salnode.vision.segmentation.features import BAND_PASS, band_power

pytestmark = pytest.mark.parametrize("shape", [(1, 1), (2, 7), (9, 16), (23, 33), (40, 56)])


def plane(shape):
    return np.random.default_rng(shape).uniform(0, 100, shape).astype(np.float32)


def test_smoothing(shape):
    values, box = plane(shape), np.full(21, 1 / 21, np.float32)
    np.testing.assert_allclose(planes.smoothed(values, box, 1), cv2.blur(values, (21, 21)), rtol=1e-5)
    np.testing.assert_allclose(planes.smoothed(values, planes.BINOMIAL, 2), cv2.pyrDown(values), rtol=1e-5)
    np.testing.assert_allclose(band_power(values), cv2.filter2D(values, -1, BAND_PASS) ** 2, rtol=1e-3, atol=1e-2)


def test_enlarging(shape):
    values = plane(shape)
    planes.pyramid_up(values, doubled := np.empty((2 * shape[0], 2 * shape[1]), np.float32))
    np.testing.assert_allclose(doubled, cv2.pyrUp(values), rtol=1e-5)
    np.testing.assert_allclose(planes.resized(values, 31, 45), cv2.resize(values, (45, 31)), atol=1e-3)


def test_dilating(shape):
    np.testing.assert_array_equal(planes.dilated(plane(shape), 2), cv2.dilate(plane(shape), np.ones((5, 5))))


def test_grey(shape):
    image = np.random.default_rng(shape).integers(256, size=(*shape, 3), dtype=np.uint8)
    np.testing.assert_allclose(planes.grey_of(image, 1.0), cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), atol=1)
