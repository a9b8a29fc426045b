"""Masks, ids and the gaze through a sequence of frames."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

from salnode.arrays import Array
from salnode.sources.base import DEFAULT_FPS
from salnode.sources.video import Video
from tools.scoring.common import FRAME_NS, Figures, Note, Start, ignore, inside, masked, mean_of
from tools.scoring.masks import mask_figures, note_mask

SETTLING_FRAMES = 10
NOTE_EVERY = 10
"""Neighbouring frames fail alike, so only one in this many is noted."""
SHORTEST_FOLLOW, LONGEST_FOLLOW = 30, 100


class Walk(NamedTuple):
    name: str
    frames: list[Array]
    step_ns: int
    boxes: Array
    """Rows of frame, person, x, y, width, height."""


def switched(before: Any, after: Any, leap: float) -> bool:
    if before is None or after is None:
        return before is not after
    return bool(before.id != after.id or np.hypot(before.x - after.x, before.y - after.y) > leap)


def film_figures(
    film: Iterable[tuple[str, Array, Array]], start: Start, note: Note = ignore
) -> tuple[Figures, list[bool]]:
    """Of named frames with their masks: the figures, and for each frame with an empty mask whether it has a path."""
    process, cases = start(), []
    for index, (name, image, truth) in enumerate(film):
        result = process(image)
        if index < SETTLING_FRAMES:
            continue
        cases.append((result, truth))
        if index % NOTE_EVERY == 0 and truth.any():
            note_mask(note, name, image, result, truth)
        elif index % NOTE_EVERY == 0:
            note(f"{name}, empty", image, result, float(not result.path))
    if len(cases) < 2:
        raise ValueError(f"a sequence needs {SETTLING_FRAMES + 2} frames or more")
    leaders = [result.path[0] if result.path else None for result, _ in cases]
    leap = 0.15 * np.hypot(*cases[0][1].shape)
    switches = np.mean([switched(before, after, leap) for before, after in pairwise(leaders)])
    figures = mask_figures(case for case in cases if case[1].any()) | {"switches": switches}
    return figures, [bool(result.path) for result, truth in cases if not truth.any()]


def video(folder: str, data: Path, start: Start, every: int, note: Note = ignore) -> Figures:
    films = [film_figures(masked(sequence), start, note) for sequence in sorted((data / folder).iterdir())[::every]]
    alarms = [alarm for _, alarms in films for alarm in alarms]
    return mean_of([figures for figures, _ in films]) | ({"false_alarms": float(np.mean(alarms))} if alarms else {})


def _walks(data: Path, every: int) -> Iterator[Walk]:
    def refuse(cause: str) -> None:
        raise ValueError(cause)

    for clip in sorted((data / "walkers").iterdir())[::every]:
        boxes, film = np.loadtxt(clip / "boxes.csv", int, delimiter=",", skiprows=1), Video(clip / "video.mp4")
        frames = [frame.image() for frame in film.frames(refuse)]
        yield Walk(clip.name, frames, round(1e9 / (film.fps or DEFAULT_FPS)), boxes)


def walk_figures(walk: Walk, start: Start, note: Note = ignore) -> Figures:
    """IDF1, in which a fixation matches a person if it lies in their box, and the `appear` events for each person."""
    process, boxes = start(), walk.boxes
    results = [process(frame, stamp_ns=index * walk.step_ns) for index, frame in enumerate(walk.frames)]
    paths = [result.path for result in results]
    last_id = max((fixation.id for path in paths for fixation in path), default=0)
    together = np.zeros((boxes[:, 1].max() + 1, last_id + 1))
    for index, person, *box in boxes:
        for fixation in paths[index]:
            together[person, fixation.id] += inside(fixation, box)
    people, ids = linear_sum_assignment(together, maximize=True)
    id_of = dict(zip(people, ids, strict=True))
    for index in range(0, len(results), NOTE_EVERY):
        present, path = boxes[boxes[:, 0] == index], paths[index]
        matched = sum(spot.id == id_of.get(row[1]) and inside(spot, row[2:]) for row in present for spot in path)
        if total := len(present) + len(path):
            note(f"{walk.name}/{index}", walk.frames[index], results[index], 2 * matched / total)
    appears = sum(event.kind == "appear" for result in results for event in result.events)
    idf1 = 2 * together[people, ids].sum() / (len(boxes) + sum(map(len, paths)))
    return {"idf1": idf1, "appears": appears / len(set(boxes[:, 1]))}


def walkers(data: Path, start: Start, every: int, note: Note = ignore) -> Figures:
    return mean_of([walk_figures(walk, start, note) for walk in _walks(data, every)])


def _followed(name: str, frames: Sequence[Array], boxes: Any, step_ns: int, start: Start, note: Note) -> float:
    """The share of frames with the gaze in the box, after the first is held. The first frame that loses it is noted."""
    process = start()
    process(frames[0], stamp_ns=0, hold=tuple(map(int, boxes[0])))
    results = {index: process(frames[index], stamp_ns=index * step_ns) for index in range(1, len(frames))}
    lost = [index for index, result in results.items() if not (result.gaze and inside(result.gaze, boxes[index]))]
    share, shown = 1 - len(lost) / len(results), min(lost, default=len(results))
    note(f"{name}+{shown}", frames[shown], results[shown], share)
    return share


def follow(data: Path, start: Start, every: int, note: Note = ignore) -> Figures:
    objects, people = [], []
    for clip in sorted((data / "moving-camera").iterdir())[::every]:
        _, frames, truths = zip(*(case for case in masked(clip) if case[2].any()), strict=True)
        boxes = [cv2.boundingRect(truth.view(np.uint8)) for truth in truths]
        objects.append(_followed(clip.name, frames, boxes, FRAME_NS, start, note))
    for walk in _walks(data, every):
        corners, sizes = walk.boxes[:, 2:4], walk.boxes[:, 4:]
        in_view = walk.boxes[((corners >= 0) & (corners + sizes <= walk.frames[0].shape[1::-1])).all(axis=1)]
        for person in np.unique(in_view[:, 1]):
            rows = in_view[in_view[:, 1] == person][:LONGEST_FOLLOW]
            if len(rows) >= SHORTEST_FOLLOW and (np.diff(rows[:, 0]) == 1).all():
                name, frames = f"{walk.name}/person {person}", [walk.frames[index] for index in rows[:, 0]]
                people.append(_followed(name, frames, rows[:, 2:], walk.step_ns, start, note))
    return {"objects": float(np.mean(objects)), "people": float(np.mean(people))}
