"""Files and folders that only their owner can read."""

import os
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, Literal


def make_private_folder(path: Path) -> None:
    """Make whatever is missing of `path`. A folder that exists keeps the permissions that its owner gave it."""
    for folder in reversed([folder for folder in (path, *path.parents) if not folder.is_dir()]):
        folder.mkdir(0o700, exist_ok=True)


def open_private(path: Path, mode: Literal["wb", "xb", "ab", "a+b"]) -> BinaryIO:
    """Open a file for writing, in a folder that is made if need be."""
    make_private_folder(path.parent)
    if mode != "xb" and path.is_file():
        with suppress(PermissionError):  # some file systems have no permissions
            path.chmod(0o600)
    return open(path, mode, opener=lambda name, flags: os.open(name, flags, 0o600))
