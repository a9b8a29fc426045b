"""The messages of other senders (imagezmq, NetGear and bare pictures), as checked frames."""

import json
import time
from collections.abc import Callable, Sequence
from typing import Any

from msgspec.structs import replace

from salnode.system.bounded_dict import BoundedDict
from salnode.wire.messages.bodies import Buffer, check_plain, convert, pack
from salnode.wire.messages.encodings import compressed_encoding, is_whole
from salnode.wire.messages.frames import (
    MAX_FRAME_BYTES,
    MAX_HEADER_BYTES,
    Frame,
    Header,
    describe_frame,
    shape_encoding,
    unpack_frame,
)
from salnode.wire.messages.inputs import FORMATS, Input
from salnode.wire.messages.topics import PARTS, STATUS, topic

MAX_COUNTED = 4096
_SAMPLE_BITS = {"uint8": 8, "uint16": 16, ">u2": 16}
_BLUE_FIRST = ("jpeg", "png", "bgr", "8UC")
_NODE_TOPICS = (STATUS, *(f"{kind}/".encode() for kind in (*PARTS.values(), "events", "history")))


class Reader:
    """Reads one input's messages. Each that is bad goes to `on_bad` with its cause."""

    def __init__(self, source: Input, on_bad: Callable[[str], None]) -> None:
        self._source, self._on_bad = source, on_bad
        self._default_name = source.endpoint.address.partition("://")[2]
        self._next_seq: BoundedDict[str, int] = BoundedDict(MAX_COUNTED)
        self._pieces = bytearray()
        readers = {"salnode": unpack_frame, "imagezmq": self._imagezmq, "netgear": self._netgear, "bare": self._bare}
        self._read: Callable[[Sequence[Buffer]], Frame | None] = readers[source.format.family]

    def read(self, parts: Sequence[Buffer]) -> Frame | None:
        """The frame, not yet decoded; `None` for a bad message, a piece of a picture or a sender's end of stream."""
        try:
            frame = self._read(parts)
        except ValueError as error:
            self._on_bad(f"{error}{self._advice(parts)}")
            return None
        if frame and self._source.name is not None:
            frame = replace(frame, camera=self._source.name)
        # A header that says RGB, and a JPEG that NetGear knew to be RGB, are right as they are.
        if frame and self._source.rgb and frame.swapped is None and frame.header.encoding.startswith(_BLUE_FIRST):
            frame = replace(frame, swapped=True)
        return frame

    def _imagezmq(self, parts: Sequence[Buffer]) -> Frame:
        fields = _json_header(parts, "msg")
        said = fields["msg"]
        name = said if isinstance(said, str) else json.dumps(said, ensure_ascii=False)
        meta = None if isinstance(said, str) and self._source.name is None else _meta("msg", said)
        return self._frame(name, parts, fields if "dtype" in fields or "shape" in fields else None, meta)

    def _netgear(self, parts: Sequence[Buffer]) -> Frame | None:
        fields = _json_header(parts, "terminate_flag")
        if fields["terminate_flag"] is True:
            return None
        compression = fields.get("compression")
        meta = None if fields.get("message") is None else _meta("message", fields["message"])
        frame = self._frame(self._default_name, parts, None if compression else fields, meta)
        knows_order = isinstance(compression, dict) and "RGB" in str(compression.get("colorspace"))
        return replace(frame, swapped=False) if knows_order else frame

    def _bare(self, parts: Sequence[Buffer]) -> Frame | None:
        """FFmpeg cuts a large picture into several messages, so they are joined until it ends."""
        if len(parts) != 1:
            raise ValueError(f"a bare picture has 1 part; got {len(parts)}")
        piece = parts[0]
        if compressed_encoding(piece):
            if self._pieces:
                self._on_bad(f"a picture was cut short at {len(self._pieces)} bytes, or has data after its end")
                self._pieces.clear()
            if is_whole(piece):
                return self._frame(self._default_name, parts)
        elif not self._pieces or looks_like(parts):
            raise ValueError("the message is not the start of a JPEG or PNG picture")
        if len(self._pieces) + len(piece) > MAX_FRAME_BYTES:
            self._pieces.clear()
            raise ValueError(f"a picture's pieces passed the limit of {MAX_FRAME_BYTES >> 20} MiB")
        self._pieces += piece
        if not is_whole(memoryview(self._pieces)):
            return None
        picture, self._pieces = memoryview(self._pieces), bytearray()
        return self._frame(self._default_name, [picture])

    def _frame(
        self,
        name: str,
        parts: Sequence[Buffer],
        array: dict[str, Any] | None = None,
        meta: dict[str, Any] | None = None,
    ) -> Frame:
        """The last part is an `array` of this dtype and shape, or else a file. It is numbered and stamped here."""
        name = name if self._source.name is None else self._source.name
        topic("frame", name)
        try:
            layout = _array_layout(array) if array else {"encoding": compressed_encoding(parts[-1]) or "jpeg"}
            seq = self._next_seq.get(name, 0)
            header = convert({"seq": seq, "stamp_ns": time.time_ns(), "meta": meta, **layout}, Header, "the shape")
            frame = describe_frame(name, header, parts[-1])
        except ValueError as error:
            raise ValueError(f"camera {name!r}: {error}") from None
        self._next_seq.pop(name, None)  # the camera heard longest ago is the one to forget
        self._next_seq[name] = seq + 1
        return frame

    def _advice(self, parts: Sequence[Buffer]) -> str:
        family, ours = looks_like(parts), self._source.format
        if family in (None, ours.family):
            return ""
        for name, other in FORMATS.items():
            if (other.family, other.socket) == (family, ours.socket):
                return f"; it looks like {family}, which needs --input-format {name}"
        return f"; it looks like {family}, which this input does not take"


