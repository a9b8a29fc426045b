"""Everything known about one frame that a factor may draw on."""

import numpy as np

from salnode.arrays import Array, Floats, Ints
from salnode.settings.sections import Ranking
from salnode.vision.cues.background import NO_BOXES
from salnode.vision.cues.context import CHANNELS, ContextMaps
from salnode.vision.cues.planes import Planes
from salnode.vision.importance.bodies import parted_by_depth
from salnode.vision.importance.objects import find_objects
from salnode.vision.kernels import f32, kernel, unsigned
from salnode.vision.kernels.graphs import squared_distance
from salnode.vision.segmentation import Segments

_NO_VOTES = np.zeros((1, 1, CHANNELS), np.float32)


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
        self.areas = graph.areas.copy()
        self.means: Floats = graph.sums[:, 1 : 1 + segments.own_features] / graph.sums[:, :1]
        """(regions, features): L*, a*, b*, then texture if it is in use."""
        self.colours = self.means[:, :3].T.copy()
        """(3, regions)."""
        outlines = along_outlines(self.means, graph.pairs, graph.borders)
        self.perimeters: Floats = outlines[0]
        """Each region's border with other regions, in pixel sides."""
        self.contrasts: Floats = outlines[1]
        """Its mean distance from its neighbours in colour and texture. Lau (2000), 3.6."""
        self.steps: Floats = outlines[2]
        """The mean step in colour between the pixels on either side of its outline."""
        ignored = self.planes.ignored
        self.open_labels = segments.labels if ignored is None else np.where(ignored, np.int32(-1), segments.labels)
        """The labels, with -1 where no point may be."""
        self._means_of: dict[int, Floats] = {}
        objectness = self.mean_of(self.planes.objectness)
        self.objects = find_objects(
            segments, maps.cells if maps else _NO_VOTES, self.areas if objectness is None else objectness, ranking.seam
        )
        if self.planes.bodies is not None:
            self.objects = parted_by_depth(self.objects, segments, self.planes.bodies)

    def mean_of(self, plane: Floats | None) -> Floats | None:
        """Each region's mean of one of the `planes`."""
        if plane is not None and id(plane) not in self._means_of:
            self._means_of[id(plane)] = self.segments.mean_of(plane)
        return self._means_of.get(id(plane))


@kernel
def along_outlines(means: Floats, pairs: Ints, borders: Floats) -> Floats:
    """(3, regions): a `Scene`'s perimeters, contrasts and steps."""
    outlines = np.zeros((3, len(means)), np.float32)
    for border in range(len(pairs)):
        length, apart = borders[border, 0], np.sqrt(squared_distance(means, pairs[border, 0], pairs[border, 1]))
        for side in range(2):
            region = unsigned(pairs[border, side])
            outlines[0, region] += length
            outlines[1, region] += length * apart
            outlines[2, region] += borders[border, 1]
    for region in range(len(means)):
        outlines[1, region] /= max(outlines[0, region], f32(1))
        outlines[2, region] /= max(outlines[0, region], f32(1))
    return outlines
