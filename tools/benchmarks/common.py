"""What the benchmarks share: reading footage, and printing a table."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import click
import cv2

from salnode.arrays import Array
from tools.fitting.photos import pictures_in, read

VGA = 640, 480
PERIOD_S = 1 / 30


def footage(path: Path) -> Iterator[Array]:
    """A folder's photos, or a video's frames from a fifth of the way in."""
    if path.is_dir():
        yield from map(read, pictures_in(path).values())
        return
    video = cv2.VideoCapture(str(path))
    video.set(cv2.CAP_PROP_POS_FRAMES, video.get(cv2.CAP_PROP_FRAME_COUNT) // 5)
    while (frame := video.read()[1]) is not None:
        yield frame


def resized(frames: Sequence[Array], size: tuple[int, int]) -> list[Array]:
    return [cv2.resize(frame, size, interpolation=cv2.INTER_AREA) for frame in frames]


def table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        click.echo("| " + " | ".join(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row) + " |")
    click.echo()
