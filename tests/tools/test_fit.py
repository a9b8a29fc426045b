import itertools
import json

import cv2
import numpy as np
import pytest
from click.testing import CliRunner

import salnode
from salnode.vision.nn.format import SHIPPED, Layer, LayerWeights, level_step, load_network, save_network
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
    (tmp_path / "instances").symlink_to("masks")
    (tmp_path / "kinds.json").write_text(json.dumps({"60": ["thing"], "150": ["vehicle"]}))
    (tmp_path / "boxes.json").write_text(json.dumps({f"{x}.JPG": [[x - 30, 50, 60, 60]] for x in (60, 150)}))
    return tmp_path


def fitted(*arguments):
    run = CliRunner().invoke(fit, list(map(str, arguments)))
    assert run.exit_code == 0, run.exception


@pytest.mark.parametrize(("job", "preset"), [("context", "default"), ("faces", "faces")])
def test_a_seed_repeats_a_fit_of_ones_own_folder_and_the_pipeline_takes_it(folder, job, preset):
    sources = (
        [folder] if job == "faces" else ["--scenes", folder, "--objects", folder, "--start", SHIPPED / "context.npz"]
    )
    for name in "ab":
        fitted(job, *sources, "--steps", 2, "--out", folder / f"{name}.npz")
    np.testing.assert_equal(dict(np.load(folder / "a.npz")), dict(np.load(folder / "b.npz")))
    shipped, image = salnode.Settings.preset(preset), discs((300, 200, 80, RED))
    own = shipped.changed({f"models.{job}": str(folder / "a.npz")})
    assert salnode.analyze(image, own).regions != salnode.analyze(image, shipped).regions


def test_kinds_are_fitted_on_ones_own_scenes_and_the_pipeline_takes_them(folder):
    fitted("kinds", "--scenes", folder, "--steps", 2, "--out", folder / "a.npz")
    image, own = discs((300, 200, 80, RED)), salnode.Settings().changed({"models.kinds": str(folder / "a.npz")})
    assert salnode.analyze(image, own).path[0].box == salnode.analyze(image).path[0].box
    assert not np.array_equal(
        load_network(folder / "a.npz")[-1].weights, load_network(SHIPPED / "kinds.npz")[-1].weights
    )


def test_appearance_is_fitted_beside_unchanged_maps(folder):
    fitted(
        "appearance",
        SHIPPED / "context.npz",
        "--scenes",
        folder,
        "--faces",
        folder,
        "--steps",
        5,
        "--out",
        folder / "a.npz",
    )
    image = cv2.resize(discs((300, 200, 80, RED)), (224, 160))
    (maps, features), (own_maps, own_features) = (
        Network(path)(image) for path in (SHIPPED / "context.npz", folder / "a.npz")
    )
    np.testing.assert_allclose(own_maps, maps, atol=0.2)
    assert np.isfinite(own_features).all() and not np.allclose(own_features, features)


def test_an_interrupted_fit_resumes_to_the_same_weights(tmp_path, monkeypatch):
    from tools.fitting import training

    def run(name, fail_after=None):
        calls = itertools.count(1)

        def loss(outputs, wanted):
            if next(calls) == fail_after:
                raise KeyboardInterrupt
            return {"error": (outputs - wanted).square().mean()}

        def example(rng):
            return rng.integers(256, size=(4, 4, 3), dtype=np.uint8), np.ones((1, 4, 4), np.float32)

        training.fit_network([Layer(8), Layer(8), Layer(1)], example, loss, training.Run(5, 0, tmp_path / name))
        return next(calls) - 1, dict(np.load(tmp_path / name))

    monkeypatch.setattr(training, "STEPS_A_CHECKPOINT", 2)
    with pytest.raises(KeyboardInterrupt):
        run("a.npz", fail_after=4)
    np.testing.assert_equal(run("a.npz"), (3, run("b.npz")[1]))


def test_a_picture_without_a_mask_is_named(folder):
    (folder / "masks" / "60.png").unlink()
    run = CliRunner().invoke(fit, ["context", "--objects", str(folder), "--out", "unused"])
    assert "60.JPG: no mask" in str(run.exception)


def test_the_shipped_network_computes_what_pytorch_does_and_starting_from_it_changes_nothing(tmp_path):
    from tools.fitting import context, twin

    images = torch.from_numpy(np.stack([cv2.resize(discs((x, 200, 80, RED)), (224, 160)) for x in (100, 400)]))
    network = twin.Twin(context.PLAN)
    network.start_from(load_network(SHIPPED / "context.npz"), images)
    expected = network(images)[0].detach().numpy().transpose(1, 2, 0)
    assert (Network(SHIPPED / "context.npz")(images[0].numpy())[0] - expected).std() < 0.05 * expected.std()


def test_bias_correction_puts_a_plain_wall_on_whole_levels_and_leaves_the_output_alone():
    from tools.fitting.bias_correction import corrected

    rng = np.random.default_rng(0)
    inner, outer = (
        LayerWeights(Layer(4, 1, linear=True), rng.normal(size=(1, 1, inputs, 4)), rng.normal(size=4), np.full(4, 9.0))
        for inputs in (3, 4)
    )
    moved, after = corrected([inner, outer], 1)
    levels = moved.bias / level_step(moved)
    np.testing.assert_allclose(levels, levels.round(), atol=1e-4)
    expected = inner.bias @ outer.weights[0, 0] + outer.bias
    np.testing.assert_allclose(moved.bias @ after.weights[0, 0] + after.bias, expected, atol=1e-5)


def test_two_fits_of_one_network_are_averaged_and_two_networks_refused(tmp_path):
    layers, out = load_network(SHIPPED / "faces.npz"), tmp_path / "mean.npz"
    save_network(tmp_path / "refit.npz", [one._replace(weights=3 * one.weights) for one in layers])
    command = ["average", "--out", str(out), str(SHIPPED / "faces.npz")]
    assert CliRunner().invoke(fit, [*command, str(tmp_path / "refit.npz")]).exit_code == 0
    for mean, one in zip(load_network(out), layers, strict=True):
        np.testing.assert_allclose(mean.weights, 2 * one.weights, rtol=1e-3)
    assert "not weights of the same" in str(CliRunner().invoke(fit, [*command, str(SHIPPED / "change.npz")]).exception)


def test_a_backdrop_is_taught_as_a_mere_thing_but_not_right_beside_an_object():
    from tools.fitting import datasets, targets

    sample = datasets.Sample(wall(size=(32, 32)), np.zeros((32, 32), np.uint8), marks_all=True)
    sample.instances[8:16, 8:16], sample.flags[1] = 1, datasets.KIND_BITS["person"]
    wanted = targets.targets(sample)
    kinds = wanted[targets.FIRST_KIND : targets.FIRST_KIND + 4] * (wanted[targets.KIND_WEIGHT] > 0)
    assert kinds[:, 2, [2, 4, 6]].T.tolist() == [[1, 0, 0, 0], [0, 0, 0, 0], [0, 0, 0, 1]]
