"""Estimate the samples' density in feature space, and cluster them by its peaks. Lau (2000), 5.2.1 and 6.1.2."""

from typing import Any, NamedTuple

import numpy as np

from salnode.arrays import Floats, Ints
from salnode.kernels import inlined, kernel, signed, unsigned
from salnode.kernels.graphs import number_sets, root, squared_distance
from salnode.kernels.lanes import LANES, any_less, fill, load, spread, store, tagged, where_less
from salnode.settings.sections import Segmentation

NEIGHBOUR_SHARE = 0.004
FEWEST_NEIGHBOURS = 8
FAR = 1e30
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


def find_modes(points: Floats, settings: Segmentation) -> Modes:
    """Cluster (samples, features) by the density peak that each climbs to."""
    k = min(max(FEWEST_NEIGHBOURS, round(NEIGHBOUR_SHARE * len(points))), len(points) - 1)
    order = np.argsort(points[:, 0]).astype(np.int32)
    neighbours, distances = nearest_neighbours(points, order, k)
    squared_bandwidth = max(float(distances[:, -1].sum()) / len(points) if k else 0.0, 1e-6)
    density = epanechnikov_density(points, order, squared_bandwidth)
    if settings.reach:
        np.copyto(neighbours, np.arange(len(points), dtype=np.int32)[:, None], where=distances >= settings.reach**2)
    peak, _ = number_sets(climb_to_peaks(points, neighbours, density, PEAK_SPACING**2 * squared_bandwidth))
    return Modes(
        neighbours, density, *_number_clusters(relabel_by_majority(peak, neighbours), density), squared_bandwidth**0.5
    )


@inlined
def _gather(points: Floats, order: Ints, start: int, seekers: Floats) -> None:
    """Put the next points of `order` into (features + 1, LANES) `seekers`, one a lane, with their indices last."""
    for lane in range(LANES):
        seekers[-1, lane] = point = order[min(start + lane, len(order) - 1)]
        for feature in range(points.shape[1]):
            seekers[feature, lane] = points[point, feature]


@inlined
def _squared_distances(seekers: Floats, points: Floats, candidate: int, features: int) -> Any:
    """From each seeker to one point, over the first `features`."""
    apart = fill(0)
    for feature in range(features):
        difference = load(seekers, feature * LANES) - spread(points, candidate * points.shape[1] + feature)
        apart += difference * difference
    return apart


def nearest_neighbours(points: Floats, order: Ints, k: int) -> tuple[Ints, Floats]:
    """Each point's `k` nearest others and their squared distances, both (points, k), nearest first.

    A distance carries its point's index in its last bits, so that keeping the nearest takes only `min` and `max`.
    That rounds it by a part in 8,000 for 1,000 points.
    """
    mask = (1 << len(points).bit_length()) - 1
    keys = _search_outward(points, order, k, mask).view(np.int32)
    return keys & mask, (keys & ~mask).view(np.float32)


@kernel
def _search_outward(points: Floats, order: Ints, k: int, mask: int) -> Floats:
    """Points next to each other in `order`, that of their first feature, search together, one a lane.

    They look up and then down that order, until the first feature alone puts a candidate too far away.
    """
    count, features = points.shape
    keys = np.empty((count, k), np.float32)
    seekers, best = np.empty((features + 1, LANES), np.float32), np.empty((k, LANES), np.float32)
    for start in range(0, count if k else 0, LANES):
        _gather(points, order, start, seekers)
        for slot in range(k):
            store(best, slot * LANES, fill(FAR))
        first, last = max(start - LANES, 0), min(start + 2 * LANES, count)
        for begin, end, step in ((first, last, 1), (last, count, 1), (first - 1, -1, -1)):
            for place in range(begin, end, step):
                candidate, worst = order[unsigned(place)], load(best, (k - 1) * LANES)
                if begin != first and not any_less(_squared_distances(seekers, points, candidate, 1), worst):
                    break
                apart = _squared_distances(seekers, points, candidate, features)
                if any_less(apart, worst):
                    other = load(seekers, features * LANES) - fill(candidate)
                    apart = tagged(where_less(fill(0), other * other, apart, fill(FAR)), mask, candidate)
                    for slot in range(k):
                        held = load(best, slot * LANES)
                        store(best, slot * LANES, where_less(apart, held, apart, held))
                        apart = where_less(held, apart, apart, held)
        for lane in range(min(LANES, count - start)):
            for slot in range(k):
                keys[unsigned(order[start + lane]), slot] = best[slot, lane]
    return keys


@kernel
def epanechnikov_density(points: Floats, order: Ints, squared_bandwidth: float) -> Floats:
    """The kernel summed over all points, at each point. `order` sorts them by their first feature."""
    count, features = points.shape
    density, totals = np.empty(count, np.float32), np.empty(LANES, np.float32)
    seekers = np.empty((features + 1, LANES), np.float32)
    bandwidth, first = np.sqrt(squared_bandwidth), 0
    for start in range(0, count, LANES):
        _gather(points, order, start, seekers)
        while points[order[first], 0] < seekers[0, 0] - bandwidth:
            first += 1
        total = fill(0)
        for place in range(first, count):
            if points[order[place], 0] > seekers[0, -1] + bandwidth:
                break
            height = fill(1) - _squared_distances(seekers, points, order[place], features) * fill(1 / squared_bandwidth)
            total += where_less(fill(0), height, height, fill(0))
        store(totals, 0, total)
        for lane in range(min(LANES, count - start)):
            density[order[start + lane]] = totals[lane]
    return density


@kernel
def climb_to_peaks(points: Floats, neighbours: Ints, density: Floats, squared_spacing: float) -> Ints:
    """Sets of the samples that reach one peak by steps to their densest neighbours. Close peaks that meet are one."""
    uphill = np.empty(len(density), np.int32)
    for sample in range(len(density)):
        best, highest = sample, density[sample]
        for slot in range(neighbours.shape[1]):
            other = unsigned(neighbours[sample, slot])
            best, highest = signed(other) if density[other] > highest else best, max(highest, density[other])
        uphill[sample] = best
    peak = np.empty(len(density), np.int32)
    for sample in range(len(density)):
        peak[sample] = root(uphill, sample)
    for sample in range(len(density)):
        for slot in range(neighbours.shape[1]):
            one, other = unsigned(peak[sample]), unsigned(peak[unsigned(neighbours[sample, slot])])
            if (one != other) & ((points[one, 0] - points[other, 0]) ** 2 < squared_spacing) and squared_distance(
                points, one, other
            ) < squared_spacing:
                uphill[root(uphill, signed(one))] = root(uphill, signed(other))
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


@kernel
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
