"""Mode seeking: hill climbing on a kernel density estimate over the k-NN graph. Lau (2000), 5.2.1 and 6.1.2."""

from typing import NamedTuple

import numpy as np

from salnode.arrays import Floats, Ints
from salnode.vision.kernels import inlined, kernel, signed, substage, unsigned
from salnode.vision.kernels.graphs import number_sets, root, squared_distance
from salnode.vision.segmentation.neighbours import epanechnikov_density, in_order, nearest_neighbours

NEIGHBOUR_SHARE = 0.004
MIN_NEIGHBOURS = 8
TILT = 0.002
"""Added to the last sample's density for the climb, so that a plateau has one peak and not hundreds."""
PEAK_SPACING = 0.5
"""Neighbouring peaks closer than this many bandwidths are one."""


class Modes(NamedTuple):
    neighbours: Ints
    """(samples, k), nearest first. Where a neighbour is out of reach, the sample itself."""
    density: Floats
    cluster: Ints
    """Each sample's cluster."""
    peaks: Ints
    """Each cluster's densest sample."""
    bandwidth: float


@substage
def find_modes(points: Floats, reach: float) -> Modes:
    """Cluster (samples, features) by the density peak that each climbs to, in steps no longer than `reach`."""
    k = min(max(MIN_NEIGHBOURS, round(NEIGHBOUR_SHARE * len(points))), len(points) - 1)
    columns, order, bucket = in_order(points)
    neighbours, kth = nearest_neighbours(columns, order, bucket, k, reach)
    squared_bandwidth = max(kth, 1e-6)
    density = epanechnikov_density(columns, order, bucket, squared_bandwidth)
    peak, _ = number_sets(climb_to_peaks(points, neighbours, density, PEAK_SPACING**2 * squared_bandwidth))
    cluster, peaks = _number_clusters(relabel_by_majority(peak, neighbours), density)
    return Modes(neighbours, density, cluster, peaks, np.sqrt(squared_bandwidth))


@kernel
def climb_to_peaks(points: Floats, neighbours: Ints, density: Floats, squared_spacing: float) -> Ints:
    """Sets of the samples that reach one peak by steps to their densest neighbours. Close peaks that meet are one."""
    uphill, height = np.empty(len(density), np.int32), np.empty(len(density), np.float32)
    for sample in range(len(density)):
        height[sample] = density[sample] + TILT * sample / len(density)
    for sample in range(len(density)):
        best, highest = sample, height[sample]
        for slot in range(neighbours.shape[1]):
            other = unsigned(neighbours[sample, slot])
            best, highest = signed(other) if height[other] > highest else best, max(highest, height[other])
        uphill[sample] = best
    peak = np.empty(len(density), np.int32)
    for sample in range(len(density)):
        peak[sample] = root(uphill, sample)
    met, count = np.empty((neighbours.size + 1, 2), np.int32), 0
    for sample in range(len(density)):  # gathered first, since a branch here would often be guessed wrong
        one = unsigned(peak[sample])
        for slot in range(neighbours.shape[1]):
            other = unsigned(peak[unsigned(neighbours[sample, slot])])
            met[unsigned(count), 0], met[unsigned(count), 1] = one, other
            count += (one != other) & ((points[one, 0] - points[other, 0]) ** 2 < squared_spacing)
    for pair in range(count):
        if squared_distance(points, unsigned(met[pair, 0]), unsigned(met[pair, 1])) < squared_spacing:
            uphill[root(uphill, met[pair, 0])] = root(uphill, met[pair, 1])
    return uphill


@kernel
def relabel_by_majority(cluster: Ints, neighbours: Ints) -> Ints:
    """Move each sample to the cluster that holds more than half of its neighbours, if one does."""
    k = neighbours.shape[1]
    relabelled = np.empty(len(cluster), np.int32)
    for sample in range(len(cluster)):
        leader, lead = cluster[sample], 0
        for slot in range(k):  # Boyer and Moore's vote
            vote = cluster[neighbours[sample, slot]]
            leader = vote if lead == 0 else leader
            lead += 1 if vote == leader else -1
        votes = 0
        for slot in range(k):
            votes += cluster[neighbours[sample, slot]] == leader
        relabelled[sample] = leader if 2 * votes > k else cluster[sample]
    return relabelled


@inlined
def _number_clusters(cluster: Ints, density: Floats) -> tuple[Ints, Ints]:
    """Close the gaps that emptied clusters left, and find each one's densest sample."""
    number = np.empty(len(cluster), np.int32)
    number[:] = -1
    peaks = np.empty(len(cluster), np.int32)
    count = 0
    for sample in range(len(cluster)):
        if number[cluster[sample]] < 0:
            number[cluster[sample]], peaks[count] = count, sample
            count += 1
        cluster[sample] = number[cluster[sample]]
        if density[sample] > density[peaks[cluster[sample]]]:
            peaks[cluster[sample]] = sample
    return cluster, peaks[:count]
