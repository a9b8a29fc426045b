"""Draw the context network's examples: photos reframed, mosaics, generated clutter, bare walls and dead borders."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from salnode.arrays import Array, Bytes
from salnode.vision.cues.context import INPUT_SIZE
from tools.fitting import generated
from tools.fitting.datasets import (
    ANY_KIND,
    KIND_BITS,
    MOST_INSTANCES,
    UNLABELLED,
    Sample,
    gaze_photos,
    instance_photos,
    part,
    salient_objects,
)
from tools.fitting.generated import HEIGHT, WIDTH
from tools.fitting.photos import log_uniform, refilm


@dataclass
class Sets:
    """The samples of each labelled set. Any may be empty."""

    objects: list[Sample]
    scenes: list[Sample]
    tabletops: list[Sample]
    gaze: list[Sample]


def read_sets(
    objects: Path | None,
    object_kinds: Path | None,
    scenes: Sequence[Path],
    tabletops: Sequence[Path],
    gaze: Path | None,
    held_out: bool = False,
) -> Sets:
    return Sets(
        part(list(salient_objects(objects, object_kinds)) if objects else [], held_out),
        [sample for folder in scenes for sample in part(list(instance_photos(folder)), held_out)],
        [sample for folder in tabletops for sample in part(list(instance_photos(folder, salient=True)), held_out)],
        part(list(gaze_photos(gaze)) if gaze else [], held_out),
    )


class Scenes:
    def __init__(self, sets: Sets) -> None:
        self.sets = sets
        cutouts = [cutout for sample in sets.objects for cutout in generated.cut_outs(sample, 100)]
        self._actors = [cutout for sample in sets.scenes for cutout in generated.cut_outs(sample, 500)]
        self._cutouts = cutouts + [cutout for cutout in self._actors if cutout.flags & KIND_BITS["thing"]]
        self._goods = [cutout for sample in sets.tabletops for cutout in generated.cut_outs(sample, 100)]
        alive = KIND_BITS["animal"], KIND_BITS["person"]
        self._actors += [cutout for cutout in cutouts if cutout.flags & ANY_KIND in alive]
        # Every scene may hold people, so those with anything else are drawn more often.
        rarer = KIND_BITS["vehicle"] | KIND_BITS["animal"]
        self._scenes = sets.scenes + [sample for sample in sets.scenes if (sample.flags & rarer).any()]
        self._outdoors = [sample for sample in sets.scenes if (sample.flags & KIND_BITS["vehicle"]).any()]
        self._vehicles = [cutout for cutout in self._actors if cutout.flags & KIND_BITS["vehicle"]]
        people = [cutout for cutout in self._actors if cutout.flags & KIND_BITS["person"]]
        self._upright = [cutout for cutout in people if len(cutout.mask) > 2.1 * cutout.mask.shape[1]]
        shares = {
            self._object_photo: 0.3 * bool(sets.objects),
            self._scene_photo: 0.22 * bool(sets.scenes),
            self._mosaic: 0.13 * bool(sets.scenes),
            self._street: 0.11 * bool(self._outdoors and self._upright),
            self._tabletop: 0.04 * bool(sets.tabletops),
            self._gaze_photo: 0.05 * bool(sets.gaze),
            self._generated: 0.18,
        }
        self._makers, self._shares = list(shares), np.array([*shares.values()]) / sum(shares.values())

    def draw(self, rng: Generator) -> Sample:
        sample = self._makers[rng.choice(len(self._makers), p=self._shares)](rng)
        sample.image = refilm(sample.image, rng, grey_share=0.08)
        if rng.random() < 0.12:  # dusk, or exposed for a bright sky
            curve = 255 * rng.uniform(0.5, 1) * np.linspace(0, 1, 256) ** rng.uniform(1.2, 2) + rng.uniform(0, 15)
            sample.image = cv2.LUT(sample.image, curve.clip(0, 255).astype(np.uint8))
        elif rng.random() < 0.08:  # exposed for a dark floor, so that pale things burn out
            sample.image = cv2.convertScaleAbs(sample.image, alpha=rng.uniform(1.3, 2))
        if sample.looks is None and rng.random() < 0.06:
            _add_dead_border(sample, rng)
        return sample

    def any_thing(self, rng: Generator) -> generated.Cutout:
        """A person, vehicle, animal or thing cut from a photo, or a drawn shape."""
        return generated.pick(rng, self._actors if rng.random() < 0.7 else self._cutouts, 0.88)

    def any_passer_by(self, rng: Generator) -> generated.Cutout:
        return generated.pick(rng, self._upright if rng.random() < 0.6 else self._vehicles, 1)

    def _object_photo(self, rng: Generator) -> Sample:
        sample = _any(self.sets.objects, rng)
        size, box = np.array(sample.instances.shape[::-1], float), np.array(cv2.boundingRect(sample.instances), float)
        low, high = size * rng.uniform(-0.04, 0.13, 2), size * rng.uniform(0.87, 1.04, 2)
        framing = rng.random() if box[2] else 0.5
        if framing > 0.72:
            sample = _step_back(sample, rng)
            low, high = np.zeros(2), np.array(sample.instances.shape[::-1], float)
        elif framing < 0.22:  # push the object into a corner, or partly out of the frame
            margin = rng.uniform(-0.15, 0.1, 2) * box[2:]
            near_start = box[:2] < size - box[:2] - box[2:]
            low = np.where(near_start, np.maximum(box[:2] - margin, 0), 0)
            high = np.where(near_start, size, np.minimum(box[:2] + box[2:] + margin, size))
        sample = view(sample, low, high, rng)
        if rng.random() < 0.03:
            generated.scatter(sample, rng, int(rng.integers(1, 4)), self._cutouts)
        return sample

    def _scene_photo(self, rng: Generator) -> Sample:
        sample = _crop(_any(self._scenes, rng), log_uniform(rng, 0.5, 1.1), rng)
        for _ in range(rng.integers(1, 5) if self._actors and rng.random() < 0.4 else 0):
            place = rng.uniform((0, 0.25), 1) * INPUT_SIZE
            generated.paste(sample, _any(self._actors, rng), place, log_uniform(rng, 14, 90), rng, tilt=6)
        return sample

    def _mosaic(self, rng: Generator) -> Sample:
        """Four scenes in one picture, which makes their things small."""
        whole = Sample(np.empty((HEIGHT, WIDTH, 3), np.uint8), np.empty((HEIGHT, WIDTH), np.uint8), marks_all=True)
        x, y = (rng.uniform(0.35, 0.65, 2) * INPUT_SIZE).astype(int)
        for quarter, window in enumerate(np.s_[ys, xs] for ys in np.s_[:y, y:] for xs in np.s_[:x, x:]):
            size, first = whole.instances[window].shape[::-1], quarter * MOST_INSTANCES
            piece = _crop(_any(self._scenes, rng), log_uniform(rng, 0.6, 1.05), rng, size)
            numbered = (piece.instances > 0) & (piece.instances < UNLABELLED)
            whole.image[window], whole.instances[window] = piece.image, piece.instances + numbered * np.uint8(first)
            whole.flags[first + 1 : first + MOST_INSTANCES + 1] = piece.flags[1 : MOST_INSTANCES + 1]
        return whole

    def _street(self, rng: Generator) -> Sample:
        """An outdoor scene with people in the distance."""
        sample = _crop(_any(self._outdoors, rng), log_uniform(rng, 0.6, 1.1), rng)
        generated.set_passers_by(sample, rng, self._upright, self._vehicles)
        return sample

    def _tabletop(self, rng: Generator) -> Sample:
        sample = _crop(_any(self.sets.tabletops, rng), log_uniform(rng, 0.6, 1.1), rng)
        if rng.random() < 0.75:
            generated.heap(sample, rng, int(rng.integers(1, 10)), self._goods if rng.random() < 0.8 else self._cutouts)
        sample.image = sample.image[..., rng.permutation(3)]
        return sample

    def _gaze_photo(self, rng: Generator) -> Sample:
        return _crop(_any(self.sets.gaze, rng), log_uniform(rng, 0.7, 1.1), rng)

    def _generated(self, rng: Generator) -> Sample:
        scene = generated.empty_scene(self.backdrop(rng) if rng.random() < 0.55 else generated.wall(rng))
        layout = rng.random()
        if layout < 0.34:
            generated.set_trays(scene, rng, self._cutouts)
            generated.scatter(scene, rng, int(rng.integers(1, 4)), self._cutouts)
        elif layout < 0.66:
            generated.scatter(scene, rng, int(rng.integers(1, 11)), self._cutouts)
        elif layout < 0.76:
            generated.heap(scene, rng, int(rng.integers(2, 9)), self._goods if rng.random() < 0.5 else self._cutouts)
        elif layout < 0.88:
            generated.set_rows(scene, rng, self._cutouts)
        return scene

    def backdrop(self, rng: Generator) -> Bytes:
        """A part of a photo that holds no object, enlarged or mirrored to fill the frame."""
        for _ in range(30 if self.sets.objects else 0):
            sample = _any(self.sets.objects, rng)
            size = np.array(sample.instances.shape[::-1])
            extent = (size * rng.uniform(0.35, 1, 2)).astype(int) + 1
            x, y = (size - extent).clip(0) * rng.integers(0, 2, 2)
            window = np.s_[y : y + extent[1], x : x + extent[0]]
            if not sample.instances[window].any():
                bare = Sample(sample.image[window], sample.instances[window])
                return view(bare, np.zeros(2), np.array(INPUT_SIZE) * rng.uniform(0.35, 0.9), rng).image
        return generated.wall(rng)


def _any[T](items: Sequence[T], rng: Generator) -> T:
    return items[rng.integers(len(items))]


def _crop(sample: Sample, share: float, rng: Generator, size: tuple[int, int] = INPUT_SIZE) -> Sample:
    """A window with about this share of the photo's sides, squeezed as frames of other shapes are."""
    full = np.array(sample.instances.shape[::-1], float)
    aspect = size[0] / size[1] * log_uniform(rng, 0.65, 1.35)
    extent = np.minimum(share * np.sqrt(full.prod() * np.array([aspect, 1 / aspect])), 1.02 * full)
    low = (full - extent) * rng.random(2)
    return view(sample, low, low + extent, rng, size, tilt=0.04)


