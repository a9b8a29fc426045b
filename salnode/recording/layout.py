"""How wire messages lie in an MCAP file, as docs/recording.md describes."""

from pathlib import Path

import msgspec
from msgspec import Raw, Struct

from salnode.wire.messages.bodies import Buffer, decode

PROFILE = "salnode"
FORMAT_VERSION = 1
ENCODING = "msgpack"

_MAGIC = b"\x89MCAP0\r\n"
_PROFILE_AT = len(_MAGIC) + 1 + 8  # after the first record's kind and length


class _StoredFrame(Struct, omit_defaults=True):
    header: Raw
    pixels: memoryview
    depth: memoryview | None = None


def is_recording(path: Path) -> bool:
    """Whether a file is one of ours, whatever its name. ROS 2 writes MCAP too."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(64)
    return start.startswith(_MAGIC) and start.startswith(
        len(PROFILE).to_bytes(4, "little") + PROFILE.encode(), _PROFILE_AT
    )


def to_stored(parts: list[Buffer]) -> bytes:
    """A wire message, less its topic, as one msgpack map."""
    if len(parts) == 2:
        return bytes(parts[1])
    return msgspec.msgpack.encode(_StoredFrame(Raw(bytes(parts[1])), *(memoryview(part) for part in parts[2:])))


def from_stored(topic: bytes, data: bytes) -> list[Buffer]:
    """The wire message that `to_stored` was given, or `ValueError`."""
    if not topic.startswith(b"frame/"):
        return [topic, data]
    frame = decode(data, _StoredFrame)
    return [topic, bytes(frame.header), frame.pixels, *([] if frame.depth is None else [frame.depth])]
