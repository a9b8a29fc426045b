"""Filters on float32 planes, for use inside other kernels, where OpenCV's cannot be called."""

from typing import Any

import numpy as np

from salnode.arrays import Bytes, Floats
from salnode.vision.kernels import f32, flag, inlined, kernel, signed, unsigned
from salnode.vision.kernels.simd import LANES, broadcast, fill, load, store, where_less

STRETCH = 4 * LANES
"""Four vectors, whose sums do not wait for each other."""
BINOMIAL = (np.array([1, 4, 6, 4, 1]) / 16).astype(np.float32)


@inlined
def as_stack(plane: Floats) -> Floats:
    """`plane[None]`, which numba would not know to be contiguous."""
    return plane.reshape(1, plane.shape[0], plane.shape[1])


@kernel
def halved(planes: Floats) -> Floats:
    """Of (planes, height, width): the mean of each 2x2 square. An odd last row or column stands alone."""
    count, height, width = planes.shape
    half = np.empty((count, (height + 1) >> 1, (width + 1) >> 1), np.float32)
    for plane in range(count):
        for y in range(half.shape[1]):
            upper, lower, out = planes[plane, 2 * y], planes[plane, min(2 * y + 1, height - 1)], half[plane, y]
            out[-1] = f32(0.5) * (upper[-1] + lower[-1])
            for x in range(width >> 1):
                out[x] = f32(0.25) * (upper[2 * x] + upper[2 * x + 1] + lower[2 * x] + lower[2 * x + 1])
    return half


@inlined
def _within(index: int, length: int, mirrored: bool) -> int:
    while mirrored and length > 1 and not 0 <= index < length:
        index = -index if index < 0 else 2 * (length - 1) - index
    return min(max(index, 0), length - 1)


@kernel
def padded(plane: Floats, margin: int, spare: int, mirrored: bool) -> Floats:
    """With a margin that repeats its edges, or is `mirrored` about them, and `spare` more columns of it."""
    out = np.empty((len(plane) + 2 * margin, plane.shape[1] + 2 * margin + spare), np.float32)
    _pad_into(out.reshape(-1), out.shape[1], plane, margin, mirrored)
    return out


@kernel
def _pad_into(out: Floats, pitch: int, plane: Floats, margin: int, mirrored: bool) -> None:
    height, width = plane.shape
    for y in range(height + 2 * margin):
        row, first = unsigned(_within(y - margin, height, mirrored)), unsigned(y * pitch + margin)
        for x in range(unsigned(width)):
            out[first + x] = plane[row, x]
    for side in range(pitch - width):
        x = side if side < margin else side + width
        source = margin + _within(x - margin, width, mirrored)
        for y in range(height + 2 * margin):
            out[unsigned(y * pitch + x)] = out[unsigned(y * pitch + source)]


