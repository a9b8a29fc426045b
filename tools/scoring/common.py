"""What every task shares: reading the data folder, running a pipeline, and where a fixation lies."""

from collections.abc import Callable, Iterable, Iterator
from itertools import count
from pathlib import Path
from typing import Any

import cv2
import numpy as np

import salnode
from salnode.arrays import Array
from tools.fitting.photos import masked_photos, pictures_in, read

Figures = dict[str, float]
Start = Callable[[], Callable[..., Any]]
"""Called once a sequence, or once a still; gives the function from a frame to a salnode Result."""
Note = Callable[[str, Array, Any, float], None]
"""Told of each picture's name, the picture, its result and its own score, of which higher is better."""

FIXATIONS = 8
FRAME_NS = 40_000_000


def ignore(name: str, image: Array, result: Any, score: float) -> None:
    """The `Note` that keeps nothing."""


def starter(settings: salnode.Settings) -> Start:
    """Its functions take the keywords of `Pipeline.process`, and `hold`: a box to hold once the frame is done."""

    def start() -> Callable[..., salnode.Result]:
        pipeline, stamps = salnode.Pipeline(settings), count(0, FRAME_NS)

        def process(image: Array, hold: tuple[int, ...] | None = None, **more: Any) -> salnode.Result:
            result = pipeline.process(image, **{"stamp_ns": next(stamps)} | more)
            if hold:
                pipeline.hold(box=hold)
            return result

        return process

    return start


def photos(folder: Path, every: int = 1) -> Iterator[tuple[str, Array]]:
    for stem, path in list(pictures_in(folder / "images").items())[::every]:
        yield stem, read(path)


def masked(folder: Path, every: int = 1) -> Iterator[tuple[str, Array, Array]]:
    stems = list(pictures_in(folder / "images"))[::every]
    for stem, (image, truth) in zip(stems, masked_photos(folder, every=every), strict=True):
        yield f"{folder.name}/{stem}", image, truth


def numbered(folder: Path, labels: str, every: int = 1) -> Iterator[tuple[str, Array, Array]]:
    """Each photo, with its picture of numbers from the subfolder `labels`."""
    for stem, image in photos(folder, every):
        yield stem, image, read(folder / labels / f"{stem}.png", cv2.IMREAD_GRAYSCALE)


def under(fixation: Any, picture: Array) -> Any:
    height, width = picture.shape
    return picture[min(int(fixation.y), height - 1), min(int(fixation.x), width - 1)]


def inside(fixation: Any, box: Iterable[float]) -> bool:
    x, y, width, height = box
    return bool(x - 1 <= fixation.x <= x + width and y - 1 <= fixation.y <= y + height)


def mean_of(rows: list[Figures]) -> Figures:
    return {name: float(np.mean([row[name] for row in rows])) for name in rows[0]}
