from itertools import pairwise, product

import numpy as np
import pytest

from salnode.settings.sections import Segmentation
from salnode.vision.kernels.simd import FAR, LANES
from salnode.vision.segmentation import cluster_samples, sampling


def picture(seed, shape=(4, 23, 37)):
    return np.random.default_rng(seed).normal(0, 10, shape).astype(np.float32)


def test_edge_strength_is_the_squared_central_difference():
    planes = picture(0)
    padded = np.pad(planes[:3], ((0, 0), (1, 1), (0, 0)), "edge")
    expected = ((padded[:, 2:] - padded[:, :-2]) ** 2).sum(axis=0)
    expected[:, 1:-1] += ((planes[:3, :, 2:] - planes[:3, :, :-2]) ** 2).sum(axis=0)
    np.testing.assert_allclose(sampling.edge_strength(planes), expected, rtol=1e-5)


@pytest.mark.parametrize("limit", [np.inf, -20.0])
def test_each_cell_gives_its_least_pixel(limit):
    cost = picture(1)[0]
    rows, columns = np.array([0, 5, 11, 23], np.int32), np.array([0, 1, 9, 20, 37], np.int32)
    lows = [
        cost[top:bottom, left:right].min()
        for (top, bottom), (left, right) in product(pairwise(rows), pairwise(columns))
    ]
    assert cost.take(sampling.least_in_cells(cost, rows, columns, limit)).tolist() == [
        low for low in lows if low < limit
    ]


@pytest.mark.parametrize("cell", [1.6, 5.0, 14.0])
def test_each_pixel_goes_to_the_nearest_seed_in_reach(cell):
    planes = picture(2)
    seeds = np.random.default_rng(3).choice(23 * 37, 60, replace=False).astype(np.int32)
    flat = planes.reshape(4, -1)
    claims = np.full((23, 37), FAR, np.float32)
    reach = int(sampling.REACH * cell + 1)
    sampling.claim_pixels(planes, 37, seeds, 0, cell, reach, 63, claims)
    claimed = claims.ravel() < FAR
    offsets = np.array(np.divmod(np.arange(23 * 37), 37))[:, :, None] - np.array(np.divmod(seeds, 37))[:, None]
    apart = ((flat[:, :, None] - flat[:, None, seeds]) ** 2).sum(axis=0)
    apart += (sampling.CELL_COST / cell) ** 2 * (offsets**2).sum(axis=0)
    apart[np.abs(offsets).max(axis=0) > reach] = np.inf
    np.testing.assert_allclose(np.where(claimed, claims.ravel(), np.inf), apart.min(axis=1), rtol=1e-4, atol=1e-19)
    np.testing.assert_array_equal(claims.view(np.int32).ravel()[claimed] & 63, apart.argmin(axis=1)[claimed])


@pytest.mark.parametrize("stride", [1, 3])
@pytest.mark.parametrize("count", range(3, 9))
def test_a_sample_is_the_mean_of_its_pixels_and_its_seed(stride, count):
    planes, labels = picture(4, (count, 23 * 37)), np.random.default_rng(5).integers(7, size=23 * 37, dtype=np.int32)
    some, their = planes[:, ::stride], labels[::stride]
    expected = np.array([[(their == label).sum(), *some[:, their == label].sum(axis=1)] for label in range(7)])
    seeds = np.arange(7, dtype=np.int32) * 100
    means = (expected[:, 1:] + planes[:, seeds].T) / (expected[:, :1] + 1)
    points = sampling.sample_points(planes, labels, seeds, stride, 37, 0.5)
    np.testing.assert_allclose(points, np.column_stack([means, seeds % 37 / 2, seeds // 37 / 2]), atol=1e-3)


@pytest.mark.parametrize("rate", [0.005, 0.04, 0.4, 1.0])
def test_the_sample_rate_is_met_and_every_sample_has_pixels(rate):
    samples = sampling.Samples(
        *cluster_samples(picture(6, (3, 120, 160)), Segmentation(sample_rate=rate, outlier=0.0))[:2]
    )
    assert len(samples.points) == pytest.approx(rate * 120 * 160, rel=0.1)
    assert len(np.unique(samples.owner)) == len(samples.points)


@pytest.mark.parametrize("rate", [0.005, 0.015, 0.028, 0.04, 0.4, 1.0])
def test_every_pixel_has_an_owner_though_the_seed_is_in_a_corner_of_a_stretched_cell(rate):
    for length, flipped in product(range(1, 60), (False, True)):
        height, width = (12, length) if flipped else (length, 12)
        rows, columns, cell, reach, mask = sampling.sampling_grid(height, width, rate)
        seeds = sampling.least_in_cells(np.indices((height, width), np.float32).sum(axis=0), rows, columns, np.inf)
        claims = np.full((max(height, sampling.ROWS), max(width, LANES)), FAR, np.float32)
        sampling.claim_pixels(np.zeros((3, *claims.shape), np.float32), width, seeds, 0, cell, reach, mask, claims)
        owner = claims.view(np.int32)[:height, :width] & mask
        assert claims[:height, :width].max() < FAR and owner.max() < len(seeds)
        offsets = np.indices(owner.shape) - np.divmod(seeds[owner], width)
        assert np.abs(offsets).max() <= 1.5 * rate**-0.5


@pytest.mark.parametrize("shift", range(6))
def test_a_small_thing_gets_a_sample_wherever_it_lies(shift):
    planes = np.zeros((3, 36, 36), np.float32)
    planes[0, 10 + shift : 14 + shift, 12 + shift : 16 + shift] = 40
    assert cluster_samples(planes, Segmentation())[0][:, 0].max() == 40
