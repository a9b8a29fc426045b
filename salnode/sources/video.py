"""Video files, upright and with every frame's own time."""

import math
import os
from collections.abc import Iterator
from pathlib import Path

import cv2

from salnode.arrays import MAX_PIXELS
from salnode.sources.base import DEFAULT_FPS, OnError, Source, SourceFrame

_TRIES = 300  # OpenCV reports a damaged packet as it does the end, so reading goes on until this many fail in a row


class Video(Source):
    def __init__(self, path: Path) -> None:
        self._path = path

    def frames(self, on_error: OnError) -> Iterator[SourceFrame]:
        capture = _open(self._path)
        try:
            rate = capture.get(cv2.CAP_PROP_FPS)
            self.fps = rate = rate if 0 < rate < math.inf else DEFAULT_FPS
            self.length = max(0, int(capture.get(cv2.CAP_PROP_FRAME_COUNT)))
            seq, failures, lost, time_s = 0, 0, 0, -1 / rate
            while failures < _TRIES:
                decoded, image = capture.read()
                if not decoded:
                    failures += 1
                    continue
                lost, failures = lost + failures, 0
                said_s = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
                time_s = said_s if said_s > time_s else time_s + 1 / rate  # a bare stream has no times
                yield SourceFrame(image, seq, round(time_s * 1e9))
                seq += 1
        finally:
            capture.release()
        if not seq:
            raise ValueError("none of its frames can be decoded")
        if lost:
            on_error(f"damaged: about {lost} frames cannot be decoded")
        # The count is often only a duration times a rate, and includes frames that an editor has trimmed off.
        elif seq < self.length and time_s < self.length / rate - 1 and _count_packets(self._path) < self.length:
            on_error(
                f"the picture ends after {time_s + 1 / rate:.1f} s of {self.length / rate:.1f} s: is it cut short?"
            )


def opencv_name(path: Path) -> str:
    """A file's name for OpenCV, which crashes on one that is not UTF-8 and takes `a:b` for a URL."""
    try:
        return os.path.abspath(path).encode().decode()
    except UnicodeEncodeError:
        raise ValueError("a video's path must be valid UTF-8; rename it") from None


def _open(path: Path) -> cv2.VideoCapture:
    capture = cv2.VideoCapture(opencv_name(path), cv2.CAP_FFMPEG)
    if not capture.isOpened():
        raise ValueError("damaged, or neither a picture nor a video")
    capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
    if capture.get(cv2.CAP_PROP_FRAME_WIDTH) * capture.get(cv2.CAP_PROP_FRAME_HEIGHT) > MAX_PIXELS:
        raise ValueError(f"its frames are larger than the limit of {MAX_PIXELS // 10**6} megapixels")
    return capture


def _count_packets(path: Path) -> int:
    capture = cv2.VideoCapture(opencv_name(path), cv2.CAP_FFMPEG, [cv2.CAP_PROP_FORMAT, -1])  # without decoding
    return sum(1 for _ in iter(capture.grab, False))
