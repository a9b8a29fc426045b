import cv2
import numpy as np
import pytest

import salnode
from salnode.settings.sections import Ranking, Segmentation, Weights
from salnode.vision.importance import factors
from salnode.vision.importance.ranking import combine
from salnode.vision.importance.scene import ISOLATION, PERIMETER, Scene, region_statistics
from salnode.vision.segmentation import regions_of
from tests.support.scenes import BLUE, GREEN, RED, discs, wall


def factor(name, clusters, colours=None):
    """One factor at each pixel of a picture of cluster numbers."""
    colours = np.array(colours or [(20 * kind, 0, 0) for kind in range(5)], np.float32)
    lab = np.ascontiguousarray(colours[clusters].transpose(2, 0, 1))
    segments = regions_of(clusters, np.arange(clusters.max() + 1, dtype=np.int32), lab, lab, Segmentation(min_area=0.0))
    return factors.FACTORS[name](Scene(segments, Ranking()))[segments.labels]


def ground():
    return np.zeros((60, 80), np.int32)


def test_every_weight_has_a_factor():
    assert set(Weights.__struct_fields__) == set(factors.FACTORS)


def test_background_seen_through_a_ring_stays_background():
    ring = cv2.circle(ground(), (40, 30), 14, 1, 8)
    values = factor("foreground", ring)
    assert values[30, 54] == 1
    assert values[30, 40] < 0.2
    assert factor("border", ring)[30, 40] == 1  # where Osberger and Maeder's measure fails


def test_published_does_not_look_at_the_wall_through_a_ring():
    result = salnode.analyze(
        discs((320, 240, 150, BLUE), (320, 240, 90, (128,) * 3)), salnode.Settings.preset("published")
    )
    assert result.regions[result.labels[60, 80]].factors["foreground"] < 0.3


def test_a_large_object_on_the_border_beats_scraps_there():
    scene = ground()
    scene[15:, 20:60], scene[:8, :8], scene[:8, -8:] = 1, 2, 3
    assert factor("foreground", scene)[40, 40] > factor("foreground", scene)[0, 0]
    assert factor("border", scene)[40, 40] < factor("border", scene)[0, 0]


def test_contrast_size_and_place():
    scene = ground()
    scene[24:36, 35:45], scene[2:6, 2:8] = 1, 2
    assert factor("contrast", scene)[30, 40] == pytest.approx(20 / factors.FULL_CONTRAST)
    assert factor("size", scene)[[30, 3, 50], [40, 3, 70]] == pytest.approx([0.5, 0.1, 1])
    assert factor("location", scene)[[30, 3], [40, 3]] == pytest.approx([1, 0], abs=1e-6)
    assert factor("centre", scene)[[30, 3], [40, 3]] == pytest.approx([1, 0])
    assert factor("grey_contrast", scene)[[30, 3, 50], [40, 3, 70]] == pytest.approx([0.5, 1, 0.75])
    assert factor("border", scene)[[30, 50], [40, 70]] == pytest.approx([1, 0])


def test_colour_factors():
    scene = ground()
    scene[:, 20:40], scene[:, 40:60], scene[:, 60:] = 1, 2, 3
    colours = [(50, 0, 0), (50, 70, 50), (50, -60, 50), (65, 14, 18)]
    grey, red, green, _ = factor("hue", scene, colours)[0, ::20]
    assert (grey, red, green) == pytest.approx((0, 1, 0), abs=0.01)
    assert factor("skin", scene, colours)[0, [0, 40, 60]] == pytest.approx([0, 0, 1], abs=0.03)
    assert factor("saturation", scene, colours)[0, [0, 20]] == pytest.approx([0, 0.86], abs=0.01)


