"""From the paths that a user names to one job a file."""

import logging
import os
from collections.abc import Callable, Sequence
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from salnode.sources import holds_frames
from salnode.sources.address import is_url, without_secrets
from salnode.sources.base import OnError
from salnode.sources.files import as_text, is_bag_folder, is_picture, printable, walk

log = logging.getLogger(__name__)


class Job(NamedTuple):
    """One file or bag, or else the `pictures` of one folder as a video.

    `given` is its path as the user would write it. `name`, its path below the run's root, names its output.
    """

    given: Path
    path: Path
    name: str
    pictures: tuple[Path, ...] = ()

    @property
    def key(self) -> str:
        return sha256(os.fsencode(self.name)).hexdigest()[:32]

    def fingerprint(self) -> str:
        """Text that changes when the input does."""
        try:
            files = self.pictures or (sorted(self.path.iterdir()) if self.path.is_dir() else [self.path])
            marks = [(stat.st_size, stat.st_mtime_ns) for stat in map(os.stat, files)]
        except OSError:
            marks = []
        return sha256(repr(marks).encode()).hexdigest()[:16]


class Plan(NamedTuple):
    """`root` is the deepest folder that holds every input, so no two jobs have one name."""

    root: str
    jobs: list[Job]
    passed_over: int


def make_plan(inputs: Sequence[str], sequence: bool, leave_out: Callable[[Path], bool], on_error: OnError) -> Plan:
    """The jobs in the order given, each file once. With `sequence`, a folder's pictures are one job."""
    found: dict[Path, Path] = {}
    parents, passed_over = [], list[Path]()
    for text in inputs:
        given = Path(text)
        if is_url(text) or not os.path.exists(text):
            cause = "a stream cannot be analysed; record it first" if is_url(text) else "no such file or folder"
            on_error(f"{printable(without_secrets(text))}: {cause}")
            continue
        if given.is_dir() and not is_bag_folder(given):
            files: list[Path] = []
            for path in walk(given, on_error, leave_out):
                (files if holds_frames(path) else passed_over).append(path)
            parents.append(_absolute(given))
        else:
            files = [given]
            parents.append(_absolute(given).parent)
        for path in files:
            found.setdefault(_absolute(path), path)
    for path in passed_over:
        log.debug("passed over: %s", printable(path))
    if not found:
        raise ValueError("found no pictures, videos, bags or recordings")

    root = Path(os.path.commonpath(parents))
    if sequence:
        root = root.parent  # so that the root's own pictures have a name
    folders: dict[Path, list[Path]] = {}
    jobs = []
    for path, given in found.items():
        if not (sequence and is_picture(path)):
            jobs.append(Job(given, path, path.relative_to(root).as_posix()))
        elif path.parent in folders:
            folders[path.parent].append(path)
        else:
            folders[path.parent] = [path]
            jobs.append(Job(given.parent, path.parent, path.parent.relative_to(root).as_posix()))
    jobs = [job._replace(pictures=tuple(folders.get(job.path, ()))) for job in jobs]
    return Plan(as_text(root), jobs, len(passed_over))


def _absolute(path: Path) -> Path:
    """Links keep their own names, except before a `..`, which only the file system can follow."""
    return path.resolve() if ".." in path.parts else path.absolute()
