import numpy as np
import pytest

import salnode
from salnode.vision.segmentation import validity
from tests.support.scenes import BLACK, BLUE, GREEN, RED, WHITE, YELLOW, noisy, same_partition

PUBLISHED = salnode.Settings.preset("published")


def quarters(*colours):
    return np.array(colours, np.uint8).reshape(2, 2, 3).repeat(240, axis=0).repeat(320, axis=1)


def probes(labels):
    return labels[30::60, 40::80].ravel()


def test_hubert_index_is_the_correlation_of_distances():
    points = np.array([[0], [1], [10], [12], [30]], np.float32)
    centres = np.array([0.5, 0.5, 11, 11, 30])
    pairs = np.triu_indices(5, 1)
    expected = np.corrcoef(np.abs(points - points.T)[pairs], np.abs(centres[:, None] - centres)[pairs])[0, 1]
    clusterings = [np.zeros(5, np.int32), np.array([0, 0, 1, 1, 2]), np.arange(5)]
    np.testing.assert_allclose(validity.hubert_index(points, clusterings), [0, expected, 1], atol=1e-6)


def test_knee_z_scores_and_nn_norm():
    assert validity.knee(np.array([0, 0.3, 0.6, 0.9, 0.92, 0.93])) == 3
    assert validity.knee(np.array([0.0])) == 0
    assert validity.z_scores([1, 2, 3, 5, 9]).tolist() == [-1, -0.5, 0, 1, 3]
    assert validity.nn_norm(np.array([[1, 2], [0, 2], [3, 1], [2, 2]]), np.array([0, 0, 1, 1])) == 5 / 8


def test_c_norm_falls_when_parted_clouds_share_a_cluster_but_not_for_a_curved_one():
    rng = np.random.default_rng(0)
    side = np.arange(400) % 2
    clouds = (rng.normal(0, 1, (400, 2)) + 30 * side[:, None]).astype(np.float32)
    assert validity.c_norm(clouds, 0 * side, 2.0) < 0.7 * validity.c_norm(clouds, side, 2.0)
    turn = rng.uniform(0, 2, 400)
    arc = 8 * np.column_stack([np.cos(turn), np.sin(turn)]).astype(np.float32)
    assert validity.c_norm(arc, 0 * side, 4.0) > 0.9 * validity.c_norm(arc, np.arange(400), 4.0)


def test_the_hierarchy_parts_the_most_unlike_first_and_nests():
    tree = salnode.Hierarchy(noisy(quarters(RED, (30, 70, 235), BLUE, (230, 120, 30)), 3))
    assert same_partition(probes(tree.cut(1)), [0, 0, 0, 0])
    assert same_partition(probes(tree.cut(2)), [0, 0, 1, 1])
    assert same_partition(probes(tree.cut(tree.most_clusters + 5)), [0, 1, 2, 3])
    with pytest.raises(ValueError, match="1 or more"):
        tree.cut(0)


@pytest.mark.parametrize(
    "choice", [{"index": "threshold"}, {"index": "hubert"}, {"index": "pauwels-frederix"}, {"clusters": 2}]
)
def test_each_way_of_choosing_finds_two_halves(choice):
    result = salnode.analyze(noisy(quarters(RED, RED, BLUE, BLUE), 3), PUBLISHED.changed({"segmentation": choice}))
    assert same_partition(probes(result.labels), [0, 0, 1, 1])


@pytest.mark.parametrize("count", [3, 4, 5, 6])
def test_the_knee_counts_well_parted_colours(count):
    stripes = np.array([[RED, GREEN, BLUE, YELLOW, BLACK, WHITE][:count]], np.uint8)
    image = noisy(stripes.repeat(480, axis=0).repeat(720 // count, axis=1), 8)
    assert salnode.Hierarchy(image).best_count("hubert") == count


def test_pauwels_and_frederix_find_four_colours():
    settings = PUBLISHED.changed({"segmentation.index": "pauwels-frederix"})
    assert len(set(probes(salnode.analyze(noisy(quarters(RED, GREEN, BLUE, YELLOW), 3), settings).labels))) == 4


@pytest.mark.parametrize("index", ["hubert", "pauwels-frederix"])
@pytest.mark.parametrize("shape", [(1, 1), (3, 9), (120, 160)])
def test_the_indices_take_blank_pictures(index, shape):
    assert (
        len(salnode.analyze(np.zeros(shape, np.uint8), PUBLISHED.changed({"segmentation.index": index})).regions) == 1
    )
