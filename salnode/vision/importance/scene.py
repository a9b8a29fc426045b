"""Everything known about one frame that a factor may draw on."""

import numpy as np

from salnode.arrays import Array, Floats, Ints
from salnode.settings.sections import Ranking
from salnode.vision.cues.background import NO_BOXES
from salnode.vision.cues.context import ContextMaps
from salnode.vision.cues.planes import Planes
from salnode.vision.importance.bodies import parted_by_depth
from salnode.vision.importance.inlays import with_inlays
from salnode.vision.importance.objects import find_objects, no_objects
from salnode.vision.kernels import f32, kernel, unsigned
from salnode.vision.kernels.graphs import squared_distance
from salnode.vision.segmentation import Segments

AREA, PERIMETER, CONTRAST, STEP, ISOLATION = range(3, 8)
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
        self.segments, self.ranking, self.planes, self.maps = segments, ranking, planes or Planes(), maps
        self.sought = sought
        """(colours, 3): the L*a*b* of the thing that is being looked for."""
        self.visitors = visitors
        """As in `Occupancy`."""
        graph = segments.graph
        on_edge = segments.geometry.frame_border
        self.means, columns = region_statistics(graph.sums, segments.own_features, graph.pairs, graph.borders, on_edge)
        """(regions, features): L*, a*, b*, then texture if it is in use."""
        self.colours: Floats = columns[:3]
        """(3, regions)."""
        self.areas: Floats = columns[AREA]
        self.perimeters: Floats = columns[PERIMETER]
        """Each region's border with other regions, in pixel sides."""
        self.contrasts: Floats = columns[CONTRAST]
        """Its mean distance from its neighbours in colour and texture. Lau (2000), 3.6."""
        self.steps: Floats = columns[STEP]
        """The mean step in colour between the pixels on either side of its outline."""
        self.isolation: Floats = columns[ISOLATION]
        """From 0 to 1: how starkly it stands alone on one plain surface."""
        ignored = self.planes.ignored
        self.open_labels = segments.labels if ignored is None else np.where(ignored, np.int32(-1), segments.labels)
        """The labels, with -1 where no point may be."""
        self._means_of: dict[int, Floats] = {}
        if planes and planes.pooled is not None:
            keys = id(planes.context), id(planes.objectness), id(planes.gaze)
            self._means_of = dict(zip(keys, segments.means_of(planes.pooled), strict=True))
        objectness = self.mean_of(self.planes.objectness)
        self.objects = no_objects(graph.size)
        if maps and objectness is not None:
            self.objects = find_objects(segments, maps.cells, objectness, ranking.seam)
        if self.planes.bodies is not None:
            self.objects = parted_by_depth(self.objects, segments, self.planes.bodies)
        elif maps and self.planes.change is None:
            self.objects = with_inlays(self.objects, graph, self.colours, segments.geometry.bounds)

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_means_of": {}}  # its keys are addresses

    def mean_of(self, plane: Floats | None) -> Floats | None:
        """Each region's mean of one of the `planes`."""
        if plane is not None and id(plane) not in self._means_of:
            self._means_of[id(plane)] = self.segments.mean_of(plane)
        return self._means_of.get(id(plane))


@kernel
def region_statistics(
    sums: Floats, features: int, pairs: Ints, borders: Floats, on_edge: Floats
) -> tuple[Floats, Floats]:
    """A `Scene`'s means; and as rows its colours, areas, perimeters, contrasts, steps and isolation."""
    means, rows = np.empty((len(sums), features), np.float32), np.zeros((ISOLATION + 1, len(sums)), np.float32)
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
