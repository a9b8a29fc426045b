"""A result as one body for each part."""

from collections.abc import Iterable
from typing import Any, Literal

import numpy as np
from msgspec import Raw, Struct, defstruct
from msgspec.structs import asdict
from msgspec.structs import fields as fields_of

from salnode.arrays import Bytes
from salnode.result import Box, Crop, Event, Region, RegionTable, Result
from salnode.wire.messages.bodies import Buffer, decode, pack
from salnode.wire.messages.contours import pack_contours, unpack_contours
from salnode.wire.messages.regions import pack_regions

FRAME_FIELDS = ("camera", "seq", "stamp_ns", "width", "height", "meta")
"""The fields of a `Result` that every part repeats."""
_BULKY = {"regions": ("regions", "labels"), "contours": ("contours",), "preview": ("preview",), "crops": ("crops",)}
_ELSEWHERE = {*FRAME_FIELDS, "events", *(name for names in _BULKY.values() for name in names)}
PART_FIELDS = {"path": tuple(name for name in Result.__struct_fields__ if name not in _ELSEWHERE), **_BULKY}
"""The fields that each part carries. `path` has all that no other part has."""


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


class _BulkyBody(Struct):
    """The keys of every part but `path`. Those that a body lacks stay `None`."""

    v: Literal[1]
    camera: str
    seq: int
    stamp_ns: int
    width: int
    height: int
    meta: dict[str, Any] | None = None
    regions: list[Region] | None = None
    labels: _Picture | None = None
    contours: list[Raw] | None = None
    jpeg: bytes | None = None
    crops: list[_Crop] | None = None


_PATH_KEYS = [(one.name, one.type | None, None) for one in fields_of(Result) if one.name in PART_FIELDS["path"]]
_Body = defstruct("_Body", _PATH_KEYS, bases=(_BulkyBody,))


def pack_part(part: str, result: Result, serial: int = 0) -> bytes:
    """The body of one of `topics.PARTS`."""
    common = {name: getattr(result, name) for name in FRAME_FIELDS}
    return pack(common | {"serial": serial} | _own_keys(part, result))


def _own_keys(part: str, result: Result) -> dict[str, Any]:
    match part:
        case "path":
            return {name: getattr(result, name) for name in PART_FIELDS["path"]}
        case "regions":
            regions = asdict(result)["regions"]  # a table, unless this result came over the wire
            regions = pack_regions(regions) if isinstance(regions, RegionTable) else regions
            return {"regions": regions, "labels": _picture(result.labels)}
        case "contours":
            return {"contours": pack_contours(asdict(result)["contours"])}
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
