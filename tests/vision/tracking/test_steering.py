import numpy as np
import pytest

import salnode
from salnode.result import Steering
from tests.support.scenes import BLUE, GREEN, RED, Film, at, carpet, discs
from tests.support.weather import lit, photo

PATCH = photo("coffee", (70, 70)) // 4 + 90


def with_patch(x, y, on=None):
    """A dull thing that is no fixation by itself."""
    image = discs((520, 100, 50, RED), (100, 400, 45, BLUE), on=carpet()) if on is None else on.copy()
    image[round(y) - 35 : round(y) + 35, round(x) - 35 : round(x) + 35] = PATCH
    return image


def is_on(result, x, y):
    return result.gaze is not None and max(abs(result.gaze.x - x), abs(result.gaze.y - y)) < 35


def test_a_dull_box_is_followed_through_an_exposure_jump_and_a_black_frame():
    def draw(t):
        return lit(with_patch(150 + 120 * t, 240), 0 if abs(t - 1.6) < 0.01 else 1.8 if t > 0.8 else 0.9)

    film = Film()
    film.play(draw, 0.04)
    held = film.pipeline.hold(box=(115, 205, 70, 70))
    shown = film.play(draw, 2.5)
    assert {result.steering.held for _, result in shown} == {held}
    assert [
        round(t, 2) for t, result in shown if not (is_on(result, 150 + 120 * t, 240) and result.gaze.id == held)
    ] == [1.6]


def test_a_held_thing_is_hidden_with_a_place_and_is_known_when_it_returns_elsewhere():
    film, others = Film(fps=5), [(520, 100, 50, RED), (100, 400, 45, BLUE)]
    _, first = film.play(discs((200, 200, 40, GREEN), *others, on=carpet()), 0.6)[-1]
    held = film.pipeline.hold(at(first, 200, 200).id)
    _, gone = film.play(discs(*others, on=carpet()), 60)[-1]
    assert (gone.steering.held, gone.steering.hidden, gone.gaze) == (held, True, None)
    assert gone.steering.predicted == pytest.approx((200, 200), abs=20)
    _, back = film.play(discs((450, 360, 40, GREEN), *others, on=carpet()), 1.4)[-1]
    assert is_on(back, 450, 360) and back.gaze.id == held and back.steering == Steering(held=held)


def test_an_example_is_sought_from_before_the_first_frame_and_is_not_found_where_it_is_not():
    film, others = Film(), [(500, 350, 70, RED), (330, 100, 60, BLUE)]
    film.pipeline.look_for(image=discs((40, 40, 34, GREEN))[:80, :80])
    assert film.play(discs(*others), 0.4)[-1][1].steering == Steering(seeking=True)
    _, result = film.play(discs((120, 380, 30, GREEN), *others), 1)[-1]
    assert result.steering.found == at(result, 120, 380).id == result.path[0].id


def test_each_request_is_reported_and_undone_by_itself():
    film, scene = Film(), discs((140, 140, 60, RED), (480, 180, 45, BLUE), (300, 370, 35, GREEN))
    film.play(scene, 0.2)
    film.pipeline.hold(0), film.pipeline.dismiss(1), film.pipeline.look_for(2)
    assert film.play(scene, 0.04)[0][1].steering == Steering(0, False, (1,), True, 2)
    for what, left in [("look_for", Steering(0, dismissed=(1,))), (1, Steering(0)), ("hold", Steering())]:
        film.pipeline.release(what)
        assert film.play(scene, 0.04)[0][1].steering == left


@pytest.mark.parametrize(
    ("preset", "request_", "cause"),
    [
        ("faces", lambda pipeline: pipeline.look_for(image=PATCH), "cannot look for anything"),
        ("published", lambda pipeline: pipeline.hold(0), "needs tracking.enabled"),
        ("default", lambda pipeline: pipeline.hold(box=(700, 0, 50, 50)), "must cover part of the 640x480 frame"),
        ("default", lambda pipeline: pipeline.hold(box=(0, np.nan, 50, 50)), "a box is x, y, width and height"),
        ("default", lambda pipeline: pipeline.hold(), "either an id or a box"),
    ],
)
def test_what_cannot_be_honoured_is_refused(preset, request_, cause):
    pipeline = salnode.Pipeline(salnode.Settings.preset(preset))
    pipeline.process(carpet())
    with pytest.raises(ValueError, match=cause):
        request_(pipeline)


@pytest.mark.parametrize(("speed", "takes_gaze"), [(0, True), (70, False)])
def test_only_what_grows_on_a_collision_course_takes_the_gaze(speed, takes_gaze):
    def draw(t):
        nearness = 2.4 / (2.4 - t)
        return discs(
            (140, 140, 70, RED), (400 + 2 * speed * (nearness - 1), 330, round(25 * nearness), BLUE), on=carpet()
        )

    shown = Film(changes={"gaze.dwell_s": 10}).play(draw, 1.2)
    assert shown[0][1].gaze.x < 300 and (shown[-1][1].gaze.x > 300) == takes_gaze
