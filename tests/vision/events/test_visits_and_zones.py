import cv2
import numpy as np
import pytest

from salnode.settings import PRESETS
from tests.support.scenes import BLUE, RED, Film, carpet, discs
from tests.support.weather import photo

PORCH = {"points": [[0.4, 0.2], [0.7, 0.2], [0.75, 0.9], [0.4, 0.9]]}


def crossing(zone):
    film = Film("monitor", {"camera.zones.porch": zone}, fps=10)
    film.play(carpet(), 1)
    return film.play(lambda t: discs((160 * (t - 1), 300, 36, RED), on=carpet()), 7)


def told(shown):
    return [(event.kind, event.zone, event.alert) for _, result in shown for event in result.events]


def test_with_an_alert_zone_only_entering_it_alerts():
    shown = crossing(PORCH)
    assert told(shown) == [
        ("appear", None, False),
        ("zone_enter", "porch", True),
        ("zone_leave", "porch", False),
        ("leave", None, False),
    ]
    inside = [result.path[0].x for _, result in shown if result.path and result.path[0].zones == ("porch",)]
    assert 250 < inside[0] < 280


@pytest.mark.parametrize("limit", [{"kinds": ["vehicle"]}, {"min_inside_s": 2}])
def test_a_zone_passes_over_other_kinds_and_brief_stays(limit):
    assert told(crossing(PORCH | limit)) == [("appear", None, False), ("leave", None, False)]


def test_a_track_that_ends_in_a_zone_leaves_that_first():
    film = Film("monitor", {"camera.zones.porch": PORCH})
    film.play(carpet(), 0.2)
    film.play(discs((350, 250, 40, RED), on=carpet()), 0.6)
    assert [event.kind for event in film.pipeline.finish()] == ["zone_leave", "leave"]


@pytest.mark.parametrize("preset", ["default", "monitor"])
@pytest.mark.parametrize("gap_s", [3, 60])
def test_a_slow_camera_raises_appear_and_leave(preset, gap_s):
    film = Film(preset, fps=1 / gap_s)
    shown = film.play(carpet(), 2 * gap_s) + film.play(discs((300, 300, 50, BLUE), on=carpet()), gap_s)
    assert [kind for kind, _, _ in told(shown + film.play(carpet(), 3 * gap_s))] == ["appear", "leave"]


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("seed", range(2))
def test_no_point_is_ever_in_an_ignored_zone(preset, seed):
    rng, world = np.random.default_rng(seed), photo("astronaut")
    corners = (
        rng.uniform((0.25, 0.2), (0.6, 0.4)) + 0.12 * np.array([(-1, -1), (1, -0.7), (0.8, 1), (-1, 0.6)])
    ).tolist()
    film = Film(preset, {"camera.zones.hedge": {"points": corners, "action": "ignore"}})
    shown = film.play(lambda t: np.roll(discs((640 * t, 150, 30, RED), on=world), round(90 * t - 45), axis=1), 1)
    points = [(fixation.x / 640, fixation.y / 480) for _, result in shown for fixation in result.path]
    assert points and all(cv2.pointPolygonTest(np.float32(corners), point, False) < 0 for point in points)
