"""Group the regions that stand out into objects. Lau (2000), 7.1, proposes it."""

import numpy as np

from salnode.arrays import Bools, Floats, Ints
from salnode.importance.scene import Scene
from salnode.kernels import kernel, unsigned
from salnode.kernels.graphs import add_rows, distinct_pairs, number_sets
from salnode.segmentation.cleanup import join_weakly_parted
from salnode.segmentation.regions import border_pixels

ENCLOSED = 0.7
"""A region with this share of its outline against one much larger region lies on it."""
SHARP_EDGE = 15.0
"""The mean step across a thing's outline, which a highlight or a shade does not reach."""


def group_objects(scene: Scene, stands_out: Bools) -> Ints:
    """Each region's object, or -1. Regions that touch are one object unless a ridge of `seam` runs between them.

    A ridge is measured from the seam's level inside the regions, so slivers that lie along it join one side. A small
    thing on a larger one is all ridge, so its level counts for nothing; but one of the same hue is a highlight, and joins.
    """
    segments = scene.segments
    seam = scene.planes["seam"] if "seam" in scene.planes else np.zeros(segments.labels.shape, np.float32)
    pairs, borders = seams_between(segments.labels, stands_out, seam)
    floors = segments.mean_of(seam)
    lengths, areas = borders[:, :1], segments.graph.areas.take(pairs)
    lying_on = (lengths > ENCLOSED * scene.perimeters.take(pairs)) & (3 * areas < areas[:, ::-1])
    small, sharp = pairs[lying_on], scene.along(segments.graph.borders[:, 1]) > SHARP_EDGE
    floors[small[sharp.take(small)]] = 0
    tints = scene.colours[1:, small], scene.colours[1:, pairs[:, ::-1][lying_on]]
    own, host = np.hypot(*tints[0]), np.hypot(*tints[1])
    floors[small[((tints[0] * tints[1]).sum(axis=0) > 0.9 * own * host) & (own > 0.3 * host) & (host > 15)]] = 1
    number, _ = number_sets(join_weakly_parted(floors, pairs, borders, scene.ranking.seam))
    return np.where(stands_out, number, np.int32(-1))


@kernel
def seams_between(labels: Ints, chosen: Bools, seam: Floats) -> tuple[Ints, Floats]:
    """The pairs of `chosen` regions that touch; and each such border's length beside its sum of `seam`."""
    ends = border_pixels(labels)
    steps = np.empty((len(ends), 2), np.float32)
    flat, values = labels.reshape(-1), seam.reshape(-1)
    count = 0
    for step in range(len(ends)):
        one, other = unsigned(ends[step, 0]), unsigned(ends[step, 1])
        steps[count, 0], steps[count, 1] = 1, max(values[one], values[other])
        ends[count, 0], ends[count, 1] = flat[one], flat[other]
        count += chosen[flat[one]] & chosen[flat[other]]
    same = np.empty(len(chosen), np.int32)
    for region in range(len(chosen)):
        same[region] = region
    pairs, index = distinct_pairs(ends[:count], same)
    return pairs, add_rows(steps[:count], index, len(pairs))
