"""Regions and contours, against the segmentations that people drew."""

from pathlib import Path

import cv2
import numpy as np
from scipy.io import loadmat
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import maximum_flow
from scipy.spatial import KDTree
from skimage.morphology import skeletonize

from salnode.arrays import Array
from tools.scoring.common import Figures, Note, Start, ignore, mean_of, photos


def drawn_by_people(data: Path, stem: str, field: str) -> list[Array]:
    people = loadmat(data / "boundaries" / "groundTruth" / f"{stem}.mat")["groundTruth"][0]
    return [person[0, 0][field].astype(np.int64) for person in people]


def agreement(labels: Array, truth: Array) -> Figures:
    columns = labels.max() + 1
    joint = np.bincount((truth * columns + labels).ravel(), minlength=(truth.max() + 1) * columns)
    joint = joint.reshape(-1, columns) / truth.size
    theirs, ours = joint.sum(axis=1), joint.sum(axis=0)
    overlap = joint / np.maximum(theirs[:, None] + ours - joint, 1e-12)

    def entropy(p: Array) -> float:
        return float(-(p[p > 0] * np.log2(p[p > 0])).sum())

    return {
        "covering": (overlap.max(axis=1) * theirs).sum(),
        "pri": 1 - ((theirs**2).sum() + (ours**2).sum() - 2 * (joint**2).sum()),
        "voi": 2 * entropy(joint) - entropy(theirs) - entropy(ours),
    }


def regions(data: Path, start: Start, every: int, note: Note = ignore) -> Figures:
    rows = []
    for stem, image in photos(data / "boundaries", every):
        result = start()(image)
        labels = result.labels.astype(np.int32)
        labels = cv2.resize(labels, image.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT).astype(np.int64)
        rows.append(mean_of([agreement(labels, truth) for truth in drawn_by_people(data, stem, "Segmentation")]))
        note(stem, image, result, rows[-1]["covering"])
    return mean_of(rows)


def pair_up(ours: KDTree, theirs: KDTree, reach: float) -> Array:
    """Which of our points get a partner of their own within `reach`.

    Solved as a flow: SciPy's bipartite matching takes minutes on some pictures.
    """
    near = ours.sparse_distance_matrix(theirs, reach, output_type="ndarray")
    source, sink = ours.n + theirs.n, ours.n + theirs.n + 1
    tails = np.r_[near["i"], np.full(ours.n, source), np.arange(ours.n, source)]
    heads = np.r_[near["j"] + ours.n, np.arange(ours.n), np.full(theirs.n, sink)]
    graph = csr_matrix((np.ones(len(tails), np.int32), (tails, heads)), shape=(sink + 1, sink + 1))
    return maximum_flow(graph, source, sink).flow[[source]].toarray()[0, : ours.n] > 0


def _boundary_figures(right: int, drawn: int, found: int, wanted: int) -> Figures:
    precision, recall = right / max(drawn, 1), found / max(wanted, 1)
    return {"f": 2 * precision * recall / (precision + recall + 1e-9), "precision": precision, "recall": recall}


def contours(data: Path, start: Start, every: int, note: Note = ignore) -> Figures:
    counts = []
    for stem, image in photos(data / "boundaries", every):
        result, canvas = start()(image), np.zeros(image.shape[:2], np.uint8)
        cv2.polylines(canvas, [np.round(line).astype(np.int32) for line in result.contours], False, 1)
        ours = KDTree(np.argwhere(skeletonize(canvas > 0)))
        matched, found, wanted = np.zeros(ours.n, bool), 0, 0
        for boundary in drawn_by_people(data, stem, "Boundaries"):
            theirs = KDTree(np.argwhere(boundary))
            paired = pair_up(ours, theirs, 0.0075 * np.hypot(*canvas.shape))
            matched |= paired
            found, wanted = found + paired.sum(), wanted + theirs.n
        counts.append((matched.sum(), ours.n, found, wanted))
        note(stem, image, result, _boundary_figures(*counts[-1])["f"])
    return _boundary_figures(*np.sum(counts, axis=0))
