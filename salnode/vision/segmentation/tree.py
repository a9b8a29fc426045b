"""The dendrogram of the clusters, to be cut at any number of them. Lau (2000), 5.2.1."""

import numpy as np

from salnode.arrays import Floats, Ints
from salnode.vision.segmentation import validity
from salnode.vision.segmentation.density import Modes
from salnode.vision.segmentation.hierarchy import after_merges, find_saddles, merge_clusters

MAX_PAIRS = 50_000


class ClusterTree:
    """Clusters too small to outlast the clean-up, under `least_share` of the samples, are not counted."""

    def __init__(self, points: Floats, modes: Modes, least_share: float) -> None:
        self._points, self._modes = points, modes
        heights = modes.density[modes.peaks]
        pairs, saddles = find_saddles(modes.neighbours, modes.density, modes.cluster)
        # Clusters that do not touch have a saddle of 0, and merge last, by distance.
        highest = np.argsort(-heights, kind="stable")[: max(1, MAX_PAIRS // len(heights))]
        apart = np.stack(np.meshgrid(highest, np.arange(len(heights))), axis=-1).reshape(-1, 2).astype(np.int32)
        pairs = np.concatenate([pairs, apart[apart[:, 0] != apart[:, 1]]])
        saddles = np.pad(saddles, (0, len(pairs) - len(saddles)))
        self._merges, _ = merge_clusters(points[modes.peaks], heights, pairs, saddles, -np.inf)
        sizes, least = np.bincount(modes.cluster), max(least_share * len(points), 1)
        self._stops = [len(self._merges)]
        for made, (absorbed, absorber) in enumerate(self._merges.tolist()):
            if min(sizes[absorbed], sizes[absorber]) >= least:
                self._stops.insert(1, made)
            sizes[absorber] += sizes[absorbed]

    @property
    def most_clusters(self) -> int:
        return len(self._stops)

    def cut(self, clusters: int) -> Ints:
        """Each sample's cluster when there are this many, or as many as there can be."""
        if clusters < 1:
            raise ValueError(f"clusters must be 1 or more; got {clusters}")
        merges = self._merges[: self._stops[min(clusters, self.most_clusters) - 1]]
        return after_merges(self._modes.cluster, len(self._modes.peaks), merges)

    def best_count(self, index: str) -> int:
        """The number of clusters, up to 15, that the `hubert` or the `pauwels-frederix` index chooses."""
        clusterings = [self.cut(count) for count in range(1, min(self.most_clusters, validity.MAX_CLUSTERS) + 1)]
        if index == "hubert":
            return 1 + validity.knee(validity.hubert_index(self._points, clusterings))
        if index == "pauwels-frederix":
            return 1 + int(validity.pauwels_frederix_index(self._points, self._modes, clusterings).argmax())
        raise ValueError(f"index must be hubert or pauwels-frederix; got {index!r}")
