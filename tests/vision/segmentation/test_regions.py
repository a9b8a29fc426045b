import cv2
import numpy as np
import pytest

from salnode.settings.sections import Segmentation
from salnode.vision.kernels.graphs import number_sets
from salnode.vision.segmentation import cleanup, geometry, regions, regions_of
from tests.support.scenes import blobs, same_partition

SHAPES = [(40, 56), (1, 30), (30, 1), (1, 1), (2, 2)]


def colours(shape, seed=0):
    return np.random.default_rng(seed).normal(0, 10, (3, *shape)).astype(np.float32)


def crossings(labels):
    for here in np.ndindex(labels.shape):
        for there in ((here[0], here[1] + 1), (here[0] + 1, here[1])):
            if there[0] < labels.shape[0] and there[1] < labels.shape[1] and labels[here] != labels[there]:
                yield here, there


@pytest.mark.parametrize("shape", SHAPES)
def test_regions_and_their_borders(shape):
    clusters, lab = blobs(1, shape), colours(shape)
    labels, _, graph = regions.connect_regions(clusters, lab, lab)
    parts = [cv2.connectedComponents((clusters == kind).view(np.uint8), connectivity=4)[1] for kind in range(5)]
    assert same_partition(labels, 5 * np.sum(parts, axis=0) + clusters)
    expected = {}
    for here, there in crossings(labels):
        pair = tuple(sorted((labels[here], labels[there])))
        step = np.linalg.norm(lab[:, here[0], here[1]] - lab[:, there[0], there[1]])
        expected[pair] = expected.get(pair, 0) + np.array([1, step])
    assert len(graph.pairs) == len(expected)
    for pair, border in zip(graph.pairs.tolist(), graph.borders, strict=True):
        np.testing.assert_allclose(border, expected[tuple(pair)], rtol=1e-4)


def test_a_joined_graph_is_that_of_the_joined_picture():
    lab = colours((40, 56))
    labels, _, graph = regions.connect_regions(blobs(2), lab, lab)
    parent = np.minimum(np.arange(graph.size, dtype=np.int32), 5)
    number = np.arange(graph.size, dtype=np.int32)
    joined = regions.RegionGraph(*cleanup.joined(parent, number, *graph))
    np.testing.assert_array_equal(joined.areas, np.bincount(number[labels].ravel()))
    assert joined.borders[:, 0].sum() == len(list(crossings(number[labels])))


@pytest.mark.parametrize("shape", SHAPES)
def test_geometry(shape):
    labels, planes = (
        np.unique(blobs(3, shape), return_inverse=True)[1].reshape(shape).astype(np.int32),
        colours(shape),
    )
    count, runs = labels.max() + 1, geometry.find_runs(labels)
    bounds, moments, frame_border = geometry.measure(runs, count, *shape)
    sums = regions.sums_within(
        labels,
        regions.border_pixels(np.ascontiguousarray(labels * 2 + np.indices(shape)[0] % 2, np.int32)),
        planes,
        count,
    )
    sides = np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1]])
    for label in range(count):
        y, x = np.nonzero(labels == label)
        assert bounds[label].tolist() == [x.min(), y.min(), x.max() + 1, y.max() + 1]
        expected = np.sum([x, y, x * x + 1 / 12, x * y, y * y + 1 / 12], axis=1)
        np.testing.assert_allclose(moments[label], expected, rtol=1e-4)
        assert frame_border[label] == (sides == label).sum()
        assert sums[label] == pytest.approx([len(y), *planes[:, y, x].sum(axis=1)], abs=1e-2)


@pytest.mark.parametrize("shape", SHAPES)
def test_thin_pixels_join_the_closest_kept_neighbour(shape):
    clusters, lab = blobs(4, shape), colours(shape)
    kept = np.zeros(shape, bool)
    for y, x in np.ndindex(shape[0] - 1, shape[1] - 1):
        kept[y : y + 2, x : x + 2] |= np.ptp(clusters[y : y + 2, x : x + 2]) == 0
    expected, settled = clusters.copy(), kept.copy()
    for y, x in np.argwhere(~kept):
        if near := [(v, u) for v, u in np.argwhere(settled) if abs(v - y) + abs(u - x) == 1]:
            best = min(near, key=lambda p: (not kept[p], np.linalg.norm(lab[:, p[0], p[1]] - lab[:, y, x])))
            expected[y, x], settled[y, x] = expected[best], True
    cleanup.remove_thin(clusters, lab)
    np.testing.assert_array_equal(clusters, expected)


def partition(parent):
    return number_sets(parent)[0]


def joined(count, pairs):
    sets = np.arange(count)
    for one, other in pairs:
        sets[sets == sets[one]] = sets[other]
    return sets


@pytest.mark.parametrize("seed", range(4))
def test_the_three_merges(seed):
    lab = colours((24, 30), seed)
    _, _, graph = regions.connect_regions(blobs(seed, (24, 30)), lab, lab)
    means, count, pairs = graph.sums[:, 1:] / graph.sums[:, :1], graph.size, graph.pairs.tolist()
    apart = np.linalg.norm(means[:, None] - means, axis=2)

    alike = [pair for pair in pairs if apart[tuple(pair)] < 6]
    assert same_partition(partition(cleanup.join_alike(graph.sums, graph.pairs, 6.0)), joined(count, alike))

    closest = [
        min((sum(pair) - one for pair in pairs if one in pair), key=apart[one].__getitem__) for one in range(count)
    ]
    small = [
        (one, other)
        for one, other in enumerate(closest)
        if graph.areas[one] < 40 and (graph.areas[one] < cleanup.SPECK or apart[one, other] < 3)
    ]
    assert same_partition(partition(cleanup.absorb_small(graph.sums, graph.pairs, 40.0, 3.0)), joined(count, small))

    sets = np.arange(count)
    while True:
        pooled = {}
        for pair, border in zip(np.sort(sets[graph.pairs]).tolist(), graph.borders, strict=True):
            pooled[tuple(pair)] = pooled.get(tuple(pair), 0) + border
        weak = [
            (total / length, one, other)
            for (one, other), (length, total) in pooled.items()
            if one != other and total / length < 19
        ]
        if not weak:
            break
        sets[sets == min(weak)[1]] = min(weak)[2]
    assert 1 < len(set(sets)) < count
    assert same_partition(partition(cleanup.join_weakly_parted(count, graph.pairs, graph.borders, 19.0)), sets)


def test_no_more_than_256_regions_however_distinct():
    clusters = (np.arange(120)[:, None] // 4 * 40 + np.arange(160) // 4).astype(np.int32)
    lab = np.random.default_rng(0).uniform(-100, 100, (3, 1200)).astype(np.float32)[:, clusters].copy()
    found = regions_of(clusters, np.arange(clusters.max() + 1, dtype=np.int32), lab, lab, Segmentation(min_area=0.0))
    assert 50 < found.labels.max() + 1 == found.graph.size <= 256
