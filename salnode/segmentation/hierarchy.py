"""Merge clusters in order of how shallow the valley between them is. Lau (2000), 5.2.1 and equation 5.3."""

import numpy as np

from salnode.arrays import Floats, Ints
from salnode.kernels import kernel
from salnode.kernels.graphs import distinct_pairs, number_sets, squared_distance
from salnode.segmentation.density import Modes

DISTANCE_WEIGHT = 0.1


def cut_at_threshold(points: Floats, modes: Modes, cut: float) -> Ints:
    """Each sample's cluster once every merge that scores above `cut` is made."""
    pairs, saddles = find_saddles(modes.neighbours, modes.density, modes.cluster)
    merges, _ = merge_clusters(points[modes.peaks], modes.density[modes.peaks], pairs, saddles, cut)
    return after_merges(modes, merges)


def after_merges(modes: Modes, pairs: Ints) -> Ints:
    """Each sample's cluster, numbered from 0, once these merges are made."""
    parent = np.arange(len(modes.peaks), dtype=np.int32)
    parent[pairs[:, 0]] = pairs[:, 1]
    return number_sets(parent)[0][modes.cluster]


@kernel
def find_saddles(neighbours: Ints, density: Floats, cluster: Ints) -> tuple[Ints, Floats]:
    """The pairs of clusters that touch, and the highest density at which a step leads from one to the other."""
    ends = np.empty((neighbours.size, 2), np.int32)
    heights = np.empty(neighbours.size, np.float32)
    crossings = 0
    for sample in range(len(cluster)):
        for slot in range(neighbours.shape[1]):
            other = neighbours[sample, slot]
            ends[crossings, 0], ends[crossings, 1] = sample, other
            heights[crossings] = min(density[sample], density[other])
            crossings += cluster[sample] != cluster[other]
    pairs, index = distinct_pairs(ends[:crossings], cluster)
    saddles = np.zeros(len(pairs), np.float32)
    for crossing in range(crossings):
        saddles[index[crossing]] = max(saddles[index[crossing]], heights[crossing])
    return pairs, saddles


@kernel
def merge_clusters(centres: Floats, heights: Floats, pairs: Ints, saddles: Floats, cut: float) -> tuple[Ints, Floats]:
    """Make the best-scoring merge among `pairs` until none scores above `cut`.

    Gives the (merges, 2) pairs in order, each the cluster that is absorbed and then the one with the higher peak; and
    their scores: saddle over lower peak, less a tenth of the peaks' distance over its mean.
    """
    count = len(centres)
    stride, total, terms = 1 + count // 64, 0.0, 0  # 64 centres say enough about the mean distance
    for one in range(0, count, stride):
        for other in range(0, one, stride):
            total, terms = total + np.sqrt(squared_distance(centres, one, other)), terms + 1
    penalty = DISTANCE_WEIGHT * terms / max(total, 1e-9)
    ends, score = np.empty((len(pairs), 3), np.int32), np.empty(len(pairs), np.float32)
    live = 0
    for edge in range(len(pairs)):  # peaks only rise, so a saddle that is too low now stays so
        ends[live, 0], ends[live, 1], ends[live, 2] = pairs[edge, 0], pairs[edge, 1], edge
        live += saddles[edge] > cut * min(heights[pairs[edge, 0]], heights[pairs[edge, 1]])
    made, scores = np.empty((count, 2), np.int32), np.empty(count, np.float32)
    merges, absorbed, absorber = 0, -1, -1
    while True:
        kept, best, best_score = 0, -1, cut
        for edge in range(live):
            one, other, value = ends[edge, 0], ends[edge, 1], score[edge]
            if merges == 0 or one == absorbed or other == absorbed:
                one, other = absorber if one == absorbed else one, absorber if other == absorbed else other
                if one == other:
                    continue
                value = saddles[ends[edge, 2]] / min(heights[one], heights[other])
                value -= penalty * np.sqrt(squared_distance(centres, one, other))
            ends[kept, 0], ends[kept, 1], ends[kept, 2], score[kept] = one, other, ends[edge, 2], value
            if value > best_score:
                best, best_score = kept, value
            kept += 1
        if best < 0:
            return made[:merges], scores[:merges]
        absorbed, absorber = ends[best, 0], ends[best, 1]
        if heights[absorbed] > heights[absorber]:
            absorbed, absorber = absorber, absorbed
        made[merges, 0], made[merges, 1], scores[merges] = absorbed, absorber, best_score
        merges, live = merges + 1, kept
