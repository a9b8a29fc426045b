import cv2
import numpy as np
import pytest
from scipy.ndimage import map_coordinates
from scipy.special import expit, softmax

from salnode.vision.cues import context, flow, motion, smoothing

RNG = np.random.default_rng(0)


def planes(*shape, low=0, high=255):
    return RNG.uniform(low, high, shape).astype(np.float32)


@pytest.mark.parametrize("seed", range(4))
def test_the_camera_is_the_least_squares_fit_to_all_but_the_mover(seed):
    camera = np.random.default_rng(seed).normal(0, (0.01, 0.01, 2), (2, 3))
    y, x = np.mgrid[:6, :8] * 8 + 3.5
    tiles = (np.dstack([x, y, np.ones_like(x)]) @ camera.T).astype(np.float32)
    spoiled = tiles.copy()
    spoiled[1:4, 2:5] += (3, -2)
    fitted, own = motion.fit_camera(spoiled, planes(48, 64))
    np.testing.assert_allclose([np.dstack([x, y, np.ones_like(x)]) @ fitted.T, own], [tiles, tiles], atol=0.03)


def test_one_thing_on_a_plain_wall_is_not_the_camera():
    grey = np.zeros((48, 64), np.float32)
    grey[20:30, 20:30] = 200
    assert not motion.fit_camera(np.ones((6, 8, 2), np.float32), grey)[0].any()


def by_pixel(tiles):
    return tiles.repeat(8, axis=0).repeat(8, axis=1)


def moved(picture, tiles):
    y, x = np.mgrid[:48, :64] + by_pixel(tiles).transpose(2, 0, 1)[::-1]
    return map_coordinates(picture, [y, x], order=1, mode="nearest")


def test_warping_interpolates_and_repeats_the_edges():
    pictures, tiles = planes(2, 48, 64), planes(6, 8, 2, low=-30, high=30)
    got = flow.warp(flow.pad_edges(pictures), tiles)[..., :64]
    np.testing.assert_allclose(got, [moved(picture, tiles) for picture in pictures], atol=0.02)


@pytest.mark.parametrize("shift", [(0, 0), (0.3, -0.6), (-3.5, 1.2), (14.5, 0), (-9, 7.3)])
def test_the_flow_finds_a_shift_and_a_patch_that_moves_by_itself(shift):
    then = cv2.GaussianBlur(np.random.default_rng(1).normal(128, 150, (48, 64)).astype(np.float32), (0, 0), 1.5)
    tiles = np.full((6, 8, 2), shift, np.float32)
    tiles[2:4, 2:4] += (1.2, -0.8)
    found, _ = flow.find_flow(np.array([moved(then, tiles) + 5, then]))
    np.testing.assert_allclose(found[1:5, 2:6], tiles[1:5, 2:6], atol=0.15)


def test_the_earlier_picture_is_lit_like_the_later():
    before = planes(48, 64, low=100).round()
    pair, gain = motion._match_brightness(before // 2, before)
    assert gain == pytest.approx(0.5, abs=0.01)
    np.testing.assert_allclose(pair, [before // 2, gain * before], rtol=1e-5)


def test_residuals():
    grey, warped = planes(48, 64), planes(2, 1, 48, 80)
    apart = np.abs(grey - warped[:, 0, :, :64])
    residuals, lost = motion._residuals(grey, *warped)
    np.testing.assert_allclose(residuals, [*apart, apart.min(axis=0)])
    assert lost == pytest.approx((apart.min(axis=0) > 18).mean())


def test_blending_trusts_the_past_where_the_flow_fits():
    factor, carried, mismatch = planes(48, 64, high=1), planes(48, 64, high=1), planes(48, 64, high=30)
    shares = 0.8 / (1 + ((mismatch + motion.DOUBT * factor) / 12) ** 4)
    expected = factor + shares * (carried - factor)
    np.testing.assert_allclose(motion._blend(factor, carried, mismatch, 0.8), shares, rtol=1e-4)
    np.testing.assert_allclose(factor, expected, rtol=1e-4)


def test_cells_are_blended_with_what_was_where_they_came_from():
    cells, before, tiles = planes(40, 56, 16), planes(40, 56, 16), np.full((6, 8, 2), (2.5, -4), np.float32)
    cells[..., context.SALIENT] = 0
    y, x = np.mgrid[:40, :56]
    then = [
        map_coordinates(one, [y - 4 * 40 / 48, x + 2.5 * 56 / 64], order=1, mode="nearest")
        for one in before.transpose(2, 0, 1)
    ]
    was_in_view = (y - 4 * 40 / 48 > -0.5) & (x + 2.5 * 56 / 64 < 55.5)
    expected = cells + 0.25 * was_in_view[..., None] * (np.dstack(then) - cells)
    blended = smoothing.blend_along_flow(cells, before, tiles, np.full((48, 64), 0.5, np.float32), 2)
    np.testing.assert_allclose(blended, expected, atol=0.15)


def test_each_channel_of_a_cell_has_its_own_activation():
    raw = planes(5, 16, low=-4, high=4)
    expected = np.hstack(
        [expit(raw[:, :5]), raw[:, 5:6], expit(raw[:, 6:8]), softmax(raw[:, 8:12], 1), np.exp(raw[:, 12:])]
    )
    context._activate(raw.reshape(-1))
    np.testing.assert_allclose(raw, expected, rtol=1e-4)


def test_motion_is_speed_where_there_is_evidence():
    tiles, left_over, evidence = planes(6, 8, 2, low=-1, high=1), planes(48, 64, high=30), planes(48, 64, high=1)
    speed = np.maximum(np.linalg.norm(by_pixel(tiles), axis=2) - motion.FLOW_ERROR, 0)
    speed += np.maximum(left_over - 10, 0) / 30
    motion._moving(got := planes(48, 64), tiles + 3, np.full_like(tiles, 3), left_over, evidence, 1.0, 0.2)
    np.testing.assert_allclose(got, speed / (speed + 0.2) * np.minimum(2 * evidence, 1), rtol=1e-4, atol=1e-5)
