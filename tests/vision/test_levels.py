"""16-bit cameras get a steady scale that suits their data."""

import numpy as np
import pytest

import salnode
from tests.support.scenes import RED, Film, at, carpet, discs


def thermal(time_s=0.0, body=True):
    """Hundredths of a kelvin: a room at 21 °C, and a body at 33 °C."""
    room = 29_415 + np.random.default_rng(round(1000 * time_s)).normal(0, 5, (480, 640))
    return (room + 1200 * body * (discs((300, 200, 50, RED))[..., 0] < 80)).astype(np.uint16)


def test_a_warm_body_in_a_room_is_found_and_an_empty_room_is_empty():
    assert at(salnode.analyze(thermal()), 300, 200)
    assert not salnode.analyze(thermal(body=False)).path


@pytest.mark.parametrize("preset", ["default", "monitor"])
def test_a_body_that_enters_a_thermal_picture_is_no_scene_change(preset):
    shown = Film(preset, fps=5).play(lambda t: thermal(t, body=t > 1), 8)
    assert not any(result.scene_change for _, result in shown)
    assert len({at(result, 300, 200).id for _, result in shown[8:]}) == 1


@pytest.mark.parametrize("bright", [1, 40])
def test_pixels_that_cross_a_power_of_two_change_nothing(bright):
    calm = discs((300, 200, 50, RED), on=carpet()).astype(np.uint16) * 4
    glinting = calm.copy()
    glinting[:bright, :bright] = 1500
    film = Film()
    shown = film.play(lambda t: glinting if round(25 * t) % 3 == 1 else calm, 1)
    assert not any(result.scene_change for _, result in shown)
    np.testing.assert_array_equal(film.pipeline.as_bgr(glinting)[40:], salnode.Pipeline().as_bgr(calm)[40:])


def test_a_camera_that_starts_in_the_dark_is_not_dazzled():
    lit = discs((300, 200, 50, RED), on=carpet()).astype(np.uint16) * 16
    film = Film()
    film.play(lit // 20, 0.2)
    assert at(film.play(lit, 0.2)[-1][1], 300, 200)
    assert film.pipeline.as_bgr(lit).max() < 250
