import cv2
import numpy as np
import pytest

import salnode
from salnode.bearings import bearings, pixels_to_rays, rays_to_pixels
from tests.support.scenes import RED, discs

K = (420.0, 0, 650, 0, 425, 470, 0, 0, 1)


@pytest.mark.parametrize(
    ("model", "d"),
    [
        ("plumb_bob", (-0.32, 0.11, 0.002, -0.001, -0.01)),
        ("rational_polynomial", (0.4, 0.1, 0, 0, 0, 0.7, 0.1, 0)),
        ("equidistant", (0.05, 0.01, 0, 0)),
    ],
)
@pytest.mark.parametrize("size", [(1280, 960), (320, 240)])
def test_a_projected_direction_comes_back(model, d, size):
    angles = np.random.default_rng(0).uniform(-0.6, 0.6, (20, 2))
    yaw, pitch = angles.T
    rays = np.column_stack([-np.sin(yaw) * np.cos(pitch), np.sin(pitch), np.cos(yaw) * np.cos(pitch)])
    project = cv2.fisheye.projectPoints if model == "equidistant" else cv2.projectPoints
    pixels = project(rays[:, None], np.zeros(3), np.zeros(3), np.reshape(K, (3, 3)), np.array(d, float))[0].reshape(
        -1, 2
    )
    seen = (pixels + 0.5) * size[0] / 1280 - 0.5
    np.testing.assert_allclose(
        bearings(seen.tolist(), size, salnode.Calibration(1280, 960, K, d, model)), angles, atol=1e-4
    )


def test_left_and_down_are_positive_and_the_settings_beat_a_sent_calibration():
    image, sent = discs((160, 360, 40, RED)), salnode.Calibration(1280, 960, K)
    (fixation,) = (
        salnode.Pipeline(salnode.Settings().changed({"camera.fov_deg": 90})).process(image, calibration=sent).path
    )
    assert (fixation.yaw, fixation.pitch) == pytest.approx(
        (np.arctan(0.5), np.arctan2(120, np.hypot(160, 320))), abs=0.015
    )
    assert salnode.Pipeline().process(image, calibration=sent).path[0].yaw == pytest.approx(
        np.arctan(330 / 420), abs=0.015
    )


@pytest.mark.parametrize("degrees", [0, 45, -89, -92, 92, 110])
def test_a_fisheye_sees_past_a_right_angle(degrees):
    lens = salnode.Calibration(1280, 960, (300, 0, 640, 0, 300, 480, 0, 0, 1), (0.01, 0, 0, 0, 0), "equidistant")
    yaw = np.radians(degrees)
    [angles] = bearings([(640 - 300 * yaw * (1 + 0.01 * yaw**2), 480)], (1280, 960), lens)
    assert angles == pytest.approx((yaw, 0), abs=1e-5)


@pytest.mark.parametrize(("model", "d"), [("", ()), ("", (-0.2, 0.05, 0.001, 0, 0)), ("equidistant", (0.05, 0, 0, 0))])
def test_pixels_and_rays_are_inverses(model, d):
    lens, size = salnode.Calibration(1280, 960, K, d, model), (640, 480)
    points = np.random.default_rng(0).uniform((100, 80), (540, 400), (50, 2))
    rays = pixels_to_rays(points, size, lens)
    np.testing.assert_allclose(np.linalg.norm(rays, axis=1), 1)
    np.testing.assert_allclose(rays_to_pixels(3 * rays, size, lens), points, atol=1e-2)
    assert pixels_to_rays([], size, lens).shape == (0, 3) and rays_to_pixels([], size, lens).shape == (0, 2)


def test_nothing_is_made_up_where_the_model_ends():
    lens = salnode.Calibration(1280, 960, K, (-0.3, 0, 0, 0))
    assert np.isnan(rays_to_pixels([(0, 0, -1), (1.8, 0, 1)], (1280, 960), lens)).all()
    assert bearings([(0, 0)], (1280, 960), lens) == [(None, None)]


def test_another_aspect_gives_no_angle_and_says_why_once(caplog):
    lens = salnode.Calibration(1280, 720, (700, 0, 639.5, 0, 700, 359.5, 0, 0, 1))
    for _ in range(2):
        assert bearings([(1, 2), (3, 4)], (640, 480), lens) == [(None, None)] * 2
    [record] = caplog.records
    assert "1280x720" in record.message and "640x480" in record.message
    assert bearings([(426.5, 239.5)], (854, 480), lens) == [pytest.approx((0, 0))]


def test_an_anamorphic_calibration_fits_the_frame_with_square_pixels():
    lens = salnode.Calibration(704, 576, (550, 0, 351.5, 0, 600, 287.5, 0, 0, 1))
    assert bearings([(83.5, 287.5)], (768, 576), lens) == [pytest.approx((np.arctan(0.5), 0))]
