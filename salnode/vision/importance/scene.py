"""Everything known about one frame that a factor may draw on."""

import numpy as np

from salnode.arrays import Array, Floats, Ints
from salnode.settings.sections import Ranking
from salnode.vision.cues.background import NO_BOXES
from salnode.vision.cues.context import ContextMaps
from salnode.vision.cues.planes import NO_PLANE, NO_PLANES, Planes
from salnode.vision.importance.bodies import parted_by_depth
from salnode.vision.importance.inlays import with_inlays
from salnode.vision.importance.objects import Objects, find_objects
from salnode.vision.kernels import f32, kernel, substage, unsigned
from salnode.vision.kernels.graphs import squared_distance
from salnode.vision.kernels.planes import as_stack, resized
from salnode.vision.segmentation import Segments
from salnode.vision.segmentation.regions import sums_within

# The rows of `Scene.table`, after L*, a* and b*.
AREA = 3
PERIMETER = 4  # its border with other regions, in pixel sides
CONTRAST = 5  # its mean distance from its neighbours in colour and texture. Lau (2000), 3.6
STEP = 6  # the mean step in colour between the pixels on either side of its outline
ISOLATION = 7  # from 0 to 1: how starkly it stands alone on one plain surface
CONTEXT, OBJECTNESS, GAZE, MOTION, CHANGE = range(8, 13)  # its means of those planes, or 0
ROWS = 13
SURFACE, HALF_SURROUNDED, SURROUNDED, STARK = 8.0, 0.5, 0.9, 40.0
"""A neighbour of this many times a region's area is a surface. Isolation rises between these shares of the region's
outline that one surface has, and with its contrast up to the last."""


class Scene:
    def __init__(
        self,
        segments: Segments,
        ranking: Ranking,
        planes: Planes | None = None,
        maps: ContextMaps | None = None,
        sought: Floats | None = None,
        visitors: Array = NO_BOXES,
    ) -> None:
        planes = planes or Planes()
        self.segments, self.ranking, self.planes, self.maps = segments, ranking, planes, maps
        self.sought = sought
        """(colours, 3): the L*a*b* of the thing that is being looked for."""
        self.visitors = visitors
        """As in `Occupancy`."""
        self.means, self.table, self.objects = _survey(
            segments,
            NO_PLANES if planes.fitted is None else planes.fitted,
            NO_PLANE if planes.motion is None else planes.motion,
            NO_PLANE if planes.change is None else planes.change,
            maps.cells if maps else NO_PLANES,
            float(ranking.seam),
            planes.bodies is None and planes.change is None,
        )
        """(regions, features): L*, a*, b*, then texture if it is in use; and (ROWS, regions)."""
        if planes.bodies is not None:
            self.objects = parted_by_depth(self.objects, segments, planes.bodies)
        ignored = planes.ignored
        self.open_labels = segments.labels if ignored is None else np.where(ignored, np.int32(-1), segments.labels)
        """The labels, with -1 where no point may be."""

    @property
    def areas(self) -> Floats:
        return self.table[AREA]  # type: ignore[no-any-return]

    def mean_of(self, plane: Floats | None) -> Floats | None:
        """Each region's mean of one of the `planes` that the table lacks."""
        return None if plane is None else self.segments.mean_of(plane)


@kernel
def _survey(
    segments: Segments, fitted: Floats, motion: Floats, change: Floats, cells: Floats, seam: float, inlays: bool
) -> tuple[Floats, Floats, Objects]:
    labels, graph, geometry = segments.labels, segments.graph, segments.geometry
    means, table = region_statistics(
        graph.sums, segments.own_features, graph.pairs, graph.borders, geometry.frame_border
    )
    motion = resized(motion, labels.shape[0], labels.shape[1]) if len(motion) else motion
    pooled = fitted[: MOTION - CONTEXT], as_stack(motion), as_stack(change)
    for first, planes in zip((CONTEXT, MOTION, CHANGE), pooled):  # noqa: B905
        if planes.size:
            sums = sums_within(labels, segments.crossings, planes, len(means))
            for plane in range(len(planes)):
                for region in range(len(means)):
                    table[first + plane, region] = sums[region, 1 + plane] / sums[region, 0]
    objects = find_objects(segments, cells, table[OBJECTNESS], seam)
    return means, table, with_inlays(objects, graph, table, geometry.bounds) if inlays and len(cells) else objects


@substage
def region_statistics(
    sums: Floats, features: int, pairs: Ints, borders: Floats, on_edge: Floats
) -> tuple[Floats, Floats]:
    """A `Scene`'s means, and its table as far as `ISOLATION`."""
    means, rows = np.empty((len(sums), features), np.float32), np.zeros((ROWS, len(sums)), np.float32)
    for region in range(len(sums)):
        rows[AREA, region] = sums[region, 0]
        for feature in range(features):
            means[region, feature] = sums[region, 1 + feature] / sums[region, 0]
        for channel in range(3):
            rows[channel, region] = means[region, channel]
    for border in range(len(pairs)):
        length, apart = borders[border, 0], np.sqrt(squared_distance(means, pairs[border, 0], pairs[border, 1]))
        for side in range(2):
            region = unsigned(pairs[border, side])
            rows[PERIMETER, region] += length
            rows[CONTRAST, region] += length * apart
            rows[STEP, region] += borders[border, 1]
            on_surface = sums[unsigned(pairs[border, 1 - side]), 0] > f32(SURFACE) * sums[region, 0]
            rows[ISOLATION, region] = max(rows[ISOLATION, region], length * f32(on_surface))
    for region in range(len(means)):
        rows[CONTRAST, region] /= max(rows[PERIMETER, region], f32(1))
        rows[STEP, region] /= max(rows[PERIMETER, region], f32(1))
        share = rows[ISOLATION, region] / max(rows[PERIMETER, region] + on_edge[region], f32(1))
        alone = min(max((share - HALF_SURROUNDED) / (SURROUNDED - HALF_SURROUNDED), 0.0), 1.0)
        rows[ISOLATION, region] = alone * min(rows[CONTRAST, region] / STARK, 1.0)
    return means, rows
