"""The labelled sets that the context network is fitted on, read into one form."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from salnode.arrays import Array, Bytes, Floats
from salnode.kinds import KINDS
from tools.fitting.photos import masked_photos, pictures_in, read

FURNITURE, UNLABELLED = 254, 255
MOST_INSTANCES = 60
"""Of one photo, so that four fit in a mosaic."""
KIND_BITS = {kind: 1 << bit for bit, kind in enumerate(KINDS)}
ANY_KIND, SALIENT, SINGLE = 0b1111, 1 << 4, 1 << 5
"""An instance's flags: the kinds that it may be; whether it is salient; whether it is one object, and so has a box."""
PLAIN_THING = KIND_BITS["thing"] | SALIENT | SINGLE


@dataclass
class Sample:
    """A picture with whichever labels its set has."""

    image: Bytes
    instances: Bytes
    """Objects numbered from 1."""
    flags: Bytes = field(default_factory=lambda: np.zeros(256, np.uint8))
    """By instance. Those of instance 0 are the kinds that anything unlabelled may be, if that is known."""
    marks_salient: bool = False
    """Whether all that lacks the flag is known not to be salient."""
    marks_all: bool = False
    """Whether instance 0 is known to hold no object."""
    looks: Floats | None = None
    """(fixations, 2): the x and y of where people looked."""


def part[T](items: Sequence[T], held_out: bool) -> list[T]:
    """The items to fit on, or those kept back to choose rules on: every 25th of a large set, every 8th of a small."""
    every = 25 if len(items) > 1000 else 8
    return [item for number, item in enumerate(items, start=1) if (number % every == 0) == held_out]


def read_json(path: Path) -> dict:
    return json.loads(path.read_text(encoding="utf-8-sig"))


def salient_objects(folder: Path, kinds_file: Path | None = None) -> Iterator[Sample]:
    """From `folder`/images and `folder`/masks. `kinds_file` lists, by name, the kinds that each object may be."""
    kinds = read_json(kinds_file) if kinds_file else {}
    for stem, (image, mask) in zip(pictures_in(folder / "images"), masked_photos(folder, longest=256), strict=True):
        sample = Sample(image, mask.view(np.uint8), marks_salient=True)
        areas = cv2.connectedComponentsWithStats(sample.instances)[2][1:, cv2.CC_STAT_AREA]
        single = len(areas) and areas.max() > 0.97 * areas.sum()
        own = sum(KIND_BITS[kind] for kind in kinds.get(stem, KINDS))
        sample.flags[1] = SALIENT | SINGLE * single | own
        if not own & (KIND_BITS["person"] | KIND_BITS["vehicle"]):  # whose photos often have more of either
            sample.flags[0] = own | KIND_BITS["thing"]
        yield sample


def instance_photos(folder: Path, salient: bool = False) -> Iterator[Sample]:
    """From `folder`/images, `folder`/instances and `folder`/kinds.json. If `salient`, so is every instance."""
    kinds = read_json(folder / "kinds.json")
    for stem, path in pictures_in(folder / "images").items():
        if stem not in kinds or not set(kinds[stem]) <= set(KINDS):
            raise ValueError(f"{folder / 'kinds.json'}: {stem} needs a list of kinds from {', '.join(KINDS)}")
        image, instances = read(path), read(folder / "instances" / f"{stem}.png", cv2.IMREAD_GRAYSCALE)
        if image.shape[:2] != instances.shape:
            raise ValueError(f"{path}: its picture of instances is of another size")
        instances[instances == FURNITURE] = 0
        instances[instances > MOST_INSTANCES] = UNLABELLED
        sample = Sample(image, instances, marks_salient=salient, marks_all=True)
        for number, kind in enumerate(kinds[stem][:MOST_INSTANCES], start=1):
            sample.flags[number] = KIND_BITS[kind] | SINGLE | SALIENT * salient
        yield sample


def head_photos(folder: Path, held_out: bool = False) -> list[tuple[Bytes, Array]]:
    """From `folder`/images and `folder`/boxes.json: each photo, with the x, y, width and height of its heads."""
    named = [(name, heads) for name, heads in sorted(read_json(folder / "boxes.json").items()) if heads]
    return [(read(folder / "images" / name), np.array(heads, float)) for name, heads in part(named, held_out)]


def gaze_photos(folder: Path) -> Iterator[Sample]:
    """From `folder`/images and `folder`/fixations.json, which has each viewer's points by name."""
    viewers = read_json(folder / "fixations.json")
    for stem, path in pictures_in(folder / "images").items():
        image, looks = read(path), np.array([point for points in viewers[stem] for point in points], np.float32)
        yield Sample(image, np.zeros(image.shape[:2], np.uint8), looks=looks)
