import cv2
import numpy as np
import pytest

import salnode
from salnode.vision.cues import faces
from tests.support.scenes import Film, carpet

FACES = salnode.Settings.preset("faces")


@pytest.fixture(scope="module")
def portrait():
    """NASA's public-domain photo of Eileen Collins, cut to 200x220. Her head's box is (55, 45, 95, 130)."""
    return pytest.importorskip("skimage.data").astronaut()[:220, 120:320, ::-1]


def room(portrait, *places):
    """Each place is x, y, scale. Gives the frame and the heads' boxes."""
    frame = carpet((1280, 720))
    for x, y, scale in places:
        pasted = cv2.resize(portrait, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        frame[y : y + len(pasted), x : x + pasted.shape[1]] = pasted
    return frame, [np.array([55, 45, 95, 130]) * scale + (x, y, 0, 0) for x, y, scale in places]


def framing(result, head):
    """The fixations whose crop holds the whole head, and is under three times its height."""
    return [
        fixation
        for fixation in result.path
        if (fixation.crop[:2] <= head[:2]).all()
        and (np.add(fixation.crop[:2], fixation.crop[2]) >= head[:2] + head[2:]).all()
        and fixation.crop[2] < 3 * head[3]
    ]


LIGHTS = {
    "plain": lambda image: image,
    "grey": lambda image: cv2.cvtColor(image, cv2.COLOR_BGR2GRAY),
    "dim and blue": lambda image: cv2.transform(image, np.diag([0.6, 0.4, 0.3])),
}


@pytest.mark.parametrize("light", LIGHTS)
@pytest.mark.parametrize("scale", [0.4, 1, 3])
def test_a_head_of_any_size_is_framed_once_and_comes_first(portrait, scale, light):
    frame, (head,) = room(portrait, (500, 30, scale))
    result = salnode.analyze(LIGHTS[light](frame), FACES)
    assert framing(result, head) == result.path[:1] != []
    assert len(result.path) <= 4


def test_neighbours_stay_apart_and_a_crowd_can_have_more_than_eight(portrait):
    frame, boxes = room(portrait[:, 45:160], *[(100 + 92 * (n % 6), 100 + 250 * (n // 6), 0.8) for n in range(12)])
    assert len(salnode.analyze(frame, FACES).path) == 8
    result = salnode.analyze(frame, FACES.changed({"ranking.fixations": 16}))
    assert all(len(framing(result, head - (36, 0, 0, 0))) == 1 for head in boxes)


def test_on_video_a_head_keeps_its_id_through_a_frame_that_hides_it(portrait):
    def scene(time):
        return room(portrait, (100 + round(300 * time), 200, 1))

    shown = Film("faces").play(lambda time: carpet((1280, 720)) if time == 0.4 else scene(time)[0], 0.8)
    assert {framing(result, scene(time)[1][0])[0].id for time, result in shown} == {0}


def test_votes_for_one_head_are_pooled():
    votes = np.array([[4, 50, 50, 20], [4, 52, 50, 22], [2, 66, 50, 20]], np.float32)
    np.testing.assert_allclose(faces._count_votes(votes), [(1, 51, 50, 21), (0.75, 66, 50, 20)])


def test_a_sure_cell_votes_for_a_place_and_a_height():
    cells = np.full((3, 4, 16), -9, np.float32)
    cells[1, 2, :4] = 2, 0.25, -0.5, np.log(3)
    np.testing.assert_allclose(faces._votes(cells, 0.5, 0.0), [(2, 10 + 3, 6 - 6, 12)], atol=1e-5)
    assert not len(faces._votes(cells, 0.5, 25.0))


@pytest.mark.parametrize("same", [True, False])
def test_a_head_that_returns_has_its_id_only_if_it_looks_the_same(portrait, same):
    first, (head,) = room(portrait, (500, 200, 1))
    dark_haired = cv2.LUT(portrait[:, ::-1], (255 * np.linspace(0, 1, 256) ** 2.2).astype(np.uint8))[..., ::-1]
    second = room(portrait if same else dark_haired, (510, 200, 1))[0]
    film = Film("faces")
    (before,) = framing(film.play(first, 0.4)[-1][1], head)
    film.play(carpet((1280, 720)), 1)
    assert (film.play(second, 0.2)[-1][1].path[0].id == before.id) == same
