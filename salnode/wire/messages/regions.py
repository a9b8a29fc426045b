"""Regions as msgpack maps, written by numpy. With fixed-width numbers, every region has the same layout of bytes."""

from functools import lru_cache

import msgspec
import numpy as np
from msgspec import Raw

from salnode.arrays import Bytes, Ints
from salnode.result import RegionTable

_FLOAT, _INT, _LONG_ARRAY, _LONG_MAP = b"\xca", b"\xd2", b"\xdc", b"\xde"
_MAP_OF_FOUR, _ARRAY_OF_FOUR = b"\x84", b"\x94"


def pack_regions(table: RegionTable) -> Raw:
    template, places = _layout(tuple(table.names))
    floats = np.column_stack([table.importance, table.factors, table.areas]).astype(">f4", order="C")
    packed = np.tile(template, (len(floats), 1))
    packed[:, places] = np.hstack([floats.view(np.uint8), table.boxes.astype(">i4").view(np.uint8)])
    return Raw(_LONG_ARRAY + len(packed).to_bytes(2, "big") + packed.tobytes())


@lru_cache(maxsize=64)
def _layout(names: tuple[str, ...]) -> tuple[Bytes, Ints]:
    """A region of zeros; and where the bytes of its importance, factors, area and box are."""
    key = msgspec.msgpack.encode
    factors = [key(name) + _FLOAT for name in names]
    before_numbers = [_MAP_OF_FOUR + key("importance") + _FLOAT, *factors, key("area") + _FLOAT]
    before_numbers[1] = key("factors") + _LONG_MAP + len(names).to_bytes(2, "big") + before_numbers[1]
    template, places = b"", list[int]()
    for before in (*before_numbers, key("box") + _ARRAY_OF_FOUR + _INT, _INT, _INT, _INT):
        template += before + bytes(4)
        places += range(len(template) - 4, len(template))
    return np.frombuffer(template, np.uint8), np.array(places, np.int32)
