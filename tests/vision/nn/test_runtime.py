import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import salnode
from salnode.vision.nn.format import GREY, SHIPPED, SPREAD, Layer, LayerWeights, load_network, save_network, source_of
from salnode.vision.nn.runtime import Network, Shape, network_for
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


def plain(layers, picture, rounded=True):
    """Each layer's output."""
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


def test_a_processor_without_wide_vectors_or_vnni_gives_the_same_answer(saved, tmp_path):
    np.save(tmp_path / "in.npy", picture(2))
    script = (
        "import numpy as np, salnode.vision.nn.runtime as n; np.save('out', n.Network('net.npz')(np.load('in.npy'))[0])"
    )
    plainest = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": "", "NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=os.environ | plainest, check=True)
    expected = Network(saved[1])(picture(2))[0][..., :5]
    np.testing.assert_allclose(np.load(tmp_path / "out.npy")[..., :5], expected, atol=0.005 * np.abs(expected).max())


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
