"""Work that is skipped must not show in the results."""

import pickle

import numpy as np
import pytest

import salnode
from salnode.settings.sections import Weights
from salnode.vision import analysis
from salnode.wire.messages.results import pack_part, unpack_result
from tests.support.scenes import BLUE, GREEN, RED, Film, at, carpet, discs

SCENE = discs((140, 140, 45, RED), (480, 180, 45, BLUE), on=carpet())


@pytest.mark.parametrize("preset", ["default", "monitor"])
def test_a_still_scene_is_analysed_about_once_a_second(preset, monkeypatch):
    film, calls, segment = Film(preset), [], analysis.segment
    film.play(SCENE, 1, noise=4)
    monkeypatch.setattr(analysis, "segment", lambda *arguments: calls.append(1) or segment(*arguments))
    shown = film.play(SCENE, 3, noise=4)
    assert 2 <= len(calls) <= 4
    assert all(result.regions and result.contours and result.labels.size for _, result in shown)


@pytest.mark.parametrize("preset", ["default", "monitor"])
@pytest.mark.parametrize("before", [10, 11, 40, 41])
def test_something_new_is_on_the_path_within_a_tenth_of_a_second(preset, before):
    film = Film(preset, fps=30)
    film.play(SCENE, before / 30, noise=3)
    assert at(film.play(discs((300, 370, 30, GREEN), on=SCENE), 0.1, noise=3)[-1][1], 300, 370)


def test_new_settings_apply_at_once_to_a_still_scene():
    film = Film()
    film.play(SCENE, 0.9)
    film.pipeline.configure(film.pipeline.settings.changed({"weights.hue": 1}))
    assert "hue" in film.play(SCENE, 0.04)[0][1].regions[0].factors


def test_results_share_nothing_that_a_caller_may_change():
    film = Film()
    _, first = film.play(SCENE, 0.8)[-1]
    first.labels[:], first.contours[0][:] = 255, -1
    first.regions.clear()
    _, second = film.play(SCENE, 0.04)[0]
    assert second.labels.max() < len(second.regions) and second.contours[0].min() >= 0


def test_regions_and_contours_are_plain_lists():
    result = salnode.analyze(SCENE)
    assert type(result.regions) is type(result.contours) is list and result.regions is result.regions
    copy = pickle.loads(pickle.dumps(result))
    assert copy.regions == result.regions
    np.testing.assert_equal(copy.contours, result.contours)


@pytest.mark.parametrize(
    "weights", [{}, dict.fromkeys(Weights.__struct_fields__, 1), dict.fromkeys(Weights.__struct_fields__, 0)]
)
def test_what_is_packed_from_arrays_arrives_as_the_same_lists(weights):
    result = salnode.analyze(SCENE, salnode.Settings().changed({"weights": weights}))
    received = unpack_result(pack_part(part, result) for part in ("regions", "contours"))
    assert received.regions == result.regions
    np.testing.assert_equal(received.contours, result.contours)


@pytest.mark.parametrize("frames", [1, 2, 5, 12])
def test_still_things_return_to_the_path_after_a_spell_under_monitor(frames):
    film = Film(fps=10)
    for preset, seconds in (("default", 1), ("monitor", frames / 10), ("default", 1)):
        film.pipeline.configure(salnode.Settings.preset(preset))
        _, result = film.play(SCENE, seconds)[-1]
    assert at(result, 140, 140) and at(result, 480, 180)
