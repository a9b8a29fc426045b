import json

import cv2
import numpy as np
import pytest
from click.testing import CliRunner

from tests.support.scenes import RED, discs, wall
from tools import label
from tools.labelling.folder import SceneFolder
from tools.labelling.instances import FURNITURE, LEAST_PIXELS, MOST_THINGS, UNKNOWN, Detection, number_instances


def box(name, score, x, y, width, height):
    mask = np.zeros((100, 100), bool)
    mask[y : y + height, x : x + width] = True
    return Detection(name, score, mask)


def test_small_things_lie_on_large_ones_and_on_furniture_and_repeats_are_dropped():
    found = [
        box("cup", 0.99, 10, 10, 8, 8),
        box("dining table", 0.98, 0, 0, 100, 50),
        box("person", 0.9, 5, 5, 30, 80),
        box("truck", 0.81, 61, 60, 30, 30),
        box("car", 0.85, 60, 60, 30, 30),
        box("dog", 0.82, 40, 60, 10, 10),
        box("person", 0.5, 0, 90, 10, 10),
        box("cat", 0.99, 0, 0, 0, 0),
    ]
    numbers, kinds = number_instances(found, (100, 100))
    assert kinds == ["thing", "person", "vehicle", "animal"]
    assert numbers[[12, 30, 70, 65, 20, 99], [12, 20, 70, 45, 80, 99]].tolist() == [1, 2, 3, 4, FURNITURE, 0]
    assert numbers[95, 5] == UNKNOWN


@pytest.mark.parametrize("seed", range(5))
def test_every_kind_has_its_pixels_and_every_number_its_kind(seed):
    rng = np.random.default_rng(seed)
    found = [box("cup", rng.random(), *rng.integers(60, size=4)) for _ in range(50)]
    numbers, kinds = number_instances(found, (100, 100))
    areas = np.bincount(numbers[numbers != UNKNOWN])[1:]
    assert len(areas) == len(kinds) <= MOST_THINGS
    assert areas.min() >= LEAST_PIXELS


@pytest.fixture
def shown(monkeypatch):
    """The pictures given to a stand-in teacher, which calls whatever is red a dog."""
    pictures = []

    def teacher(image):
        pictures.append(image)
        return [Detection("dog", 0.9, image[..., 2] > 180)]

    monkeypatch.setattr(label, "load_teacher", lambda: teacher)
    return pictures


def run(*arguments):
    return CliRunner().invoke(label.label, list(map(str, arguments)))


def test_a_folder_is_labelled_once_and_a_bad_file_loses_nothing_else(tmp_path, shown):
    out = tmp_path / "out"
    for name, x in (("a", 300), ("b", 900)):
        (tmp_path / name).mkdir()
        cv2.imwrite(str(tmp_path / name / "same.png"), discs((x, 400, 80, RED), on=wall(size=(1280, 960))))
    (tmp_path / "broken.jpg").write_text("no picture")
    done = run(tmp_path, "--out", out)
    assert done.exit_code == 1
    assert "broken.jpg: damaged" in done.output
    kinds = json.loads((out / "kinds.json").read_text())
    assert list(kinds.values()) == [["animal"], ["animal"]]
    for stem, x in zip(kinds, (150, 450), strict=True):
        numbers = cv2.imread(str(out / "instances" / f"{stem}.png"), cv2.IMREAD_UNCHANGED)
        assert numbers.shape == cv2.imread(str(out / "images" / f"{stem}.webp")).shape[:2] == (480, 640)
        assert (numbers[200, x], numbers[0, 0]) == (1, 0)

    (tmp_path / "broken.jpg").unlink()
    (out / "images" / f"{stem}.webp").unlink()
    again = run(tmp_path, "--out", out)
    assert (again.exit_code, len(shown)) == (0, 3)
    assert "1 labelled, 1 already there" in again.output


def test_a_video_is_sampled_by_time(tmp_path, shown):
    video = cv2.VideoWriter(str(tmp_path / "film.avi"), cv2.VideoWriter_fourcc(*"MJPG"), 10, (64, 48))
    for level in range(25):
        video.write(wall(5 * level, (64, 48)))
    video.release()
    assert run(tmp_path / "film.avi", "--out", tmp_path / "out", "--every-s", 1).exit_code == 0
    assert [picture.mean() for picture in shown] == pytest.approx([0, 50, 100], abs=3)


def test_a_folder_that_is_not_ours_or_is_in_use_is_refused(tmp_path, shown):
    cv2.imwrite(str(tmp_path / "wall.png"), wall())
    assert "holds other files" in run(tmp_path / "wall.png", "--out", tmp_path).output
    with SceneFolder(tmp_path / "out"):
        assert "another run" in run(tmp_path / "wall.png", "--out", tmp_path / "out").output
    assert "no such file" in run(tmp_path / "absent", "--out", tmp_path / "out").output
    assert not shown
