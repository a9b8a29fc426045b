"""Indices that choose the number of clusters. Lau (2000), 5.2.2 and 6.2.2."""

from collections.abc import Sequence

import numpy as np

from salnode.arrays import Array, Floats, Ints
from salnode.vision.segmentation.density import Modes

MAX_CLUSTERS = 15
MAX_POINTS = 800
"""The indices compare pairs of points, so they use an even spread of at most this many."""
NEGLIGIBLE = 0.001
PAIRS = 100
SHIFTS = 5
DRAWS = 200
"""A point that finds no partner of its own cluster in this many draws is paired with itself."""


def _distances(some: Array, others: Array) -> Array:
    some, others = some.astype(np.float64), others.astype(np.float64)
    squared = (some**2).sum(axis=1)[:, None] + (others**2).sum(axis=1) - 2 * some @ others.T
    apart: Array = np.sqrt(np.maximum(squared, 0))
    return apart


def hubert_index(points: Floats, clusterings: Sequence[Ints]) -> Array:
    """For each clustering, the correlation of the distances between points with those between their centres.

    Equation 5.4. One cluster scores 0.
    """
    spread = slice(None, None, 1 + len(points) // MAX_POINTS)
    one, other = np.triu_indices(len(points[spread]), 1)
    between_points = _distances(points[spread], points[spread])[one, other]
    index = np.zeros(len(clusterings))
    for number, cluster in enumerate(clusterings):
        centres = np.array([np.bincount(cluster, feature) for feature in points.T]).T / np.bincount(cluster)[:, None]
        between_centres = _distances(centres, centres)[cluster[spread][one], cluster[spread][other]]
        if len(centres) > 1 and len(one) and between_points.std() and between_centres.std():
            index[number] = np.corrcoef(between_points, between_centres)[0, 1]
    return index


def knee(curve: Array) -> int:
    """The index at which a curve that rises towards 1 bends over most sharply. It is taken to stay level past its end.

    Lau takes the largest second derivative (6.2.2). On a plain scale the leap from one cluster to two nearly always
    wins, so it is taken of the logarithm of what the curve still lacks.
    """
    lacking = np.log(np.maximum(1 - curve, NEGLIGIBLE))
    return int(np.diff(lacking, 2, append=lacking[-1]).argmax()) + 1 if len(curve) > 1 else 0


def nn_norm(neighbours: Ints, cluster: Ints) -> float:
    """Isolation: the mean share of a point's neighbours that are in its cluster. Equation 5.5."""
    return float((cluster[neighbours] == cluster[:, None]).mean()) if neighbours.size else 1.0


def c_norm(points: Floats, cluster: Ints, bandwidth: float) -> float:
    """Connectivity: the mean density between two points of one cluster. Equation 5.6.

    The midpoint first climbs by mean shift, equally far from both, so that a curved cluster counts as connected.
    """
    # Every clustering gets the same draws, so two of them differ only by the pairs that one of them parts.
    drawn = np.random.default_rng(0).integers(len(points), size=(PAIRS, DRAWS))
    first = drawn[:, -1]
    second = drawn[np.arange(PAIRS), (cluster[drawn] == cluster[first, None]).argmax(axis=1)]
    axis = (points[first] - points[second]).astype(np.float64)
    axis /= np.maximum(np.linalg.norm(axis, axis=1, keepdims=True), 1e-9)
    middle = (points[first] + points[second]).astype(np.float64) / 2
    crowd = points[:: 1 + len(points) // (4 * MAX_POINTS)]
    for _ in range(SHIFTS):
        near = (_distances(middle, crowd) < bandwidth).astype(np.float64)
        count = near.sum(axis=1, keepdims=True)
        shift = (near @ crowd - count * middle) / np.maximum(count, 1)
        middle += shift - axis * (shift * axis).sum(axis=1, keepdims=True)
    return float(np.maximum(1 - (_distances(middle, crowd) / bandwidth) ** 2, 0).sum(axis=1).mean())


def z_scores(values: Sequence[float]) -> Array:
    """Distance from the median, in median absolute deviations; in mean ones if most values are equal. Equation 5.7."""
    centred = np.array(values) - np.median(values)
    scores: Array = centred / (np.median(np.abs(centred)) or np.abs(centred).mean() or 1)
    return scores


def pauwels_frederix_index(points: Floats, modes: Modes, clusterings: Sequence[Ints]) -> Array:
    """For each clustering, the Z-scores of its NN-norm and C-norm, summed. Equation 5.8."""
    isolation = z_scores([nn_norm(modes.neighbours, cluster) for cluster in clusterings])
    index: Array = isolation + z_scores([c_norm(points, cluster, modes.bandwidth) for cluster in clusterings])
    return index