def test_shape_factors():
    scene = ground()
    cv2.ellipse(scene, (15, 20), (10, 15), 20, 0, 360, 1, -1)
    cv2.circle(scene, (50, 15), 11, 2, -1)
    scene[48:52, 10:70] = 3
    head, disc, bar = factor("ellipse", scene)[[20, 15, 50], [15, 50, 40]]
    assert head > 0.8 > 0.5 > disc > 0.05 > bar
    assert factor("shape", scene)[50, 40] == 1 > 0.4 > factor("shape", scene)[15, 50]


def test_sums_over_like_colours():
    rng = np.random.default_rng(0)
    colours, areas = rng.normal(0, 12, (3, 37)).astype(np.float32), rng.uniform(1, 99, 37).astype(np.float32)
    alike = np.maximum(1 - ((colours[:, None] - colours[..., None]) ** 2).sum(axis=0) / factors.SAME_COLOUR**2, 0) ** 2
    np.testing.assert_allclose(
        factors.sum_over_alike(colours, areas[None], factors.SAME_COLOUR)[0], alike @ areas, rtol=1e-4
    )


def test_the_three_ways_to_combine():
    values, weights = np.array([[1.0], [0.5]], np.float32), np.array([1, 3], np.float32)
    assert combine(values, weights, Ranking(combine="mean"))[0] == pytest.approx(2.5 / 4)
    assert combine(values, weights, Ranking(combine="squares"))[0] == pytest.approx(1.75 / 4)
    assert combine(values, weights, Ranking(bias=-2.5)) == (pytest.approx(0.5), 0)


def test_sums_along_outlines():
    rng = np.random.default_rng(0)
    means, borders = rng.random((4, 6), np.float32), rng.uniform(1, 9, (4, 2)).astype(np.float32)
    pairs = np.array([[0, 1], [1, 2], [0, 2], [2, 3]], np.int32)
    sums = 2 * np.column_stack([np.ones(4, np.float32), means])
    apart = np.linalg.norm(means[pairs[:, 0]] - means[pairs[:, 1]], axis=1)
    for region, got in enumerate(
        region_statistics(sums, 6, pairs, borders, sums[:, 0].copy())[1][PERIMETER:ISOLATION].T
    ):
        lengths = borders[:, 0] * (pairs == region).any(axis=1)
        expected = lengths.sum(), np.average(apart, weights=lengths), borders[lengths > 0, 1].sum() / lengths.sum()
        np.testing.assert_allclose(got, expected, rtol=1e-5)


def test_published_uses_laus_weights_and_prefers_red():
    result = salnode.analyze(discs((220, 240, 60, BLUE), (420, 240, 60, RED)), salnode.Settings.preset("published"))
    assert [fixation.x > 320 for fixation in result.path] == [True, False]
    for region in result.regions:
        weights = {"foreground": 1, "contrast": 0.5, "hue": 0.3, "location": 0.3, "size": 0.3}
        assert region.factors.keys() == weights.keys()
        assert region.importance == pytest.approx(
            sum(weights[n] * v for n, v in region.factors.items()) / 2.4, abs=1e-5
        )


def test_osberger_sums_squares_and_prefers_the_long_thin_thing():
    image = discs((320, 170, 36, GREEN))
    image[290:314, 200:440] = GREEN
    result = salnode.analyze(image, salnode.Settings.preset("osberger"))
    assert result.path[0].y > 280
    best = result.regions[0]
    assert best.factors.keys() == {"grey_contrast", "size", "shape", "centre", "border"}
    assert best.importance == pytest.approx(np.mean(np.square(list(best.factors.values()))), abs=1e-5)


def test_lau_finds_a_face_by_hue_and_shape():
    image = discs((120, 240, 60, RED), on=wall(60))
    cv2.ellipse(image, (330, 240), (50, 75), 0, 0, 360, (130, 160, 210), -1)
    image[60:420, 500:550] = (130, 160, 210)
    weights = dict.fromkeys(Weights.__struct_fields__, 0) | {"skin": 1, "ellipse": 1}
    result = salnode.analyze(image, salnode.Settings.preset("published").changed({"weights": weights}))
    assert abs(result.path[0].x - 330) < 30
