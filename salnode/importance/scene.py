"""Everything known about one frame that a factor may draw on."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from salnode.arrays import Floats
from salnode.segmentation import Segments
from salnode.settings.sections import Ranking


@dataclass
class Scene:
    segments: Segments
    ranking: Ranking
    planes: dict[str, Floats] = field(default_factory=dict)
    """What is known at each working pixel, by name: from a fitted model, from earlier frames, or from the settings."""
    sought: Floats | None = None
    """(colours, 3): the L*a*b* of the thing that is being looked for."""
    _means_of: dict[str, Floats] = field(default_factory=dict)

    @cached_property
    def means(self) -> Floats:
        """(regions, features): L*, a*, b*, then texture if it is in use."""
        return np.ascontiguousarray(self.segments.graph.means()[:, : self.segments.own_features])

    @cached_property
    def colours(self) -> Floats:
        """(3, regions)."""
        return np.ascontiguousarray(self.means[:, :3].T)

    def mean_of(self, plane: str) -> Floats:
        """Each region's mean of one of the `planes`."""
        if plane not in self._means_of:
            self._means_of[plane] = self.segments.mean_of(self.planes[plane])
        return self._means_of[plane]

    @cached_property
    def perimeters(self) -> Floats:
        """Each region's border with other regions, in pixel sides."""
        return self.around(self.segments.graph.borders[:, 0])

    def around(self, per_border: Floats) -> Floats:
        """Each region's sum of a value over its borders."""
        graph = self.segments.graph
        return np.bincount(graph.pairs.ravel(), per_border.repeat(2), graph.size).astype(np.float32)

    def along(self, per_border: Floats) -> Floats:
        """Each region's mean over its outline of a value that is given as a sum for each border."""
        mean: Floats = np.divide(self.around(per_border), np.maximum(self.perimeters, 1), dtype=np.float32)
        return mean

    @cached_property
    def contrasts(self) -> Floats:
        """Each region's mean distance from its neighbours in colour and texture. Lau (2000), 3.6."""
        graph = self.segments.graph
        steps = self.means.take(graph.pairs[:, 0], axis=0) - self.means.take(graph.pairs[:, 1], axis=0)
        distances = np.sqrt(np.einsum("ij,ij->i", steps, steps))
        return self.along(distances * graph.borders[:, 0])
