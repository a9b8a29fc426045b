"""The encodings of a frame's pixels, and their sizes, which are checked before anything is decoded."""

import struct
from typing import NamedTuple

from salnode.arrays import MAX_PIXELS
from salnode.wire.messages.bodies import Buffer

COMPRESSED = ("jpeg", "png")
DEPTH = ("16UC1", "32FC1")


class Layout(NamedTuple):
    """A raw encoding. `conversion` names OpenCV's way to BGR; `multiple` is what width and height divide by.

    `chroma_rows` is the length of a second plane, of colour, as a multiple of the first.
    """

    channels: int
    sample_bytes: int = 1
    conversion: str | None = None
    multiple: tuple[int, int] = (1, 1)
    chroma_rows: float = 0

    def rows(self, height: int) -> int:
        """How many rows of bytes hold a picture of this height."""
        return height + int(height * self.chroma_rows)


_EITHER_DEPTH = {
    "mono": (1, None),
    "bgr": (3, None),
    "bgra": (4, None),
    "rgb": (3, "COLOR_RGB2BGR"),
    "rgba": (4, "COLOR_RGBA2BGR"),
    # ROS names a Bayer pattern by its first two rows, and OpenCV by the second and third.
    "bayer_rggb": (1, "COLOR_BayerBG2BGR"),
    "bayer_bggr": (1, "COLOR_BayerRG2BGR"),
    "bayer_gbrg": (1, "COLOR_BayerGR2BGR"),
    "bayer_grbg": (1, "COLOR_BayerGB2BGR"),
}
RAW = {
    **{
        f"{name}{bits}": Layout(channels, bits // 8, conversion)
        for name, (channels, conversion) in _EITHER_DEPTH.items()
        for bits in (8, 16)
    },
    **{f"8UC{channels}": Layout(channels) for channels in (1, 3, 4)},
    **dict.fromkeys(("uyvy", "yuv422"), Layout(2, 1, "COLOR_YUV2BGR_UYVY", (2, 1))),
    **dict.fromkeys(("yuyv", "yuv422_yuy2"), Layout(2, 1, "COLOR_YUV2BGR_YUY2", (2, 1))),
    "nv12": Layout(1, 1, "COLOR_YUV2BGR_NV12", (2, 2), chroma_rows=0.5),
    "nv21": Layout(1, 1, "COLOR_YUV2BGR_NV21", (2, 2), chroma_rows=0.5),
    "nv24": Layout(1, chroma_rows=2),
}

_STARTS = {"jpeg": b"\xff\xd8\xff", "png": b"\x89PNG\r\n\x1a\n"}
_ENDS = {"jpeg": b"\xff\xd9", "png": b"IEND\xaeB`\x82"}
_MAX_PADDING = 4096
_JPEG_FRAME_MARKERS = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_MAX_JPEG_SEGMENTS = 1000


def check_size(width: int, height: int) -> None:
    """Raise `ValueError` for an empty or oversize picture."""
    if width < 1 or height < 1:
        raise ValueError(f"a picture cannot be {width}x{height}")
    if width * height > MAX_PIXELS:
        raise ValueError(f"{width}x{height} is above the limit of {MAX_PIXELS // 10**6} megapixels")


def raw_step(encoding: str, width: int | None, height: int | None, step: int | None, length: int) -> int:
    """The bytes a row of a raw picture of `length` bytes, or `ValueError` if its description does not add up."""
    if encoding in DEPTH:
        raise ValueError(f"the encoding {encoding} is a depth map, not a picture")
    if encoding not in RAW:
        raise ValueError(f"unknown encoding {encoding[:40]!r}; use jpeg, png or a ROS name such as bgr8, rgb8 or mono8")
    if width is None or height is None:
        raise ValueError(f"the encoding {encoding} needs a width and a height")
    check_size(width, height)
    layout = RAW[encoding]
    if width % layout.multiple[0] or height % layout.multiple[1]:
        raise ValueError(f"{encoding} shares colour between pairs of pixels, so it cannot be {width}x{height}")
    row = width * layout.channels * layout.sample_bytes
    step = step or row
    if encoding == "nv24" and length == step * height and step % 3 == 0:
        step //= 3  # ROS asks for step times height bytes, so some drivers count both planes in it
    if step < row:
        raise ValueError(f"a row of {width} {encoding} pixels needs {row} bytes, but the step is {step}")
    if length != (needed := step * layout.rows(height)):
        raise ValueError(f"{width}x{height} {encoding} with a step of {step} needs {needed} bytes; got {length}")
    return step


def compressed_encoding(data: Buffer) -> str | None:
    """`jpeg` or `png`, if `data` starts as such a file does."""
    return next((encoding for encoding, start in _STARTS.items() if data[: len(start)] == start), None)


def is_whole(data: Buffer) -> bool:
    """Whether `data` both starts and ends as a JPEG or PNG file does. Webcams pad theirs with zeros."""
    encoding = compressed_encoding(data)
    return encoding is not None and bytes(data[-_MAX_PADDING:]).rstrip(b"\0").endswith(_ENDS[encoding])


def compressed_size(encoding: str, data: Buffer) -> tuple[int, int]:
    """The checked (width, height) that a JPEG or PNG file declares."""
    try:
        size = _jpeg_size(data) if encoding == "jpeg" else _png_size(data)
    except struct.error:
        size = None
    if size is None:
        raise ValueError(f"the pixels are not a {encoding.upper()} picture")
    check_size(*size)
    return size


def _png_size(data: Buffer) -> tuple[int, int] | None:
    start, width, height = struct.unpack_from(">16sII", data)
    return (width, height) if start == b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" else None


def _jpeg_size(data: Buffer) -> tuple[int, int] | None:
    if data[:2] != b"\xff\xd8":
        return None
    at = 2
    for _ in range(_MAX_JPEG_SEGMENTS):
        lead, marker, length = struct.unpack_from(">BBH", data, at)
        # A decoder gives these markers no length, so it would not arrive at the size that this walk finds.
        if lead != 0xFF or marker < 0xC0 or 0xD0 <= marker <= 0xDA:
            return None
        if marker in _JPEG_FRAME_MARKERS:
            height, width = struct.unpack_from(">HH", data, at + 5)
            return width, height
        at += 1 if marker == 0xFF else 2 + length
    return None
