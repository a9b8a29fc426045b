import time
from concurrent.futures import ThreadPoolExecutor

import cv2
import msgspec
import numpy as np
import pytest

import salnode
from salnode.settings import PRESETS
from tests.support.scenes import BLUE, RED, Film, discs, noisy, wall

DISC = discs((400, 180, 60, RED))
STILL_PRESETS = ["default", "published", "osberger"]


def plain(result):
    return msgspec.to_builtins(result, enc_hook=np.ndarray.tolist)


@pytest.mark.parametrize("preset", STILL_PRESETS)
def test_a_red_disc_on_grey(preset):
    result = salnode.analyze(DISC, salnode.Settings.preset(preset))
    (fixation,) = result.path
    assert (fixation.x, fixation.y) == pytest.approx((400, 180), abs=5)
    assert fixation.box == pytest.approx((340, 120, 121, 121), abs=6)
    assert (fixation.id, fixation.yaw, result.gaze) == (0, None, fixation)
    mask, truth = result.mask(fixation), DISC[..., 0] < 80
    assert (mask & truth).sum() / (mask | truth).sum() > 0.9
    assert result.importance_map()[180, 400] == pytest.approx(result.regions[0].importance)


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("sigma", [0, 3, 10, 30])
@pytest.mark.parametrize("level", [0, 128, 250])
def test_a_blank_or_noisy_wall_gives_nothing(preset, sigma, level):
    for _, result in Film(preset).play(wall(level), 0.12, noise=sigma):
        assert (result.path, result.gaze, result.contours) == ([], None, [])


@pytest.mark.parametrize("preset", ["default", "published"])
def test_every_form_of_a_picture_gives_the_same_result(preset):
    settings = salnode.Settings.preset(preset)
    read_only = DISC.copy()
    read_only.flags.writeable = False
    strided = DISC.repeat(2, axis=1)[:, ::2]
    forms = [
        cv2.cvtColor(DISC, cv2.COLOR_BGR2BGRA),
        DISC.astype(np.uint16) * 257,
        read_only,
        strided,
        np.asfortranarray(DISC),
    ]
    for form in forms:
        assert plain(salnode.analyze(form, settings)) == plain(salnode.analyze(DISC, settings))
    grey = DISC[..., 0]
    for form in (grey, grey[..., None]):
        assert plain(salnode.analyze(form, settings)) == plain(salnode.analyze(np.dstack([grey] * 3), settings))


