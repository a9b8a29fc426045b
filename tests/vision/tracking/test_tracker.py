import numpy as np
import pytest

from tests.support.scenes import BLUE, GREEN, RED, Film, at, carpet, discs, wall

RATES = [5, 25, 60]
THREE = [(140, 140, 45, RED), (480, 180, 45, BLUE), (300, 370, 45, GREEN)]


@pytest.mark.parametrize("ground", [wall(), carpet()])
def test_noise_on_a_still_scene_changes_nothing(ground):
    shown = Film().play(discs(*THREE, on=ground), 2, noise=6)
    paths = {tuple((f.id, f.x, f.y, f.velocity) for f in result.path) for _, result in shown[10:]}
    assert len(paths) == 1
    assert [fixation[3] for fixation in paths.pop()] == [(0, 0)] * 3


@pytest.mark.parametrize("fps", RATES)
@pytest.mark.parametrize("ground", [wall(), carpet()])
def test_a_moving_thing_keeps_its_id_and_has_its_speed_without_lag(fps, ground):
    shown = Film(fps=fps).play(lambda t: discs((80 + 240 * t, 300 - 80 * t, 36, RED), on=ground), 2, noise=2)
    assert {fixation.id for _, result in shown for fixation in result.path} == {0}
    for time, result in shown[fps // 2 + 1 :]:
        fixation = at(result, 80 + 240 * time, 300 - 80 * time, 10)
        assert fixation.velocity == pytest.approx((240, -80), abs=30)
        assert fixation.age_s == pytest.approx(time)


@pytest.mark.parametrize("fps", RATES)
@pytest.mark.parametrize("other", [BLUE, RED])
def test_two_things_cross(fps, other):
    shown = Film(fps=fps).play(
        lambda t: discs((100 + 150 * t, 230, 36, RED), (540 - 150 * t, 250, 36, other), on=carpet()), 3
    )
    first, (end, last) = shown[0][1], shown[-1]
    assert at(last, 100 + 150 * end, 230).id == at(first, 100, 230).id
    assert at(last, 540 - 150 * end, 250).id == at(first, 540, 250).id


def test_two_things_swap_rank_once_and_keep_their_ids():
    shown = Film().play(
        lambda t: discs((180, 240, round(90 - 25 * t), RED), (460, 240, round(30 + 25 * t), BLUE)), 2.4, noise=4
    )
    assert {(at(result, 180, 240).id, at(result, 460, 240).id) for _, result in shown} == {(0, 1)}
    leaders = [result.path[0].id for _, result in shown]
    assert leaders == sorted(leaders) and set(leaders) == {0, 1}


@pytest.mark.parametrize("fps", RATES)
@pytest.mark.parametrize(("hidden_s", "same"), [(0.6, True), (2.0, False)])
def test_a_hidden_thing_keeps_its_id_for_a_while(fps, hidden_s, same):
    def draw(t):
        return carpet() if 1 <= t < 1 + hidden_s else discs((60 + 140 * t, 240, 36, RED), on=carpet())

    shown = Film(fps=fps).play(draw, 1.6 + hidden_s)
    assert not any(result.path for time, result in shown if 1.1 < time < 1 + hidden_s)
    assert (shown[-1][1].path[0].id == shown[0][1].path[0].id) == same


def view(world, left):
    return world[:, round(left) : round(left) + 640]


@pytest.mark.parametrize("fps", RATES)
def test_a_pan_keeps_the_ids_of_like_things_and_is_not_motion(fps):
    places = [(420, 140), (560, 160), (500, 360)]
    world = discs(*[(x, y, 36, RED) for x, y in places], on=carpet((1200, 480)))
    shown = Film(fps=fps).play(lambda t: view(world, 250 * max(t - 0.4, 0)), 1.6)
    seen = {tuple(at(result, x - 250 * max(time - 0.4, 0), y).id for x, y in places) for time, result in shown}
    assert len(seen) == 1
    last = shown[-1][1]
    assert last.paint(np.array([region.factors["motion"] for region in last.regions])).mean() < 0.15
    assert not any(result.scene_change for _, result in shown)


@pytest.mark.parametrize("pan", [0, 120])
def test_what_moves_against_the_camera_comes_first(pan):
    world = carpet((1000, 480))
    shown = Film().play(
        lambda t: view(discs((480, 130, 42, RED), (250 + 150 * t, 350, 38, RED), on=world), pan * t), 1.2
    )
    assert shown[0][1].path[0].y < 240 < shown[-1][1].path[0].y


def test_a_light_switch_keeps_the_ids():
    film, scene = Film(), discs(*THREE, on=carpet())
    before, after = film.play(scene, 0.6, noise=2), film.play((scene * 0.45).astype(np.uint8), 0.6, noise=2)
    for x, y, _, _ in THREE:
        assert len({at(result, x, y).id for _, result in before + after}) == 1
    assert [result.scene_change for _, result in after[:2]] == [True, False]


@pytest.mark.parametrize("upset", ["back", "jump", "size", "cut"])
def test_a_frame_that_cannot_follow_on_starts_new_tracks(upset):
    film, scene = Film(), discs(THREE[0], on=carpet())
    film.play(scene, 0.6)
    if upset == "cut":
        scene = discs((150, 150, 45, GREEN), on=np.where(np.arange(640)[:, None] > 320, wall(235), wall(20)))
    image = scene[::2, ::2] if upset == "size" else scene
    result = film.pipeline.process(image, {"back": -(10**9), "jump": 10**11}.get(upset, 6 * 10**8))
    assert result.path and all((f.age_s, f.velocity) == (0, (0, 0)) and f.id > 0 for f in result.path)
    assert [event.fixation.id for event in result.events if event.kind == "leave"] == [0]
    assert result.scene_change == (upset == "cut")


def test_a_sudden_fast_turn_keeps_the_ids_of_like_things():
    places = [(420, 140), (560, 160), (500, 360)]
    film, world = Film(), discs(*[(x, y, 36, RED) for x, y in places], on=carpet((1200, 480)))
    shown = [(left, film.play(view(world, left), 0.04)[0][1]) for left in (0, 0, 0, 90, 200, 310, 320, 320)]
    assert len({tuple(at(result, x - left, y).id for x, y in places) for left, result in shown}) == 1
