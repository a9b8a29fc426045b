import cv2
import numpy as np
import pytest
from scipy.ndimage import map_coordinates

from salnode.vision.image import as_bgr, working_size
from salnode.vision.shrink import shrink, window


@pytest.mark.parametrize("seed", range(12))
def test_agrees_with_opencv_at_any_ratio(seed):
    rng = np.random.default_rng(seed)
    height, width = rng.integers(1, 200, 2).tolist()
    image = rng.integers(256, size=(height, width, 3), dtype=np.uint8)
    size = int(rng.integers(1, width + 1)), int(rng.integers(1, height + 1))
    expected = cv2.resize(image.astype(np.float32), size, interpolation=cv2.INTER_AREA)
    np.testing.assert_allclose(shrink(image, size), expected, atol=0.7)
    assert image.flags.writeable
    np.testing.assert_array_equal(shrink(image[..., ::-1], size), shrink(image[..., ::-1].copy(), size))


@pytest.mark.parametrize("seed", range(12))
def test_skip_rows_lets_each_second_row_of_a_tall_area_stand_for_two(seed):
    rng = np.random.default_rng(seed)
    height, width = rng.integers(64, 300), rng.integers(1, 60)
    image, rows = rng.integers(256, size=(height, width, 3), dtype=np.uint8), int(rng.integers(1, height // 8 + 1))
    expected = []
    for row in range(rows):
        top = row * height // rows
        read = image[top + (np.arange(height) - top).clip(0) // 2 * 2]
        expected.append(shrink(read, (width, rows))[row])
    np.testing.assert_allclose(shrink(image, (width, rows), skip_rows=True), np.array(expected, int), atol=1)
    short = width, height // 8 + 1
    np.testing.assert_array_equal(shrink(image, short, skip_rows=True), shrink(image, short))


@pytest.mark.parametrize("seed", range(12))
def test_a_window_is_bilinear_when_it_enlarges_and_repeats_the_edges(seed):
    rng = np.random.default_rng(seed)
    image = rng.integers(256, size=(*rng.integers(1, 90, 2), 3), dtype=np.uint8)
    (x, y), (across, down), size = rng.uniform(-20, 110, 2), rng.uniform(0.1, 1, 2), (23, 14)
    width, height = across * size[0], down * size[1]
    columns, rows = x - width / 2 + across * (np.arange(23) + 0.5), y - height / 2 + down * (np.arange(14) + 0.5)
    places = np.meshgrid(rows - 0.5, columns - 0.5, indexing="ij")
    expected = [map_coordinates(plane, places, float, order=1, mode="nearest") for plane in image.transpose(2, 0, 1)]
    np.testing.assert_allclose(window(image, x, y, width, height, size), np.dstack(expected), atol=0.51)


def test_a_window_averages_when_it_shrinks_and_may_be_larger_than_the_picture():
    image = np.random.default_rng(0).integers(256, size=(90, 120, 3), dtype=np.uint8)
    np.testing.assert_array_equal(window(image, 70, 40, 60, 30, (20, 10)), shrink(image[25:55, 40:100], (20, 10)))
    assert (window(np.full_like(image, 77), 0, 0, 5000, 5000, (8, 8)) == 77).all()


def test_working_size_keeps_the_aspect_and_never_enlarges():
    assert working_size(640, 480, 21_600) == (160, 120)
    assert working_size(480, 640, 21_600) == (120, 160)
    assert working_size(1920, 1080, 21_600) == (192, 108)
    assert working_size(50, 40, 21_600) == (50, 40)
    assert np.prod(working_size(4_000_000, 1, 21_600)) < 21_600


@pytest.mark.parametrize("bits", [10, 12, 16])
@pytest.mark.parametrize("order", "<>")
def test_deep_pictures_fill_the_range(bits, order):
    ramp = np.linspace(0, 2**bits - 1, 256).round().astype(f"{order}u2")[None]
    np.testing.assert_array_equal(as_bgr(ramp)[0, :, 1], np.arange(256))
