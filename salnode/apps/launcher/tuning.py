"""Where a launched node keeps what is tuned live. A launch file's own folder is often not writable."""

import os
from hashlib import blake2s
from pathlib import Path

import msgspec


def tuning_file(launch_file: Path, output: str, twin: int) -> Path:
    """A node is known by its launch file, its output, and how many before it in the file have that output too."""
    state = Path(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state"))
    digest = blake2s(os.fsencode(launch_file) + msgspec.json.encode([output, twin]), digest_size=6).hexdigest()
    return state / "salnode" / f"tuning-{digest}.json"
