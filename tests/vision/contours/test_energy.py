import cv2
import numpy as np
import pytest

import salnode
from salnode.vision.contours import baselines, energy, thresholds

RNG = np.random.default_rng(0)


def vectors(picture, radius=3):
    """Sarma's energy by plain convolutions, as complex numbers. His kernels are 7x7."""
    y, x = np.mgrid[-radius : radius + 1, -radius : radius + 1]

    def bell(sigma):
        return (height := np.exp(-(x**2 + y**2) / (2 * sigma**2))) / height.sum()

    filtered = cv2.filter2D(np.pad(picture.astype(float), 6, "edge"), -1, bell(1.25) - bell(2.5))
    total = 0
    for angle in np.arange(6) * np.pi / 6:
        for phase in (0, np.pi / 2):
            gabor = bell(1.75) * np.cos(2 * np.pi * (x * np.cos(angle) + y * np.sin(angle)) / 7 + phase)
            total = total + np.exp(2j * angle) * cv2.filter2D(filtered, -1, gabor) ** 2
    return total[6:-6, 6:-6]


def edge_at(degrees):
    y, x = np.mgrid[-32:33, -32:33]
    return (128 + 50 * np.tanh(x * np.cos(np.radians(degrees)) + y * np.sin(np.radians(degrees)))).astype(np.uint8)


@pytest.mark.parametrize("shape", [(20, 45), (1, 1), (5, 16)])
def test_agrees_with_twelve_plain_convolutions(shape):
    plane = RNG.uniform(0, 100, shape).astype(np.float32)
    expected = vectors(plane) / np.abs(vectors(np.tile(np.arange(40) >= 20, (20, 1)))).max()
    np.testing.assert_allclose(
        energy.oriented_energy(plane), [expected.real, expected.imag, abs(expected)], rtol=1e-3, atol=0.05
    )


def test_a_step_has_its_height_squared():
    step = np.tile(np.float32(20) * (np.arange(40) >= 20), (20, 1))
    assert energy.oriented_energy(step)[2].max() == pytest.approx(400, rel=1e-3)
    assert energy.colour_energy(np.array([step, 0 * step, 0 * step]))[2].max() == pytest.approx(400, rel=1e-3)


def test_colour_energy_is_the_sum_over_six_orientations_of_odd_filters():
    lab = RNG.uniform(0, 100, (3, 9, 30)).astype(np.float32)
    odd, total = np.outer([0.21, 0.58, 0.21], [-1, 0, 1]), 0
    for angle in np.arange(6) * np.pi / 6:
        steered = np.cos(angle) * odd + np.sin(angle) * odd.T
        squares = np.array([cv2.filter2D(plane, -1, steered) ** 2 for plane in lab]) / 1.5
        total = total + np.exp(2j * angle) * (squares[0] + energy.COLOUR_GAIN * squares[1:].sum(axis=0))
    expected = np.array([total.real, total.imag, abs(total)])
    np.testing.assert_allclose(energy.colour_energy(lab)[:3, 1:-1, 1:-1], expected[:, 1:-1, 1:-1], atol=0.02)


@pytest.mark.parametrize("degrees", [0, 20, 45, 90, 110, 160])
def test_an_edge_gives_its_angle(degrees):
    found = salnode.orientation_energy(edge_at(degrees)).orientation[32, 32]
    assert abs(np.sin(found - np.radians(degrees))) < 0.05


def energy_beside_upright(degrees, measure=lambda edge: salnode.orientation_energy(edge).energy):
    return measure(edge_at(degrees))[32, 32] / measure(edge_at(0))[32, 32]


@pytest.mark.parametrize("degrees", [20, 90, 110, 160])
def test_an_edge_near_an_axis_has_the_energy_of_an_upright_one(degrees):
    assert 0.8 < energy_beside_upright(degrees) < 1.05


def test_a_diagonal_edge_loses_only_what_sarmas_square_kernels_cut_off():
    """7x7 cuts the surround off at 1.2 σ along the axes and 1.7 σ along the diagonals. Uncut, no angle is favoured."""
    cut, uncut = (energy_beside_upright(45, lambda edge, r=radius: abs(vectors(edge, r))) for radius in (3, 9))
    assert uncut == pytest.approx(1, abs=0.05)
    assert energy_beside_upright(45) == pytest.approx(cut, rel=1e-3)
    assert cut > 0.65


def test_the_oed_and_percentile_thresholds():
    values = RNG.exponential(5, (50, 60)).astype(np.float32)
    window, sigma = values[15:36, 20:41], np.sqrt((values**2).mean())
    expected = {
        "global-oed": (1.37 - thresholds.OFFSET) * sigma,
        "local-oed": 1.37 * np.sqrt((window**2).mean()) - thresholds.OFFSET * sigma,
        "global-percentile": np.percentile(values, 85),
        "local-percentile": np.percentile(window, 85),
    }
    for method, threshold in expected.items():
        assert thresholds.threshold_map(values, method, 1.37, 85)[25, 30] == pytest.approx(threshold, rel=1e-4)


def test_a_flat_window_keeps_a_floor():
    values = np.zeros((60, 60), np.float32)
    values[:5] = 100
    assert thresholds.threshold_map(values, "local-oed", 1.37, 85)[50].min() > 0


def test_l2_is_where_an_exponential_overtakes_the_half_normal():
    values = -np.log(np.linspace(0, 1, 200_001)[1:])
    crossing = 2 + np.sqrt(4 - 2 * np.log(np.pi))  # exp(-e) = exp(-e²/4) / √π
    assert baselines.second_crossing(values) == pytest.approx(crossing, rel=0.03)
    assert baselines.second_crossing(values, "white-noise") == pytest.approx(crossing, rel=0.2)
    assert baselines.second_crossing(7 * values) == pytest.approx(7 * crossing, rel=0.03)
    assert baselines.second_crossing(0 * values) == np.inf
