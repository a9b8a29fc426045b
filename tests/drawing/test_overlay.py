import cv2
import numpy as np
import pytest
from msgspec.structs import replace

import salnode
from salnode.drawing.overlay import COLOURS
from tests.support.media import RED, disc_picture

IMAGE = cv2.resize(disc_picture(), (640, 480), interpolation=cv2.INTER_NEAREST)


@pytest.fixture(scope="module")
def result():
    return salnode.analyze(IMAGE)


def marks(picture, fixation):
    """The x and y of the pixels in a fixation's colour."""
    return np.argwhere((picture == COLOURS[fixation.id % len(COLOURS)]).all(axis=2))[:, ::-1]


def test_the_object_is_lit_and_outlined_and_the_rest_dimmed(result):
    image = IMAGE.copy()
    picture = salnode.draw(image, result)
    assert np.array_equal(image, IMAGE)
    assert tuple(picture[160, 240]) == RED
    assert picture[400, 500].max() < 100
    outline = marks(picture, result.path[0])
    assert np.allclose([outline.min(axis=0), outline.max(axis=0)], [(140, 100), (263, 223)], atol=8)


def test_a_preview_gets_the_overlay_at_its_own_scale(result):
    outline = marks(salnode.draw(cv2.resize(IMAGE, (1280, 960)), result), result.path[0])
    assert np.allclose([outline.min(axis=0), outline.max(axis=0)], [(280, 200), (526, 446)], atol=16)


def test_a_result_without_regions_gets_boxes(result):
    bare = replace(result, regions=[], labels=np.zeros((0, 0), np.uint8), contours=[])
    picture = salnode.draw(IMAGE, bare)
    x, y, _, _ = result.path[0].box
    assert [x, y] in marks(picture, result.path[0]).tolist()
    assert tuple(picture[400, 500]) == (128, 128, 128)


@pytest.mark.parametrize("shape", [(1, 1), (3, 500, 3), (60, 40, 4), (60, 40, 1)])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_any_frame_that_the_pipeline_takes_is_drawn(shape, dtype):
    image = np.random.default_rng(0).integers(0, 256, shape).astype(dtype)
    image.flags.writeable = False
    picture = salnode.draw(image, salnode.analyze(image))
    assert (picture.shape, picture.dtype) == ((*shape[:2], 3), np.uint8)
