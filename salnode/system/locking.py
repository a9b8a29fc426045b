"""Keeping two processes from writing to one place."""

import sys
from typing import IO


def lock_or_refuse(file: IO[bytes], refusal: str) -> None:
    """Hold `file` until it is closed or the process dies, or close it and raise `ValueError(refusal)`."""
    if sys.platform != "win32":
        import fcntl

        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            file.close()
            raise ValueError(refusal) from None
