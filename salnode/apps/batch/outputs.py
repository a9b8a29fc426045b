"""The pictures and videos that a run writes. A new kind is a function here, and a line in `options.KINDS`."""

import math
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple, Protocol

import cv2
import numpy as np
from msgspec.structs import replace

from salnode.arrays import Array
from salnode.crops import cut_crops
from salnode.drawing.overlay import draw
from salnode.result import Result
from salnode.settings import Settings
from salnode.sources.base import Source

Painter = Callable[[Array, Result, Settings], Iterator[tuple[str, Array]]]
"""From a frame and its result to pictures, each with the end of its file's name."""


def _mask(image: Array, result: Result, settings: Settings) -> Iterator[tuple[str, Array]]:
    values = np.zeros(len(result.regions), np.uint8)
    for rank, fixation in reversed(list(enumerate(result.path))):
        values[list(fixation.regions)] = 255 - rank
    yield ".png", result.paint(values)


def _importance(image: Array, result: Result, settings: Settings) -> Iterator[tuple[str, Array]]:
    yield ".png", result.paint(np.array([round(255 * region.importance) for region in result.regions], np.uint8))


def _overlay(image: Array, result: Result, settings: Settings) -> Iterator[tuple[str, Array]]:
    yield ".jpg", draw(image, result)


def _crops(image: Array, result: Result, settings: Settings) -> Iterator[tuple[str, Array]]:
    height, width = image.shape[:2]
    if (width, height) != (result.width, result.height):  # a file above the pipeline's limit
        scale = width / result.width
        boxes = ([math.ceil(value * scale) for value in fixation.crop] for fixation in result.path)
        path = tuple(replace(fixation, crop=tuple(box)) for fixation, box in zip(result.path, boxes, strict=True))
        result = replace(result, width=width, height=height, path=path)
    for crop in cut_crops(image, result, settings.crops.side):
        yield f"-{crop.id}.png", crop.image


def _hierarchy(image: Array, result: Result, settings: Settings) -> Iterator[tuple[str, Array]]:
    from salnode.drawing.sheet import Hierarchy  # only workers load numba

    yield ".png", Hierarchy(image, settings).sheet()


class Target(NamedTuple):
    """Where one kind of output of one camera of one input goes: `name`, with an ending.

    `create` takes such a file's name, and gives the path to write.
    """

    create: Callable[[str], Path]
    name: str
    source: Source
    settings: Settings


class Writer(Protocol):
    def write(self, image: Array, result: Result) -> list[str]:
        """Take the next frame. Returns the files that hold it, relative to the output folder."""

    def close(self) -> None: ...


class PictureWriter:
    """A still's pictures take its name. A video's go into a folder of its name, numbered from 0."""

    def __init__(self, painter: Painter, target: Target) -> None:
        self._painter, self._target = painter, target
        self._count = 0

    def write(self, image: Array, result: Result) -> list[str]:
        create, name, source, settings = self._target
        stem = name if source.still else f"{name}/{self._count:06d}"
        self._count += 1
        written = []
        for ending, picture in self._painter(image, result, settings):
            path = create(stem + ending)
            path.write_bytes(cv2.imencode(path.suffix, picture)[1].data)
            written.append(stem + ending)
        return written

    def close(self) -> None:
        pass


class OverlayVideoWriter:
    """One frame for each frame, at its own time."""

    def __init__(self, target: Target) -> None:
        from salnode.drawing.video import VideoWriter  # only runs with video load FFmpeg

        self._name = f"{target.name}.mp4"
        self._video = None if target.source.still else VideoWriter(target.create(self._name))

    def write(self, image: Array, result: Result) -> list[str]:
        if self._video is None:
            return []
        self._video.write(draw(image, result), result.stamp_ns)
        return [self._name]

    def close(self) -> None:
        if self._video is not None:
            self._video.close()


WRITERS: dict[str, Callable[[Target], Writer]] = {
    "masks": partial(PictureWriter, _mask),
    "importance": partial(PictureWriter, _importance),
    "overlays": partial(PictureWriter, _overlay),
    "overlay-video": OverlayVideoWriter,
    "crops": partial(PictureWriter, _crops),
    "hierarchy": partial(PictureWriter, _hierarchy),
}
DRAWN_FROM_FRAME = WRITERS.keys() - {"masks", "importance"}
"""The kinds that need the whole picture, and not just its result."""
SHOW_CONTOURS = {"overlays", "overlay-video"}


def folder_name(camera: str) -> str:
    """A camera's name as one harmless part of a path. Different names stay different."""
    escaped = re.sub(r"[^\w/-]", lambda found: "%" + found[0].encode().hex("%").upper(), camera)
    return escaped.replace("/", "+") or "%"
