import cv2
import numpy as np
import pytest

from salnode.sources.demo import TOYS, Scene
from tests.support.scenes import BLUE, RED, WHITE, Film, at, carpet, discs

ROOM = discs((150, 130, 60, RED), (520, 120, 50, BLUE), (540, 400, 40, WHITE), on=carpet())
DULL = (95, 95, 95)


def events(shown):
    return [(event.kind, event.fixation and event.fixation.id) for _, result in shown for event in result.events]


@pytest.mark.parametrize(("gain", "noise"), [(1, 0), (1, 5), (0.15, 14)])
def test_a_quiet_scene_raises_nothing_by_day_or_night(gain, noise):
    shown = Film("monitor").play((ROOM * gain).astype(np.uint8), 2, noise)
    assert not any(result.path or result.events or result.scene_change for _, result in shown)


@pytest.mark.parametrize("fps", [5, 30])
def test_a_dull_passer_by_is_followed_and_reported_once(fps):
    film = Film("monitor", fps=fps)
    film.play(ROOM, 1, noise=3)
    passing = film.play(lambda t: discs((130 * t, 320, 30, DULL), on=ROOM), 2, noise=3)
    for time, result in passing[fps // 4 + 1 :]:
        assert result.path == [at(result, 130 * time, 320, 15)]
    after = film.play(ROOM, 2, noise=3)
    assert not any(result.path for _, result in after)
    assert (events(passing), events(after)) == ([("appear", 0)], [("leave", 0)])


def test_brief_and_tiny_things_raise_no_event():
    film = Film("monitor", {"events.min_area": 0.01})
    film.play(ROOM, 0.4)
    shown = film.play(discs((300, 300, 60, BLUE), on=ROOM), 0.16) + film.play(discs((90, 400, 16, RED), on=ROOM), 2)
    assert shown[0][1].path and shown[-1][1].path
    assert events(shown) == []


def test_a_thing_put_down_is_seen_until_it_has_lain_long():
    film = Film("monitor", {"tracking.absorb_s": 4}, fps=5)
    film.play(ROOM, 1)
    shown = film.play(discs((300, 300, 40, DULL), on=ROOM), 5, noise=3)
    assert [bool(shown[frame][1].path) for frame in (2, 18, 23)] == [True, True, False]


def test_a_thing_taken_away_leaves_no_ghost():
    film = Film("monitor")
    film.play(discs((300, 300, 40, BLUE), on=ROOM), 1, noise=3)
    assert not any(result.path for _, result in film.play(ROOM, 1, noise=3)[3:])


def lamp(image):
    falloff = np.linspace(1.7, 0.9, 640)[:, None] * np.linspace(1, 0.7, 480)[:, None, None]
    return (image * falloff).clip(0, 255).astype(np.uint8)


UPSETS = {
    "lights off": lambda image: (image * 0.3).astype(np.uint8),
    "exposure": lambda image: cv2.convertScaleAbs(image, alpha=1.35),
    "lamp": lamp,
    "knock": lambda image: cv2.warpAffine(
        image, np.float32([[1, 0, 14], [0, 1, -9]]), (640, 480), borderMode=cv2.BORDER_REFLECT
    ),
    "twist": lambda image: cv2.warpAffine(
        image, cv2.getRotationMatrix2D((320, 240), 4, 1), (640, 480), borderMode=cv2.BORDER_REFLECT
    ),
}


@pytest.mark.parametrize("upset", UPSETS)
@pytest.mark.parametrize("fps", [5, 25])
def test_an_upset_is_flagged_and_settles_within_a_second(upset, fps):
    film, changed = Film("monitor", fps=fps), UPSETS[upset](ROOM)
    film.play(ROOM, 1, noise=2)
    shown = film.play(changed, 1, noise=2)
    assert shown[0][1].scene_change and not shown[-1][1].scene_change
    assert events(shown) == [("scene_change", None)]
    assert not any(result.path for _, result in shown)
    assert at(film.play(discs((300, 320, 40, WHITE), on=changed), 0.4, noise=2)[-1][1], 300, 320)


def test_slow_dusk_is_no_change():
    shown = Film("monitor", fps=5).play(lambda t: cv2.convertScaleAbs(ROOM, alpha=1 - 0.04 * t), 10, noise=2)
    assert not any(result.path or result.scene_change for _, result in shown)


def test_an_ignored_clock_raises_nothing_and_a_lost_camera_ends_its_tracks():
    film = Film("monitor", {"camera.ignore": [[0, 0.85, 0.4, 0.15]]})
    shown = film.play(lambda t: cv2.putText(ROOM.copy(), f"{t:.2f}", (20, 465), 0, 2, WHITE, 6), 1)
    assert not any(result.path for _, result in shown)
    film.play(discs((300, 300, 40, BLUE), on=ROOM), 0.6)
    assert [event.kind for event in film.pipeline.finish()] == ["leave"]


def test_things_that_move_from_the_start_are_no_knock_and_leave_no_ghosts():
    shown = Film("monitor", fps=10).play(Scene().picture, 12)
    assert not any(result.scene_change for _, result in shown)
    assert np.median([len(result.path) for _, result in shown[60:]]) == len(TOYS)
