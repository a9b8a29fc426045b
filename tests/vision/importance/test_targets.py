"""From votes to objects, and from regions to targets, each beside a slow and obvious twin."""

import numpy as np
import pytest

from salnode.vision.cues import context
from salnode.vision.importance import grouping, objects, points, targets
from salnode.vision.segmentation.geometry import find_runs
from tests.support.scenes import blobs, same_partition


@pytest.mark.parametrize("seed", range(3))
def test_votes_are_pooled_by_quality(seed):
    labels, cells = blobs(seed), np.random.default_rng(seed).random((20, 28, 16), np.float32)
    fine = cells.repeat(2, axis=0).repeat(2, axis=1)
    weights = fine[..., context.QUALITY] ** 2 * (fine[..., context.OBJECT] >= objects.FAINTEST_OBJECT)
    sums = objects.pool_votes(cells, labels, 5)
    for region in range(5):
        own = labels == region
        np.testing.assert_allclose(
            sums[region, : objects.WEIGHT + 1], [*weights[own] @ fine[own], weights[own].sum()], rtol=1e-4
        )


def test_a_patch_joins_the_object_whose_box_it_is_in_and_is_otherwise_its_own():
    # In a row: an object, a patch in its box, another object, backdrop, and two salient regions that voted for nothing.
    voted, boxes = np.array([0, -1, 1, -1, -1, -1], np.int32), np.array([[0, 0, 20, 1], [20, 0, 30, 1]], np.float32)
    pairs, borders = np.array([(n, n + 1) for n in range(5)], np.int32), np.ones((5, 2), np.float32)
    borders[0, 0] = 2
    sums, moments = np.full((6, 4), 10, np.float32), np.zeros((6, 5), np.float32)
    moments[:, 0] = 10 * (5 + 10 * np.arange(6))
    things, importance = np.eye(4, dtype=np.float32)[[3, 3]], (np.arange(6) != 3).astype(np.float32)
    for only_people_part, expected in ((False, [0, 0, 1, 2, 3, 3]), (True, [0, 0, 0, 2, 3, 3])):
        graph = sums[:, 0].copy(), sums[:, 0].copy(), sums, pairs, borders, moments
        group = grouping.group_regions(voted, boxes, things, only_people_part, importance, 0.5, *graph)
        assert group[3] == -1 and same_partition(group, expected)


@pytest.mark.parametrize("seed", range(4))
def test_depth_is_the_shortest_way_out_along_a_row_or_column(seed):
    labels, group = blobs(seed, (14, 19)), np.array([0, 0, 1, -1, 2], np.int32)
    owner, expected = np.pad(group[labels], 1, constant_values=-1), np.zeros(labels.shape, int)
    for y, x in np.argwhere(owner >= 0):
        ways = owner[y, x:], owner[y, x::-1], owner[y:, x], owner[y::-1, x]
        expected[y - 1, x - 1] = min((way != owner[y, x]).argmax() for way in ways)
    np.testing.assert_array_equal(points.inner_depths(find_runs(labels), group, *labels.shape), expected)


@pytest.mark.parametrize("seed", range(3))
def test_appearance_is_the_mean_feature_at_length_1(seed):
    labels, group = blobs(seed), np.array([0, 0, 1, -1, 1], np.int32)
    features = np.random.default_rng(seed).normal(size=(10, 14, context.APPEARANCE)).astype(np.float32)
    targets._pool_appearance(table := np.zeros(2, targets.TARGET), group, find_runs(labels), features, *labels.shape)
    for number, got in enumerate(table["appearance"]):
        mean = features.repeat(4, axis=0).repeat(4, axis=1)[group[labels] == number].mean(axis=0)
        np.testing.assert_allclose(got, mean / np.linalg.norm(mean), atol=1e-4)
