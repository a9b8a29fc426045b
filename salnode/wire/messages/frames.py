"""Frame messages: `[frame/CAMERA/, header, pixels]`, and then its depth if it has any."""

import math
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct
from msgspec.structs import replace

from salnode.arrays import MAX_PIXELS, Array
from salnode.settings import Calibration
from salnode.wire.messages.bodies import Buffer, check_plain, convert, pack, unpack_map
from salnode.wire.messages.depth import Depth, DepthHeader
from salnode.wire.messages.encodings import COMPRESSED, check_size, compressed_size, raw_step
from salnode.wire.messages.topics import parse_topic, topic

MAX_HEADER_BYTES = 64 << 10
MAX_FRAME_BYTES = 8 * MAX_PIXELS + (16 << 20)
"""The largest part that a socket takes: 16-bit BGRA at the pixel limit, with room for padded rows."""

Quaternion = tuple[float, float, float, float]
"""x, y, z, w."""

_CHANNEL_NAMES = {(): "mono", (1,): "mono", (3,): "bgr", (4,): "bgra"}


class Header(Struct, frozen=True, omit_defaults=True):
    """A frame's description. `step` is the bytes a row of a raw picture."""

    seq: int
    stamp_ns: Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)]
    encoding: str
    width: int | None = None
    height: int | None = None
    step: int | None = None
    is_bigendian: bool | int = False
    meta: dict[str, Any] | None = None
    calibration: Calibration | None = None
    orientation: Quaternion | None = None


class Frame(Struct, frozen=True, eq=False):
    """A checked frame, not yet decoded. The size is the picture's own, also for JPEG and PNG.

    `swapped` says whether red and blue are the other way round than its encoding says, where that is known.
    """

    camera: str
    header: Header
    pixels: Buffer
    width: int
    height: int
    swapped: bool | None = None
    depth: Depth | None = None

    @property
    def nbytes(self) -> int:
        return len(self.pixels) + (len(self.depth.data) if self.depth else 0)

    def with_depth(self, depth: Depth | None) -> Frame:
        """A copy, or `ValueError` if the depth is wrong or does not fit."""
        if depth:
            depth.check(self.width, self.height)
        return replace(self, depth=depth)


class _DepthKey(Struct):
    depth: DepthHeader | None = None


def pack_frame(camera: str, header: Header, pixels: Buffer, depth: Depth | None = None) -> list[Buffer]:
    """The parts of a frame's message."""
    fields = {name: value for name in header.__struct_fields__ if (value := getattr(header, name)) is not None}
    if depth:
        return [topic("frame", camera), pack(fields | {"depth": depth.header}), pixels, depth.data]
    return [topic("frame", camera), pack(fields), pixels]


def unpack_frame(parts: Sequence[Buffer]) -> Frame:
    """Check a message against the protocol and the limits without decoding its picture, or raise `ValueError`."""
    if len(parts) not in (3, 4):
        raise ValueError(f"a frame has 3 parts (topic, header, pixels), or 4 with depth; got {len(parts)}")
    kind, camera = parse_topic(parts[0])
    if kind != "frame":
        raise ValueError(f"a frame's topic is frame/CAMERA/; got {bytes(parts[0][:60])!r}")
    try:
        fields = unpack_map(parts[1], MAX_HEADER_BYTES, "the header")
        frame = describe_frame(camera, _header_of(fields), parts[2])
        if len(parts) == 3 and fields.get("depth") is None:
            return frame
        described = convert(fields, _DepthKey, "the header").depth
        if described is None or len(parts) == 3:
            raise ValueError("a frame has 3 parts, or else both a fourth and its description as `depth` in the header")
        return frame.with_depth(Depth(described, parts[3]))
    except ValueError as error:
        raise ValueError(f"camera {camera!r}: {error}") from None


def describe_frame(camera: str, header: Header, pixels: Buffer) -> Frame:
    """A `Frame`, or `ValueError` if the header does not fit the pixels."""
    if header.encoding in COMPRESSED:
        return Frame(camera, header, pixels, *compressed_size(header.encoding, pixels))
    raw_step(header.encoding, header.width, header.height, header.step, len(pixels))
    return Frame(camera, header, pixels, header.width or 0, header.height or 0)


def raw_encoding(image: Array) -> str:
    """The ROS name for a grey, BGR or BGRA array of 8 or 16 bits; anything else raises, saying what is taken."""
    if not isinstance(image, np.ndarray) or image.dtype.kind != "u" or image.itemsize > 2:
        raise TypeError(f"a frame is a uint8 or uint16 numpy array; got {getattr(image, 'dtype', type(image))}")
    return shape_encoding(image.shape, 8 * image.itemsize)


def shape_encoding(shape: tuple[int, ...], bits: int) -> str:
    """The ROS name for an array of this shape, or `ValueError`."""
    if len(shape) < 2 or shape[2:] not in _CHANNEL_NAMES:
        raise ValueError(f"a frame is (height, width) or (height, width, 1, 3 or 4); got shape {shape}")
    check_size(shape[1], shape[0])
    return f"{_CHANNEL_NAMES[shape[2:]]}{bits}"


def raw_pixels(image: Array) -> memoryview:
    """An array's samples, row by row and little-endian. It may be a view."""
    return np.ascontiguousarray(image, f"<u{image.itemsize}").data.cast("B")


def quaternion(values: Sequence[float]) -> Quaternion:
    """An orientation of any length, or `ValueError`."""
    numbers = [float(value) for value in values]
    if len(numbers) != 4 or not 0 < sum(number * number for number in numbers) < math.inf:
        raise ValueError(f"an orientation is a quaternion (x, y, z, w), finite and not all 0; got {numbers[:8]}")
    return numbers[0], numbers[1], numbers[2], numbers[3]


def _header_of(fields: dict[str, Any]) -> Header:
    check_plain(fields.get("meta"), "meta")
    if isinstance(given := fields.get("calibration"), dict):
        known = {name: given[name] for name in Calibration.__struct_fields__ if given.get(name) is not None}
        fields["calibration"] = None if known.get("k") in ([0] * 9, (0,) * 9) else known  # ROS's "not calibrated"
    header = convert(fields, Header, "the header")
    if header.orientation:
        quaternion(header.orientation)
    return header
