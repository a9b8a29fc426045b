"""Between a frame's bytes and its picture. The only part of the wire that needs OpenCV."""

import cv2
import numpy as np

from salnode.arrays import Array
from salnode.vision.image import as_bgr
from salnode.wire.messages.bodies import Buffer
from salnode.wire.messages.encodings import COMPRESSED, RAW, raw_step
from salnode.wire.messages.frames import Frame

_REDUCTIONS = {8: cv2.IMREAD_REDUCED_COLOR_8, 4: cv2.IMREAD_REDUCED_COLOR_4, 2: cv2.IMREAD_REDUCED_COLOR_2}
# From Y, U, V and 1, in the limited range that OpenCV takes the other YUV encodings to have.
_BT601_TO_BGR = np.array([[1.164, 2.018, 0, -276.9], [1.164, -0.391, -0.813, 135.5], [1.164, 0, 1.596, -222.9]])


def decode_frame(frame: Frame, at_least: tuple[int, int] | None = None) -> Array:
    """A frame's picture as the pipeline takes it, or `ValueError`. It may be a read-only view of the message.

    Given `at_least` (width, height), a JPEG is decoded at the smallest fraction of its size that is no smaller.
    EXIF rotation is ignored, since coordinates refer to the rows as they arrived.
    """
    image = _decode(frame, at_least)
    return cv2.cvtColor(image, cv2.COLOR_RGB2BGR) if frame.swapped and image.ndim == 3 else image


def _decode(frame: Frame, at_least: tuple[int, int] | None) -> Array:
    header = frame.header
    if header.encoding not in COMPRESSED:
        return decode_raw(frame.pixels, header.encoding, frame.width, frame.height, header.step, header.is_bigendian)
    flags = cv2.IMREAD_UNCHANGED
    if header.encoding == "jpeg":
        width, height = at_least or (frame.width, frame.height)
        spare = min(frame.width // width, frame.height // height)
        reduction = next((flag for factor, flag in _REDUCTIONS.items() if factor <= spare), cv2.IMREAD_COLOR)
        flags = reduction | cv2.IMREAD_IGNORE_ORIENTATION
    try:
        image = cv2.imdecode(np.frombuffer(frame.pixels, np.uint8), flags)
    except cv2.error:
        image = None
    if image is None:
        raise ValueError(f"the {header.encoding.upper()} picture cannot be decoded")
    return image


def decode_raw(
    data: Buffer | Array, encoding: str, width: int, height: int, step: int | None = None, big_endian: int = False
) -> Array:
    """The bytes of a ROS image as grey, BGR or BGRA of 8 or 16 bits, or `ValueError`. It may be a view of `data`."""
    flat = np.frombuffer(data, np.uint8)
    step = raw_step(encoding, width, height, step, len(flat))
    if encoding == "nv24":
        luma = flat[: step * height].reshape(height, step)[:, :width]
        chroma = flat[step * height :].reshape(height, step, 2)[:, :width]
        return cv2.transform(np.dstack([luma, chroma]), _BT601_TO_BGR)
    layout = RAW[encoding]
    image: Array = flat.reshape(-1, step)[:, : width * layout.channels * layout.sample_bytes]
    if layout.sample_bytes == 2:
        image = image.view(">u2" if big_endian else "<u2").astype(np.uint16)
    if layout.channels > 1:
        image = image.reshape(height, width, layout.channels)
    return cv2.cvtColor(image, getattr(cv2, layout.conversion)) if layout.conversion else image


def compress(image: Array, encoding: str = "jpeg", quality: int = 90) -> bytes:
    """A picture as a JPEG or PNG file."""
    if encoding == "jpeg":
        done, data = cv2.imencode(".jpg", as_bgr(image), [cv2.IMWRITE_JPEG_QUALITY, quality])
    else:
        done, data = cv2.imencode(".png", image.astype(image.dtype.newbyteorder("="), copy=False))
    if not done:
        raise ValueError(f"a {image.shape[1]}x{image.shape[0]} picture cannot be encoded as {encoding.upper()}")
    return data.tobytes()
