"""Find faces in 1280x720 scenes three ways, on one core: in the whole frame, in a shrunk one, and in salnode's crops.

FACES holds images/ and boxes.json, which maps each picture's file name to its heads as [x, y, width, height]. Each
photo is pasted small into a backdrop. Heads of 40 pixels or more count, and the detector is told to seek no smaller.
The frame is shrunk until shrinking and detecting cost as much as salnode, cutting and detecting do.
Times are processor time. Needs the `evaluate` extra.
"""

import json
import math
import os
import time
from collections.abc import Callable, Iterator
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import click
import cv2
import numpy as np
from tqdm import tqdm

import salnode
from examples.face_detector import FACE_SHARES, Detector, faces_in, open_detector
from salnode.arrays import Array
from salnode.vision.shrink import shrink
from salnode.vision.warmup import warm_up
from tools.fitting.photos import pictures_in
from tools.scoring import FRAME_NS, far_away, frames_head, photos

WIDTH, HEIGHT = 1280, 720
SMALLEST_HEAD, LARGE_HEAD = 40, 100
SETTINGS = salnode.Settings.preset("faces")
SMALLEST_FACE = SMALLEST_HEAD * SETTINGS.crops.padding * FACE_SHARES[0]
"""The same share of a head as is sought in a crop."""
TRIAL_SCENES = 12


class Scene(NamedTuple):
    frame: Array
    heads: Array


class Attempt(NamedTuple):
    """One way's outcome on one scene."""

    boxes: Array
    ms: float


class Matches(NamedTuple):
    found: Array
    """For each head of every scene, whether it was found."""
    false: int
    ms: float


def scenes(faces: Path, backdrops: Path, every: int, near: bool) -> Iterator[Scene]:
    boxes, files = json.loads((faces / "boxes.json").read_text()), pictures_in(faces / "images")
    wide = [image for _, image in photos(backdrops) if image.shape[1] > image.shape[0]]
    if not wide:
        raise ValueError(f"{backdrops}: no picture there is wider than it is tall")
    rng = np.random.default_rng(0)
    for (stem, image), backdrop in zip(photos(faces, every), cycle(wide)):
        heads = np.array(boxes.get(files[stem].name, []), float).reshape(-1, 4)
        yield Scene(*(close_up(image, heads, backdrop) if near else far_away(image, heads, backdrop, rng)))


def close_up(image: Array, heads: Array, backdrop: Array) -> tuple[Array, Array]:
    """Paste the photo as large as the frame allows."""
    scale = min(WIDTH / image.shape[1], HEIGHT / image.shape[0])
    photo, frame = cv2.resize(image, None, fx=scale, fy=scale), cv2.resize(backdrop, (WIDTH, HEIGHT))
    frame[: photo.shape[0], : photo.shape[1]] = photo
    return frame, heads * scale


def in_frame(frame: Array, detect: Detector, scale: float = 1) -> Attempt:
    began = time.process_time()
    small = frame if scale == 1 else shrink(frame, (round(WIDTH * scale), round(HEIGHT * scale)))
    boxes = detect(small, SMALLEST_FACE * scale, len(small)) / scale
    return Attempt(boxes, 1000 * (time.process_time() - began))


def in_crops(frame: Array, detect: Detector) -> tuple[Attempt, salnode.Result, float]:
    """Also gives the result, and `process`'s own time. That is a second frame's, which pays for tracking too."""
    pipeline = salnode.Pipeline(SETTINGS)
    pipeline.process(frame, 0)
    began = time.process_time()
    result = pipeline.process(frame, FRAME_NS)
    process_ms = 1000 * (time.process_time() - began)
    faces = faces_in(salnode.cut_crops(frame, result, SETTINGS.crops.side), detect)
    ms = 1000 * (time.process_time() - began)
    return Attempt(np.array([face.box for face in faces]).reshape(-1, 4), ms), result, process_ms


def scale_costing(budget_ms: float, cost_ms: Callable[[float], float]) -> float:
    """The least scale that spends the whole budget, by bisection."""
    low, high = 1 / 20, 1.0
    for _ in range(8):
        middle = math.sqrt(low * high)
        low, high = (middle, high) if cost_ms(middle) < budget_ms else (low, middle)
    return high


