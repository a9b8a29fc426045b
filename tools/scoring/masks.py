"""The importance map and the first fixation, against the mask of the salient object."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from salnode.arrays import Array
from tools.scoring.common import Figures, Note, Start, ignore, masked, mean_of, under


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


def note_mask(note: Note, name: str, image: Array, result: Any, truth: Array) -> None:
    if note is not ignore:
        note(name, image, result, mask_figures([(result, truth)])["max_f"])


def off_centre(image: Array, truth: Array) -> tuple[Array, Array] | None:
    """Crop until the object lies against two sides; None if it stays near the middle."""
    window, offset = [], 0.0
    for size, where in zip(truth.shape, np.nonzero(truth), strict=True):
        first, last, margin = where.min(), where.max() + 1, round(0.03 * size)
        low, high = (max(0, first - margin), size) if first < size - last else (0, min(size, last + margin))
        window.append(slice(low, high))
        offset = max(offset, abs(((first + last) / 2 - low) / (high - low) - 0.5))
    return (image[tuple(window)].copy(), truth[tuple(window)]) if offset >= 0.15 else None


def objects(data: Path, start: Start, every: int, note: Note = ignore, crop: bool = False) -> Figures:
    def cases(folder: Path) -> Iterator[tuple[Any, Array]]:
        for name, image, truth in masked(folder, every):
            if truth.any() and (case := off_centre(image, truth) if crop else (image, truth)):
                image, truth = case
                result = start()(image)
                note_mask(note, name, image, result, truth)
                yield result, truth

    sets = {folder.name: mask_figures(cases(folder)) for folder in sorted((data / "objects").iterdir())}
    return mean_of(list(sets.values())) | {f"max_f_{name}": row["max_f"] for name, row in sets.items()}
