"""Floors on seeded, generated scenes and films. Each is what a good result plainly needs on scenes so simple."""

import json

import cv2
import numpy as np
import pytest
from click.testing import CliRunner

from salnode import Settings, analyze
from tests.support.scenes import BLUE, GREEN, RED, YELLOW, carpet, noisy
from tools.evaluate import evaluate
from tools.scoring import FRAME_NS, starter, worst
from tools.scoring.films import Walk, film_figures, walk_figures
from tools.scoring.masks import mask_figures
from tools.scoring.scenes import shares, thing_hits

SIZE = WIDTH, HEIGHT = 320, 240
COLOURS = np.array([RED, GREEN, BLUE, YELLOW])


def outline(rng, radius):
    """A rounded shape about the origin."""
    angles = np.linspace(0, 2 * np.pi, 48, endpoint=False)
    swell = 1 + sum(rng.uniform(0, 0.15) * np.cos(lobes * angles + rng.uniform(0, 7)) for lobes in (2, 3))
    return radius * swell[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])


def scene(backdrop, things, seed):
    """A noisy picture of (points, colour) things, lit from above, and a picture of their numbers."""
    image, numbers = backdrop.copy(), np.zeros(backdrop.shape[:2], np.uint8)
    for number, (points, colour) in enumerate(things, start=1):
        cv2.fillPoly(numbers, [np.rint(points).astype(np.int32)], number)
        rows, columns = np.nonzero(numbers == number)
        image[rows, columns] = np.outer(np.interp(rows, (points[:, 1].min(), points[:, 1].max()), (1, 0.75)), colour)
    return noisy(image, 3, seed), numbers


def one_thing(seed):
    rng = np.random.default_rng(seed)
    points = outline(rng, rng.uniform(25, 55)) + rng.uniform(0.25, 0.75, 2) * SIZE
    image, numbers = scene(carpet(SIZE, seed), [(points, COLOURS[seed % 4])], seed)
    return image, numbers > 0


def test_one_thing_is_masked_and_looked_at_first():
    figures = mask_figures((analyze(image), truth) for image, truth in map(one_thing, range(20)))
    assert figures["max_f"] >= 0.9
    assert figures["hit"] >= 0.95
    assert figures["mae"] <= 0.1


def test_separate_things_each_get_a_fixation_with_their_own_mask():
    pictures = []
    for seed in range(15):
        rng = np.random.default_rng(seed)
        places = rng.permutation([(x, y) for x in (60, 160, 260) for y in (65, 175)])[:3] + rng.uniform(-10, 10, (3, 2))
        shapes = [outline(rng, rng.uniform(20, 30)) + place for place in places]
        image, numbers = scene(carpet(SIZE, seed), zip(shapes, rng.permutation(COLOURS), strict=False), seed)
        pictures.append(thing_hits(analyze(image), numbers, ["thing"] * 3))
    figures = shares(pictures)
    assert figures["visited"] >= 0.9
    assert figures["whole"] >= 0.85


@pytest.mark.parametrize(("preset", "pan"), [("default", 2), ("monitor", 0)])
@pytest.mark.parametrize("seed", range(3))
def test_a_moving_thing_is_masked_and_keeps_its_id(preset, pan, seed):
    def film():
        shape, floor = outline(np.random.default_rng(seed), 30), carpet((2 * WIDTH, HEIGHT), seed)
        for index in range(80):
            place = 50 + 4 * (index - 25), 120 + 30 * np.sin(index / 10)
            things = [(shape + place, COLOURS[seed])] if index >= 25 else []
            image, numbers = scene(floor[:, pan * index :][:, :WIDTH], things, index)
            yield str(index), image, numbers > 0

    figures, alarms = film_figures(film(), starter(Settings.preset(preset)))
    assert figures["max_f"] >= 0.85
    assert figures["hit"] >= 0.9
    assert figures["switches"] <= 0.03  # its coming is one of the two that this allows
    assert not any(alarms)


@pytest.mark.parametrize("preset", ["default", "monitor"])
@pytest.mark.parametrize("seed", range(3))
def test_two_things_that_pass_each_other_keep_their_ids(preset, seed):
    rng, frames, boxes = np.random.default_rng(seed), [], []
    shapes, colours, floor = [outline(rng, 24), outline(rng, 24)], rng.permutation(COLOURS), carpet(SIZE, seed)
    for index in range(-15, 60):
        places = (40 + 4 * index, 90), (280 - 4 * index, 150)
        things = [(shapes[n] + places[n], colours[n]) for n in range(2) if index >= 0]
        boxes += [(len(frames), n, *cv2.boundingRect(np.float32(points))) for n, (points, _) in enumerate(things)]
        frames.append(scene(floor, things, len(frames))[0])
    figures = walk_figures(Walk("passing", frames, FRAME_NS, np.array(boxes)), starter(Settings.preset(preset)))
    assert figures["idf1"] >= 0.9
    assert figures["appears"] == 1


def test_evaluate_prints_figures_and_draws_the_worst_result_first(tmp_path):
    folder = tmp_path / "objects" / "generated"
    for part in ("images", "masks"):
        (folder / part).mkdir(parents=True)
    for seed in range(worst.COUNT + 2):
        image, truth = one_thing(seed)
        cv2.imwrite(str(folder / "images" / f"{seed}.png"), 0 * image if seed == 9 else image)
        cv2.imwrite(str(folder / "masks" / f"{seed}.png"), truth * np.uint8(255))
    done = CliRunner().invoke(evaluate, [str(tmp_path), "objects", "--worst", str(tmp_path / "worst")])
    assert 0.8 < json.loads(done.output)["hit"] < 1
    sheet = cv2.imread(str(tmp_path / "worst" / "objects.jpg"))
    assert sheet.shape[:2] == (5 * (worst.HEIGHT + worst.CAPTION), 6 * worst.WIDTH)
    first, second = (sheet[20:280, left + 20 : left + 380].mean() for left in (0, worst.WIDTH))
    assert first < 20 < second
