"""The sizes, rates and formats that a Video4Linux device offers, and the choice among them."""

import errno
import os
import struct
import sys
from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any, NamedTuple

# Video4Linux's codes and FFmpeg's names, best first: those that need no decoding lead.
FORMATS = {
    b"YUYV": "yuyv422",
    b"UYVY": "uyvy422",
    b"NV12": "nv12",
    b"YU12": "yuv420p",
    b"BGR3": "bgr24",
    b"RGB3": "rgb24",
    b"MJPG": "mjpeg",
    b"JPEG": "mjpeg",
    b"H264": "h264",
    b"Y16 ": "gray16le",
    b"GREY": "gray",
}
ENOUGH_WIDTH, ENOUGH_RATE = 640, 30

# VIDIOC_ENUM_FMT, _FRAMESIZES and _FRAMEINTERVALS, each with its structure.
_FORMAT = 0xC0405602, struct.Struct("=III32x4s16x")
_SIZE = 0xC02C564A, struct.Struct("=I4s7I8x")
_INTERVAL = 0xC034564B, struct.Struct("=I4s9I8x")
_CAPTURE = _DISCRETE = 1


class Mode(NamedTuple):
    """In a request, what is `None` is left open."""

    size: tuple[int, int] | None = None
    rate: float | None = None
    format: str | None = None

    def __str__(self) -> str:
        size = self.size and f"--size {self.size[0]}x{self.size[1]}"
        rate = f"--rate {self.rate:.4g}" if self.rate else None
        return " ".join(filter(None, [size, rate, self.format and f"--format {self.format}"]))


def list_modes(path: str) -> list[Mode]:
    """A device's modes, or `OSError`. One that takes any size or rate in a range leaves it open."""
    device = os.open(path, os.O_RDWR)
    try:
        modes = []
        for *_, code in _enumerate(device, _FORMAT, _CAPTURE, 0, b""):
            for _, _, kind, width, height, *_ in _enumerate(device, _SIZE, code, *[0] * 7) if code in FORMATS else ():
                intervals = _enumerate(device, _INTERVAL, code, width, height, *[0] * 7) if kind == _DISCRETE else ()
                rates = [row[6] / row[5] for row in intervals if row[4] == _DISCRETE and row[5]]
                size = (width, height) if kind == _DISCRETE else None
                modes += [Mode(size, rate, FORMATS[code]) for rate in rates or [None]]
        return modes
    finally:
        os.close(device)


def choose_mode(modes: Sequence[Mode], asked: Mode, preferred_size: tuple[int, int] | None = None) -> Mode:
    """The best mode that is as `asked`, or `ValueError`.

    Best is `preferred_size`; or else the aspect of the largest, since other aspects crop the view; then wide and fast
    enough; then the least work.
    """
    if not modes:
        return asked
    fitting = [
        Mode(mode.size or asked.size, mode.rate or asked.rate, mode.format)
        for mode in modes
        if (not mode.size or asked.size in (None, mode.size))
        and (not mode.rate or not asked.rate or abs(mode.rate / asked.rate - 1) < 0.005)
        and asked.format in (None, mode.format)
    ]
    if not fitting:
        raise ValueError(f"the device has no mode with {asked}; --list-modes shows those that it has")
    full_width, full_height = max((mode.size or (1, 1) for mode in modes), key=lambda size: size[0] * size[1])

    def cost(mode: Mode) -> tuple[float, ...]:
        (width, height), rate = mode.size or (full_width, full_height), round(mode.rate or ENOUGH_RATE)
        cropped = abs(width * full_height / (height * full_width) - 1) > 0.02
        lacks = -min(width, ENOUGH_WIDTH), -min(rate, ENOUGH_RATE)
        return mode.size != preferred_size, cropped, *lacks, width, rate, list(FORMATS.values()).index(str(mode.format))

    return min(fitting, key=cost)


def _enumerate(device: int, request: tuple[int, struct.Struct], *fields: int | bytes) -> Iterator[tuple[Any, ...]]:
    if sys.platform == "linux":
        import fcntl

        number, layout = request
        for index in count():
            try:
                yield layout.unpack(fcntl.ioctl(device, number, layout.pack(index, *fields)))
            except OSError:  # the end of the list
                return
    else:
        raise OSError(errno.ENOSYS, "modes can be listed on Linux only")
