"""Put what the stages found, in working pixels, into the frame's own terms."""

import math
from itertools import pairwise, repeat

import numpy as np

from salnode.arrays import Array, Bytes, Floats, Ints
from salnode.bearings import bearings
from salnode.result import Box, Fixation, Region
from salnode.settings import Calibration
from salnode.vision.contours.tracing import Polylines
from salnode.vision.importance.ranking import Ranked
from salnode.vision.kernels import f32, kernel
from salnode.vision.kernels.graphs import renumbered
from salnode.vision.segmentation import Segments
from salnode.vision.tracking.tracker import Track


class Report:
    """One frame's results. Regions are renumbered here, most important first."""

    def __init__(self, frame_size: tuple[int, int], segments: Segments, ranked: Ranked) -> None:
        self._size, self._segments, self._ranked = frame_size, segments, ranked
        rows, columns = segments.labels.shape
        self._scale = frame_size[0] / columns, frame_size[1] / rows
        self._order = (-ranked.importance).argsort(kind="stable")
        self._rank, self._boxes, self._areas = _in_order(
            self._order, segments.geometry.bounds, segments.graph.sums, *self._scale
        )

    def labels(self) -> Bytes:
        return renumbered(self._segments.labels, self._rank).astype(np.uint8)

    def regions(self) -> list[Region]:
        order, ranked = self._order, self._ranked
        factors = map(dict, map(zip, repeat(ranked.names), ranked.factors.T.take(order, axis=0).tolist()))
        boxes = zip(*self._boxes.tolist(), strict=True)
        return list(map(Region, ranked.importance.take(order).tolist(), factors, boxes, self._areas.tolist()))

    def contours(self, lines: Polylines) -> list[Floats]:
        points = _placed(lines.points, *self._scale, *self._size)
        return [points[start:end] for start, end in pairwise(lines.starts.tolist())]

    def path(self, tracks: list[Track], padding: float, lens: Calibration | None) -> list[Fixation]:
        """The tracks as fixations. They change places reluctantly, so none gets more importance than the one above."""
        across, down = self._scale
        places = [self._place(track) for track in tracks]
        angles = (
            bearings([place[:2] for place in places], self._size, lens)
            if lens and tracks
            else [(None, None)] * len(tracks)
        )
        path, ceiling, rank = [], 1.0, self._rank.tolist()
        for track, (x, y, regions), (yaw, pitch) in zip(tracks, places, angles, strict=True):
            ceiling = min(ceiling, track.importance)
            drift = 0j if track.visible else track.centre - track.target.centre
            left, top, right, bottom = track.target.bounds
            edges = (
                (left + drift.real) * across,
                (top + drift.imag) * down,
                (right + drift.real) * across,
                (bottom + drift.imag) * down,
            )
            velocity = (0.0, 0.0) if track.resting else (track.velocity.real * across, track.velocity.imag * down)
            numbers = tuple(sorted(rank[region] for region in regions))
            path.append(
                Fixation(
                    track.id,
                    x,
                    y,
                    self._box(*edges),
                    _crop(*edges, padding),
                    ceiling,
                    numbers,
                    track.age_s,
                    velocity,
                    yaw,
                    pitch,
                )
            )
        return path

    def _place(self, track: Track) -> tuple[float, float, list[int]]:
        """The pixel of the frame that a track points at, and its regions. A lost one has the region that is there."""
        point = track.point if track.visible else track.centre + track.offset
        rows, columns = self._segments.labels.shape
        x, column = _to_frame(point.real, columns, self._size[0])
        y, row = _to_frame(point.imag, rows, self._size[1])
        return x, y, track.target.regions if track.visible else [int(self._segments.labels[row, column])]

    def _box(self, left: float, top: float, right: float, bottom: float) -> Box:
        width, height = self._size
        x, y = min(max(math.ceil(left - 0.5), 0), width - 1), min(max(math.ceil(top - 0.5), 0), height - 1)
        return x, y, max(min(math.ceil(right - 0.5), width) - x, 1), max(min(math.ceil(bottom - 0.5), height) - y, 1)


@kernel
def _in_order(order: Array, bounds: Ints, sums: Floats, across: float, down: float) -> tuple[Ints, Ints, Floats]:
    """Each region's place in `order`; and in that order their (4, regions) boxes and their areas, in the frame."""
    rank, boxes = np.empty(len(order), np.int32), np.empty((4, len(order)), np.int32)
    areas = np.empty(len(order), np.float32)
    for place in range(len(order)):
        region = order[place]
        rank[region], areas[place] = place, sums[region, 0] * across * down
        for axis, scale in enumerate((across, down)):
            boxes[axis, place] = math.ceil(bounds[region, axis] * scale - 0.5)
            boxes[2 + axis, place] = math.ceil(bounds[region, 2 + axis] * scale - 0.5) - boxes[axis, place]
    return rank, boxes, areas


@kernel
def _placed(points: Floats, across: float, down: float, width: int, height: int) -> Floats:
    """Working pixels' x and y as the frame's, and within it."""
    placed, half = np.empty(points.shape, np.float32), f32(0.5)
    for point in range(len(points)):
        placed[point, 0] = min(max((points[point, 0] + half) * f32(across) - half, f32(0)), f32(width - 1))
        placed[point, 1] = min(max((points[point, 1] + half) * f32(down) - half, f32(0)), f32(height - 1))
    return placed


def _to_frame(position: float, working: int, full: int) -> tuple[float, int]:
    """Along one axis: the frame's pixel nearest to `position` within its working pixel, and that working pixel."""
    cell = min(max(round(position), 0), working - 1)
    first, last = math.ceil(cell * full / working - 0.5), math.ceil((cell + 1) * full / working - 0.5)
    return float(min(max(round((position + 0.5) * full / working - 0.5), first), last - 1)), cell


def _crop(left: float, top: float, right: float, bottom: float, padding: float) -> Box:
    side = math.ceil(padding * max(right - left, bottom - top))
    return round((left + right - side) / 2), round((top + bottom - side) / 2), side, side