def view(
    sample: Sample,
    low: Array,
    high: Array,
    rng: Generator,
    size: tuple[int, int] = INPUT_SIZE,
    tilt: float = 0.07,
    border: int = cv2.BORDER_REFLECT,
) -> Sample:
    """The window from `low` to `high`, a little turned and maybe mirrored."""
    turn = rng.normal(0, tilt)
    linear = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]]) * (high - low) / size
    linear[:, 0] *= rng.choice([-1, 1])
    affine = np.column_stack([linear, (low + high - 1) / 2 - linear @ (np.array(size) - 1) / 2])

    def warp(picture: Bytes, through: Array, interpolation: int) -> Bytes:
        flags = interpolation | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(picture, through, size, flags=flags, borderMode=border)

    if ((high - low) / size).min() > 1.6:  # against aliasing
        half = cv2.resize(sample.image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        image = warp(half, (affine - [0, 0, 0.5]) / 2, cv2.INTER_LINEAR)
    else:
        image = warp(sample.image, affine, cv2.INTER_LINEAR)
    if sample.flags[2:].any():
        instances = warp(sample.instances, affine, cv2.INTER_NEAREST)
    else:  # a lone mask can be enlarged smoothly
        instances = warp(sample.instances, affine, cv2.INTER_LINEAR if sample.marks_salient else cv2.INTER_NEAREST)
    looks = None if sample.looks is None else (sample.looks - affine[:, 2]) @ np.linalg.inv(linear).T
    return replace(sample, image=image, instances=instances, flags=sample.flags.copy(), looks=looks)


def _step_back(sample: Sample, rng: Generator) -> Sample:
    """Widen a photo by mirroring its margins to and fro, so that its object is smaller and anywhere in the frame."""
    x, y, width, height = cv2.boundingRect(sample.instances)
    growth, indices = rng.uniform(0.15, 1.1), []
    for start, end, length in zip((y, x), (y + height, x + width), sample.instances.shape, strict=True):
        shares = rng.random(2) * (np.array([start, length - end]) > 0.07 * length)
        before, after = (growth * length * shares / (shares.sum() + 1e-9)).astype(int)
        head = np.pad(np.arange(start), (before, 0), "symmetric") if before else np.arange(start)
        tail = np.pad(np.arange(end, length), (0, after), "symmetric") if after else np.arange(end, length)
        indices.append(np.concatenate([head, np.arange(start, end), tail]))
    image, instances = (a.take(indices[0], axis=0).take(indices[1], axis=1) for a in (sample.image, sample.instances))
    return replace(sample, image=image, instances=instances)


def _add_dead_border(sample: Sample, rng: Generator) -> None:
    """Shrink the picture between bars, or show it through a fisheye's circle."""
    live, style = np.zeros((HEIGHT, WIDTH), np.uint8), rng.random()
    width, height = WIDTH, HEIGHT
    if style < 0.5:
        width = int(WIDTH * rng.uniform(0.52, 1))
        cv2.ellipse(live, ((WIDTH / 2, HEIGHT / 2), (width, HEIGHT * rng.uniform(0.92, 1.25)), 0), 1, -1)
    else:
        width = int(WIDTH * rng.uniform(0.35, 0.92)) if style < 0.87 else WIDTH
        height = int(HEIGHT * rng.uniform(0.6, 0.92)) if style > 0.8 else HEIGHT
        live[:] = 1
    left, top = (WIDTH - width) // 2, (HEIGHT - height) // 2
    window, dark = np.s_[top : top + height, left : left + width], rng.choice([0, 0, 16, rng.integers(30)])
    image, instances = np.full_like(sample.image, dark), np.zeros_like(live)
    image[window] = cv2.resize(sample.image, (width, height), interpolation=cv2.INTER_AREA)
    instances[window] = cv2.resize(sample.instances, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
    image[live == 0] = dark
    sample.image, sample.instances = image, instances * live
