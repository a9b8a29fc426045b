"""Refit the weights that salnode ships, or fit your own. Run as `python -m tools.fit`; needs the `fit` extra."""

import json
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click
import cv2

FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
out_option = click.option(
    "--out", type=click.Path(dir_okay=False, path_type=Path), required=True, help="File to write."
)
start_option = click.option("--start", type=FILE, help="Go on from these weights.")
context_option = click.option("--context", default="", help="The context weights that it will run beside, if your own.")
Command = Callable[..., None]


def with_run(steps: int) -> Callable[[Command], Command]:
    """Give a command a `run`, from --steps, --seed and --out."""

    def decorate(command: Command) -> Command:
        @click.option("--steps", default=steps, type=click.IntRange(1), show_default=True)
        @click.option("--seed", default=0, show_default=True)
        @out_option
        @wraps(command)
        def wrapped(steps: int, seed: int, out: Path, **options: Any) -> None:
            from tools.fitting.training import Run

            command(run=Run(steps, seed, out), **options)

        return wrapped

    return decorate


def with_sets(command: Command) -> Command:
    """Give a command the labelled `sets`, less their held-out parts."""

    @click.option("--objects", type=FOLDER, help="Salient objects: images/ and masks/.")
    @click.option("--object-kinds", type=FILE, help="What the `object-kinds` command wrote for them.")
    @click.option("--scenes", type=FOLDER, multiple=True, help="images/, instances/ and kinds.json; repeatable.")
    @click.option("--tabletops", type=FOLDER, multiple=True, help="The same, where every thing is also salient.")
    @click.option("--gaze", type=FOLDER, help="images/ and fixations.json.")
    @wraps(command)
    def wrapped(
        objects: Path | None,
        object_kinds: Path | None,
        scenes: tuple[Path, ...],
        tabletops: tuple[Path, ...],
        gaze: Path | None,
        **options: Any,
    ) -> None:
        from tools.fitting.scenes import read_sets

        command(sets=read_sets(objects, object_kinds, scenes, tabletops, gaze), **options)

    return wrapped


@click.group(help=__doc__)
@click.option("--threads", default=1, show_default=True, help="A seed repeats its result at the same thread count.")
def fit(threads: int) -> None:
    import torch

    cv2.setNumThreads(1)
    torch.set_num_threads(threads)


@fit.command("object-kinds")
@click.argument("folder", type=FOLDER)
@out_option
def fit_object_kinds(folder: Path, out: Path) -> None:
    """Model-labelled kinds for the objects of FOLDER/images and FOLDER/masks. Needs the `label` extra too."""
    from tools.fitting.object_kinds import guess_kinds

    out.write_text(json.dumps(guess_kinds(folder)))


@fit.command("context")
@with_sets
@start_option
@with_run(steps=22_000)
def fit_context(**options: Any) -> None:
    """The context network. Without --start it begins from the pretrained encoder, which it downloads."""
    from tools.fitting import context

    context.fit(**options)


@fit.command("average")
@click.argument("one", metavar="WEIGHTS", type=FILE)
@click.argument("other", metavar="REFIT", type=FILE)
@out_option
def average(**options: Path) -> None:
    """The mean of a network and a refit that started from it."""
    from tools.fitting import averaging

    averaging.average(**options)


@fit.command("appearance")
@click.argument("start", metavar="CONTEXT", type=FILE)
@with_sets
@click.option("--faces", type=FOLDER, help="images/ and boxes.json.")
@with_run(steps=2000)
def fit_appearance(faces: Path | None, **options: Any) -> None:
    """The descriptor of appearance, for the context network in the file CONTEXT."""
    from tools.fitting import appearance, datasets

    heads = [(photo, box) for photo, boxes in datasets.head_photos(faces) for box in boxes] if faces else []
    appearance.fit(heads=heads, **options)


@fit.command("kinds")
@with_sets
@context_option
@start_option
@with_run(steps=24_000)
def fit_kinds(**options: Any) -> None:
    """The kinds network, on the fixations that the context network gives in these sets."""
    from tools.fitting import kinds

    kinds.fit(**options)


@fit.command("faces")
@click.argument("folder", type=FOLDER)
@with_sets
@start_option
@with_run(steps=22_000)
def fit_faces(**options: Any) -> None:
    """The face network, from FOLDER/images and FOLDER/boxes.json. The other sets give backdrops without faces.

    With --start, most backdrops are places that those weights mistake for a face.
    """
    from tools.fitting import faces

    faces.fit(**options)


@fit.command("change")
@with_sets
@start_option
@with_run(steps=7000)
def fit_change(**options: Any) -> None:
    """The change network, on generated pairs of a frame and its background."""
    from tools.fitting import change

    change.fit(**options)


@fit.command("contours")
@click.argument("folder", type=FOLDER)
@context_option
@with_run(steps=3000)
def fit_contours(**options: Any) -> None:
    """The contour function, from FOLDER/images and FOLDER/groundTruth, as in BSDS500."""
    from tools.fitting import contours

    contours.fit(**options)


if __name__ == "__main__":
    try:
        fit()
    except (OSError, ValueError) as error:
        raise SystemExit(f"Error: {error}") from None
