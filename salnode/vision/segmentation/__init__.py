"""Segmentation by sampled density: features, samples, density peaks, their hierarchy, connected regions, clean-up."""

import math
from typing import NamedTuple

from salnode.arrays import Floats, Ints
from salnode.settings.sections import Segmentation
from salnode.vision.kernels import kernel
from salnode.vision.kernels.graphs import renumbered
from salnode.vision.segmentation.cleanup import clean_up, remove_thin
from salnode.vision.segmentation.density import find_modes
from salnode.vision.segmentation.features import pixel_features
from salnode.vision.segmentation.geometry import Geometry, find_runs, measure
from salnode.vision.segmentation.hierarchy import cut_at_threshold
from salnode.vision.segmentation.regions import RegionGraph, connect_regions, mean_within
from salnode.vision.segmentation.sampling import Grid, sampling_grid, take_samples
from salnode.vision.segmentation.tree import ClusterTree

SPARSE = 0.6
"""The share of the samples that will do to follow what has already been found."""


class Segments(NamedTuple):
    labels: Ints
    """(height, width): each pixel's region."""
    graph: RegionGraph
    crossings: Ints
    """The `border_pixels` of the regions before they were cleaned up, which include those of `labels`."""
    runs: Ints
    geometry: Geometry
    own_features: int
    """How many of the graph's features are the picture's own. The rest are guides."""

    def mean_of(self, plane: Floats) -> Floats:
        """Each region's."""
        return mean_within(self.labels, self.crossings, plane, len(self.graph.sums))


def segment(lab: Floats, settings: Segmentation, sparse: bool = False) -> Segments:
    """Divide a (3, height, width) L*a*b* picture into at most 256 connected regions.

    Further planes are guides, in ΔE, that regions should not straddle. If `sparse`, fewer samples are taken.
    """
    features = pixel_features(lab, settings)
    points, owner, cluster = cluster_samples(features, settings, SPARSE if sparse else 1.0)
    if settings.index != "threshold" or settings.clusters:
        tree = cluster_tree(points, settings)
        cluster = tree.cut(settings.clusters or tree.best_count(settings.index))
    return regions_of(owner, cluster, features, lab, settings)


def cluster_samples(features: Floats, settings: Segmentation, share: float = 1.0) -> tuple[Floats, Ints, Ints]:
    """The fields of `Samples`, and each one's cluster at `settings.cut`. `share` scales the sample rate."""
    grid = sampling_grid(*features.shape[1:], share * settings.sample_rate)
    return _cluster(features, grid, float(settings.outlier), float(settings.reach or math.inf), float(settings.cut))


@kernel
def _cluster(features: Floats, grid: Grid, outlier: float, reach: float, cut: float) -> tuple[Floats, Ints, Ints]:
    points, owner = take_samples(features, grid, outlier)
    return points, owner, cut_at_threshold(points, find_modes(points, reach), cut)


def cluster_tree(points: Floats, settings: Segmentation) -> ClusterTree:
    """The samples' clusters at every level."""
    return ClusterTree(points, find_modes(points, float(settings.reach or math.inf)), settings.min_area)


def regions_of(owner: Ints, cluster: Ints, features: Floats, lab: Floats, settings: Segmentation) -> Segments:
    """The cleaned-up regions of a picture of samples' numbers, given each sample's cluster."""
    limits = settings.min_area * owner.size, settings.keep_contrast or math.inf, settings.alike, settings.weak_border
    return _regions(owner, cluster, features, lab, *map(float, limits))


@kernel
def _regions(
    owner: Ints,
    cluster: Ints,
    features: Floats,
    lab: Floats,
    least_area: float,
    keep_contrast: float,
    alike: float,
    weak: float,
) -> Segments:
    clusters = renumbered(owner, cluster)
    remove_thin(clusters, lab)
    pieces, crossings, touching = connect_regions(clusters, features, lab)
    graph, number = clean_up(touching, least_area, keep_contrast, alike, weak)
    labels = renumbered(pieces, number)
    runs = find_runs(labels)
    geometry = measure(runs, len(graph.sums), labels.shape[0], labels.shape[1])
    return Segments(labels, graph, crossings, runs, geometry, len(features) - (len(lab) - 3))
