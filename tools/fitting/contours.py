"""The function that weighs each ridge point of orientation energy."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from scipy.io import loadmat
from scipy.spatial import KDTree
from torch import Tensor
from torch.nn import functional

from salnode.arrays import Array, Bytes
from salnode.settings import Settings
from salnode.vision.contours.support import CUES, find_candidates
from salnode.vision.cues.background import Occupancy
from salnode.vision.cues.extractor import CueExtractor
from salnode.vision.image import working_size
from salnode.vision.importance.scene import Scene
from salnode.vision.nn.format import Layer
from salnode.vision.segmentation import segment
from tools.fitting.generated import plain_scene
from tools.fitting.photos import pictures_in, read, refilm
from tools.fitting.training import Run, fit_network

PLAN = [Layer(32, size=1), Layer(16, size=1), Layer(1, size=1)]
TOLERANCE = 0.0065
"""Of the diagonal."""


def drawn_photos(folder: Path) -> Iterator[tuple[Bytes, list[Array]]]:
    """Each photo of a folder laid out like BSDS500, with each person's boundaries."""
    for stem, path in pictures_in(folder / "images").items():
        people = loadmat(folder / "groundTruth" / f"{stem}.mat")["groundTruth"][0]
        yield read(path), [person[0, 0]["Boundaries"] for person in people]


def labelled_points(image: Bytes, drawings: list[Array], settings: Settings) -> Array:
    """(ridge points, CUES + 1): the cues, then the share of people who drew a line nearer to it than to any other."""
    extractor = CueExtractor()
    extractor.configure(settings)
    size = working_size(*image.shape[1::-1], settings.segmentation.working_pixels)
    shrunk = extractor.shrink(image, image.shape[1::-1], size, Occupancy(), 0)
    cues = extractor.extract(shrunk, extractor.follow(shrunk))
    found = find_candidates(
        cues.lab, Scene(segment(cues.guided_lab, settings.segmentation), settings.ranking, cues.planes)
    )
    ours = KDTree((found.chains.ridges.points + 0.5) * image.shape[1::-1] / size - 0.5)
    drawn = np.zeros((len(drawings), ours.n + 1))
    for row, drawing in zip(drawn, drawings, strict=True):
        row[
            ours.query(np.argwhere(drawing)[:, ::-1], distance_upper_bound=TOLERANCE * np.hypot(*image.shape[:2]))[1]
        ] = 1
    return np.column_stack([found.cues[: ours.n], drawn.mean(axis=0)[:-1]]).astype(np.float32)


def examples(folder: Path, settings: Settings, rng: Generator) -> Iterator[Array]:
    for image, drawings in drawn_photos(folder):
        for variant in range(6):
            height, width = image.shape[:2]
            top, left, bottom, right = (rng.random(4) * 0.15 * (variant > 1) * (height, width, height, width)).astype(
                int
            )
            window = np.s_[top : height - bottom, left : width - right]
            mirror = np.s_[:, :: -1 if variant % 2 else 1]
            seen = np.ascontiguousarray(image[window][mirror])
            seen = refilm(seen, rng, grey_share=0.2) if variant > 2 else seen
            yield labelled_points(seen, [drawing[window][mirror] for drawing in drawings], settings)
        for _ in range(2):  # the photos hold no plain shapes and no bare walls
            scene = plain_scene(rng)
            picture, objects = scene.image, scene.instances
            outlines = cv2.morphologyEx(
                cv2.resize(objects, None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST),
                cv2.MORPH_GRADIENT,
                np.ones((2, 2)),
            )
            points = labelled_points(cv2.resize(picture, None, fx=2, fy=2), [outlines], settings)
            yield points[rng.permutation(len(points))[:600]]


def loss(outputs: Tensor, drawn: Tensor) -> dict[str, Tensor]:
    """A point is right if anyone drew it, and worth more the more people did."""
    weight = 1 + (drawn > 0) * (2 * drawn - 0.7)
    return {"contour": functional.binary_cross_entropy_with_logits(outputs[:, 0], (drawn > 0).float(), weight)}


def fit(folder: Path, context: str, run: Run) -> None:
    settings = Settings().changed({"tracking.enabled": False, "models.context": context})
    points = np.concatenate(list(examples(folder, settings, np.random.default_rng(run.seed))))

    def example(rng: Generator) -> tuple[Array, Array]:
        rows = points[rng.integers(len(points), size=(1, 64))]
        return rows[..., :CUES], rows[..., CUES]

    fit_network(PLAN, example, loss, run)
