"""ROS's messages of images, video and calibration, in either ROS's spelling."""

import re
from pathlib import PurePosixPath
from typing import Any

import cv2
from msgspec.structs import replace

from salnode.arrays import Array
from salnode.settings import Calibration, checked
from salnode.wire.messages.encodings import DEPTH
from salnode.wire.messages.frames import Frame, Header, describe_frame, raw_encoding, raw_pixels
from salnode.wire.messages.pixels import decode_frame, decode_raw

VIDEO_DEFINITIONS = {
    "ffmpeg_image_transport_msgs/msg/FFMPEGPacket": (
        "std_msgs/Header header\nint32 width\nint32 height\nstring encoding\nuint64 pts\nuint8 flags\n"
        "bool is_bigendian\nuint8[] data"
    ),
    "foxglove_msgs/msg/CompressedVideo": (
        "builtin_interfaces/Time timestamp\nstring frame_id\nuint8[] data\nstring format"
    ),
}
"""For bags that do not hold their own."""

# A message names its codec, or the encoder that was used.
_DECODERS = {r"[hx]\.?264": "h264", r"[hx]\.?265|hevc": "hevc", "av1": "libdav1d", "vp9": "vp9"}


def decoder_name(message: Any) -> str | None:
    """FFmpeg's decoder for a message, or `None` if it holds a picture."""
    said = (message.format if hasattr(message, "format") else message.encoding).lower()
    return next((name for pattern, name in _DECODERS.items() if re.search(pattern, said)), None)


def is_depth(topic: str, message: Any) -> bool:
    """Whether an image holds distances."""
    said: str = message.format if hasattr(message, "format") else message.encoding
    encoding = said.partition(";")[0]
    return encoding in DEPTH or "compressedDepth" in said or (encoding == "mono16" and "depth" in topic.lower())


def picture_of(topic: str, message: Any, header: Header) -> Frame | Array:
    """An image under `header`, whose encoding and size are filled in. It is decoded only if a node could not be."""
    data = memoryview(message.data)
    if not hasattr(message, "format"):
        layout = {name: getattr(message, name) for name in ("encoding", "width", "height", "step", "is_bigendian")}
        return describe_frame(topic, replace(header, **layout), data)
    codec = {b"\xff\xd8": "jpeg", b"\x89P": "png"}.get(bytes(data[:2]))
    if codec is None:
        raise ValueError(f"the format {message.format!r} is neither JPEG nor PNG")
    frame = describe_frame(topic, replace(header, encoding=codec), data)
    # "rgb8; jpeg compressed bgr8": the camera's own encoding, and last the one that the codec was given.
    original, _, compression = message.format.partition(";")
    given = compression.partition("compressed")[2].strip()
    if given.startswith("rgb"):
        return cv2.cvtColor(decode_frame(frame), cv2.COLOR_RGB2BGR)
    if original.startswith("bayer") and not given.startswith("bgr"):
        mosaic = decode_frame(frame)
        mosaic = mosaic if mosaic.ndim == 2 else mosaic[..., 0]
        pattern = f"{original.rstrip('0123456789')}{8 * mosaic.itemsize}"
        return decode_raw(mosaic.tobytes(), pattern, frame.width, frame.height)
    return frame


def frame_of(topic: str, message: Any, header: Header) -> Frame:
    """`picture_of`, ready to send."""
    picture = picture_of(topic, message, header)
    if isinstance(picture, Frame):
        return picture
    decoded = replace(header, encoding=raw_encoding(picture), width=picture.shape[1], height=picture.shape[0])
    return describe_frame(topic, decoded, raw_pixels(picture))


def info_topic(topic: str) -> str:
    """By ROS's convention, `camera_info` is beside the image topic, to which a transport may add its name."""
    image = re.sub(r"/(compressed(_video)?|ffmpeg|foxglove|h26[45])$", "", topic)
    return str(PurePosixPath(image).parent / "camera_info")


def calibration_of(topic: str, info: Any) -> Calibration | None:
    """What a CameraInfo says of the pictures on `topic`; `None` if it is blank, `ValueError` if it is unusable."""
    k, d, p = ((getattr(info, name) if hasattr(info, name) else getattr(info, name.upper())).tolist() for name in "kdp")
    if k[0] == 0:
        return None
    model = info.distortion_model
    if "image_rect" in topic and p[0] != 0:  # already undistorted, onto the projection matrix
        k, d, model = [*p[0:3], *p[4:7], *p[8:11]], [], "plumb_bob"
    if not any(d) and model != "equidistant":
        d, model = [], "plumb_bob"
    k[2] -= info.roi.x_offset
    k[5] -= info.roi.y_offset
    width, height = info.roi.width or info.width, info.roi.height or info.height
    across, down = info.binning_x or 1, info.binning_y or 1
    if across != down:  # the pictures then have another aspect than the sensor
        k[:6] = [k[0] / across, k[1] / across, (k[2] + 0.5) / across - 0.5, 0, k[4] / down, (k[5] + 0.5) / down - 0.5]
        width, height = width // across, height // down
    return checked({"width": width, "height": height, "k": k, "d": d, "model": model}, Calibration)
