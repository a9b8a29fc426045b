"""The path through a cluttered still: where people look, and which people, vehicles and things it visits."""

import json
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from salnode.arrays import Array
from tools.fitting.photos import read
from tools.scoring.common import FIXATIONS, Figures, Note, Start, ignore, inside, mean_of, numbered, photos, under

CAMVID_PEOPLE, CAMVID_CARS, CAMVID_SCENERY = (9, 10), (8,), (0, 1, 3, 4, 5, 7)
CROWD = 255

Hits = dict[str, list[bool]]


def shares(pictures: list[Hits], if_none: float = np.nan) -> Figures:
    """The share of each kind of hit, pooled over the pictures."""
    pooled = {name: [hit for hits in pictures for hit in hits[name]] for name in pictures[0]}
    return {name: float(np.mean(hits or [if_none])) for name, hits in pooled.items()}


def gaze(data: Path, start: Start, every: int, note: Note = ignore) -> Figures:
    viewers, rows = json.loads((data / "gaze" / "fixations.json").read_text()), []
    for stem, image in photos(data / "gaze", every):
        result, looks = start()(image), np.array([point for points in viewers[stem] for point in points])
        path = np.reshape([(fixation.x, fixation.y) for fixation in result.path[:5]], (-1, 2))
        near = np.linalg.norm(looks[:, None] - path, axis=2) < 0.06 * image.shape[1]
        rows.append({"first": near[:, :1].any(axis=1).mean(), "five": near.any(axis=1).mean()})
        note(stem, image, result, rows[-1]["five"])
    return mean_of(rows)


def street_hits(result: Any, classes: Array) -> Hits:
    path, boxes, hits = result.path[:FIXATIONS], [], {}
    for name, wanted in (("people", CAMVID_PEOPLE), ("cars", CAMVID_CARS)):
        blobs = cv2.connectedComponentsWithStats(np.isin(classes, wanted).astype(np.uint8))[2][1:]
        boxes += list(blobs[:, :4])
        large = blobs[(blobs[:, cv2.CC_STAT_HEIGHT] >= 0.1 * len(classes)) & (blobs[:, cv2.CC_STAT_AREA] > 150), :4]
        hits[name] = [any(inside(fixation, box) for fixation in path) for box in large]
    on_scenery = [under(fixation, classes) in CAMVID_SCENERY for fixation in path]
    in_a_box = [any(inside(fixation, box) for box in boxes) for fixation in path]
    return hits | {"stray": [on and not within for on, within in zip(on_scenery, in_a_box, strict=True)]}


def street(data: Path, start: Start, every: int, note: Note = ignore) -> Figures:
    pictures = []
    for stem, image, classes in numbered(data / "street", "classes", every):
        result = start()(image)
        pictures.append(hits := street_hits(result, classes))
        note(stem, image, result, np.mean(hits["people"] + hits["cars"] + [not hit for hit in hits["stray"]] or [1]))
    return shares(pictures)


def thing_hits(result: Any, numbers: Array, kinds: list[str]) -> Hits:
    """Which of the largest things are `visited`, and masked `whole`; and which fixations are rightly `named`."""
    path, areas = result.path[:FIXATIONS], np.bincount(numbers.ravel(), minlength=256)[1 : len(kinds) + 1]
    masks, spots = [result.mask(fixation) for fixation in path], [under(fixation, numbers) for fixation in path]
    hits: Hits = {"visited": [], "whole": [], "named": []}
    for number in np.argsort(-areas)[: min(FIXATIONS, (areas >= 0.005 * numbers.size).sum())] + 1:
        truth = numbers == number
        hits["visited"].append(number in spots)
        hits["whole"].append(any(2 * (mask & truth).sum() > (mask | truth).sum() for mask in masks))
    kind_of = dict(enumerate(kinds, start=1))
    for fixation, spot in zip(path, spots, strict=True):
        kind = kind_of.get(spot, "thing")
        if spot != CROWD and (fixation.kind, kind) != ("thing", "thing"):
            hits["named"].append(fixation.kind == kind)
    return hits


def _numbered_things(folder: Path, start: Start, every: int, note: Note, with_depth: bool = False) -> Figures:
    kinds, pictures = json.loads((folder / "kinds.json").read_text()), []
    for stem, image, numbers in numbered(folder, "instances", every):
        more = {}
        if with_depth:
            more["depth_m"] = read(folder / "depth" / f"{stem}.png", cv2.IMREAD_UNCHANGED) / np.float32(1000)
        result = start()(image, **more)
        pictures.append(hits := thing_hits(result, numbers, kinds[stem]))
        note(f"{folder.name}/{stem}", image, result, np.mean(hits["visited"] + hits["whole"] or [1]))
    return shares(pictures, if_none=1)


def things(data: Path, start: Start, every: int, note: Note = ignore) -> Figures:
    sets = {folder.name: _numbered_things(folder, start, every, note) for folder in sorted((data / "things").iterdir())}
    figures = {f"{figure}_{name}": row[figure] for figure in ("visited", "whole") for name, row in sets.items()}
    return figures | {"named" if name == "everyday" else f"named_{name}": row["named"] for name, row in sets.items()}


def depth(data: Path, start: Start, every: int, note: Note = ignore) -> Figures:
    figures = _numbered_things(data / "things" / "tabletop", start, every, note, with_depth=True)
    return {name: figures[name] for name in ("visited", "whole")}


def robot(data: Path, start: Start, every: int, note: Note = ignore) -> Figures:
    pictures = []
    for stem, image, instances in numbered(data / "robot", "instances", every):
        result = start()(image)
        seen = {under(fixation, instances) for fixation in result.path[:FIXATIONS]}
        pictures.append({"visited": [number in seen for number in np.unique(instances) if number]})
        note(stem, image, result, np.mean(pictures[-1]["visited"] or [1]))
    return shares(pictures)
