"""Which files are which, and the order in which people expect them."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

_PICTURES = "apng avif bmp gif heic heif hif j2k jfif jp2 jpe jpeg jpg mpo pbm pgm png pnm ppm tif tiff webp"
_VIDEOS = "3gp 264 265 avi dav flv h264 h265 hevc m2ts m4v mjpeg mjpg mkv mov mp4 mpeg mpg mts mxf ogv ts webm wmv y4m"
PICTURES = frozenset(f".{name}" for name in _PICTURES.split())
VIDEOS = frozenset(f".{name}" for name in _VIDEOS.split())
BAGS = frozenset({".bag", ".db3", ".mcap"})


def is_picture(path: Path) -> bool:
    return path.suffix.lower() in PICTURES


def is_bag_file(path: Path) -> bool:
    return Path(path.name.removesuffix(".zstd")).suffix.lower() in BAGS


def bag_files(folder: Path) -> list[Path]:
    """The storage files of a ROS 2 bag, in order. Of one that was being compressed, the original is taken."""
    files = {path for path in folder.iterdir() if is_bag_file(path) and not path.name.startswith(".")}
    return sorted((path for path in files if path.with_suffix("") not in files), key=_natural)


def is_unclosed_bag(folder: Path) -> bool:
    """Whether a folder holds the files of one ROS 2 bag, numbered or not, whatever became of its metadata."""
    names = {re.sub(r"(_[0-9]+)?\.(db3|mcap)(\.zstd)?$", "", path.name) for path in bag_files(folder)}
    return len(names) == 1 and not names.pop().endswith(".bag")


def is_bag_folder(path: Path) -> bool:
    """Whether `path` is the folder that ROS 2 writes for one bag."""
    return os.path.isfile(path / "metadata.yaml") and bool(bag_files(path))


def walk(
    folder: Path, on_error: Callable[[str], None], leave_out: Callable[[Path], bool] = lambda _: False
) -> Iterator[Path]:
    """The files and bag folders under `folder`, with 2.jpg before 10.jpg. Hidden ones are left out.

    Links are followed, but not back into a folder that is being walked.
    """

    def visit(here: Path, above: tuple[Path, ...]) -> Iterator[Path]:
        try:
            entries = sorted(here.iterdir(), key=_natural)
        except OSError as error:
            on_error(f"{printable(here)}: {error.strerror}")
            return
        for path in entries:
            if path.name.startswith(".") or leave_out(path):
                continue
            if not os.path.isdir(path) or is_bag_folder(path):
                yield path
            elif (real := path.resolve()) not in above:
                yield from visit(path, (*above, real))

    return visit(folder, (folder.resolve(),))


def as_text(path: Path | str) -> str:
    """A path as valid Unicode: bytes that are not UTF-8 are written as `\\xff`."""
    return os.fsencode(path).decode(errors="backslashreplace")


def printable(path: Path | str) -> str:
    """A path for one line of a log."""
    text = as_text(path)
    return text if text.isprintable() else repr(text)


def _natural(path: Path) -> tuple[list[str | int], str]:
    parts = re.split(r"([0-9]+)", path.name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], path.name
