"""Contours as msgpack lists of [x, y], written and read by numpy.

A frame has thousands of points, and making a Python float of each would cost more than the rest of the wire.
With 32-bit floats every point has the same eleven bytes' layout, so all can be converted at once.
"""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np
from msgspec import Raw

from salnode.arrays import Array, Floats
from salnode.result import ContourTable
from salnode.wire.messages.bodies import decode

_POINT = b"\x92\xca....\xca...."  # an array of two 32-bit floats
_MARKS = (0, 1, 6)
_ARRAY = b"\xdd"  # followed by a 32-bit count
_HEAD = np.dtype([("mark", "u1"), ("count", ">u4")])
_ARRAY_BYTES = _HEAD.itemsize


def _numbers(points: bytes | bytearray) -> Array:
    """The x and y within packed points, as an (n, 2) view."""
    return np.ndarray((len(points) // len(_POINT), 2), ">f4", points, 2, (len(_POINT), 5))


def pack_contours(contours: Sequence[Floats] | ContourTable) -> Raw:
    """The msgpack of a list of (n, 2) arrays."""
    if not isinstance(contours, ContourTable):
        starts = np.cumsum([0, *map(len, contours)], dtype=np.int32)
        contours = ContourTable(np.concatenate([np.zeros((0, 2), np.float32), *contours]), starts)
    count, size, starts = len(contours.points), len(_POINT), contours.starts
    points, lengths = bytearray(_POINT) * count, starts[1:] - starts[:-1]
    if count:
        numbers = _numbers(points)
        numbers[:, 0], numbers[:, 1] = contours.points[:, 0], contours.points[:, 1]
    heads = np.empty(len(starts), _HEAD)  # the whole list's, and then each contour's
    heads["mark"], heads["count"][0], heads["count"][1:] = _ARRAY[0], len(lengths), lengths
    packed, places = bytearray(heads.nbytes + len(points)), np.arange(0, heads.nbytes, _ARRAY_BYTES)
    _scatter(
        packed, np.arange(_ARRAY_BYTES, _ARRAY_BYTES + len(points), size) + places[1:].repeat(lengths), points, size
    )
    places[1:] += size * starts[:-1]
    _scatter(packed, places, heads.tobytes(), _ARRAY_BYTES)
    return Raw(packed)


def _scatter(packed: bytearray, places: Array, items: bytes | bytearray, size: int) -> None:
    """Copy items of this size to their places."""
    np.ndarray(max(len(packed) - size + 1, 0), f"V{size}", packed, 0, (1,))[places] = np.frombuffer(items, f"V{size}")


def unpack_contours(packed: Sequence[Raw]) -> list[Floats]:
    """Each packed list of points as a float32 (n, 2) array."""
    lists, size = list(map(bytes, packed)), len(_POINT)
    points = b"".join([data[_ARRAY_BYTES:] for data in lists])
    if (
        points
        and all(data[:1] == _ARRAY and len(data) % size == _ARRAY_BYTES for data in lists)
        and all(points[mark::size].count(_POINT[mark]) * size == len(points) for mark in _MARKS)
    ):
        xy = _numbers(points).astype(np.float32)
        return [xy[start:end] for start, end in pairwise(accumulate([len(data) // size for data in lists], initial=0))]
    # Another msgpack writer is free to choose other widths for the same values.
    with np.errstate(over="ignore"):
        return [np.array(decode(data, list[tuple[float, float]]), np.float32).reshape(-1, 2) for data in lists]
