"""Refit the weights that salnode ships, or fit your own. Run as `python -m tools.fit`; needs the `fit` extra."""

from pathlib import Path

import click
import cv2

FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
out_option = click.option(
    "--out", type=click.Path(dir_okay=False, path_type=Path), required=True, help="File to write."
)
start_option = click.option(
    "--start", type=click.Path(exists=True, dir_okay=False, path_type=Path), help="Go on from these weights."
)
seed_option = click.option("--seed", default=0, show_default=True)


@click.group(help=__doc__)
@click.option("--threads", default=1, show_default=True, help="A seed repeats its result at the same thread count.")
def fit(threads: int) -> None:
    import torch

    cv2.setNumThreads(1)
    torch.set_num_threads(threads)


@fit.command("context")
@click.argument("folder", type=FOLDER)
@start_option
@click.option("--steps", default=25_000, show_default=True)
@seed_option
@out_option
def fit_context(folder: Path, start: Path | None, steps: int, seed: int, out: Path) -> None:
    """The context network, from FOLDER/images and FOLDER/masks."""
    from tools.fitting import context

    context.fit(folder, start, steps, seed, out)


@fit.command("faces")
@click.argument("folder", type=FOLDER)
@click.option("--backdrops", type=FOLDER, help="Images and masks whose unmasked parts hold no faces.")
@start_option
@click.option("--steps", default=22_000, show_default=True)
@seed_option
@out_option
def fit_faces(folder: Path, backdrops: Path | None, start: Path | None, steps: int, seed: int, out: Path) -> None:
    """The face network, from FOLDER/images and FOLDER/boxes.json (file name to head boxes)."""
    from tools.fitting import faces

    faces.fit(folder, backdrops, start, steps, seed, out)


@fit.command("contours")
@click.argument("folder", type=FOLDER)
@click.option("--context", "context_file", default="", help="The context weights that it will run beside, if your own.")
@click.option("--steps", default=3000, show_default=True)
@seed_option
@out_option
def fit_contours(folder: Path, context_file: str, steps: int, seed: int, out: Path) -> None:
    """The contour function, from FOLDER/images and FOLDER/groundTruth, as in BSDS500."""
    from tools.fitting import contours

    contours.fit(folder, context_file, steps, seed, out)


@fit.command("weights")
@click.argument("folder", type=FOLDER)
@click.option("--context", "context_file", default="", help="The context weights that it will run beside, if your own.")
@click.option("--factor", "factors", multiple=True, default=("context", "backdrop", "popout"), show_default=True)
@seed_option
def fit_weights(folder: Path, context_file: str, factors: tuple[str, ...], seed: int) -> None:
    """Print settings that weigh the factors, from the part of FOLDER that the context network never saw."""
    from tools.fitting import weights

    for name, value in weights.fit(folder, context_file, factors, seed).items():
        click.echo(f"{name} = {value:.1f}")


if __name__ == "__main__":
    try:
        fit()
    except (OSError, ValueError) as error:
        raise SystemExit(f"Error: {error}") from None
