"""Segmentation by sampled density: features, samples, density peaks, their hierarchy, connected regions, clean-up."""

from typing import NamedTuple

from salnode.arrays import Floats, Ints
from salnode.settings.sections import Segmentation
from salnode.vision.kernels.graphs import renumbered
from salnode.vision.segmentation.cleanup import clean_up, remove_thin
from salnode.vision.segmentation.density import find_modes
from salnode.vision.segmentation.features import pixel_features
from salnode.vision.segmentation.geometry import Geometry, find_runs, measure
from salnode.vision.segmentation.hierarchy import cut_at_threshold
from salnode.vision.segmentation.regions import RegionGraph, connect_regions, means_within
from salnode.vision.segmentation.sampling import take_samples
from salnode.vision.segmentation.tree import ClusterTree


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
        """Each region's mean of a (height, width) plane."""
        return means_within(self.labels, self.crossings, plane, len(self.graph.sums))


def segment(lab: Floats, settings: Segmentation) -> Segments:
    """Divide a (3, height, width) L*a*b* picture into at most 256 connected regions.

    Further planes are guides, in ΔE, that regions should not straddle.
    """
    features = pixel_features(lab, settings)
    samples = take_samples(features, settings)
    modes = find_modes(samples.points, settings)
    if settings.index == "threshold" and not settings.clusters:
        cluster = cut_at_threshold(samples.points, modes, settings.cut)
    else:
        tree = ClusterTree(samples.points, modes, settings.min_area)
        cluster = tree.cut(settings.clusters or tree.best_count(settings.index))
    return regions_of(renumbered(samples.owner, cluster), features, lab, settings)


def regions_of(clusters: Ints, features: Floats, lab: Floats, settings: Segmentation) -> Segments:
    """The cleaned-up regions of a picture of cluster numbers, which is used up."""
    remove_thin(clusters, lab)
    labels, crossings, graph = connect_regions(clusters, features, lab)
    graph, number = clean_up(graph, labels.size, settings)
    labels = renumbered(labels, number)
    runs = find_runs(labels)
    geometry, guides = Geometry(*measure(runs, graph.size, *labels.shape)), len(lab) - 3
    return Segments(labels, graph, crossings, runs, geometry, len(features) - guides)
