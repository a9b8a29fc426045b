import numba
import numpy as np
import pytest

from salnode.vision.kernels.picking import grid_quantile, marked
from salnode.vision.kernels.planes import halved
from salnode.vision.kernels.sigmoid import sigmoid

SHAPES = [(1, 1), (1, 9), (7, 2), (31, 45), (48, 64)]


@pytest.mark.parametrize("share", [0, 0.1, 0.9, 1])
@pytest.mark.parametrize("length", [0, 1, 7, 8, 9, 1001])
def test_marked_is_flatnonzero(length, share):
    flags = np.pad(np.random.default_rng(length).random(length) < share, (0, 8)).astype(np.uint8)
    np.testing.assert_array_equal(marked(flags), np.flatnonzero(flags))


@pytest.mark.parametrize("share", [0.25, 0.5])
@pytest.mark.parametrize("shape", SHAPES)
def test_a_quantile_is_that_of_sorting(shape, share):
    plane = np.random.default_rng(0).exponential(9, shape).round(1).astype(np.float32)
    grid = np.sort(plane[min(1, shape[0] - 1) :: 3, min(1, shape[1] - 1) :: 3], axis=None)
    assert grid_quantile(plane, 1, 3, share) == grid[int(share * len(grid))]


@pytest.mark.parametrize(("height", "width"), SHAPES)
def test_halving_averages_squares(height, width):
    planes = np.random.default_rng(0).random((2, height, width), np.float32)
    even = np.pad(planes, ((0, 0), (0, height % 2), (0, width % 2)), "edge")
    np.testing.assert_allclose(halved(planes), even.reshape(2, -1, 2, even.shape[2] // 2, 2).mean((2, 4)), rtol=1e-5)


def test_sigmoid():
    compiled = numba.njit(lambda values: np.array([sigmoid(value) for value in values]))
    logits = np.linspace(-80, 80, 4001, dtype=np.float32)
    np.testing.assert_allclose(compiled(logits), 1 / (1 + np.exp(-logits)), atol=1e-5)
