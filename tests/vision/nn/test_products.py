import numpy as np
import pytest

from salnode.vision.nn.format import GREY, SPREAD, TOP_LEVEL, Layer, LayerWeights, save_network
from salnode.vision.nn.runtime import Network

CHANNELS = 24


@pytest.mark.parametrize("layer", [Layer(CHANNELS), Layer(CHANNELS, 1), Layer(CHANNELS, 5, depthwise=True)])
def test_sums_of_the_largest_products_are_exact(tmp_path, layer):
    """The first layer passes its input on as levels, and the second gives its whole-number sums."""
    rng, ones = np.random.default_rng(0), np.ones(CHANNELS, np.float32)
    copy = LayerWeights(Layer(CHANNELS, 1), SPREAD * np.diag(ones)[None, None], GREY * ones, TOP_LEVEL * ones)
    weights = rng.choice([-127, 127], (layer.size, layer.size, 1 if layer.depthwise else CHANNELS, CHANNELS))
    weights[..., 0], weights[..., 1] = 127, -127
    save_network(tmp_path / "net.npz", [copy, LayerWeights(layer, weights.astype(np.float32), 0 * ones, ones)])
    levels = rng.choice(np.uint8([0, 1, 127, 128, 255]), (18, 9, CHANNELS))
    levels[:6], levels[6:12] = 255, 0
    padded = np.pad(levels.astype(int), [(layer.size // 2,) * 2] * 2 + [(0, 0)])
    dense = weights * np.eye(CHANNELS, dtype=int) if layer.depthwise else weights
    expected = sum(padded[y : y + 18, x : x + 9] @ dense[y, x] for y, x in np.ndindex(layer.size, layer.size))
    np.testing.assert_array_equal(Network(tmp_path / "net.npz")(levels)[0][..., :CHANNELS], expected)
