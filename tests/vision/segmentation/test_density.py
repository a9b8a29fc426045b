from collections import Counter

import numpy as np
import pytest

from salnode.vision.kernels.graphs import number_sets
from salnode.vision.segmentation import density, hierarchy
from salnode.vision.segmentation.neighbours import epanechnikov_density, in_order, nearest_neighbours
from tests.support.scenes import same_partition


def cloud(seed, count=150, centres=4):
    rng = np.random.default_rng(seed)
    truth = rng.integers(centres, size=count)
    points = (rng.normal(0, 40, (centres, 5))[truth] + rng.normal(0, 3, (count, 5))).astype(np.float32)
    return points, truth


def squared_distances(points):
    return ((points[:, None] - points) ** 2).sum(axis=2)


@pytest.mark.parametrize("reach", [np.inf, 7.0])
@pytest.mark.parametrize(("count", "k"), [(2, 1), (9, 8), (17, 3), (150, 8), (400, 35)])
def test_neighbours_are_the_nearest(count, k, reach):
    points, _ = cloud(count, count)
    apart = squared_distances(points)
    expected = np.sort(apart)[:, 1 : k + 1]
    neighbours, last = nearest_neighbours(*in_order(points), k, reach)
    found = np.take_along_axis(apart, neighbours, 1)
    np.testing.assert_allclose(found, expected * (expected < reach**2), rtol=count / 2**22 + 1e-6)
    assert last == pytest.approx(expected[:, -1].mean(), rel=count / 2**22 + 1e-5)


@pytest.mark.parametrize("seed", range(4))
def test_density_is_the_epanechnikov_sum(seed):
    points, _ = cloud(seed)
    points[0] *= 1 + 100 * (seed % 2)  # an outlier crowds the rest into a few buckets
    expected = np.maximum(1 - squared_distances(points) / 60, 0).sum(axis=1)
    np.testing.assert_allclose(epanechnikov_density(*in_order(points), 60.0), expected, rtol=1e-4)


@pytest.mark.parametrize("spacing", [0.0, 40.0])
@pytest.mark.parametrize("seed", range(4))
def test_climbing_and_peak_merging(seed, spacing):
    points, _ = cloud(seed)
    neighbours, _ = nearest_neighbours(*in_order(points), 4, np.inf)
    heights = np.random.default_rng(seed).random(len(points), np.float32)
    peak, tilted = np.arange(len(points)), heights + density.TILT * np.arange(len(points)) / len(points)
    for _ in points:
        peak = np.array([max([here, *neighbours[here]], key=tilted.__getitem__) for here in peak])
    expected, apart = peak.copy(), squared_distances(points)
    for sample, others in enumerate(neighbours):
        for other in others:
            if apart[peak[sample], peak[other]] < spacing:
                expected[expected == expected[other]] = expected[sample]
    assert same_partition(number_sets(density.climb_to_peaks(points, neighbours, heights, spacing))[0], expected)


def test_a_majority_of_neighbours_relabels():
    rng = np.random.default_rng(0)
    cluster, neighbours = rng.integers(3, size=200, dtype=np.int32), rng.integers(200, size=(200, 6), dtype=np.int32)
    votes = [Counter(cluster[others].tolist()).most_common(1)[0] for others in neighbours]
    expected = [leader if count > 3 else own for own, (leader, count) in zip(cluster, votes, strict=True)]
    assert density.relabel_by_majority(cluster, neighbours).tolist() == expected


@pytest.mark.parametrize("cut", [-np.inf, 0.3, 0.7])
@pytest.mark.parametrize("seed", range(4))
def test_merges_go_by_saddle_and_distance(seed, cut):
    points, _ = cloud(seed, 300, centres=2)
    modes = density.find_modes(points, np.inf)
    for number, peak in enumerate(modes.peaks):
        assert modes.density[peak] == modes.density[modes.cluster == number].max()
    heights, apart = modes.density[modes.peaks], np.sqrt(squared_distances(points[modes.peaks]))
    mean_distance = apart[np.triu_indices(len(apart), 1)].mean()
    cluster, expected = modes.cluster.copy(), []
    while True:
        scores = [
            (min(modes.density[[i, j]]) / min(heights[[a, b]]) - 0.1 * apart[a, b] / mean_distance, a, b)
            for i, others in enumerate(modes.neighbours)
            for j in others
            if (a := cluster[i]) != (b := cluster[j])
        ]
        if not scores or max(scores)[0] <= cut:
            break
        low, high = sorted(max(scores)[1:], key=heights.__getitem__)
        cluster[cluster == low] = high
        expected.append(max(scores)[0])
    saddles = hierarchy.find_saddles(modes.neighbours, modes.density, modes.cluster)
    _, got = hierarchy.merge_clusters(points[modes.peaks], heights, *saddles, cut)
    np.testing.assert_allclose(got, expected, atol=1e-4)
    assert same_partition(hierarchy.cut_at_threshold(points, modes, cut), cluster)


@pytest.mark.parametrize("seed", range(4))
def test_well_parted_clouds_are_found(seed):
    points, truth = cloud(seed)
    assert same_partition(hierarchy.cut_at_threshold(points, density.find_modes(points, np.inf), 0.1), truth)
