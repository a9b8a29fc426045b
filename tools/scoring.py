"""Measures of results against people's labels. docs/figures.md defines each, and the layout of the data folder."""

import json
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import count, pairwise
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from scipy.io import loadmat
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import maximum_flow
from scipy.spatial import KDTree
from skimage.morphology import skeletonize

import salnode
from salnode.arrays import Array
from tools.fitting.photos import masked_photos, pictures_in, read

Figures = dict[str, float]
# Called once a sequence, or once a still; gives the function from a frame to a salnode Result.
Start = Callable[[], Callable[[Array], Any]]

FIXATIONS = 8
SETTLING_FRAMES = 10
FRAME_NS = 40_000_000


def photos(folder: Path, every: int = 1) -> Iterator[tuple[str, Array]]:
    for stem, path in list(pictures_in(folder / "images").items())[::every]:
        yield stem, read(path)


def masked(folder: Path, every: int = 1) -> Iterator[tuple[Array, Array]]:
    return masked_photos(folder, every=every)


def under(fixation: Any, picture: Array) -> Any:
    height, width = picture.shape
    return picture[min(int(fixation.y), height - 1), min(int(fixation.x), width - 1)]


def mask_figures(cases: Iterable[tuple[Any, Array]]) -> Figures:
    precision, recall, error, hit = [], [], [], []
    for result, truth in cases:
        importance = result.importance_map()
        level = cv2.normalize(importance, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
        right = np.bincount(level[truth], minlength=256)[::-1].cumsum()
        chosen = np.bincount(level.ravel(), minlength=256)[::-1].cumsum()
        precision.append(right / np.maximum(chosen, 1))
        recall.append(right / truth.sum())
        error.append(np.abs(importance - truth).mean())
        hit.append(bool(result.path) and under(result.path[0], truth))
    p, r = np.mean(precision, axis=0), np.mean(recall, axis=0)
    return {"max_f": (1.3 * p * r / (0.3 * p + r + 1e-9)).max(), "mae": np.mean(error), "hit": np.mean(hit)}


def mean_of(rows: list[Figures]) -> Figures:
    return {name: float(np.mean([row[name] for row in rows])) for name in rows[0]}


def off_centre(image: Array, truth: Array) -> tuple[Array, Array] | None:
    """Crop until the object lies against two sides; None if it stays near the middle."""
    window, offset = [], 0.0
    for size, where in zip(truth.shape, np.nonzero(truth), strict=True):
        first, last, margin = where.min(), where.max() + 1, round(0.03 * size)
        low, high = (max(0, first - margin), size) if first < size - last else (0, min(size, last + margin))
        window.append(slice(low, high))
        offset = max(offset, abs(((first + last) / 2 - low) / (high - low) - 0.5))
    return (image[tuple(window)].copy(), truth[tuple(window)]) if offset >= 0.15 else None


def objects(data: Path, start: Start, every: int, crop: bool = False) -> Figures:
    sets = {}
    for folder in sorted((data / "objects").iterdir()):
        cases = (case for case in masked(folder, every) if case[1].any())
        cases = filter(None, (off_centre(*case) for case in cases)) if crop else cases
        sets[folder.name] = mask_figures((start()(image), truth) for image, truth in cases)
    return mean_of(list(sets.values())) | {f"max_f_{name}": row["max_f"] for name, row in sets.items()}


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


def regions(data: Path, start: Start, every: int) -> Figures:
    rows = []
    for stem, image in photos(data / "boundaries", every):
        labels = start()(image).labels.astype(np.int32)
        labels = cv2.resize(labels, image.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT).astype(np.int64)
        rows.append(mean_of([agreement(labels, truth) for truth in drawn_by_people(data, stem, "Segmentation")]))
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


def contours(data: Path, start: Start, every: int) -> Figures:
    right = drawn = found = wanted = 0
    for stem, image in photos(data / "boundaries", every):
        canvas = np.zeros(image.shape[:2], np.uint8)
        cv2.polylines(canvas, [np.round(line).astype(np.int32) for line in start()(image).contours], False, 1)
        ours = KDTree(np.argwhere(skeletonize(canvas > 0)))
        matched = np.zeros(ours.n, bool)
        for boundary in drawn_by_people(data, stem, "Boundaries"):
            theirs = KDTree(np.argwhere(boundary))
            paired = pair_up(ours, theirs, 0.0075 * np.hypot(*canvas.shape))
            matched |= paired
            found, wanted = found + paired.sum(), wanted + theirs.n
        right, drawn = right + matched.sum(), drawn + ours.n
    precision, recall = right / max(drawn, 1), found / wanted
    return {"f": 2 * precision * recall / (precision + recall + 1e-9), "precision": precision, "recall": recall}


def frames_head(crop: Iterable[float], head: Array) -> bool:
    x, y, width, height = crop
    across = min(x + width, head[0] + head[2]) - max(x, head[0])
    down = min(y + height, head[1] + head[3]) - max(y, head[1])
    inside = max(across, 0) * max(down, 0) / (head[2] * head[3])
    return bool(inside >= 0.8 and 3 * max(head[2:]) >= max(width, height))


def far_away(image: Array, heads: Array, backdrop: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Paste the photo, at most 400 pixels long, somewhere in a 1280x720 frame."""
    scale = 400 / max(image.shape)
    photo, frame = cv2.resize(image, None, fx=scale, fy=scale), cv2.resize(backdrop, (1280, 720))
    x, y = rng.integers(1280 - 400), rng.integers(720 - 400)
    frame[y : y + photo.shape[0], x : x + photo.shape[1]] = photo
    return frame, heads * scale + (x, y, 0, 0)


def _in_light(*gains_bgr: float) -> Callable[[Array], Array]:
    return lambda image: cv2.transform(image, np.diag(gains_bgr))


LIGHTS: dict[str, Callable[[Array], Array]] = {
    "grey": lambda image: cv2.cvtColor(image, cv2.COLOR_BGR2GRAY),
    "warm": _in_light(0.55, 0.85, 1.15),
    "cold": _in_light(1.15, 0.9, 0.6),
    "green": _in_light(0.65, 1.1, 0.65),
}


def face_lightness(image: Array, head: Array) -> float:
    """The median L* of the middle half of a head's box."""
    (left, top), (right, bottom) = (np.maximum(head[:2] + share * head[2:], 0).astype(int) for share in (0.25, 0.75))
    return float(np.median(cv2.cvtColor(image[top : bottom + 1, left : right + 1], cv2.COLOR_BGR2Lab)[..., 0])) / 2.55


def faces(data: Path, start: Start, every: int, light: Callable[[Array], Array] = np.asarray) -> Figures:
    boxes = json.loads((data / "faces" / "boxes.json").read_text())
    backdrops = [image for _, image in photos(data / "boundaries") if image.shape[1] > image.shape[0]]
    rng = np.random.default_rng(0)
    framed: dict[str, list[tuple[float, bool]]] = {"recall": [], "recall_far": []}
    counts = []
    for index, (stem, image) in enumerate(photos(data / "faces", every)):
        near = image, np.array(boxes[f"{stem}.jpg"], float)
        far = far_away(*near, backdrops[index % len(backdrops)], rng)
        for name, (frame, heads) in zip(framed, (near, far), strict=True):
            crops = [fixation.crop for fixation in start()(light(frame)).path[:FIXATIONS]]
            counts.append(len(crops))
            for head in heads[heads[:, 3] >= 40]:
                framed[name].append((face_lightness(frame, head), any(frames_head(crop, head) for crop in crops)))
    figures = {"crops": float(np.mean(counts))}
    for name, cases in framed.items():
        hits = np.array(sorted(cases, key=lambda case: case[0]))[:, 1]
        thirds = zip(("darkest", "middle", "lightest"), np.array_split(hits, 3), strict=True)
        figures |= {name: hits.mean()} | {f"{name}_{third}": part.mean() for third, part in thirds}
    return figures


def robot(data: Path, start: Start, every: int) -> Figures:
    visited = []
    for stem, image in photos(data / "robot", every):
        instances = cv2.imread(str(data / "robot" / "instances" / f"{stem}.png"), cv2.IMREAD_GRAYSCALE)
        seen = {under(fixation, instances) for fixation in start()(image).path[:FIXATIONS]}
        visited += [number in seen for number in np.unique(instances) if number]
    return {"visited": float(np.mean(visited))}


def switched(before: Any, after: Any, leap: float) -> bool:
    if before is None or after is None:
        return before is not after
    return bool(before.id != after.id or np.hypot(before.x - after.x, before.y - after.y) > leap)


def video(folder: Path, start: Start, every: int) -> Figures:
    rows = []
    for sequence in sorted(folder.iterdir())[::every]:
        process = start()
        cases = [(process(image), truth) for image, truth in masked(sequence)][SETTLING_FRAMES:]
        leaders = [result.path[0] if result.path else None for result, _ in cases]
        leap = 0.15 * np.hypot(*cases[0][1].shape)
        switches = np.mean([switched(before, after, leap) for before, after in pairwise(leaders)])
        rows.append(mask_figures(case for case in cases if case[1].any()) | {"switches": switches})
    return mean_of(rows)


# task: (how to score it, the preset that it is for)
TASKS: dict[str, tuple[Callable[[Path, Start, int], Figures], str]] = {
    "objects": (objects, "default"),
    "off-centre": (partial(objects, crop=True), "default"),
    "robot": (robot, "default"),
    "regions": (regions, "published"),
    "contours": (contours, "default"),
    "faces": (faces, "faces"),
    **{f"faces-{name}": (partial(faces, light=light), "faces") for name, light in LIGHTS.items()},
    "moving-camera": (lambda data, start, every: video(data / "moving-camera", start, every), "default"),
    "fixed-camera": (lambda data, start, every: video(data / "fixed-camera", start, every), "monitor"),
}


def starter(settings: salnode.Settings) -> Start:
    def start() -> Callable[[Array], salnode.Result]:
        pipeline, stamps = salnode.Pipeline(settings), count(0, FRAME_NS)
        return lambda image: pipeline.process(image, stamp_ns=next(stamps))

    return start
