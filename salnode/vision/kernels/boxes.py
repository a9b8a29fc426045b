"""Boxes as left, top, right and bottom edges."""

from typing import Any

from salnode.arrays import Array
from salnode.vision.kernels import f32, inlined, kernel


@inlined
def box_area(box: Any) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])  # type: ignore[no-any-return]


@inlined
def shared_area(one: Any, other: Any) -> float:
    across, down = min(one[2], other[2]) - max(one[0], other[0]), min(one[3], other[3]) - max(one[1], other[1])
    return max(across, f32(0)) * max(down, f32(0))


@inlined
def iou(one: Any, other: Any) -> float:
    """Intersection over union."""
    shared = shared_area(one, other)
    return shared / max(box_area(one) + box_area(other) - shared, f32(1e-20))


@inlined
def holds(box: Any, point: complex) -> bool:
    """Whether the middle of the pixel at x + iy is in the box."""
    return box[0] <= point.real + 0.5 <= box[2] and box[1] <= point.imag + 0.5 <= box[3]  # type: ignore[no-any-return]


@inlined
def is_cut(box: Any, height: int, width: int) -> bool:
    """Whether it reaches the edge of a frame of this size."""
    return min(box[0], box[1], width - box[2], height - box[3]) <= 0  # type: ignore[no-any-return]


@kernel
def best_overlap(boxes: Array, box: Array, least: float) -> int:
    """The index of the one of (boxes, 4) that has the highest IoU with `box`, if that is above `least`; or -1."""
    best, most = -1, least
    for index in range(len(boxes)):
        overlap = iou(boxes[index], box)
        if overlap > most:
            best, most = index, overlap
    return best
