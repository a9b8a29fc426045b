import numpy as np
import pytest

import salnode
from salnode.importance.network import ONE, Network
from salnode.importance.plan import SHIPPED, Fitted, Layer, load_network, save_network

PLAN = [
    Layer(16, stride=2),
    Layer(20),
    Layer(20, stride=2),
    Layer(20, dilation=2, add=2),
    Layer(20, 1, add=1),
    Layer(5),
]


def plain(layers, values):
    outputs = []
    for index, (layer, weights, bias) in enumerate(layers):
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
        outputs.append(values := np.maximum(values, 0) if index < len(layers) - 1 else values)
    return values


@pytest.fixture
def saved(tmp_path):
    rng, inputs, layers = np.random.default_rng(0), 3, []
    for layer in PLAN:
        weights = rng.normal(0, 0.1, (layer.size, layer.size, inputs, layer.channels)).astype(np.float32)
        layers.append(Fitted(layer, weights, rng.normal(0, 1, layer.channels).astype(np.float32)))
        inputs = layer.channels
    save_network(tmp_path / "net.npz", layers)
    return layers, tmp_path / "net.npz"


@pytest.mark.parametrize("shape", [(32, 48), (21, 35), (1, 1), (3, 70)])
def test_agrees_with_plain_matrix_products(saved, shape):
    network = Network("test", (3, 5), str(saved[1]))
    for seed in range(2):  # the second call reuses the buffers
        values = np.random.default_rng(seed).integers(-ONE, ONE, (*shape, 4), np.int16)
        expected = plain(load_network(saved[1]), values[..., :3] / ONE)
        np.testing.assert_allclose(network(values) / ONE, expected, atol=0.005 * np.abs(expected).max() + 2 / ONE)


def test_saving_keeps_weights_to_eight_bits(saved):
    for before, after in zip(saved[0], load_network(saved[1]), strict=True):
        assert before.layer == after.layer
        np.testing.assert_allclose(after.weights, before.weights, atol=np.abs(before.weights).max() / 250)


def test_the_shipped_weights_are_small():
    assert 0 < sum(path.stat().st_size for path in SHIPPED.glob("*.npz")) < 500_000


def test_a_wrong_file_of_weights_is_named_and_changes_nothing(saved, tmp_path):
    (tmp_path / "junk.npz").write_text("junk")
    pipeline = salnode.Pipeline()
    for path in (saved[1], tmp_path / "junk.npz", tmp_path / "absent.npz"):
        with pytest.raises(ValueError, match=path.name):
            pipeline.configure(salnode.Settings().changed({"models.context": str(path)}))
    assert pipeline.settings == salnode.Settings()
