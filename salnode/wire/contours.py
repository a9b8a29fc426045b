"""Contours as msgpack lists of [x, y], written and read by numpy.

A frame has thousands of points, and making a Python float of each would cost more than the rest of the wire.
With 32-bit floats every point has the same eleven bytes' layout, so all can be converted at once.
"""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np
from msgspec import Raw

from salnode.arrays import Floats
from salnode.wire.bodies import decode

_POINT = np.dtype([("pair", "u1"), ("x_mark", "u1"), ("x", ">f4"), ("y_mark", "u1"), ("y", ">f4")])
_MARKS = {"pair": 0x92, "x_mark": 0xCA, "y_mark": 0xCA}  # an array of two; a 32-bit float
_ARRAY = b"\xdd"  # followed by a 32-bit count
_ARRAY_BYTES = 5


def pack_contours(contours: Sequence[Floats]) -> Raw:
    """The msgpack of a list of (n, 2) arrays."""
    pieces = [_ARRAY, len(contours).to_bytes(4, "big")]
    if len(contours):
        xy = np.concatenate(contours)
        points = np.empty(len(xy), _POINT)
        points["x"], points["y"] = xy.T
        for name, mark in _MARKS.items():
            points[name] = mark
        data, size = points.tobytes(), _POINT.itemsize
        for start, end in pairwise(accumulate(map(len, contours), initial=0)):
            pieces += _ARRAY, (end - start).to_bytes(4, "big"), data[start * size : end * size]
    return Raw(b"".join(pieces))


def unpack_contours(packed: Sequence[Raw]) -> list[Floats]:
    """Each packed list of points as a float32 (n, 2) array."""
    lists = [bytes(contour) for contour in packed]
    size = _POINT.itemsize
    if all(data[:1] == _ARRAY and len(data) % size == _ARRAY_BYTES for data in lists):
        points = np.frombuffer(b"".join([data[_ARRAY_BYTES:] for data in lists]), _POINT)
        if all((points[name] == mark).all() for name, mark in _MARKS.items()):
            xy = np.empty((len(points), 2), np.float32)
            xy[:, 0], xy[:, 1] = points["x"], points["y"]
            ends = accumulate((len(data) // size for data in lists), initial=0)
            return [xy[start:end] for start, end in pairwise(ends)]
    # Another msgpack writer is free to choose other widths for the same values.
    with np.errstate(over="ignore"):
        return [np.array(decode(data, list[tuple[float, float]]), np.float32).reshape(-1, 2) for data in lists]
