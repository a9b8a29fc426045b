"""The pictures and videos that a run writes. A new kind is a function here, and a line in `options.KINDS`."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple, Protocol

import cv2
import numpy as np

from salnode.arrays import Array, Bytes
from salnode.crops import cut_crops
from salnode.drawing.overlay import draw
from salnode.result import Result
from salnode.settings import Settings
from salnode.sources.base import DEFAULT_FPS, Source
from salnode.sources.video import opencv_name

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


class VideoWriter:
    """One MPEG-4 frame for each frame, at the first one's size. A source with no rate of its own is timed first."""

    _TIMED_FRAMES = 10

    def __init__(self, target: Target) -> None:
        self._target = target
        self._name = f"{target.name}.mp4"
        self._waiting: list[tuple[int, Bytes]] = []
        self._video: cv2.VideoWriter | None = None
        self._size = (0, 0)
        self._count = 0

    def write(self, image: Array, result: Result) -> list[str]:
        if self._target.source.still:
            return []
        self._waiting.append((result.stamp_ns, draw(image, result)))
        if self._video is not None or self._target.source.fps or len(self._waiting) == self._TIMED_FRAMES:
            self._encode_waiting()
        return [self._name]

    def close(self) -> None:
        if self._waiting:
            self._encode_waiting()
        if self._video is not None:
            self._video.release()
            # OpenCV's writer reports no errors, a full disk included.
            path = self._target.create(self._name)
            if cv2.VideoCapture(opencv_name(path), cv2.CAP_FFMPEG).get(cv2.CAP_PROP_FRAME_COUNT) != self._count:
                raise OSError(0, "the video is incomplete; is the disk full?", str(path))

    def _encode_waiting(self) -> None:
        if self._video is None:
            self._video = self._open()
        for _, picture in self._waiting:
            self._video.write(cv2.resize(picture, self._size))
        self._count += len(self._waiting)
        self._waiting.clear()

    def _open(self) -> cv2.VideoWriter:
        (first_ns, picture), last_ns = self._waiting[0], self._waiting[-1][0]
        timed = (len(self._waiting) - 1) * 1e9 / (last_ns - first_ns) if last_ns > first_ns else DEFAULT_FPS
        fps = min(max(self._target.source.fps or round(timed, 1), 0.1), 1000)
        height, width = picture.shape[:2]
        self._size = width + width % 2, height + height % 2  # the codec needs even sides
        path = self._target.create(self._name)
        video = cv2.VideoWriter(opencv_name(path), cv2.CAP_FFMPEG, cv2.VideoWriter.fourcc(*"mp4v"), fps, self._size)
        if not video.isOpened():
            raise ValueError(f"cannot write an MPEG-4 video of {width}x{height} at {fps:g} frames a second")
        return video


WRITERS: dict[str, Callable[[Target], Writer]] = {
    "masks": partial(PictureWriter, _mask),
    "importance": partial(PictureWriter, _importance),
    "overlays": partial(PictureWriter, _overlay),
    "overlay-video": VideoWriter,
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
