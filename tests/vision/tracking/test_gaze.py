from itertools import groupby

import pytest

from tests.support.scenes import BLUE, GREEN, RED, YELLOW, Film, at, discs

THREE = [(140, 140, 60, RED), (480, 180, 45, BLUE), (300, 370, 35, GREEN)]


def visits(shown):
    return [(number, len(list(run))) for number, run in groupby(result.gaze.id for _, result in shown)]


@pytest.mark.parametrize("fps", [5, 30])
def test_it_dwells_a_second_on_each_in_turn_while_they_move(fps):
    shown = Film(fps=fps).play(lambda t: discs(*[(x + 12 * t, *rest) for x, *rest in THREE]), 5)
    assert visits(shown) == [(number, fps) for number in (0, 1, 2, 0, 1)]


def test_it_stays_on_the_only_thing():
    assert visits(Film(fps=5).play(discs(THREE[0]), 3)) == [(0, 15)]


def test_something_new_and_important_interrupts():
    film = Film()
    film.play(discs(*THREE), 0.32)
    _, result = film.play(discs(*THREE, (520, 380, 50, YELLOW)), 0.2)[-1]
    assert result.gaze == at(result, 520, 380)


def test_hold_dismiss_and_release():
    film, scene = Film(fps=5), discs(*THREE)
    film.play(scene, 0.2)
    film.pipeline.hold(2)
    film.pipeline.dismiss(0)
    shown = film.play(scene, 3)
    assert visits(shown) == [(2, 15)]
    assert {fixation.id for _, result in shown for fixation in result.path} == {1, 2}
    film.pipeline.release()
    assert {number for number, _ in visits(film.play(scene, 3))} == {0, 1, 2}
    with pytest.raises(ValueError, match="no track has the id 9"):
        film.pipeline.hold(9)


def test_a_held_track_stays_on_a_short_path():
    film = Film(changes={"ranking.fixations": 1})
    film.play(discs(*THREE), 0.04)
    film.pipeline.hold(2)
    assert [fixation.id for fixation in film.play(discs(*THREE), 0.04)[0][1].path] == [2]


def test_looking_for_a_thing_finds_its_like_in_another_scene():
    film, other = Film(), discs((500, 350, 70, RED), (120, 380, 30, GREEN), (330, 100, 60, BLUE))
    film.play(discs(*THREE), 0.2)
    film.pipeline.look_for(2)
    _, result = film.play(other, 1)[-1]
    assert result.path[0] == at(result, 120, 380)
    film.pipeline.release()
    _, result = film.play(other, 1)[-1]
    assert result.path[-1] == at(result, 120, 380)
