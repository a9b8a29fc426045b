import cv2
import msgpack
import numpy as np
import pytest

from salnode import Calibration
from salnode.wire.messages.frames import unpack_frame

K, D = (420.5, 0, 321, 0, 425, 239, 0, 0, 1), (-0.3, 0.1, 1e-05, 0.002)
KALIBR = """cam{}:
  camera_model: {}
  intrinsics: [420.5, 425, 321, 239]
  distortion_model: {}
  distortion_coeffs: [-0.3, 0.1, 1e-05, 0.002]
  resolution: [640, 480]
"""


@pytest.mark.parametrize("suffix", ["yml", "xml", "json"])
@pytest.mark.parametrize(("fisheye", "model"), [(0, "plumb_bob"), (1, "equidistant")])
def test_opencvs_files(tmp_path, suffix, fisheye, model):
    file = cv2.FileStorage(str(path := tmp_path / f"a.{suffix}"), cv2.FILE_STORAGE_WRITE)
    values = {"image_width": 640, "image_height": 480, "fisheye_model": fisheye}
    for key, value in (values | {"camera_matrix": np.reshape(K, (3, 3)), "dist_coeffs": np.array([D])}).items():
        file.write(key, value)
    file.release()
    assert Calibration.load(path) == Calibration(640, 480, K, D, model)


def test_kalibrs_files(tmp_path):
    (path := tmp_path / "chain.yaml").write_text(first := "%YAML:1.0\n" + KALIBR.format(0, "pinhole", "radtan"))
    assert Calibration.load(path) == Calibration(640, 480, K, D)
    path.write_text(first + KALIBR.format(1, "pinhole", "equidistant"))
    assert Calibration.load(f"{path}#cam1") == Calibration(640, 480, K, D, "equidistant")
    with pytest.raises(ValueError, match=r"cam0, cam1; choose one, as in chain\.yaml#cam0"):
        Calibration.load(path)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "it is empty"),
        ("[1]", "not a table"),
        ("a: [", "not valid YAML"),
        ("a: 1", "no camera_matrix"),
        ("K: [1, x]", "other than numbers"),
        (f"K: {list(K)}", "image_width"),
        (KALIBR.format(0, "omni", "radtan"), "'omni'"),
    ],
)
def test_other_files_are_refused_with_the_cause(tmp_path, text, cause):
    (path := tmp_path / "a.yaml").write_text(text)
    with pytest.raises(ValueError, match=cause):
        Calibration.load(path)


@pytest.mark.parametrize(
    ("sent", "meant"),
    [
        ({"model": "", "d": []}, Calibration(640, 480, K)),
        ({"model": None, "d": None}, Calibration(640, 480, K)),
        ({"model": "equidistant", "d": [*D, 0]}, Calibration(640, 480, K, D, "equidistant")),
        ({"model": "", "k": [0.0] * 9}, None),
    ],
)
def test_what_drivers_send_on_the_wire(sent, meant):
    header = {"v": 1, "seq": 0, "stamp_ns": 0, "encoding": "mono8", "width": 1, "height": 1}
    header["calibration"] = {"width": 640, "height": 480, "k": K} | sent
    assert unpack_frame([b"frame/a/", msgpack.packb(header), b"\0"]).header.calibration == meant