@pytest.mark.parametrize("size", [(480, 640), (160, 120), (1920, 1080), (7680, 4320)])
def test_coordinates_are_the_frames_own(size):
    width, height = size
    result = salnode.analyze(discs((0.7 * width, 0.3 * height, height // 9, RED), on=wall(size=size)))
    assert (result.width, result.height) == size
    assert (result.path[0].x, result.path[0].y) == pytest.approx((0.7 * width, 0.3 * height), abs=height / 60)


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("seed", range(12))
def test_what_holds_for_any_film(preset, seed):
    rng = np.random.default_rng(seed)
    height, width = [(1, 1), (1, 300), (300, 2), (4, 3000)][seed] if seed < 4 else rng.integers(3, 400, 2).tolist()
    pipeline, stamp = salnode.Pipeline(salnode.Settings.preset(preset)), 0
    ground = cv2.resize(rng.integers(256, size=(3, 3, 3), dtype=np.uint8), (width, height))
    things = [
        (*rng.random(2) * (width, height), int(rng.integers(1, 50)), rng.integers(256, size=3).tolist())
        for _ in range(9)
    ]
    for frame in range(6):
        stamp += int(rng.choice([0, 1, 4e7, 4e7, 4e7, 2e8, -1e9, 1e12]))
        image = noisy(discs(*[(x + 5 * frame, *rest) for x, *rest in things[frame // 2 :]], on=ground), 4, frame)
        result = pipeline.process(image, stamp)
        assert result.labels.dtype == np.uint8
        assert np.unique(result.labels).tolist() == list(range(len(result.regions)))
        for ranked in (result.regions, result.path):
            levels = [1, *(one.importance for one in ranked), 0]
            assert levels == sorted(levels, reverse=True)
        assert sum(region.area for region in result.regions) == pytest.approx(width * height, rel=1e-4)
        assert all(0 <= value <= 1 for region in result.regions for value in region.factors.values())
        for index, region in list(enumerate(result.regions))[:3]:
            assert cv2.boundingRect(result.paint(np.arange(256) == index).view(np.uint8)) == region.box
        assert len({fixation.id for fixation in result.path}) == len(result.path) <= 8
        assert result.gaze in (result.path or [None])
        for fixation in result.path:
            assert result.mask(fixation)[int(fixation.y), int(fixation.x)]
            assert fixation.crop[2] == fixation.crop[3] >= max(fixation.box[2:])
            assert np.abs(fixation.velocity).max() < 1e5
        for line in result.contours:
            assert len(line) >= 2 and (line >= 0).all() and (line <= (width - 1, height - 1)).all()


@pytest.mark.parametrize("preset", PRESETS)
def test_results_repeat_across_threads_and_outlive_later_frames(preset):
    frames = [noisy(discs((100 + 20 * step, 200, 50, RED), (500, 300, 40, BLUE)), 4, step) for step in range(5)]
    copies = [frame.copy() for frame in frames]

    def run(_):
        pipeline = salnode.Pipeline(salnode.Settings.preset(preset))
        seen = [(result := pipeline.process(frame, step * 10**8), plain(result)) for step, frame in enumerate(frames)]
        assert all(plain(result) == then for result, then in seen)
        return [then for _, then in seen]

    with ThreadPoolExecutor(2) as threads:
        assert next(runs := threads.map(run, range(2))) == next(runs)
    np.testing.assert_array_equal(frames, copies)


def test_published_remembers_nothing():
    film = Film("published")
    film.play(discs((100, 100, 50, BLUE)), 0.2)
    ((_, result),) = film.play(DISC, 0.04)
    assert result.path == salnode.analyze(DISC, film.pipeline.settings).path


def test_laus_own_sample_rate_gives_the_same_answer():
    settings = salnode.Settings.preset("published").changed({"segmentation.sample_rate": 0.4})
    assert salnode.analyze(noisy(DISC, 5), settings).path[0].box == pytest.approx((340, 120, 121, 121), abs=12)


def test_a_frame_keeps_its_own_names():
    pipeline, before = salnode.Pipeline(camera="front"), time.time_ns()
    assert before <= pipeline.process(DISC).stamp_ns <= time.time_ns()
    result = pipeline.process(DISC[::2, ::2], np.int64(5), meta={"a": 1}, frame_size=(640, 480))
    assert (result.camera, result.seq, result.stamp_ns, result.meta, result.width) == ("front", 1, 5, {"a": 1}, 640)
    assert result.path[0].x == pytest.approx(400, abs=5)


@pytest.mark.parametrize(
    ("image", "error"),
    [
        (None, TypeError),
        ([[1]], TypeError),
        (np.zeros((4, 4), np.float32), TypeError),
        (np.zeros((0, 4, 3), np.uint8), ValueError),
        (np.zeros((4, 4, 2), np.uint8), ValueError),
        (np.zeros(4, np.uint8), ValueError),
        (np.broadcast_to(np.uint8(0), (8000, 8000)), ValueError),
    ],
)
def test_what_it_cannot_take_is_refused(image, error):
    with pytest.raises(error, match="an image m"):
        salnode.analyze(image)


def test_other_bad_arguments_are_named():
    with pytest.raises(TypeError, match="stamp_ns"):
        salnode.Pipeline().process(DISC, 1.5)
    with pytest.raises(TypeError, match="Settings"):
        salnode.Pipeline("default")
    with pytest.raises(ValueError, match="frame_size"):
        salnode.Pipeline().process(DISC, frame_size=(0, 10))