def head_under(box: Array, heads: Array) -> int | None:
    """The nearest head that holds the box's middle and is about its size."""
    offsets = np.abs(box[:2] + box[2:] / 2 - heads[:, :2] - heads[:, 2:] / 2) / heads[:, 2:]
    fitting = np.flatnonzero((offsets < 0.5).all(axis=1) & (box[3] > 0.4 * heads[:, 3]) & (box[3] < 1.5 * heads[:, 3]))
    return min(fitting.tolist(), key=lambda index: math.hypot(*offsets[index]), default=None)


def match_heads(attempts: list[Attempt], cases: list[Scene]) -> Matches:
    found, false = [], 0
    for attempt, (_, heads) in zip(attempts, cases, strict=True):
        matched = [head_under(box, heads) for box in attempt.boxes]
        found += [index in matched for index in range(len(heads))]
        false += matched.count(None)
    return Matches(np.array(found, bool), false, float(np.mean([attempt.ms for attempt in attempts])))


def print_table(ways: dict[str, Matches], heights: Array) -> None:
    whole, counted = next(iter(ways.values())), heights >= SMALLEST_HEAD
    groups = counted, counted & (heights < LARGE_HEAD), heights >= LARGE_HEAD, counted & whole.found
    names = "true faces", f"under {LARGE_HEAD} pixels", "larger", "of the whole frame's"
    columns = [f"{name} ({group.sum()})" for name, group in zip(names, groups, strict=True)]
    click.echo(f"| | {' | '.join(columns)} | false | ms a frame | times faster |\n{'|---' * 8}|")
    for name, way in ways.items():
        counts = " | ".join(f"{way.found[g].sum()} ({way.found[g].sum() / max(g.sum(), 1):.0%})" for g in groups)
        click.echo(f"| {name} | {counts} | {way.false} | {way.ms:.1f} | {whole.ms / way.ms:.1f} |")


@click.command(help=__doc__)
@click.argument("faces", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--backdrops", type=Path, help="A folder with images/ of no faces.  [default: FACES/../boundaries]")
@click.option(
    "--yunet", type=click.Path(exists=True, dir_okay=False, path_type=Path), help="Use YuNet, from this file."
)
@click.option("--near", is_flag=True, help="Paste each photo as large as the frame allows.")
@click.option("--every", default=1, type=click.IntRange(1), help="Take every Nth photo.")
def benchmark(faces: Path, backdrops: Path | None, yunet: Path | None, near: bool, every: int) -> None:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:1])
    cv2.setNumThreads(1)
    detect = open_detector(yunet)
    try:
        cases = list(scenes(faces, backdrops or faces.resolve().parent / "boundaries", every, near))
    except (OSError, ValueError) as error:
        raise click.ClickException(str(error)) from None
    warm_up()
    in_crops(cases[0].frame, detect)

    attempts, results, process_ms = zip(*(in_crops(frame, detect) for frame, _ in cases), strict=True)
    ours = match_heads(list(attempts), cases)
    trials = cases[:: max(len(cases) // TRIAL_SCENES, 1)]
    scale = scale_costing(
        ours.ms, lambda scale: match_heads([in_frame(f, detect, scale) for f, _ in trials], trials).ms
    )
    shrunk = match_heads([in_frame(frame, detect, scale) for frame, _ in cases], cases)
    whole = match_heads([in_frame(frame, detect) for frame, _ in tqdm(cases, "whole frames", disable=None)], cases)

    click.echo(f"{type(detect).__name__} on {len(cases)} {'near' if near else 'far'} scenes, one core\n")
    size = f"{round(WIDTH * scale)}x{round(HEIGHT * scale)}"
    heights = np.concatenate([heads[:, 3] for _, heads in cases])
    print_table({"whole frame": whole, f"shrunk to {size}": shrunk, "salnode's crops": ours}, heights)
    framed = [
        any(frames_head(fixation.crop, head) for fixation in result.path)
        for result, (_, heads) in zip(results, cases, strict=True)
        for head in heads[heads[:, 3] >= SMALLEST_HEAD]
    ]
    median, slowest = np.percentile(process_ms, [50, 99])
    click.echo(f"\nThe preset alone: median {median:.2f} ms, p99 {slowest:.2f} ms")
    crops = np.mean([len(result.path) for result in results])
    click.echo(f"{crops:.1f} crops a frame, which frame {sum(framed)} of {len(framed)} heads")


if __name__ == "__main__":
    benchmark()
