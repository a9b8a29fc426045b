import cv2
import numpy as np
import pytest

import salnode
from salnode.bearings import bearings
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
