"""The first part of each message: what it holds, and for which camera."""

from collections.abc import Iterable
from urllib.parse import unquote_to_bytes

STATUS = b"status/"
MAX_NAME_BYTES = 1024
PARTS = {"path": "focus", "regions": "regions", "contours": "contours", "preview": "preview", "crops": "crops"}
"""The parts of a result, and the kind of topic that carries each."""


def topic(kind: str, camera: str) -> bytes:
    """`KIND/CAMERA/`."""
    if not isinstance(camera, str):
        raise TypeError(f"a camera's name must be text; got {type(camera).__name__}")
    name = camera.encode()
    if len(name) > MAX_NAME_BYTES:
        raise ValueError(f"a camera's name may have {MAX_NAME_BYTES} bytes; got {len(name)}")
    return b"%b/%b/" % (kind.encode(), name.replace(b"%", b"%25").replace(b"/", b"%2F"))


def prefixes(kinds: Iterable[str], cameras: Iterable[str] = ()) -> list[bytes]:
    """What to subscribe to for these kinds of topic from these cameras, or from all if none is named."""
    names = list(cameras)
    if not names:
        return [f"{kind}/".encode() for kind in kinds]
    return [topic(kind, name) for kind in kinds for name in names]


def parse_topic(data: bytes | memoryview) -> tuple[str, str]:
    """The kind and the camera of `KIND/CAMERA/`, or `ValueError`."""
    pieces = bytes(data[: 4 * MAX_NAME_BYTES]).split(b"/")
    if len(data) > 4 * MAX_NAME_BYTES or len(pieces) != 3 or pieces[2]:
        raise ValueError(f"the topic {bytes(data[:60])!r} is not KIND/CAMERA/")
    name = unquote_to_bytes(pieces[1])
    if len(name) > MAX_NAME_BYTES:
        raise ValueError(f"a camera's name may have {MAX_NAME_BYTES} bytes; got {len(name)}")
    try:
        return pieces[0].decode(), name.decode()
    except UnicodeDecodeError:
        raise ValueError(f"the topic {bytes(data[:60])!r} is not UTF-8") from None
