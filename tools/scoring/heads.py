"""Whether the crops frame people's heads: near, far, small and in other lights."""

import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np

from salnode.arrays import Array
from tools.scoring.common import FIXATIONS, Figures, Note, Start, ignore, numbered, photos
from tools.scoring.scenes import CAMVID_PEOPLE

FULL_HD = 1920, 1080
SMALL_HEAD = 44
"""In pixels: the height to which `small_faces` brings a photo's median head."""


def frames_head(crop: Iterable[float], head: Array) -> bool:
    x, y, width, height = crop
    across = min(x + width, head[0] + head[2]) - max(x, head[0])
    down = min(y + height, head[1] + head[3]) - max(y, head[1])
    inside = max(across, 0) * max(down, 0) / (head[2] * head[3])
    return bool(inside >= 0.8 and 3 * max(head[2:]) >= max(width, height))


def far_away(
    image: Array,
    heads: Array,
    backdrop: Array,
    rng: np.random.Generator,
    size: tuple[int, int] = (1280, 720),
    long: int = 400,
) -> tuple[Array, Array]:
    """Paste the photo, `long` pixels long, somewhere in a frame of that `size`."""
    scale = long / max(image.shape)
    photo, frame = cv2.resize(image, None, fx=scale, fy=scale), cv2.resize(backdrop, size)
    x, y = rng.integers(size[0] - long), rng.integers(size[1] - long)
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


def _photos_with_heads(data: Path, every: int) -> Iterator[tuple[str, Array, Array]]:
    boxes = json.loads((data / "faces" / "boxes.json").read_text())
    for stem, image in photos(data / "faces", every):
        yield stem, image, np.array(boxes[f"{stem}.jpg"], float)


def _framed(name: str, frame: Array, heads: Array, start: Start, note: Note) -> tuple[list[bool], int]:
    """For each head whether a crop frames it, and the number of crops."""
    result = start()(frame)
    crops = [fixation.crop for fixation in result.path[:FIXATIONS]]
    hits = [any(frames_head(crop, head) for crop in crops) for head in heads]
    note(name, frame, result, np.mean(hits or [1]))
    return hits, len(crops)


def faces(
    data: Path, start: Start, every: int, note: Note = ignore, light: Callable[[Array], Array] = np.asarray
) -> Figures:
    backdrops = [image for _, image in photos(data / "boundaries") if image.shape[1] > image.shape[0]]
    rng = np.random.default_rng(0)
    framed: dict[str, list[tuple[float, bool]]] = {"recall": [], "recall_far": []}
    counts = []
    for index, (stem, *near) in enumerate(_photos_with_heads(data, every)):
        far = far_away(*near, backdrops[index % len(backdrops)], rng)
        for name, (frame, heads) in zip(framed, (near, far), strict=True):
            large = heads[heads[:, 3] >= 40]
            hits, crops = _framed(stem, light(frame), large, start, note)
            counts.append(crops)
            framed[name] += [(face_lightness(frame, head), hit) for head, hit in zip(large, hits, strict=True)]
    figures = {"crops": float(np.mean(counts))}
    for name, cases in framed.items():
        hits = np.array(sorted(cases, key=lambda case: case[0]))[:, 1]
        thirds = zip(("darkest", "middle", "lightest"), np.array_split(hits, 3), strict=True)
        figures |= {name: hits.mean()} | {f"{name}_{third}": part.mean() for third, part in thirds}
    return figures


def small_faces(data: Path, start: Start, every: int, note: Note = ignore) -> Figures:
    streets = numbered(data / "street", "classes")
    empty = [(stem, image) for stem, image, classes in streets if not np.isin(classes, CAMVID_PEOPLE).any()]
    rng, framed, idle = np.random.default_rng(0), [], []
    for index, (stem, image, heads) in enumerate(_photos_with_heads(data, every)):
        long = min(1000, round(max(image.shape) * SMALL_HEAD / np.median(heads[:, 3])))
        frame, heads = far_away(image, heads, empty[index % len(empty)][1], rng, FULL_HD, long)
        framed += _framed(stem, frame, heads[heads[:, 3] >= 32], start, note)[0]
    for stem, image in empty:
        result = start()(frame := cv2.resize(image, FULL_HD))
        idle.append(len(result.path))
        note(f"{stem}, nobody", frame, result, 1 - len(result.path) / FIXATIONS)
    return {"recall": float(np.mean(framed)), "idle_crops": float(np.mean(idle))}
