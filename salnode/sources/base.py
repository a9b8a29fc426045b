"""What every source of frames has in common."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import cv2

from salnode.arrays import MAX_PIXELS, Array
from salnode.settings import Calibration
from salnode.wire.messages.depth import Depth
from salnode.wire.messages.frames import Frame, Quaternion
from salnode.wire.messages.pixels import decode_frame

DEFAULT_FPS = 30.0
MAX_FILE_PIXELS = 202_000_000
"""The largest picture in a file: a phone's "200 megapixels", which can be 16384x12288."""

OnError = Callable[[str], None]
"""Told of each part of a source that cannot be read, while the rest goes on."""

Size = tuple[int, int]
MinDecodeSize = Callable[[int, int], Size]
"""From a frame's width and height to the least at which it may be decoded."""


class Reduced(NamedTuple):
    """A file decoded at a fraction of its `size`. Even `whole` gives no more pixels than the pipeline takes."""

    image: Array
    size: Size
    whole: Callable[[], Array]


class SourceFrame(NamedTuple):
    """One frame of a source. Bags and recordings leave `picture` as it was stored, and name its `camera`.

    `logged_ns` is when it was recorded, by one clock for all cameras. `file` is its own file, among many.
    """

    picture: Array | Frame | Reduced
    seq: int
    stamp_ns: int
    camera: str | None = None
    meta: dict[str, Any] | None = None
    calibration: Calibration | None = None
    logged_ns: int | None = None
    file: Path | None = None
    depth: Depth | None = None
    orientation: Quaternion | None = None

    @classmethod
    def stored(cls, frame: Frame, logged_ns: int) -> SourceFrame:
        header = frame.header
        known = header.seq, header.stamp_ns, frame.camera, header.meta, header.calibration, logged_ns
        return cls(frame, *known, depth=frame.depth, orientation=header.orientation)

    def depth_m(self) -> Array | None:
        """Its depth if it has any, or `ValueError`."""
        return self.depth.metres() if self.depth else None

    def image(self) -> Array:
        """The whole picture, or `ValueError`."""
        if isinstance(self.picture, Reduced):
            return self.picture.whole()
        return decode_frame(self.picture) if isinstance(self.picture, Frame) else self.picture

    def reduced(self, min_size: MinDecodeSize) -> Reduced:
        """The picture at no more of its size than is cheap to decode and `min_size`, or `ValueError`."""
        if isinstance(picture := self.picture, Reduced):
            return picture
        if isinstance(picture, Frame):
            size = picture.width, picture.height
            return Reduced(decode_frame(picture, min_size(*size)), size, self.image)
        return Reduced(picture, (picture.shape[1], picture.shape[0]), self.image)


class Source(ABC):
    """Somewhere that frames come from. Its attributes are right once the first frame has been given."""

    live = False
    """Frames come when the camera takes them."""
    own_stamps = False
    """Stamps tell when frames were taken, not how far into a file they are."""
    still = False
    """There is one picture, which is no part of a video."""
    fps: float | None = None
    length = 0
    """About how many frames there are; 0 if unknown."""

    @abstractmethod
    def frames(self, on_error: OnError) -> Iterator[SourceFrame]:
        """The frames from the start. Raises `ValueError`, not naming the source, when no more can be read."""


def reduction(width: int, height: int) -> int:
    """The least whole factor that brings a picture within the pipeline's limit."""
    factor = max(1, math.isqrt(width * height // MAX_PIXELS))
    while math.ceil(width / factor) * math.ceil(height / factor) > MAX_PIXELS:
        factor += 1
    return factor


def quieten_opencv() -> None:
    """Keep OpenCV's own log out of this process's, since sources report faults themselves."""
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
