"""Writing H.264 in MP4, as browsers and phones play it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from salnode.arrays import Bytes

MAX_SIDE = 4096
"""Larger pictures are shrunk to this, beyond which few players go."""
_TICKS = 90_000
_LONGEST_GAP = 3600 * _TICKS
_BT709 = 1


class VideoWriter:
    """A video in which each frame is shown from its stamp to the next. It can be played once it is closed.

    It has the first picture's size, made even; others are fitted into that. A stamp that does not advance counts as
    one more of the last interval. A file that exists is replaced, and keeps its permissions. Faults raise `OSError`.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        with self._reporting():
            self._file = av.open(f"file:{os.path.abspath(path)}", "w", "mp4", {"movflags": "+faststart"})
        self._stream: av.VideoStream | None = None
        self._reformatter = VideoReformatter()
        self._first_ns = self._time = 0
        self._gap = _TICKS // 30

    def write(self, image_bgr: Bytes, stamp_ns: int) -> None:
        """Add an 8-bit BGR picture."""
        with self._reporting():
            if self._stream is None:
                self._stream, self._first_ns = self._add_stream(image_bgr), stamp_ns
            else:
                self._advance(stamp_ns)
            codec = self._stream.codec_context
            frame = self._reformatter.reformat(
                av.VideoFrame.from_ndarray(_fitted(image_bgr, codec.width, codec.height), "bgr24"),
                format="yuv420p",
                dst_colorspace=Colorspace.ITU709,
                dst_color_range=ColorRange.MPEG,
                threads=1,
            )
            frame.pts, frame.time_base = self._time, Fraction(1, _TICKS)
            self._encode(frame)

    def close(self) -> None:
        """Finish the file. With no frames there is none."""
        with self._reporting():
            try:
                self._encode(None)
            finally:
                self._stream = None
                self._file.close()

    def _add_stream(self, image: Bytes) -> av.VideoStream:
        stream = self._file.add_stream("libx264", 30, {"preset": "veryfast", "crf": "21", "bf": "0"})
        assert isinstance(stream, av.VideoStream)
        scale = min(1, MAX_SIDE / max(image.shape[:2]))
        codec = stream.codec_context
        codec.height, codec.width = (max(2, (round(side * scale) + 1) // 2 * 2) for side in image.shape[:2])
        codec.pix_fmt, codec.color_range = "yuv420p", ColorRange.MPEG
        codec.colorspace = codec.color_primaries = codec.color_trc = _BT709
        stream.time_base = codec.time_base = Fraction(1, _TICKS)
        return stream

    def _advance(self, stamp_ns: int) -> None:
        gap = round((stamp_ns - self._first_ns) * _TICKS / 10**9) - self._time
        if 0 < gap <= _LONGEST_GAP:
            self._gap = gap
        else:
            self._first_ns = stamp_ns - (self._time + self._gap) * 10**9 // _TICKS
        self._time += self._gap

    def _encode(self, frame: av.VideoFrame | None) -> None:
        for packet in self._stream.encode(frame) if self._stream is not None else ():
            packet.duration = self._gap  # only the last frame's counts
            self._file.mux(packet)

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except av.FFmpegError as error:
            raise OSError(error.errno, error.strerror, str(self._path)) from None


def _fitted(image: Bytes, width: int, height: int) -> Bytes:
    """`image` in its own aspect, with black to its right or below it."""
    rows, columns = image.shape[:2]
    if (columns, rows) == (width, height):
        return image
    if not (0 <= width - columns <= 1 and 0 <= height - rows <= 1):
        scale = min(width / columns, height / rows)
        columns, rows = max(1, round(columns * scale)), max(1, round(rows * scale))
        image = np.asarray(cv2.resize(image, (columns, rows), interpolation=cv2.INTER_AREA), np.uint8)
    return np.pad(image, ((0, height - rows), (0, width - columns), (0, 0)))
