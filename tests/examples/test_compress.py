import cv2
import numpy as np
import pytest
from click.testing import CliRunner

from examples.compress import jpeg, main
from tests.support.scenes import RED, carpet, discs, noisy, wall


def compress(folder, image):
    cv2.imwrite(str(folder / "in.png"), image)
    return CliRunner().invoke(main, [str(folder / "in.png"), str(folder / "out.jpg")])


def test_the_object_keeps_its_quality_in_half_the_bytes(tmp_path):
    image = noisy(discs((400, 200, 70, RED), on=carpet()), 6)
    done = compress(tmp_path, image)
    plain, written = jpeg(image, 90), (tmp_path / "out.jpg").read_bytes()
    assert f"before: {len(plain)} bytes" in done.output and f"after: {len(written)} bytes" in done.output
    assert len(written) < len(plain) / 2
    before, after = (cv2.imdecode(np.frombuffer(file, np.uint8), cv2.IMREAD_COLOR) for file in (plain, written))
    disc = discs((400, 200, 66, (1, 1, 1)), on=wall(0)) > 0
    np.testing.assert_array_equal(after[disc], before[disc])


def test_nothing_is_blurred_when_nothing_stands_out(tmp_path):
    image = noisy(wall(), 4)
    compress(tmp_path, image)
    assert (tmp_path / "out.jpg").read_bytes() == jpeg(image, 90)


def test_an_existing_file_is_kept(tmp_path):
    (tmp_path / "out.jpg").write_text("mine")
    assert "File exists" in compress(tmp_path, wall()).output
    assert (tmp_path / "out.jpg").read_text() == "mine"


@pytest.mark.parametrize("content", ["", "junk"])
def test_what_is_no_picture_is_named(tmp_path, content):
    (tmp_path / "in.png").write_text(content)
    done = CliRunner().invoke(main, [str(tmp_path / "in.png"), str(tmp_path / "out.jpg")])
    assert (done.exit_code, "in.png: not a picture" in done.output) == (1, True)
