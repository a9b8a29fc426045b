"""Single methods of the two papers, for use on their own. Each takes any picture that `Pipeline.process` takes."""

from typing import NamedTuple

import numpy as np

from salnode.arrays import Array, Bytes, Floats
from salnode.settings import Settings
from salnode.vision.contours.energy import grey_energy
from salnode.vision.contours.thresholds import threshold_map
from salnode.vision.image import as_bgr, check_image, working_size
from salnode.vision.segmentation import cluster_samples, cluster_tree, regions_of
from salnode.vision.segmentation.features import pixel_features, to_lab
from salnode.vision.shrink import shrink


class ClusterHierarchy:
    """A picture's clusters at every level, by the `published` preset's segmentation unless given other settings."""

    def __init__(self, image_bgr: Array, settings: Settings | None = None) -> None:
        check_image(image_bgr)
        self._settings = (settings or Settings.preset("published")).changed({}).segmentation
        height, width = image_bgr.shape[:2]
        size = working_size(width, height, self._settings.working_pixels)
        self.image_bgr = shrink(as_bgr(image_bgr), size, skip_rows=True)
        """The picture at the working size."""
        self._lab = to_lab(self.image_bgr, 0)
        self._features = pixel_features(self._lab, self._settings)
        points, self._owner, _ = cluster_samples(self._features, self._settings)
        self._tree = cluster_tree(points, self._settings)

    @property
    def most_clusters(self) -> int:
        """A cut at more clusters than this is the same as one at this many."""
        return self._tree.most_clusters

    def cut(self, clusters: int) -> Bytes:
        """Each working pixel's region, after clean-up, at this many clusters. A cluster may be several regions."""
        segments = regions_of(self._owner, self._tree.cut(clusters), self._features, self._lab, self._settings)
        return segments.labels.astype(np.uint8)

    def best_count(self, index: str) -> int:
        """The number of clusters that the `hubert` or the `pauwels-frederix` index chooses."""
        return self._tree.best_count(index)


class OrientationEnergy(NamedTuple):
    """Two float32 maps of the picture's own size."""

    energy: Floats
    """A straight step of d, on a grey scale from 0 to 100, has an energy of d²."""
    orientation: Floats
    """The direction across the contour, from 0 to π: 0 at a vertical edge, π/2 at a horizontal one."""

    def threshold(self, method: str = "local-oed", slope: float = 1.37, percentile: float = 85) -> Floats:
        """The energy that each pixel must pass to be salient, by one of Sarma's values of `contours.method`."""
        return threshold_map(self.energy, method, slope, percentile)


def orientation_energy(image_bgr: Array) -> OrientationEnergy:
    """Sarma's orientation energy of a picture as it is, without shrinking."""
    check_image(image_bgr)
    across, down, energy = grey_energy(as_bgr(image_bgr))
    return OrientationEnergy(energy, np.arctan2(down, across) / 2 % np.float32(np.pi))