@kernel
def smoothed(plane: Floats, taps: Floats, step: int) -> Floats:
    """A separable filter with mirrored edges, at each row and column, or with a `step` of 2 at every second."""
    (height, width), radius = plane.shape, len(taps) >> 1
    out, pitch = np.empty(((height + step - 1) // step, (width + step - 1) // step), np.float32), width + 2 * radius
    wide = np.empty((height + 2 * radius) * pitch + STRETCH + 2 * radius, np.float32)
    wide[(height + 2 * radius) * pitch :] = 0
    _pad_into(wide, pitch, plane, radius, flag(True))
    for apart in (pitch, 1):
        for at in range(0, height * pitch, STRETCH):  # in place, since each sum reads only from its own place on
            a = b = c = d = fill(0)
            for tap in range(len(taps)):
                share, place = broadcast(taps, tap), at + tap * apart
                a, b = a + share * load(wide, place), b + share * load(wide, place + LANES)
                c, d = c + share * load(wide, place + 2 * LANES), d + share * load(wide, place + 3 * LANES)
            for part, total in enumerate((a, b, c, d)):
                store(wide, at + part * LANES, total)
    for y in range(len(out)):
        first = unsigned(y * step * pitch)
        for x in range(unsigned(out.shape[1])):
            out[y, x] = wide[first + x] if step == 1 else wide[first + x + x]
    return out


@inlined
def box_mean(plane: Floats, side: int) -> Floats:
    """The mean of the square round each pixel, as `cv2.blur` gives it for an odd side."""
    return smoothed(plane, np.full(side, 1 / side, np.float32), signed(1))


@inlined
def pyramid_down(plane: Floats) -> Floats:
    """As `cv2.pyrDown`."""
    return smoothed(plane, BINOMIAL.copy(), signed(2))


@kernel
def pyramid_up(plane: Floats, out: Floats) -> None:
    """As `cv2.pyrUp`, into `out`."""
    spread = np.zeros((2 * len(plane), 2 * plane.shape[1]), np.float32)
    for y in range(len(plane)):
        for x in range(plane.shape[1]):
            spread[2 * y, 2 * x] = f32(4) * plane[y, x]
    copy_into(out, smoothed(spread, BINOMIAL.copy(), signed(1)))


@inlined
def copy_into(out: Floats, plane: Floats) -> None:
    """Fill `out` from the top left of a plane. numba's own slice assignment is many times slower."""
    for y in range(len(out)):
        line, row = out[y], plane[y]
        for x in range(len(line)):
            line[x] = row[x]


@kernel
def resize_into(out: Floats, plane: Floats) -> None:
    """Bilinearly, as `cv2.resize`."""
    (height, width), (rows, columns) = out.shape, plane.shape
    blocks, span = (width + LANES - 1) // LANES, min((LANES - 1) * columns // width + 3, columns)
    # Across, each vector of outputs is a weighted sum of the few inputs that it spans.
    firsts, shares = np.empty(blocks, np.int64), np.zeros((blocks, span, LANES), np.float32)
    for x in range(width):
        (left, right, share), block, lane = _taps(x, width, columns), x // LANES, x % LANES
        first = firsts[block] = firsts[block] if lane else min(left, columns - span)
        shares[block, left - first, lane] += f32(1) - share
        shares[block, right - first, lane] += share
    wide = np.empty((rows, blocks * LANES), np.float32)
    for y in range(0, rows, 2):
        other = min(y + 1, rows - 1)
        for block in range(blocks):
            one = two = fill(0)
            for tap in range(span):
                weights = load(shares, (block * span + tap) * LANES)
                one += weights * broadcast(plane, y * columns + firsts[block] + tap)
                two += weights * broadcast(plane, other * columns + firsts[block] + tap)
            store(wide, (y * blocks + block) * LANES, one)
            store(wide, (other * blocks + block) * LANES, two)
    for y in range(height):
        top, bottom, share = _taps(y, height, rows)
        upper, lower, line = wide[top], wide[bottom], out[y]
        for x in range(width):
            line[x] = upper[x] + share * (lower[x] - upper[x])


@inlined
def _taps(index: int, length: int, source: int) -> tuple[int, int, float]:
    place = max((index + 0.5) * source / length - 0.5, 0.0)
    return int(place), min(int(place) + 1, source - 1), f32(place - int(place))


@kernel
def resized(plane: Floats, height: int, width: int) -> Floats:
    out = np.empty((height, width), np.float32)
    resize_into(out, plane)
    return out


@kernel
def dilated(plane: Floats, radius: int) -> Floats:
    """The maximum of the square round each pixel."""
    wide, out = padded(plane, radius, signed(LANES), flag(False)), np.empty_like(plane)
    pitch = wide.shape[1]
    down, across = np.zeros(pitch + LANES, np.float32), np.empty((1, pitch), np.float32)
    for y in range(len(out)):
        for x in range(0, pitch - LANES, LANES):
            store(down, x, _greatest(wide, y * pitch + x, pitch, 2 * radius + 1))
        for x in range(0, out.shape[1], LANES):
            store(across, x, _greatest(down, x, signed(1), 2 * radius + 1))
        copy_into(out[y : y + 1], across)
    return out


@inlined
def _greatest(values: Floats, at: int, step: int, count: int) -> Any:
    most = load(values, at)
    for tap in range(1, count):
        other = load(values, at + tap * step)
        most = where_less(most, other, other, most)
    return most


@kernel
def grey_of(image_bgr: Bytes, scale: float) -> Floats:
    """The whole grey levels that OpenCV gives, times `scale`."""
    levels, grey = image_bgr.ravel(), np.empty(image_bgr.shape[:2], np.float32)
    flat = grey.reshape(-1)
    for pixel in range(len(flat)):
        blue, green, red = np.int32(levels[3 * pixel]), np.int32(levels[3 * pixel + 1]), np.int32(levels[3 * pixel + 2])
        flat[pixel] = f32(np.int32(3735 * blue + 19235 * green + 9798 * red + 16384) >> 15) * f32(scale)
    return grey
