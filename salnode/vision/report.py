"""Put what the stages found, in working pixels, into the frame's own terms."""

import math
from itertools import repeat
from typing import Any

import numpy as np
from msgspec.structs import replace

from salnode.arrays import Array, Bytes, Floats, Ints
from salnode.bearings import bearings, pixels_to_rays
from salnode.kinds import KINDS
from salnode.result import ContourTable, Fixation, RegionTable
from salnode.settings import Calibration
from salnode.vision.contours import Traced
from salnode.vision.importance.ranking import Ranked
from salnode.vision.kernels import f32, inlined, kernel, unsigned
from salnode.vision.segmentation.cleanup import MAX_REGIONS
from salnode.vision.tracking.aiming import is_resting
from salnode.vision.tracking.pose import Pose

_EACH_ITS_OWN = np.arange(MAX_REGIONS, dtype=np.int32)


class Report:
    """One frame's results. Regions are renumbered here, most important first."""

    def __init__(
        self,
        frame_size: tuple[int, int],
        ranked: Ranked,
        labels: Ints,
        bounds: Ints,
        areas: Floats,
        source: Ints = _EACH_ITS_OWN,
    ) -> None:
        """The labelled regions have these `bounds` and `areas`, and the importance of their `source` in `ranked`."""
        self._size, self._names = frame_size, ranked.names
        rows, columns = labels.shape
        self.sizes = frame_size, (columns, rows)
        """The frame's and the working one."""
        self._scale = frame_size[0] / columns, frame_size[1] / rows
        ordered = _in_order(labels, bounds, areas, source, ranked.importance, ranked.factors, *self._scale)
        (self._order, self._labels), self._columns = ordered[:2], ordered[2:]

    def labels(self) -> Bytes:
        return self._labels.copy()

    def regions(self) -> Any:
        """A table, which a `Result` takes in place of its list."""
        return RegionTable(self._names, *self._columns)

    def contours(self, lines: Traced) -> Any:
        return ContourTable(_placed(lines.points, *self._scale, *self._size), lines.starts)

    def boxed(self, id: int, bounds: Array) -> Fixation:
        """A fixation for a box that has no track."""
        left, top, right, bottom = (
            (bounds * np.tile(self._scale, 2)).clip(0, self._size * 2).round().astype(int).tolist()
        )
        x, y, side = (left + right) // 2, (top + bottom) // 2, max(right - left, bottom - top, 1)
        return Fixation(
            id, x, y, (left, top, right - left, bottom - top), (x - side // 2, y - side // 2, side, side), 0.0, ()
        )

    def located(
        self, path: list[Fixation], lens: Calibration | None, pose: Pose | None, depth_m: Floats | None
    ) -> list[Fixation]:
        """The path with its headings, ranges and positions. `depth_m` is at the working size, and 0 where unknown."""
        if not path or (pose is None and depth_m is None):
            return path
        points = [(fixation.x, fixation.y) for fixation in path]
        if pose:
            path = [replace(one, heading=heading) for one, heading in zip(path, pose.headings(points), strict=True)]
        if depth_m is None:
            return path
        rays, labels = pixels_to_rays(points, self._size, lens).tolist() if lens else repeat(None), self.labels()
        return [_with_range(one, ray, depth_m, labels) for one, ray in zip(path, rays, strict=False)]

    def path(self, tracks: Array, members: Bytes, padding: float, lens: Calibration | None) -> list[Fixation]:
        """The tracks as fixations. `members` is that of this frame's `Targets`."""
        if not len(tracks):
            return []
        path, start = [], 0
        reals, wholes, regions = _fixations(tracks, members, self._labels, self._order, *self._size, padding)
        numbers, rows = regions.tolist(), reals.tolist()
        angles = bearings([row[:2] for row in rows], self._size, lens) if lens and rows else repeat((None, None))
        for (x, y, importance, age_s, across, down), (id, kind, end, *boxes), (yaw, pitch) in zip(
            rows, wholes.tolist(), angles, strict=False
        ):
            box, crop, own, start = tuple(boxes[:4]), tuple(boxes[4:]), tuple(numbers[start:end]), end
            path.append(Fixation(id, x, y, box, crop, importance, own, age_s, (across, down), yaw, pitch, KINDS[kind]))
        return path


def _with_range(fixation: Fixation, ray: list[float] | None, depth_m: Floats, labels: Bytes) -> Fixation:
    """The median over its regions passes over holes, and the pixels at its edges that belong to what is behind."""
    chosen = np.zeros(256, bool)
    chosen[list(fixation.regions)] = True
    known = depth_m[chosen.take(labels) & (depth_m > 0)]
    if not len(known):
        return fixation
    depth = float(np.median(known))
    if ray is None or not ray[2] > 0:
        return replace(fixation, range_m=depth)
    return replace(
        fixation, range_m=depth / ray[2], position_m=(depth * ray[0] / ray[2], depth * ray[1] / ray[2], depth)
    )


@kernel
def _fixations(
    tracks: Array, members: Bytes, labels: Bytes, order: Array, width: int, height: int, padding: float
) -> tuple[Array, Array, Ints]:
    """For each track, in the frame's pixels: x, y, importance, age and velocity; and id, kind, where its regions end,
    box and crop. Then all their regions. A hidden track has the region that is there.

    Tracks change places reluctantly, so none gets more importance than the one above.
    """
    reals, wholes = np.empty((len(tracks), 6)), np.empty((len(tracks), 11), np.int64)
    regions, count, ceiling = np.empty(len(tracks) * len(order), np.int32), 0, 1.0
    scale, size = (width / labels.shape[1], height / labels.shape[0]), (width, height)
    for number, track in enumerate(tracks):
        x, column = _to_frame(track.point.real, labels.shape[1], width)
        y, row = _to_frame(track.point.imag, labels.shape[0], height)
        for place, region in enumerate(order):
            if members[track.target, region] > 0 if track.target >= 0 else place == labels[row, column]:
                regions[count], count = place, count + 1
        ceiling, moving = min(ceiling, 1 / (1 + math.exp(-track.logit))), not is_resting(track)
        real, whole = reals[number], wholes[number]
        real[0], real[1], real[2], real[3] = x, y, ceiling, track.age_s
        real[4], real[5] = (track.velocity.real * scale[0], track.velocity.imag * scale[1]) if moving else (0.0, 0.0)
        whole[0], whole[1], whole[2] = track.id, track.kind, count
        drift, seen = 0j if track.target >= 0 else track.centre - track.seen_centre, track.seen_bounds
        side = math.ceil(padding * max((seen[2] - seen[0]) * scale[0], (seen[3] - seen[1]) * scale[1]))
        for axis, shift in enumerate((drift.real, drift.imag)):
            low, high = (seen[axis] + shift) * scale[axis], (seen[2 + axis] + shift) * scale[axis]
            whole[3 + axis] = first = min(max(math.ceil(low - 0.5), 0), size[axis] - 1)
            whole[5 + axis] = max(min(math.ceil(high - 0.5), size[axis]) - first, 1)
            whole[7 + axis], whole[9 + axis] = round((low + high - side) / 2), side
    return reals, wholes, regions[:count]


@kernel
def _in_order(
    labels: Ints,
    bounds: Ints,
    own_areas: Floats,
    source: Ints,
    known: Floats,
    factors: Floats,
    across: float,
    down: float,
) -> tuple[Ints, Bytes, Floats, Floats, Ints, Floats]:
    """By falling importance: the regions' sources, the labels, and the arrays of a `RegionTable`."""
    count, flat = len(bounds), labels.reshape(-1)
    order, importance = np.zeros(count, np.int32), np.empty(count, np.float32)
    for index in range(count):
        importance[index] = known[source[index]]
    for index, own in enumerate(importance):  # counting has no branch to guess wrong, unlike sorting
        ahead = unsigned(0)
        for other in range(count):
            ahead = unsigned(ahead + ((importance[other] > own) | ((importance[other] == own) & (other < index))))
        order[ahead] = index
    rank, boxes, ranked = np.empty(count, np.uint8), np.empty((count, 4), np.int32), np.empty(len(flat), np.uint8)
    values, areas = np.empty(count, np.float32), np.empty(count, np.float32)
    rows = np.empty((count, len(factors)), np.float32)
    for place, region in enumerate(order):
        rank[region], values[place], areas[place] = place, importance[region], own_areas[region] * across * down
        for factor in range(len(factors)):
            rows[place, factor] = factors[factor, source[region]]
        for axis, scale in enumerate((across, down)):
            boxes[place, axis] = math.ceil(bounds[region, axis] * scale - 0.5)
            boxes[place, 2 + axis] = math.ceil(bounds[region, 2 + axis] * scale - 0.5) - boxes[place, axis]
        order[place] = source[region]
    for pixel in range(len(flat)):
        ranked[pixel] = rank[unsigned(flat[pixel])]
    return order, ranked.reshape(labels.shape), values, rows, boxes, areas


@kernel
def _placed(points: Floats, across: float, down: float, width: int, height: int) -> Floats:
    """Working pixels' x and y as the frame's, and within it."""
    placed, half = np.empty(points.shape, np.float32), f32(0.5)
    for point in range(len(points)):
        placed[point, 0] = min(max((points[point, 0] + half) * f32(across) - half, f32(0)), f32(width - 1))
        placed[point, 1] = min(max((points[point, 1] + half) * f32(down) - half, f32(0)), f32(height - 1))
    return placed


@inlined
def _to_frame(position: float, working: int, full: int) -> tuple[float, int]:
    """Along one axis: the frame's pixel nearest to `position` within its working pixel, and that working pixel."""
    cell = min(max(round(position), 0), working - 1)
    first, last = math.ceil(cell * full / working - 0.5), math.ceil((cell + 1) * full / working - 0.5)
    return float(min(max(round((position + 0.5) * full / working - 0.5), first), last - 1)), cell
