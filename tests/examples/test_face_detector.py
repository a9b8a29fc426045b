"""A real camera, node and detector, on scikit-image's astronaut."""

import json
import sys

import cv2
import numpy as np
import pytest
from click.testing import CliRunner
from skimage.data import astronaut

from examples import face_detector
from examples.face_detector import faces_in
from salnode import Crop
from tests.support.scenes import carpet

FACE_MIDDLE, FACE_SIDE = np.array([224, 116]), 92
"""In the photo's own pixels."""


def test_faces_come_back_in_the_frames_pixels_and_keep_their_ids(start, start_node, tmp_path):
    frame, places = carpet((1280, 720)), [(1.0, (40, 150)), (0.5, (900, 400))]
    for scale, (x, y) in places:
        photo = cv2.resize(astronaut()[..., ::-1], None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        frame[y : y + len(photo), x : x + len(photo)] = photo
    cv2.imwrite(str(tmp_path / "hall.png"), frame)
    node = start_node("--preset", "faces")
    start("camera", tmp_path / "hall.png", "--loop", "--fps", 10, "--name", "hall", "--output", node.input)
    script = start("--input", node.output, "-n", 4, program=[sys.executable, face_detector.__file__])
    assert script.wait() == 0, script.stderr

    lines = [json.loads(line) for line in script.stdout.splitlines()]
    assert [line["camera"] for line in lines] == ["hall"] * 4
    ids = set()
    for line in lines:
        faces = sorted(line["faces"], key=lambda face: face["box"])
        assert len(faces) == 2
        for face, (scale, corner) in zip(faces, places, strict=True):
            box = np.array(face["box"])
            assert box[:2] + box[2:] / 2 == pytest.approx(corner + scale * FACE_MIDDLE, abs=12 * scale)
            assert box[2:] == pytest.approx(scale * FACE_SIDE, rel=0.25)
        ids.add(tuple(face["id"] for face in faces))
    assert len(ids) == 1 and len(set(*ids)) == 2


def test_a_face_in_two_crops_is_given_once_to_the_crop_around_it():
    def white_square(image, smallest, largest):
        return np.array([cv2.boundingRect(image[..., 0])])

    frame = np.zeros((96, 140, 3), np.uint8)
    frame[28:68, 52:92] = 255
    crops = [Crop(id, (x, 0, 96, 96), frame[:, x : x + 96].copy()) for id, x in ((7, 0), (8, 24))]
    assert faces_in(crops, white_square) == faces_in(crops[::-1], white_square) == [(8, [52, 28, 40, 40])]


def test_crops_without_a_face_give_none():
    assert faces_in([Crop(0, (0, 0, 96, 96), carpet((96, 96)))], face_detector.Cascade()) == []


@pytest.mark.parametrize("content", [b"", b"<!DOCTYPE html>"])
def test_a_file_that_is_not_a_model_is_named(tmp_path, content):
    (model := tmp_path / "yunet.onnx").write_bytes(content)
    run = CliRunner().invoke(face_detector.main, ["--yunet", str(model)])
    assert run.exit_code == 1 and f"{model}: OpenCV cannot load it" in run.output
