"""What the `monitor` preset sees, and what it passes over."""

import cv2
import numpy as np
import pytest

from salnode.sources.demo import TOYS, Scene
from tests.support import weather
from tests.support.scenes import BLACK, BLUE, RED, WHITE, YELLOW, Film, at, carpet, discs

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
    shown = film.play(discs((300, 300, 60, BLUE), on=ROOM), 0.16) + film.play(discs((90, 400, 16, RED), on=ROOM), 2.5)
    assert shown[1][1].path and shown[-1][1].path
    assert events(shown) == []


def test_a_parcel_comes_to_rest_and_its_removal_is_an_alert():
    film = Film("monitor", {"tracking.absorb_s": 4}, fps=5)
    film.play(ROOM, 1)
    lying = film.play(discs((300, 300, 40, YELLOW), on=ROOM), 20, noise=3)
    assert [bool(lying[frame][1].path) for frame in (2, 18, 23, 99)] == [True, True, False, False]
    assert events(lying) == [("appear", 0), ("rest", 0)]
    taken = film.play(ROOM, 3, noise=3)
    assert events(taken) == [("removed", 0), ("leave", 0)]
    assert [event.alert for _, result in lying + taken for event in result.events] == [True, False, True, False]
    assert not any(result.path for _, result in taken)


def test_a_resting_thing_gets_its_leave_when_the_camera_ends():
    film = Film("monitor", {"tracking.absorb_s": 1}, fps=5)
    film.play(ROOM, 1)
    film.play(discs((300, 300, 40, YELLOW), on=ROOM), 3)
    assert [(event.kind, event.fixation.id) for event in film.pipeline.finish()] == [("leave", 0)]


def test_a_new_frame_size_ends_what_rests():
    film = Film("monitor", {"tracking.absorb_s": 1}, fps=5)
    film.play(ROOM, 1)
    film.play(discs((300, 300, 40, YELLOW), on=ROOM), 3)
    assert events(film.play(ROOM[:360], 1) + film.play(carpet()[:360], 2))[0] == ("leave", 0)


def test_a_thing_that_was_there_from_the_start_is_removed_and_leaves_no_ghost():
    film = Film("monitor")
    film.play(discs((300, 300, 40, BLUE), on=ROOM), 1, noise=3)
    shown = film.play(ROOM, 2, noise=3)
    assert not any(result.path for _, result in shown)
    assert events(shown) == [("removed", 0), ("leave", 0)]
    assert next(result.events[0].fixation.box for _, result in shown if result.events) == pytest.approx(
        (260, 260, 80, 80), abs=12
    )


def test_a_parked_thing_that_drives_off_is_one_visit():
    film = Film("monitor", fps=10)
    film.play(discs((300, 300, 40, BLUE), on=ROOM), 2, noise=2)
    shown = film.play(lambda t: discs((300 - 120 * (t - 2), 300, 40, BLUE), on=ROOM), 6, noise=2)
    assert [kind for kind, _ in events(shown)] == ["appear", "leave"]


def test_a_screen_that_is_switched_on_appears_once():
    def draw(t):
        colour = np.random.default_rng(int(t)).choice([RED, BLUE, YELLOW]).tolist()
        return cv2.rectangle(ROOM.copy(), (260, 260), (380, 350), colour, -1)

    film = Film("monitor", {"tracking.absorb_s": 2}, fps=5)
    film.play(ROOM, 1)
    assert [kind for kind, _ in events(film.play(draw, 15))].count("appear") == 1


UPSETS = {
    "lights off": lambda image: weather.lit(image, 0.3),
    "exposure": lambda image: weather.lit(image, 1.35),
    "lamp": weather.lamp,
    "pool of light": weather.pool_of_light,
    "infrared": weather.infrared,
    "knock": lambda image: weather.shifted(image, 14, -9),
    "twist": lambda image: weather.shifted(image, 0, 0, 4),
}


@pytest.mark.parametrize("upset", UPSETS)
@pytest.mark.parametrize("fps", [5, 25])
def test_an_upset_raises_nothing_and_blinds_nothing(upset, fps):
    film, changed = Film("monitor", fps=fps), UPSETS[upset](ROOM)
    film.play(ROOM, 1, noise=2)
    shown = film.play(changed, 1, noise=2) + film.play(ROOM, 1, noise=2) + film.play(changed, 0.6, noise=2)
    assert not any(result.path or result.events or result.scene_change for _, result in shown)
    assert at(
        film.play(discs((300, 320, 40, BLACK if upset == "pool of light" else WHITE), on=changed), 0.4, noise=2)[-1][1],
        300,
        320,
    )


@pytest.mark.parametrize("upset", UPSETS)
def test_an_upset_ends_no_track(upset):
    def draw(t):
        image = discs((60 + 120 * (t - 1), 330, 36, BLACK), on=ROOM)
        return UPSETS[upset](image) if t >= 2.5 else image

    film = Film("monitor", fps=10)
    film.play(ROOM, 1, noise=2)
    shown = film.play(draw, 3, noise=2)
    assert events(shown) == [("appear", 0)] and [fixation.id for fixation in shown[-1][1].path] == [0]


