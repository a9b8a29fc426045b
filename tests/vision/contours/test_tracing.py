from itertools import groupby, pairwise

import cv2
import numpy as np
import pytest

import salnode
from salnode.vision.contours import energy, support, tracing
from salnode.vision.cues.planes import CONTEXT, Planes
from salnode.vision.importance.scene import Scene
from salnode.vision.segmentation import segment
from tests.support.scenes import BLACK, RED, discs, wall

METHODS = next(d.choices for d in salnode.Settings.declarations() if d.key == "contours.method")


def mottle(seed):
    return cv2.GaussianBlur(np.random.default_rng(seed).normal(50, 60, (36, 48)).astype(np.float32), (0, 0), 1.5)


def ridges_of(seed):
    vectors = energy.oriented_energy(mottle(seed))
    return vectors, vectors[2], tracing.find_ridges(vectors, np.full_like(vectors[2], 5))


def bilinear(plane, x, y):
    return np.interp(y, np.arange(len(plane)), [np.interp(x, np.arange(len(row)), row) for row in plane])


@pytest.mark.parametrize("seed", range(2))
def test_ridges_are_peaks_across_the_contour_placed_by_a_parabola(seed):
    vectors, strength, ridges = ridges_of(seed)
    expected = []
    for y, x in np.argwhere(strength[1:-1, 1:-1] > 5) + 1:
        angle = np.arctan2(vectors[1, y, x], vectors[0, y, x]) / 2
        dx, dy = np.array([np.cos(angle), np.sin(angle)]) / max(abs(np.cos(angle)), abs(np.sin(angle)))
        before, here, after = (bilinear(strength, x + step * dx, y + step * dy) for step in (-1, 0, 1))
        if here > max(before, after):
            curve = np.polyfit([-1, 0, 1], [before, here, after], 2)
            expected.append(np.array([x, y]) - curve[1] / (2 * curve[0]) * np.array([dx, dy]))
    np.testing.assert_allclose(ridges.points, expected, atol=1e-3)


@pytest.mark.parametrize("seed", range(4))
def test_chains_are_the_mutual_choices_of_neighbours(seed):
    vectors, strength, ridges = ridges_of(seed)
    cells, best = np.column_stack(np.divmod(ridges.pixels, strength.shape[1])), {}
    tangents = ridges.normals[:, ::-1] * (1, -1)
    for one, other in np.argwhere(np.abs(cells[:, None] - cells).max(axis=2) == 1).tolist():
        step = ridges.points[other] - ridges.points[one]
        along, agreement = np.abs(tangents[[one, other]] @ step).sum(), abs(tangents[one] @ tangents[other])
        if agreement > 0.5 and along > 0.8 * np.hypot(*step):
            side = one, tangents[one] @ step > 0
            best[side] = min(best.get(side, (np.inf,)), (3 * np.hypot(*step) - along - agreement, other))
    choices = {(one, other) for (one, _), (_, other) in best.items()}
    linked, starts = tracing.find_chains(vectors, np.full_like(strength, 5))
    order = np.searchsorted(ridges.pixels, linked.pixels)
    np.testing.assert_array_equal(np.hstack(linked[1:]), np.hstack(ridges[1:])[order])
    links = {frozenset(pair) for start, end in pairwise(starts) for pair in pairwise(order[start:end].tolist())}
    assert links == {frozenset(pair) for pair in choices if pair[::-1] in choices}
    assert set(order) == set().union(*links)


def test_hysteresis_and_pooling_along_chains():
    rng = np.random.default_rng(0)
    points, values = rng.random((200, 2), np.float32), rng.random(200, np.float32)
    order, starts = np.arange(200, dtype=np.int32), np.array([0, 1, 40, 45, 200], np.int32)
    chains = np.split(order, starts[1:-1])
    stretches = [list(run) for chain in chains for weak, run in groupby(chain, lambda p: values[p] > 0.2) if weak]
    expected = [points[run] for run in stretches if len(run) >= 3 and values[run].max() > 0.9]
    linked = tracing.Chains(tracing.Ridges(order, points, points), starts)
    lines, line_starts = tracing.strong_stretches(linked, values > 0.2, values > 0.9, 3)
    for got, line in zip(np.split(lines, line_starts[1:-1]), expected, strict=True):
        np.testing.assert_allclose(got, [1.5 * line[0] - line[1] / 2, *line, 1.5 * line[-1] - line[-2] / 2], atol=1e-6)
    pooled = support.pool_along(values[:, None], starts)
    for chain in chains:
        for place, point in enumerate(chain):
            assert pooled[point] == pytest.approx(
                values[chain[max(place - support.ALONG, 0) : place + support.ALONG + 1]].mean()
            )


def test_the_cues_of_a_straight_edge():
    lab = np.zeros((3, 40, 60), np.float32)
    lab[0, :, 30:] = 30
    planes = Planes(np.full((6, 40, 60), 0.2, np.float32))
    planes.fitted[CONTEXT] = lab[0] / 30
    settings = salnode.Settings()
    found = support.find_candidates(lab, Scene(segment(lab, settings.segmentation), settings.ranking, planes))
    middle = np.abs(found.chains.ridges.points - (29.5, 20)).sum(axis=1).argmin()
    plane = energy.colour_energy(lab)[2]
    cues, strength = found.cues[middle] / 255, plane.max()
    expected = {
        0: strength**0.5 / (strength**0.5 + 15),
        2: strength / (strength + 2 * energy.frame_sigma(plane)),
        4: 0,  # no colour
        7: 30 / 45,
        8: 0,
        9: 0,  # one side is off the object
        10: 0.5,
        11: 0.5,
        12: 30 / 50,
        13: 1200 / 1350,
        16: 38 / 50,
        17: 1,  # straight
        19: 30 / 45,
    }
    np.testing.assert_allclose(cues[list(expected)], list(expected.values()), atol=0.02)


@pytest.mark.parametrize("method", [method for method in METHODS if method != "none"])
def test_a_disc_is_outlined_to_within_a_pixel_of_the_working_size(method):
    result = salnode.analyze(discs((300, 220, 90, BLACK)), salnode.Settings().changed({"contours.method": method}))
    points = np.concatenate(result.contours) - (300, 220)
    assert np.abs(np.hypot(*points.T) - 90.5).max() < 2.5
    assert len(set(np.degrees(np.arctan2(*points.T)) // 10)) >= 36
    assert len(result.contours) <= 4


def test_an_edge_of_colour_alone_is_a_contour():
    result = salnode.analyze(discs((300, 220, 90, RED), on=wall(87)))
    assert sum(np.hypot(*np.diff(line, axis=0).T).sum() for line in result.contours) == pytest.approx(565, rel=0.1)


def test_a_higher_threshold_keeps_less():
    image = cv2.resize(mottle(0).clip(0, 255).astype(np.uint8), (640, 480))
    for preset in ("default", "published"):
        settings = [salnode.Settings.preset(preset).changed({"contours.threshold": level}) for level in (0.5, 2.0)]
        lenient, strict = (
            sum(map(len, salnode.analyze(discs((99, 99, 50, 255), on=image), s).contours)) for s in settings
        )
        assert lenient > strict
