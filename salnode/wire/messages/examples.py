"""The example picture of a `look_for` request: a JPEG or PNG file."""

import cv2

from salnode.arrays import Array, Bytes
from salnode.vision.image import as_bgr, check_image
from salnode.wire.messages.encodings import compressed_encoding
from salnode.wire.messages.frames import Header, describe_frame
from salnode.wire.messages.pixels import compress, decode_frame

MAX_SIDE = 512
"""More than a search can use, and little enough for any such PNG to fit in a request."""


def pack_example(image: Array) -> bytes:
    """From any picture that a pipeline takes."""
    check_image(image)
    return compress(_small(image), "png")


def unpack_example(data: bytes) -> Bytes:
    """As BGR, or `ValueError`."""
    if (encoding := compressed_encoding(data)) is None:
        raise ValueError("the example `image` must be a JPEG or PNG file")
    return _small(decode_frame(describe_frame("", Header(0, 0, encoding), data), (MAX_SIDE, MAX_SIDE)))


def _small(image: Array) -> Bytes:
    image, scale = as_bgr(image), min(1, MAX_SIDE / max(image.shape[:2]))
    width, height = (max(1, round(side * scale)) for side in image.shape[1::-1])
    return as_bgr(cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA))
