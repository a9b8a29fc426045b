"""A result as one body for each part, and events as a body each."""

from collections.abc import Iterable
from typing import Any, Literal

import numpy as np
from msgspec import Raw, Struct
from msgspec.structs import asdict

from salnode.arrays import Bytes
from salnode.result import Box, Crop, Event, EventKind, Fixation, Region, Result
from salnode.wire.messages.bodies import Buffer, decode, pack
from salnode.wire.messages.contours import pack_contours, unpack_contours


class FrameKey(Struct, frozen=True):
    """What the bodies of one frame have in common. `serial` tells apart frames whose sender repeats its numbers."""

    v: Literal[1]
    camera: str
    seq: int
    stamp_ns: int
    serial: int = 0


class _Picture(Struct):
    width: int
    height: int
    data: bytes

    def array(self, *channels: int) -> Bytes:
        return np.frombuffer(self.data, np.uint8).reshape(self.height, self.width, *channels).copy()


class _Crop(_Picture):
    id: int
    box: Box


class _Body(Struct):
    """The keys of every part. Those that a body lacks stay `None`."""

    v: Literal[1]
    camera: str
    seq: int
    stamp_ns: int
    width: int
    height: int
    meta: dict[str, Any] | None = None
    path: list[Fixation] | None = None
    gaze: Fixation | None = None
    scene_change: bool | None = None
    regions: list[Region] | None = None
    labels: _Picture | None = None
    contours: list[Raw] | None = None
    jpeg: bytes | None = None
    crops: list[_Crop] | None = None


class _EventBody(FrameKey, frozen=True, kw_only=True):
    kind: EventKind
    fixation: Fixation | None = None


def pack_part(part: str, result: Result, serial: int = 0) -> bytes:
    """The body of one of `topics.PARTS`."""
    common = {
        "camera": result.camera,
        "seq": result.seq,
        "stamp_ns": result.stamp_ns,
        "width": result.width,
        "height": result.height,
        "serial": serial,
        "meta": result.meta,
    }
    return pack(common | _own_keys(part, result))


def _own_keys(part: str, result: Result) -> dict[str, Any]:
    match part:
        case "path":
            return {"path": result.path, "gaze": result.gaze, "scene_change": result.scene_change}
        case "regions":
            return {"regions": result.regions, "labels": _picture(result.labels)}
        case "contours":
            return {"contours": pack_contours(result.contours)}
        case "preview":
            return {"jpeg": result.preview}
        case "crops":
            return {"crops": [{"id": crop.id, "box": crop.box, **_picture(crop.image)} for crop in result.crops]}
    raise ValueError(f"a result has no part called {part!r}")


def _picture(image: Bytes) -> dict[str, Any]:
    return {"width": image.shape[1], "height": image.shape[0], "data": image.tobytes()}


def frame_key(body: Buffer) -> FrameKey:
    """Which frame a body belongs to, read without building the rest."""
    return decode(body, FrameKey)


def unpack_result(bodies: Iterable[Buffer], events: Iterable[Event] = ()) -> Result:
    """Join one or more bodies of the same frame, or raise `ValueError`."""
    fields: dict[str, Any] = {"events": list(events)}
    for body in bodies:
        fields |= {name: value for name, value in asdict(decode(body, _Body)).items() if value is not None}
    del fields["v"]
    fields["preview"] = fields.pop("jpeg", None)
    if "labels" in fields:
        fields["labels"] = fields["labels"].array()
    if "contours" in fields:
        fields["contours"] = unpack_contours(fields["contours"])
    if "crops" in fields:
        fields["crops"] = [Crop(crop.id, crop.box, crop.array(3)) for crop in fields["crops"]]
    return Result(**fields)


def pack_event(event: Event, width: int, height: int) -> bytes:
    """The body of an event at a frame of this size."""
    return pack({**asdict(event), "width": width, "height": height})


def unpack_event(body: Buffer) -> Event:
    """An event, or `ValueError`."""
    sent = decode(body, _EventBody)
    return Event(sent.kind, sent.camera, sent.seq, sent.stamp_ns, sent.fixation)
