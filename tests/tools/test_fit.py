import json

import cv2
import numpy as np
import pytest
from click.testing import CliRunner

import salnode
from salnode.vision.nn.format import save_network
from salnode.vision.nn.runtime import Network
from tests.support.scenes import RED, discs, wall
from tools.fit import fit

torch = pytest.importorskip("torch", reason="needs the fit extra")


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "images").mkdir()
    (tmp_path / "masks").mkdir()
    for x in (60, 150):
        cv2.imwrite(str(tmp_path / "images" / f"{x}.JPG"), discs((x, 80, 30, RED), on=wall(size=(240, 180))))
        cv2.imwrite(str(tmp_path / "masks" / f"{x}.png"), discs((x, 80, 30, (1, 1, 1)), on=wall(0, (240, 180))))
    (tmp_path / "boxes.json").write_text(json.dumps({f"{x}.JPG": [[x - 30, 50, 60, 60]] for x in (60, 150)}))
    return tmp_path


@pytest.mark.parametrize(("job", "preset"), [("context", "default"), ("faces", "faces")])
def test_a_seed_repeats_a_fit_of_ones_own_folder_and_the_pipeline_takes_it(folder, job, preset):
    for name in "ab":
        run = CliRunner().invoke(fit, [job, str(folder), "--steps", "3", "--out", str(folder / f"{name}.npz")])
        assert run.exit_code == 0, run.exception
    np.testing.assert_equal(dict(np.load(folder / "a.npz")), dict(np.load(folder / "b.npz")))
    shipped, image = salnode.Settings.preset(preset), discs((300, 200, 80, RED))
    own = shipped.changed({f"models.{job}": str(folder / "a.npz")})
    assert salnode.analyze(image, own).regions != salnode.analyze(image, shipped).regions


def test_a_picture_without_a_mask_is_named(folder):
    (folder / "masks" / "60.png").unlink()
    assert "60.JPG: no mask" in str(CliRunner().invoke(fit, ["context", str(folder), "--out", "unused"]).exception)


def test_the_saved_network_computes_what_pytorch_does(tmp_path):
    from tools.fitting import context, training

    torch.manual_seed(0)
    network = training.Network(context.PLAN, 3)
    images = torch.randint(256, (2, 96, 128, 3), dtype=torch.uint8)
    network(images)  # gives batch normalisation something to fold
    save_network(tmp_path / "n.npz", network.eval().fitted(images))
    expected = network(images)[0].detach().numpy().transpose(1, 2, 0)
    got = Network(tmp_path / "n.npz")(images[0].numpy())[..., :12]
    np.testing.assert_allclose(got, expected, atol=0.05 * np.abs(expected).max())
