import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from salnode.crops import cut_crops
from tests.support.samples import FIXATION, RESULT

WIDTH, HEIGHT = 250, 200
RAMPS = np.dstack([*np.meshgrid(np.arange(WIDTH), np.arange(HEIGHT)), np.zeros((HEIGHT, WIDTH))]).astype(np.uint8)


def result_with(box):
    return replace(RESULT, width=WIDTH, height=HEIGHT, path=[replace(FIXATION, crop=box)])


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.integers(-300, 300), st.integers(-300, 300), st.integers(1, 400), st.sampled_from([16, 48, 96]))
def test_each_pixel_of_a_crop_maps_back_to_where_it_came_from(x, y, length, side):
    [crop] = cut_crops(RAMPS, result_with((x, y, length, length)), side)
    assert (crop.id, crop.image.shape) == (FIXATION.id, (side, side, 3))
    boxes = crop.to_frame([(n, n, 1, 1) for n in range(side)])
    centres = boxes[:, :2] + (boxes[:, 2:] - 1) / 2
    errors = np.abs(crop.image[range(side), range(side), :2] - centres.clip(0, (WIDTH - 1, HEIGHT - 1)))
    margin = 2 * length / side + 1
    inside = (centres > margin) & (centres < (WIDTH - margin, HEIGHT - margin))
    assert (errors[inside] <= 1.1).all()
    assert (errors <= margin).all()


def test_a_crop_at_its_own_size_is_the_frames_pixels():
    [crop] = cut_crops(RAMPS, result_with((10, 20, 96, 96)))
    assert np.array_equal(crop.image, RAMPS[20:116, 10:106])


def test_fine_detail_is_averaged_not_aliased():
    stripes = np.resize(np.array([0, 255], np.uint8), (HEIGHT, WIDTH))
    [crop] = cut_crops(stripes, result_with((0, 0, 150, 150)), 32)
    assert np.abs(crop.image.astype(int) - 128).max() <= 2


def test_a_dark_part_of_a_16_bit_frame_stays_dark():
    image = np.full((HEIGHT, WIDTH), 1000, np.uint16)
    image[-40:] = 60_000
    assert cut_crops(image, result_with((0, 0, 50, 50)))[0].image.max() == 4


def test_another_picture_than_the_frame_is_refused():
    with pytest.raises(ValueError, match="250x200"):
        cut_crops(RAMPS[::2, ::2], result_with((0, 0, 9, 9)))
