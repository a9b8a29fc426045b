import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import salnode
from salnode.vision.nn.format import GREY, SHIPPED, SPREAD, Layer, LayerWeights, load_network, save_network, source_of
from salnode.vision.nn.runtime import Activations, Network, Shape, network_for
from tests.support.scenes import GREEN, RED, at, discs

FIXTURES = Path(__file__).parents[2] / "fixtures" / "v1"
PLAN = [
    Layer(16, stride=2),
    Layer(20),
    Layer(20, stride=2),
    Layer(20, dilation=2, add=2),
    Layer(20, 1, add=1),
    Layer(40, 1, linear=True),
    Layer(40, 5, depthwise=True, linear=True),
    Layer(40, stride=2, depthwise=True),
    Layer(40, 1, add=5, linear=True),
    Layer(5),
    Layer(7, 1, source=3),
]
FIRST = 9


def plain(layers, picture, rounded=True, stale=None):
    """Each layer's output, or the `stale` one given for it."""
    outputs, plan = [], [one.layer for one in layers]
    for index, (layer, weights, bias, span) in enumerate(layers):
        values = outputs[source_of(plan, index)] if index else (picture.astype(float) - GREY) / SPREAD
        weights = weights * np.eye(layer.channels) if layer.depthwise else weights
        reach = layer.size // 2 * layer.dilation
        padded, (height, width) = np.pad(values, ((reach, reach), (reach, reach), (0, 0))), values.shape[:2]
        taps = [(y * layer.dilation, x * layer.dilation, weights[y, x]) for y, x in np.ndindex(layer.size, layer.size)]
        sums = sum(padded[y : y + height, x : x + width] @ tap for y, x, tap in taps)
        values = bias + sums[:: layer.stride, :: layer.stride]
        if layer.add >= 0:
            earlier = outputs[layer.add]
            doubled = values.repeat(2, axis=0).repeat(2, axis=1)[: earlier.shape[0], : earlier.shape[1]]
            values = earlier + (values if values.shape == earlier.shape else doubled)
        if index < FIRST and rounded:
            low, high = (-128, 127) if layer.linear else (0, 255)
            values = np.rint(high * values / span).clip(low, high) * span / high
        values = (stale or {}).get(index, values)
        outputs.append(values if layer.linear or index >= FIRST else np.maximum(values, 0))
    return outputs


def picture(seed, shape=(32, 48)):
    return np.random.default_rng(seed).integers(256, size=(*shape, 3), dtype=np.uint8)


@pytest.fixture
def saved(tmp_path):
    rng, layers = np.random.default_rng(0), []
    for index, layer in enumerate(PLAN):
        inputs = 1 if layer.depthwise else PLAN[source_of(PLAN, index)].channels if index else 3
        weights = rng.normal(0, 0.1, (layer.size, layer.size, inputs, layer.channels)).astype(np.float32)
        layers.append(LayerWeights(layer, weights, rng.normal(0, 1, layer.channels).astype(np.float32), None))
    spans = [1 + np.abs(output).max(axis=(0, 1)) for output in plain(layers, picture(9), rounded=False)]
    layers = [fitted._replace(span=span.astype(np.float32)) for fitted, span in zip(layers, spans, strict=True)]
    save_network(tmp_path / "net.npz", layers)
    return layers, tmp_path / "net.npz"


@pytest.mark.parametrize("shape", [(32, 48), (21, 35), (1, 1), (3, 70)])
def test_agrees_with_plain_matrix_products(saved, shape):
    outputs = network_for("test", (Shape(3, 5, 2),), str(saved[1]))(picture(0, shape))
    for got, expected in zip(outputs, plain(load_network(saved[1]), picture(0, shape))[FIRST:], strict=True):
        np.testing.assert_allclose(got[..., : expected.shape[2]], expected, atol=0.005 * np.abs(expected).max())


def test_eight_bits_change_the_answer_little(saved):
    exact = plain(saved[0], picture(1), rounded=False)[FIRST]
    assert (Network(saved[1])(picture(1))[0][..., :5] - exact).std() < 0.02 * exact.std()


@pytest.mark.parametrize("seed", range(10))
def test_a_network_cut_anywhere_gives_the_same_answer(saved, seed):
    rng, network = np.random.default_rng(seed), Network(saved[1])
    parts = np.split(network.layers, np.sort(rng.choice(network.layers[1:], rng.integers(1, 6), replace=False)))
    shape = rng.integers(1, 50, 2).tolist()
    camera = Activations(network, (*shape, 3), [part.tolist() for part in parts])
    camera.run_all(picture(0, shape))
    outputs = []
    for part in range(len(parts)):
        outputs += camera.run(part, picture(1, shape))
        camera = pickle.loads(pickle.dumps(camera))
    np.testing.assert_equal(outputs, network(picture(1, shape)))


def test_a_part_mixes_fresh_layers_with_its_own_cameras_kept_ones(saved):
    network, layers = Network(saved[1]), load_network(saved[1])

    def film(seed):
        camera = Activations(network, (32, 48, 3), [[0, 1, *range(4, 10)], [2, 3, 10]])
        camera.run_all(picture(seed))
        return [camera.run(0, picture(seed + 10)) for _ in range(20)][-1]

    with ThreadPoolExecutor(4) as threads:
        for seed, (got,) in enumerate(threads.map(film, range(4))):
            expected = plain(layers, picture(seed + 10), stale={3: plain(layers, picture(seed))[3]})[FIRST]
            np.testing.assert_allclose(got[..., :5], expected, atol=0.005 * np.abs(expected).max())


def test_parts_that_cannot_run_are_refused(saved):
    network = Network(saved[1])
    for part in ([], [-1], [len(PLAN)]):
        with pytest.raises(ValueError, match="each part needs"):
            Activations(network, (32, 48, 3), [part])
    camera = Activations(network, (32, 48, 3), [[0, 1], [2]])
    with pytest.raises(ValueError, match="before `run_all`"):
        camera.run(1)
    camera.run_all(picture(0))
    for wrong in (None, picture(0, (40, 48))):
        with pytest.raises(ValueError, match="needs a picture"):
            camera.run(0, wrong)


@pytest.mark.parametrize("change", [{"add": 0}, {"add": 3}, {"size": 1}, {"stride": 0}, {"stride": 4}])
def test_layers_that_do_not_fit_together_are_refused(saved, change):
    layers, path = saved
    layers[3] = layers[3]._replace(layer=layers[3].layer._replace(**change))
    save_network(path, layers)
    with pytest.raises(ValueError, match="layer 3 does not fit"):
        Network(path)


def test_the_shipped_weights_are_small():
    assert 0 < sum(path.stat().st_size for path in SHIPPED.glob("*.npz")) < 3_000_000


def test_a_wrong_file_of_weights_is_named_and_changes_nothing(saved, tmp_path):
    (tmp_path / "junk.npz").write_text("junk")
    pipeline = salnode.Pipeline()
    for path in (saved[1], tmp_path / "junk.npz", tmp_path / "absent.npz"):
        with pytest.raises(ValueError, match=path.name):
            pipeline.configure(salnode.Settings().changed({"models.context": str(path)}))
    assert pipeline.settings == salnode.Settings()


def test_context_weights_of_format_1_still_find_separate_things():
    settings = salnode.Settings().changed({"models.context": str(FIXTURES / "context.npz")})
    result = salnode.analyze(discs((150, 240, 70, RED), (450, 250, 60, GREEN)), settings)
    assert result.path == sorted([at(result, 150, 240), at(result, 450, 250)], key=lambda one: one.id)
    assert {fixation.kind for fixation in result.path} == {"thing"}
