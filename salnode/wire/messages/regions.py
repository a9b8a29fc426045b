"""Regions as msgpack maps, written by numpy. With fixed-width numbers, every region has the same layout of bytes."""

from functools import lru_cache

import msgspec
import numpy as np
from msgspec import Raw

from salnode.result import RegionTable

_FLOAT, _INT, _LONG_ARRAY, _LONG_MAP = b"\xca", b"\xd2", b"\xdc", b"\xde"
_MAP_OF_FOUR, _ARRAY_OF_FOUR = b"\x84", b"\x94"
_ARRAY_BYTES = 3


def pack_regions(table: RegionTable) -> Raw:
    template, places, numbers = _layout(tuple(table.names))
    columns = table.importance[:, None], table.factors, table.areas[:, None], table.boxes
    packed = bytearray(_LONG_ARRAY + len(table.areas).to_bytes(2, "big") + template * len(table.areas))
    np.frombuffer(packed, places, offset=_ARRAY_BYTES)[:] = np.frombuffer(np.concatenate(columns, axis=1), numbers)
    return Raw(packed)


@lru_cache(maxsize=64)
def _layout(names: tuple[str, ...]) -> tuple[bytes, np.dtype[np.void], np.dtype[np.void]]:
    """A region of zeros; where its importance, factors, area and box are in that; and the same as a row of floats."""
    key = msgspec.msgpack.encode
    factors = [key(name) + _FLOAT for name in names]
    before_numbers = [_MAP_OF_FOUR + key("importance") + _FLOAT, *factors, key("area") + _FLOAT]
    before_numbers[1] = key("factors") + _LONG_MAP + len(names).to_bytes(2, "big") + before_numbers[1]
    template, offsets, formats = b"", [], []
    for before in (*before_numbers, key("box") + _ARRAY_OF_FOUR + _INT, _INT, _INT, _INT):
        template += before + bytes(4)
        offsets.append(len(template) - 4)
        formats.append(">i4" if before.endswith(_INT) else ">f4")
    fields = list(map(str, offsets))
    places = np.dtype({"names": fields, "formats": formats, "offsets": offsets})
    return template, places, np.dtype([(field, np.float64) for field in fields])
