"""Which files in an output folder a run wrote, so that no others are ever deleted."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from salnode.apps.batch.options import KINDS
from salnode.sources.files import as_text


class _Line(Struct):
    files: dict[str, list[str]]


class WrittenFiles:
    """A list at `path` of the pictures and videos below `out`. Each is listed before it is made."""

    def __init__(self, out: Path, path: Path) -> None:
        self._out, self.path = out, path

    def add(self, kind: str, name: str) -> Path:
        """List a file of one of the `KINDS`, and give the path at which to write it."""
        with self.path.open("ab") as lines:
            lines.write(msgspec.json.encode(_Line({kind: [as_text(name)]})) + b"\n")
        (path := self._out / name).parent.mkdir(parents=True, exist_ok=True)
        return path

    def find(self, results: Iterable[Path]) -> list[Path]:
        """The files that exist of those on the list or in `results`, which is all that release 0.1.0 kept."""
        names: set[str] = set()
        for listing in (self.path, *results):
            with suppress(FileNotFoundError), listing.open("rb") as lines:
                for line in lines:
                    with suppress(msgspec.DecodeError):
                        names.update(*msgspec.json.decode(line, type=_Line).files.values())
        found = (Path(at, name) for kind in KINDS for at, _, files in os.walk(self._out / kind) for name in files)
        return [path for path in found if as_text(path.relative_to(self._out).as_posix()) in names]

    def delete(self, paths: Iterable[Path]) -> None:
        """Delete files that `find` gave, the folders that this empties, and the list."""
        folders: set[Path] = set()
        for path in paths:
            path.unlink(missing_ok=True)
            folders.update(path.relative_to(self._out).parents[:-1])
        for folder in sorted(folders, reverse=True):
            with suppress(OSError):  # it holds other files
                (self._out / folder).rmdir()
        self.path.unlink(missing_ok=True)
