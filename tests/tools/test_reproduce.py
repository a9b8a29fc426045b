import cv2
import numpy as np
import pytest
from click.testing import CliRunner
from scipy.io import savemat

from tests.support.scenes import RED, discs, noisy, wall
from tools.reproduce import reproduce
from tools.reproduction import clustering, distributions, failures, squares
from tools.reproduction.aperture import APERTURE, SIDE, energy_of, white_noise


@pytest.fixture
def data(tmp_path):
    """Three discs, labelled as the public sets are."""
    for index, level in enumerate((90, 150, 220)):
        image = noisy(discs((150, 130, 50, RED), on=wall(level, (300, 260))), 3)
        mask = cv2.circle(np.zeros((260, 300), np.uint8), (150, 130), 50, 255, -1)
        for folder, picture in ("boundaries/images", image), ("objects/a/images", image), ("objects/a/masks", mask):
            (tmp_path / folder).mkdir(parents=True, exist_ok=True)
            cv2.imwrite(str(tmp_path / folder / f"{index}.png"), picture)
        person = {"Segmentation": 1 + mask // 255, "Boundaries": cv2.Canny(mask, 1, 1) // 255}
        (tmp_path / "boundaries/groundTruth").mkdir(exist_ok=True)
        savemat(tmp_path / f"boundaries/groundTruth/{index}.mat", {"groundTruth": np.array([person], object)})
    return tmp_path


def run(*arguments):
    return CliRunner().invoke(reproduce, list(map(str, arguments)))


def test_named_experiments_leave_tables_and_plots_and_repeat_exactly(data):
    names = ["distributions", "crossings", "failures"]
    first, second = (run(data, *names, "--out", data / out) for out in ("one", "two"))
    assert first.exit_code == 0, first.output
    assert first.output == second.output
    assert {path.stem for path in (data / "one").iterdir()} == set(names)
    for name in names:
        assert (data / f"one/{name}.md").read_text(encoding="utf-8") in first.output
        assert cv2.imread(str(data / f"one/{name}.png")).std() > 10


def test_a_folder_without_photos_is_named(tmp_path):
    done = run(tmp_path, "--out", tmp_path / "out")
    assert (done.exit_code, "no pictures there" in done.output) == (1, True)


@pytest.mark.parametrize("index", clustering.INDICES.values())
def test_every_index_covers_a_disc(data, index):
    found = clustering.trial(data, 1, index=index, texture_weight=0)
    assert found.covering > 0.95 and found.regions == 2


def test_fits_tell_a_power_law_from_noise():
    exponent, power, exponential, _ = distributions.fits(np.linspace(1e-3, 1, 200_000) ** -1)
    assert exponent == pytest.approx(2, abs=0.15) and power > 0.95 > exponential
    assert distributions.fits(energy_of(white_noise(np.random.default_rng(0)))[APERTURE])[3] < 0.1


def test_the_observers_stand_in_keeps_as_much_as_was_drawn():
    energy = np.tile(np.arange(SIDE, dtype=np.float32), (SIDE, 1))
    assert distributions.best_percentile(energy, energy >= np.percentile(energy[APERTURE], 70)) == 70


def test_squares_without_noise_lose_only_what_a_threshold_removes():
    errors = squares.errors_of([(100, 0)], squares.LONGEST)
    assert (errors[:, :-1] > 1).all()
    assert errors[:, -1] == pytest.approx(0, abs=1e-9)


def test_t_tests_say_which_error_is_less():
    errors = np.random.default_rng(0).normal([1, 9, 5, 20], 0.1, (15, 4))
    signs = [[cell[:1] for cell in row[1:]] for row in squares.t_tests("", errors).rows]
    assert signs == [["<", "<", "<"], ["", ">", "<"], ["", "", "<"]]


@pytest.mark.parametrize("case", failures.cases(), ids=lambda case: case.title)
def test_osberger_and_maeders_factor_fails_as_lau_says(case):
    _, figure, rival = failures.judged(case, "osberger")
    assert figure is not rival
    assert figure.factors[case.factors[0]] <= rival.factors[case.factors[0]] + 1e-6


def test_the_border_factor_gives_laus_own_numbers():
    case = next(case for case in failures.cases() if case.title.startswith("3.3b"))
    _, figure, rival = failures.judged(case, "osberger")
    assert [figure.factors["border"], rival.factors["border"]] == pytest.approx([0.6, 0.9], abs=0.01)