def looks_like(parts: Sequence[Buffer]) -> str | None:
    """Which sender a message seems to come from."""
    start = bytes(parts[0][:MAX_HEADER_BYTES]) if parts else b""
    if start.startswith(b"frame/"):
        return "salnode"
    if start.startswith(_NODE_TOPICS):
        return "a node's output"
    if start.startswith(b"{"):
        return "netgear" if b'"terminate_flag"' in start else "imagezmq" if b'"msg"' in start else None
    if len(parts) == 1 and compressed_encoding(start):
        return "bare"
    return "msgpack-numpy" if any(b"\xc4\x02nd\xc3" in bytes(part[:256]) for part in parts[:3]) else None


def _json_header(parts: Sequence[Buffer], key: str) -> dict[str, Any]:
    if not parts or len(parts[0]) > MAX_HEADER_BYTES:
        raise ValueError(f"the first part is not a JSON header of at most {MAX_HEADER_BYTES >> 10} KiB")
    try:
        fields = json.loads(str(parts[0], "utf-8"))  # as the senders write it, NaN included
    except ValueError, RecursionError:
        raise ValueError("the first part is not JSON") from None
    if not isinstance(fields, dict) or key not in fields:
        raise ValueError(f"the header has no `{key}`")
    if len(parts) != 2 and fields.get("terminate_flag") is not True:
        raise ValueError(f"a frame has 2 parts (header, pixels); got {len(parts)}")
    check_plain(fields, "the header")
    return fields


def _array_layout(fields: dict[str, Any]) -> dict[str, Any]:
    dtype, shape = fields.get("dtype"), fields.get("shape")
    if not isinstance(dtype, str) or dtype not in _SAMPLE_BITS:
        raise ValueError(f"a frame's dtype is uint8 or uint16; got {dtype!r:.40}")
    if not isinstance(shape, list) or not all(type(side) is int for side in shape):
        raise ValueError(f"a frame's shape is a list of whole numbers; got {shape!r:.40}")
    encoding = shape_encoding(tuple(shape), _SAMPLE_BITS[dtype])
    return {"encoding": encoding, "height": shape[0], "width": shape[1], "is_bigendian": dtype == ">u2"}


def _meta(key: str, value: Any) -> dict[str, Any]:
    try:
        pack({key: value})
    except OverflowError, UnicodeEncodeError:  # JSON has numbers and text that msgpack has not
        value = json.dumps(value)
    return {key: value}
