"""Run a face detector on a node's crops, and print a JSON line a frame. Start `salnode run --preset faces` first.

The detector is scikit-image's LBP cascade, which needs no download, or OpenCV's YuNet if you name its model file.
"""

import json
import math
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple, Protocol

import click
import cv2
import numpy as np

import salnode
from salnode.arrays import Array

FACE_SHARES = (0.3, 0.7)
"""The least and the greatest side of a face, as shares of its crop's. A crop is 1.75 times as tall as the head."""


class Detector(Protocol):
    def __call__(self, image_bgr: Array, smallest: float, largest: float) -> Array:
        """Faces as rows of x, y, width, height. Only those of about `smallest` to `largest` pixels are wanted."""


class Cascade:
    """Finds upright faces that look at the camera."""

    WINDOW = 24

    def __init__(self) -> None:
        from skimage import data, feature

        self._cascade = feature.Cascade(data.lbp_frontal_face_cascade_filename())

    def __call__(self, image_bgr: Array, smallest: float, largest: float) -> Array:
        least, most = (max(round(side), self.WINDOW) for side in (smallest, largest))
        grey = cv2.cvtColor(image_bgr, cv2.COLOR_BGR2GRAY)
        found = self._cascade.detect_multi_scale(grey, 1.1, 1, (least, least), (most, most))
        return np.array([[face[key] for key in ("c", "r", "width", "height")] for face in found], float).reshape(-1, 4)


class YuNet:
    """Also finds turned and tilted faces. It seeks every size at once."""

    def __init__(self, model: Path) -> None:
        try:
            self._network = cv2.FaceDetectorYN.create(str(model), "", (96, 96), score_threshold=0.7)
        except cv2.error:
            raise ValueError(f"{model}: OpenCV cannot load it as a YuNet model") from None

    def __call__(self, image_bgr: Array, smallest: float, largest: float) -> Array:
        self._network.setInputSize((image_bgr.shape[1], image_bgr.shape[0]))
        found = self._network.detect(image_bgr)[1]
        return np.zeros((0, 4)) if found is None else found[:, :4]


class Face(NamedTuple):
    id: int
    """Its track's, which it keeps from frame to frame."""
    box: list[float]
    """x, y, width, height in pixels of the frame."""


def faces_in(crops: Iterable[salnode.Crop], detect: Detector) -> list[Face]:
    """The faces in one frame's crops. Crops overlap, so a face seen in several belongs to the one centred nearest."""
    sightings = []
    for crop in crops:
        side = len(crop.image)
        for box in crop.to_frame(detect(crop.image, FACE_SHARES[0] * side, FACE_SHARES[1] * side)).tolist():
            sightings.append((math.dist(_middle(box), _middle(crop.box)), Face(crop.id, box)))
    faces: list[Face] = []
    for _, face in sorted(sightings):
        if all(math.dist(_middle(face.box), _middle(kept.box)) > kept.box[2] / 2 for kept in faces):
            faces.append(face)
    return faces


def _middle(box: Sequence[float]) -> tuple[float, float]:
    return box[0] + box[2] / 2, box[1] + box[3] / 2


def open_detector(yunet: Path | None) -> Detector:
    try:
        return YuNet(yunet) if yunet else Cascade()
    except ImportError:
        raise click.ClickException("the cascade needs scikit-image: pip install scikit-image") from None
    except ValueError as error:
        raise click.ClickException(str(error)) from None


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option("--input", "node", metavar="ENDPOINT", default="tcp://127.0.0.1:5556", help="The node's output.")
@click.option("--yunet", type=click.Path(exists=True, dir_okay=False, path_type=Path), help="YuNet's ONNX file.")
@click.option("-n", "--count", type=click.IntRange(1), help="Stop after this many frames.")
def main(node: str, yunet: Path | None, count: int | None) -> None:
    detect = open_detector(yunet)
    try:
        subscriber = salnode.Subscriber(node, parts="crops")
    except (OSError, ValueError) as error:
        raise click.ClickException(str(error)) from None
    with subscriber as results:
        if not results.receive_status(3):
            click.echo(f"waiting for a node at {node}", err=True)
        for result in islice(results, count):
            faces = [{"id": id, "box": [round(value) for value in box]} for id, box in faces_in(result.crops, detect)]
            click.echo(json.dumps({"camera": result.camera, "seq": result.seq, "faces": faces}))


if __name__ == "__main__":
    main()
