import cv2
import numpy as np
import pytest

from salnode.vision.cues.flow import block_shifts
from salnode.vision.segmentation import propagation
from salnode.vision.segmentation.propagation import BLOCK_HEIGHT, BLOCK_WIDTH, MISFIT, STEP_COST, propagate


def patchwork(rng, height, width):
    """Labels in squares of 6 pixels, and a colour of whole numbers for each."""
    labels = rng.integers(9, size=(height // 6 + 1, width // 6 + 1), dtype=np.int32).repeat(6, 0).repeat(6, 1)
    labels = labels[:height, :width].copy()
    return labels, rng.permutation(27).reshape(3, 9).astype(np.float32)[:, labels].copy() * 30


def shifts_for(height, width, values):
    return np.full((-(-height // BLOCK_HEIGHT), -(-width // BLOCK_WIDTH), 2), values, np.int32)


@pytest.mark.parametrize("seed", range(3))
def test_each_pixel_takes_the_label_of_its_best_match(seed):
    rng, (height, width) = np.random.default_rng(seed), (21, 3 * BLOCK_WIDTH)
    labels, shifts = patchwork(rng, height, width)[0], shifts_for(height, width, 0)
    shifts[:] = rng.integers(-9, 10, shifts.shape)
    before, lab = rng.integers(50, size=(2, 3, height, width)).astype(np.float32)
    moved, misfits = propagation._match(labels, before, lab, shifts)
    for y, x in np.ndindex(height, width):
        places = (propagation._STEPS + (x, y) + shifts[y // BLOCK_HEIGHT, x // BLOCK_WIDTH]).clip(
            0, (width - 1, height - 1)
        )
        costs = ((before[:, places[:, 1], places[:, 0]].T - lab[:, y, x]) ** 2).sum(axis=1)
        costs += STEP_COST**2 * (propagation._STEPS**2).sum(axis=1)
        assert moved[y, x] == labels[*places[costs.argmin(), ::-1]]
        assert (y * width + x in misfits) == (costs.min() > MISFIT**2)


@pytest.mark.parametrize("error", [0, 1, -2])
def test_borders_follow_the_picture_though_the_flow_is_a_little_wrong(error):
    labels, before = patchwork(np.random.default_rng(0), 40, 53)
    moved, _ = propagate(labels, before, np.roll(before, (1, 3), (1, 2)), shifts_for(40, 53, (error - 3, -1)))
    np.testing.assert_array_equal(moved[3:-3, 6:-3], np.roll(labels, (1, 3), (0, 1))[3:-3, 6:-3])


@pytest.mark.parametrize("seed", range(4))
def test_pieces_are_the_connected_parts_of_the_labels(seed):
    rng, size = np.random.default_rng(seed), (30, 37)
    (labels, before), (_, lab) = patchwork(rng, *size), patchwork(rng, *size)
    moved, pieces = propagate(labels, before, lab, shifts_for(*size, (2, -1)))
    np.testing.assert_array_equal(pieces.source[pieces.labels], moved)
    np.testing.assert_array_equal(pieces.areas, np.bincount(pieces.labels.ravel()))
    parts = sum(cv2.connectedComponents((moved == label).view(np.uint8), connectivity=4)[0] - 1 for label in range(9))
    assert parts == len(pieces.source) and pieces.fitting.min() >= 0 and pieces.fitting.sum() < moved.size


def test_block_shifts_are_in_the_pictures_own_pixels():
    flow = np.full((6, 8, 2), (2, -1.2), np.float32)
    np.testing.assert_array_equal(
        block_shifts(flow, 120, 192, BLOCK_HEIGHT, BLOCK_WIDTH), shifts_for(120, 192, (6, -3))
    )
