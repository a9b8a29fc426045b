"""The picture that a viewer draws results on."""

import math
from collections.abc import Callable

from salnode.arrays import Array
from salnode.vision.image import as_bgr
from salnode.vision.shrink import shrink
from salnode.wire.messages.frames import Frame
from salnode.wire.messages.pixels import compress, decode_frame

MAX_SIDE = 1280
MAX_FORWARDED_BYTES = 400_000
QUALITY = 80


def make_preview(frame: Frame, decoded: Array, to_bgr: Callable[[Array], Array] = as_bgr) -> bytes:
    """The frame as a JPEG of at most `MAX_SIDE` pixels a side. `decoded` is its picture, perhaps reduced.

    `to_bgr` brings it to 8 bits, on the camera's scale.
    """
    # A power of two, at which a JPEG can be decoded directly.
    factor = 1 << (math.ceil(max(frame.width, frame.height) / MAX_SIDE) - 1).bit_length()
    if (
        frame.header.encoding == "jpeg"
        and not frame.swapped
        and factor == 1
        and len(frame.pixels) <= MAX_FORWARDED_BYTES
    ):
        jpeg = bytes(frame.pixels)
        if b"Exif\0\0" not in jpeg:  # a browser would turn the picture away from its results
            return jpeg
    size = max(1, frame.width // factor), max(1, frame.height // factor)
    if decoded.shape[1] < size[0] or decoded.shape[0] < size[1]:
        decoded = decode_frame(frame, size)
    if decoded.itemsize == 2:
        decoded = to_bgr(decoded)
    if decoded.shape[1::-1] != size:
        decoded = shrink(as_bgr(decoded), size)
    return compress(decoded, "jpeg", QUALITY)
