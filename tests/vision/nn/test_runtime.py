import os
import subprocess
import sys

import numpy as np
import pytest

import salnode
from salnode.vision.nn.format import GREY, SHIPPED, SPREAD, Layer, LayerWeights, load_network, save_network
from salnode.vision.nn.runtime import Network, Shape, network_for

PLAN = [
    Layer(16, stride=2),
    Layer(20),
    Layer(20, stride=2),
    Layer(20, dilation=2, add=2),
    Layer(20, 1, add=1),
    Layer(5),
]


def plain(layers, picture, rounded=True):
    """Each layer's output."""
    outputs, values = [], (picture.astype(float) - GREY) / SPREAD
    for index, (layer, weights, bias, span) in enumerate(layers):
        reach = layer.size // 2 * layer.dilation
        padded, (height, width) = np.pad(values, ((reach, reach), (reach, reach), (0, 0))), values.shape[:2]
        taps = [(y * layer.dilation, x * layer.dilation, weights[y, x]) for y, x in np.ndindex(layer.size, layer.size)]
        values = (
            bias
            + sum(padded[y : y + height, x : x + width] @ tap for y, x, tap in taps)[:: layer.stride, :: layer.stride]
        )
        if layer.add >= 0:
            earlier = outputs[layer.add]
            doubled = values.repeat(2, axis=0).repeat(2, axis=1)[: earlier.shape[0], : earlier.shape[1]]
            values = earlier + (values if values.shape == earlier.shape else doubled)
        if index < len(layers) - 1:
            values = np.rint(255 * values / span).clip(0, 255) * span / 255 if rounded else np.maximum(values, 0)
        outputs.append(values)
    return outputs


def picture(seed, shape=(32, 48)):
    return np.random.default_rng(seed).integers(256, size=(*shape, 3), dtype=np.uint8)


@pytest.fixture
def saved(tmp_path):
    rng, inputs, layers = np.random.default_rng(0), 3, []
    for layer in PLAN:
        weights = rng.normal(0, 0.1, (layer.size, layer.size, inputs, layer.channels)).astype(np.float32)
        layers.append(LayerWeights(layer, weights, rng.normal(0, 1, layer.channels).astype(np.float32), None))
        inputs = layer.channels
    spans = [1 + np.abs(output).max(axis=(0, 1)) for output in plain(layers, picture(9), rounded=False)]
    layers = [fitted._replace(span=span.astype(np.float32)) for fitted, span in zip(layers, spans, strict=True)]
    save_network(tmp_path / "net.npz", layers)
    return layers, tmp_path / "net.npz"


@pytest.mark.parametrize("shape", [(32, 48), (21, 35), (1, 1), (3, 70)])
def test_agrees_with_plain_matrix_products(saved, shape):
    got = network_for("test", Shape(3, 5, 2), str(saved[1]))(picture(0, shape))[..., :5]
    expected = plain(load_network(saved[1]), picture(0, shape))[-1]
    np.testing.assert_allclose(got, expected, atol=0.005 * np.abs(expected).max())


def test_eight_bits_change_the_answer_little(saved):
    exact = plain(saved[0], picture(1), rounded=False)[-1]
    assert (Network(saved[1])(picture(1))[..., :5] - exact).std() < 0.02 * exact.std()


def test_a_processor_without_wide_vectors_or_vnni_gives_the_same_answer(saved, tmp_path):
    np.save(tmp_path / "in.npy", picture(2))
    script = (
        "import numpy as np, salnode.vision.nn.runtime as n; np.save('out', n.Network('net.npz')(np.load('in.npy')))"
    )
    plainest = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": "", "NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=os.environ | plainest, check=True)
    expected = Network(saved[1])(picture(2))[..., :5]
    np.testing.assert_allclose(np.load(tmp_path / "out.npy")[..., :5], expected, atol=0.005 * np.abs(expected).max())


@pytest.mark.parametrize("change", [{"add": 0}, {"add": 3}, {"size": 1}, {"stride": 0}, {"stride": 4}])
def test_layers_that_do_not_fit_together_are_refused(saved, change):
    layers, path = saved
    layers[3] = layers[3]._replace(layer=layers[3].layer._replace(**change))
    save_network(path, layers)
    with pytest.raises(ValueError, match="layer 3 does not fit"):
        Network(path)


def test_the_shipped_weights_are_small():
    assert 0 < sum(path.stat().st_size for path in SHIPPED.glob("*.npz")) < 500_000


def test_a_wrong_file_of_weights_is_named_and_changes_nothing(saved, tmp_path):
    (tmp_path / "junk.npz").write_text("junk")
    pipeline = salnode.Pipeline()
    for path in (saved[1], tmp_path / "junk.npz", tmp_path / "absent.npz"):
        with pytest.raises(ValueError, match=path.name):
            pipeline.configure(salnode.Settings().changed({"models.context": str(path)}))
    assert pipeline.settings == salnode.Settings()
