"""Agglomerative clustering by the density at the saddle between two peaks. Lau (2000), 5.2.1 and equation 5.3."""

import math

import numpy as np

from salnode.arrays import Floats, Ints
from salnode.vision.kernels import inlined, kernel, substage, unsigned
from salnode.vision.kernels.graphs import distinct_pairs, number_sets, renumbered, singletons, squared_distance
from salnode.vision.segmentation.density import Modes

DISTANCE_WEIGHT = 0.1


@substage
def cut_at_threshold(points: Floats, modes: Modes, cut: float) -> Ints:
    """Each sample's cluster once every merge that scores above `cut` is made."""
    neighbours, density, cluster, peaks, _ = modes
    centres, heights = np.empty((len(peaks), points.shape[1]), np.float32), np.empty(len(peaks), np.float32)
    for number, peak in enumerate(peaks):
        heights[number] = density[peak]
        for feature in range(points.shape[1]):
            centres[number, feature] = points[peak, feature]
    pairs, saddles = find_saddles(neighbours, density, cluster)
    return after_merges(cluster, len(peaks), merge_clusters(centres, heights, pairs, saddles, cut)[0])


@kernel
def after_merges(cluster: Ints, count: int, pairs: Ints) -> Ints:
    """Each sample's cluster, numbered from 0, once these merges are made among `count` clusters."""
    parent = singletons(count)
    for merge in range(len(pairs)):
        parent[pairs[merge, 0]] = pairs[merge, 1]
    return renumbered(cluster.reshape(1, -1), number_sets(parent)[0]).reshape(-1)


@kernel
def find_saddles(neighbours: Ints, density: Floats, cluster: Ints) -> tuple[Ints, Floats]:
    """The pairs of clusters that touch, and the highest density at which a step leads from one to the other."""
    ends = np.empty((neighbours.size, 2), np.int32)
    heights = np.empty(neighbours.size, np.float32)
    crossings = 0
    for sample in range(len(cluster)):
        for slot in range(neighbours.shape[1]):
            other = unsigned(neighbours[sample, slot])
            ends[unsigned(crossings), 0], ends[unsigned(crossings), 1] = sample, other
            heights[unsigned(crossings)] = min(density[sample], density[other])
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
    leaves = 1
    while leaves < len(pairs):
        leaves *= 2
    # A knock-out tournament finds the best edge. End 2e + s is side s of edge e, and each cluster has a chain of ends.
    score, winner = np.empty(leaves, np.float32), np.empty(2 * leaves, np.int32)
    ends, following, first = np.empty(pairs.size, np.int32), np.empty(pairs.size, np.int32), np.zeros(count, np.int32)
    for edge in range(leaves):
        score[edge], winner[leaves + edge] = -np.inf, edge
    for edge in range(len(pairs)):  # peaks only rise, so a saddle that is too low now stays so
        if saddles[edge] > cut * min(heights[pairs[edge, 0]], heights[pairs[edge, 1]]):
            score[edge] = _score(centres, heights, pairs[edge, 0], pairs[edge, 1], saddles[edge], penalty)
            for end in range(2 * edge, 2 * edge + 2):
                ends[end] = cluster = pairs[edge, end & 1]
                following[end], first[cluster] = first[cluster], end + 1
    for match in range(leaves - 1, 0, -1):
        _play(winner, score, match)
    made, scores, merges = np.empty((count, 2), np.int32), np.empty(count, np.float32), 0
    while score[winner[1]] > cut:
        absorbed, absorber = ends[2 * winner[1]], ends[2 * winner[1] + 1]
        if heights[absorbed] > heights[absorber]:
            absorbed, absorber = absorber, absorbed
        made[merges, 0], made[merges, 1], scores[merges], merges = absorbed, absorber, score[winner[1]], merges + 1
        end = first[absorbed] - 1
        while end >= 0:
            edge, after, ends[end] = end >> 1, following[end] - 1, absorber
            if ends[end ^ 1] == absorber or score[edge] == -np.inf:
                score[edge] = -np.inf
            else:
                score[edge] = _score(centres, heights, absorber, ends[end ^ 1], saddles[edge], penalty)
                following[end], first[absorber] = first[absorber], end + 1
            match, end = (leaves + edge) >> 1, after
            while match:
                before = winner[match]
                _play(winner, score, match)
                match = 0 if winner[match] == before != edge else match >> 1
    return made[:merges], scores[:merges]


@inlined
def _score(centres: Floats, heights: Floats, one: int, other: int, saddle: float, penalty: float) -> float:
    apart = math.sqrt(squared_distance(centres, one, other))
    return saddle / min(heights[one], heights[other]) - penalty * apart  # type: ignore[no-any-return]


@inlined
def _play(winner: Ints, score: Floats, match: int) -> None:
    left, right = winner[2 * match], winner[2 * match + 1]
    winner[match] = left if score[left] >= score[right] else right