def test_another_view_is_a_scene_change_that_blinds_for_a_frame():
    film, other = Film("monitor"), weather.photo("coffee")
    film.play(weather.photo("rocket"), 1)
    assert events(film.play(other, 0.2)) == [("scene_change", None)]
    assert at(film.play(discs((90, 400, 40, BLUE), on=other), 0.12)[-1][1], 90, 400)


TROUBLES = {
    "shake": lambda image, t: weather.shifted(image, *np.random.default_rng(round(100 * t)).normal(0, 4, 2)),
    "pan": lambda image, t: weather.shifted(image, 12 * t, 0),
    "sway": weather.swaying,
    "rain": weather.rain,
    "moving light": lambda image, t: weather.pool_of_light(image, 100 + 90 * t),
}


@pytest.mark.parametrize("trouble", TROUBLES)
def test_only_the_visitor_appears_in_bad_conditions(trouble):
    place, film = weather.photo("rocket"), Film("monitor", fps=15)
    assert events(film.play(lambda t: TROUBLES[trouble](place, t), 4)) == []
    shown = film.play(lambda t: TROUBLES[trouble](discs((100 * (t - 3), 330, 36, RED), on=place), t), 2)
    assert [kind for kind, _ in events(shown)] == ["appear"]


def figure(image, x, y, height, colour=(60, 40, 35)):
    """A walker whose feet are at x, y."""

    def place(across, up):
        return round(x + across * height), round(y - up * height)

    image = cv2.circle(image.copy(), place(0, 0.92), round(0.08 * height), (110, 140, 190), -1)
    cv2.rectangle(image, place(-0.14, 0.83), place(0.14, 0.42), colour, -1)
    for side in (-1, 1):
        cv2.line(image, place(0.06 * side, 0.42), place(0.12 * side, 0.03), BLACK, round(0.11 * height))
    return image


def test_someone_60_pixels_tall_in_1080p_appears():
    yard, film = carpet((1920, 1080)), Film("monitor", fps=10)
    film.play(yard, 0.5)
    shown = film.play(lambda t: figure(yard, 700 + 50 * t, 400, 60), 3)
    assert events(shown) == [("appear", 0)] and at(shown[-1][1], 700 + 50 * shown[-1][0], 370)


@pytest.mark.parametrize("fps", [7, 25])
def test_people_who_cross_keep_their_ids(fps):
    film = Film("monitor", fps=fps)
    film.play(carpet(), 1)
    shown = film.play(lambda t: figure(figure(carpet(), 80 * t + 60, 360, 170), 580 - 80 * t, 368, 170), 4.5)
    assert [kind for kind, _ in events(shown)] == ["appear", "appear"]
    assert {len(result.path) for _, result in shown[3:]} == {2}
    first, last = (sorted(shown[index][1].path, key=lambda fixation: fixation.x) for index in (3, -1))
    assert [fixation.id for fixation in first] == [fixation.id for fixation in last][::-1]


@pytest.mark.parametrize("fps", [7, 25])
def test_people_who_meet_and_turn_back_are_known_by_their_clothes(fps):
    def draw(time):
        apart = 70 * abs(time - 3.5)
        return figure(figure(carpet(), 320 - apart, 360, 110, (30, 30, 90)), 320 + apart, 364, 110, (90, 40, 30))

    film = Film("monitor", fps=fps)
    film.play(carpet(), 1)
    shown = film.play(draw, 5)
    first, last = (sorted(shown[index][1].path, key=lambda fixation: fixation.x) for index in (3, -1))
    assert len(first) == 2 and [fixation.id for fixation in first] == [fixation.id for fixation in last]


def test_two_who_come_in_as_one_blob_get_a_track_each_once_there_is_a_gap():
    def draw(time):
        gap = 20 + 10 * min(max(time - 2, 0), 4)
        return figure(figure(carpet(), 40 * time, 360, 100), 40 * time + gap, 360, 100)

    film = Film("monitor", fps=10)
    film.play(carpet(), 1)
    shown = film.play(draw, 7)
    assert (len(shown[8][1].path), len(shown[-1][1].path)) == (1, 2)


def test_someone_in_view_from_the_start_is_one_visitor_while_standing_for_ten_minutes():
    portrait = weather.photo("astronaut", (360, 360))
    outline = np.array([(120, 10), (200, 10), (215, 140), (270, 200), (270, 359), (10, 359), (30, 180), (105, 140)])
    cover = cv2.fillPoly(np.zeros((360, 360), np.uint8), [outline], 1) > 0

    def draw(left):
        image = carpet()
        image[120:, left : left + 360][cover] = portrait[cover]
        return image

    film = Film("monitor", fps=5)
    assert events(film.play(draw(100), 2)) == []
    shown = film.play(lambda t: draw(100 + round(25 * (t - 2))), 1.2)
    film.fps, film.frames = 0.5, 2
    shown += film.play(draw(130), 600)
    (fixation,) = shown[-1][1].path
    assert events(shown) == [("appear", fixation.id)]
    assert fixation.kind == "person" and fixation.box[3] > 300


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
