"""What the default preset looks at, in scenes where anyone would agree."""

import cv2
import numpy as np
import pytest

import salnode
from salnode.settings.sections import Segmentation
from salnode.sources.demo import TOYS, Scene
from salnode.vision.importance.inlays import with_inlays
from salnode.vision.importance.objects import Objects
from salnode.vision.segmentation import regions_of
from salnode.vision.segmentation.features import to_lab
from tests.support.scenes import BLACK, BLUE, GREEN, RED, WHITE, YELLOW, at, carpet, discs, noisy, wall

COLOURS = [RED, GREEN, BLUE, YELLOW, WHITE, BLACK, (200, 40, 200), (20, 130, 250)]


def test_eight_things_get_eight_fixations():
    things = [(90 + 150 * (n % 4), 140 + 200 * (n // 4), 28 + 3 * n, colour) for n, colour in enumerate(COLOURS)]
    result = salnode.analyze(noisy(discs(*things, on=carpet()), 4))
    assert len(result.path) == 8
    assert all(at(result, x, y, radius) for x, y, radius, _ in things)


@pytest.mark.parametrize("colour", [RED, WHITE, BLACK, BLUE])
@pytest.mark.parametrize("seed", range(4))
def test_a_ball_18_pixels_across_is_found_anywhere(colour, seed):
    x, y = np.random.default_rng(seed).uniform(15, (625, 465))
    result = salnode.analyze(noisy(discs((x, y, 9, colour), on=carpet(seed=seed) if seed % 2 else None), 3))
    assert result.path == [at(result, x, y, 9)]


@pytest.mark.parametrize(
    ("thing", "level"),
    [
        ((20, 240, 70, BLUE), 128),
        ((620, 460, 80, RED), 128),
        ((500, 100, 50, (90,) * 3), 140),
        ((150, 350, 50, (45,) * 3), 15),
    ],
)
def test_cut_off_grey_and_dark_things_are_found(thing, level):
    result = salnode.analyze(noisy(discs(thing, on=wall(level)), 2))
    assert result.path == [at(result, *thing[:3])]


def test_an_object_of_three_colours_is_one_fixation():
    image = wall()
    image[150:330, 200:280], image[150:330, 280:360], image[150:330, 360:440] = RED, WHITE, BLUE
    result = salnode.analyze(image)
    (fixation,) = result.path
    assert len(fixation.regions) >= 3
    assert fixation.box == pytest.approx((200, 150, 240, 180), abs=6)


def test_touching_objects_stay_apart():
    result = salnode.analyze(discs((250, 240, 70, RED), (375, 250, 60, GREEN)))
    assert len(result.path) == 2
    assert at(result, 250, 240) and at(result, 375, 250)


def test_a_thing_on_a_tray_has_its_own_fixation():
    image = wall(70)
    image[130:350, 180:460] = BLUE
    assert at(salnode.analyze(discs((260, 210, 30, YELLOW), on=image)), 260, 210).box[2] < 80


@pytest.mark.parametrize("odd", [0, 5, 11])
def test_the_odd_one_out_comes_first(odd):
    things = [(110 + 140 * (n % 4), 100 + 140 * (n // 4), 30, RED if n == odd else GREEN) for n in range(12)]
    result = salnode.analyze(discs(*things))
    assert result.path[0] == at(result, *things[odd][:2])


@pytest.mark.parametrize("preset", ["default", "published"])
@pytest.mark.parametrize("hole", [(320, 240, 70), (370, 240, 95)])
def test_the_point_is_on_a_ring_or_a_crescent(preset, hole):
    image = discs((320, 240, 120, RED), (*hole, (128,) * 3))
    fixation = salnode.analyze(image, salnode.Settings.preset(preset)).path[0]
    assert tuple(image[int(fixation.y), int(fixation.x)]) == RED


def test_a_preferred_hue_wins():
    image = discs((200, 240, 60, RED), (450, 240, 45, GREEN))
    assert salnode.analyze(image).path[0].x < 320
    assert (
        salnode.analyze(image, salnode.Settings().changed({"weights.hue": 4, "ranking.hue_deg": 140})).path[0].x > 320
    )


@pytest.mark.parametrize("preset", ["default", "published"])
def test_an_ignored_zone_has_no_fixation_and_no_contour(preset):
    settings = salnode.Settings.preset(preset).changed({"cameras.front.ignore": [[0, 0, 0.5, 1]]})
    image = discs((150, 240, 60, RED), (340, 240, 70, BLUE))
    result = salnode.Pipeline(settings, camera="front").process(image)
    assert len(result.path) == 1
    assert not result.mask(result.path[0])[:, :320].any()
    assert np.concatenate(result.contours)[:, 0].min() > 314
    assert len(salnode.Pipeline(settings, camera="back").process(image).path) == 2


def test_importance_means_the_same_in_every_frame():
    lit = cv2.multiply(carpet(), np.tile(np.linspace(0.6, 1.3, 640)[:, None], (480, 1, 3)), dtype=cv2.CV_8U)
    assert salnode.analyze(lit).importance_map().max() < 0.3
    assert salnode.analyze(discs((300, 200, 50, RED), on=lit)).importance_map()[200, 300] > 0.9


@pytest.mark.parametrize("time_s", [0, 2, 7, 11])
def test_highlights_and_a_rings_hole_are_not_things(time_s):
    assert len(salnode.analyze(Scene().picture(time_s)).path) == len(TOYS)


@pytest.mark.parametrize(("inner", "expected"), [((240, 240, 240), 1), ((40, 40, 190), 0), ((128, 128, 128), 0)])
def test_a_thing_on_a_plain_thing_is_an_object_unless_it_is_shade_or_a_hole(inner, expected):
    image = cv2.rectangle(wall(size=(160, 120)), (40, 30, 80, 60), RED, -1)
    clusters = cv2.rectangle(np.zeros((120, 160), np.int32), (40, 30, 80, 60), 1, -1)
    image[50:60, 70:82], clusters[50:60, 70:82] = inner, 2
    lab = to_lab(image, 0)
    segments = regions_of(clusters, np.arange(3, dtype=np.int32), lab, lab, Segmentation(alike=0, weak_border=0))
    colours = (segments.graph.sums[:, 1:] / segments.graph.sums[:, :1]).T.copy()
    tray = np.array([[40, 30, 120, 90]], np.float32), np.eye(4, dtype=np.float32)[3:]
    voted = Objects(np.array([-1, 0, 0], np.int32), *tray, np.zeros((5, 3), np.float32))
    found = with_inlays(voted, segments.graph, colours, segments.geometry.bounds)
    assert found.of_region.tolist() == [-1, 0, expected]
    assert found.boxes[1:].tolist() == [[70, 50, 82, 60]] * expected


def test_a_speck_alone_on_a_floor_pops_out_though_a_far_wall_has_its_colour():
    image = discs((150, 300, 12, WHITE), on=wall(50))
    image[:, 480:] = WHITE
    result = salnode.analyze(image)
    assert result.regions[result.labels[75, 37]].factors["popout"] > 0.8
    assert at(result, 150, 300, 12)


def test_rows_of_like_things_fill_the_path():
    coins = pytest.importorskip("skimage.data").coins()
    result = salnode.analyze(coins)
    assert len(result.path) == 8
    assert all(max(fixation.box[2:]) < 80 and coins[int(fixation.y), int(fixation.x)] > 80 for fixation in result.path)


@pytest.mark.parametrize("border", ["circle", "bars"])
def test_a_dead_border_is_no_backdrop(border):
    live = np.zeros((480, 640), np.uint8)
    if border == "circle":
        cv2.circle(live, (320, 240), 235, 1, -1)
    else:
        live[:, 140:500] = 1
    result = salnode.analyze(discs((370, 290, 45, RED), on=carpet()) * live[..., None])
    assert result.path == [at(result, 370, 290, 45)] and max(result.path[0].box[2:]) < 110
