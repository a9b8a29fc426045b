import numpy as np
import pytest

import salnode
from salnode.vision.cues.depth import find_bodies
from tests.support.scenes import BLUE, RED, at, carpet, discs, noisy, same_partition

OPTICS = salnode.Settings().changed({"camera.fov_deg": 60})


def two_boxes():
    """Of one colour and touching in the picture, but 20 cm apart in depth."""
    image, depth_m = carpet(), np.full((480, 640), 3, np.float32)
    image[160:330, 200:440] = RED
    depth_m[160:330, 200:320], depth_m[160:330, 320:440] = 1.0, 1.2
    return noisy(image, 2), depth_m


@pytest.mark.parametrize("step", [1, 2, 8])
def test_touching_things_part(step):
    image, depth_m = two_boxes()
    assert len(salnode.analyze(image).path) == 1
    path = salnode.Pipeline().process(image, depth_m=depth_m[::step, ::step]).path
    near, far = sorted(path, key=lambda fixation: fixation.range_m)
    assert (near.range_m, far.range_m) == pytest.approx((1.0, 1.2))
    assert (*near.box, *far.box) == pytest.approx((200, 160, 120, 170, 320, 160, 120, 170), abs=8 + 2 * step)


def test_position_passes_over_holes_and_needs_optics():
    image, depth_m = discs((480, 140, 50, BLUE)), np.full((480, 640), 4, np.float32)
    depth_m[image[..., 0] > 200] = 2
    depth_m[np.random.default_rng(0).random(depth_m.shape) < 0.3] = np.nan
    depth_m[130:150, 470:490] = 0
    (fixation,) = salnode.Pipeline(OPTICS).process(image, depth_m=depth_m).path
    focal = 320 / np.tan(np.radians(30))
    assert fixation.position_m == pytest.approx((2 * (fixation.x - 319.5) / focal, 2 * (fixation.y - 239.5) / focal, 2))
    assert fixation.range_m == pytest.approx(np.linalg.norm(fixation.position_m))
    assert salnode.Pipeline().process(image, depth_m=depth_m).path[0].position_m is None
    assert salnode.Pipeline(OPTICS).process(image, depth_m=0 * depth_m).path[0].range_m is None


def test_the_nearer_of_two_like_things_comes_first():
    image = discs((180, 240, 50, RED), (460, 240, 50, RED))
    for near in (180, 460):
        depth_m = np.where(abs(np.arange(640) - near) < 140, 0.5, 5) * (image[..., 2] > 200) + 6 * (
            image[..., 2] <= 200
        )
        result = salnode.Pipeline().process(image, depth_m=depth_m)
        assert result.path[0] == at(result, near, 240)


@pytest.mark.parametrize("seed", range(3))
def test_a_concave_crease_parts_and_a_convex_edge_does_not(seed):
    x = np.arange(90, dtype=np.float32)
    noise = np.random.default_rng(seed).normal(0, 0.0005, (40, 90)).astype(np.float32)
    bodies = find_bodies(1 / (1 + 0.012 * (abs(x - 30) - 2 * np.maximum(x - 60, 0)) + noise))
    assert same_partition(bodies[20, [10, 45, 80]], [0, 1, 1])


@pytest.mark.parametrize("depth_m", [np.ones((4, 4), np.uint16), np.ones(4, np.float32), [[1.0]]])
def test_other_depth_is_refused(depth_m):
    with pytest.raises((TypeError, ValueError), match="array of floats, in metres"):
        salnode.Pipeline().process(carpet(), depth_m=depth_m)
