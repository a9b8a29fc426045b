import numpy as np
import pytest

import salnode
from salnode.drawing.sheet import CAPTION, COLUMNS, GAP, TILE_SIDE
from tests.support.scenes import noisy


def test_the_tiles_part_twelve_patches_ever_further():
    levels = (20, 130, 240)
    colours = np.array([(b, g, r) for b in levels[::2] for g in levels[::2] for r in levels], np.uint8)
    image = noisy(colours.reshape(3, 4, 3).repeat(160, axis=0).repeat(160, axis=1), 3)
    sheet = salnode.Hierarchy(image, salnode.Settings().changed({"segmentation.alike": 0})).sheet()

    def patches(place):
        x, y = GAP + place % COLUMNS * (TILE_SIDE + GAP), CAPTION + place // COLUMNS * (CAPTION + 240 + GAP)
        return sheet[y + 40 : y + 240 : 80, x + 40 : x + 320 : 80].reshape(-1, 3)

    np.testing.assert_allclose(patches(0), colours, atol=5)
    regions = [len(np.unique(patches(clusters - 1), axis=0)) for clusters in range(2, 12)]
    assert regions == sorted(regions)
    assert all(count >= clusters for clusters, count in enumerate(regions, 2))
    assert regions[0] < 6 and regions[-1] >= 11


@pytest.mark.parametrize("shape", [(1, 1), (2, 900), (900, 2), (120, 160)])
def test_a_blank_picture_of_any_shape_has_a_sheet(shape):
    sheet = salnode.Hierarchy(np.full(shape, 77, np.uint8)).sheet()
    assert sheet[CAPTION, GAP].tolist() == [77, 77, 77]
