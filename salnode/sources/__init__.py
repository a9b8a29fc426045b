"""Where frames come from. A new kind is a `base.Source` in a module of its own, and a line here that chooses it.

Modules load when chosen, so that a source never waits for another's libraries.
"""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from salnode.sources.address import check_url, is_url
from salnode.sources.files import BAGS, is_bag_folder, is_picture, walk

if TYPE_CHECKING:
    from salnode.sources.base import MinDecodeSize, OnError, Source


def open_source(text: str, on_error: "OnError", fps: float | None = None, topics: Sequence[str] = ()) -> "Source":
    """The source that a user calls `text`: `demo`, a URL, a device, a folder of pictures, or a file."""
    path = Path(text)
    if text == "demo":
        from salnode.sources.demo import Demo

        return Demo(fps)
    if is_url(text) or _is_device_number(text) or text.startswith(("/dev/video", "/dev/v4l/")):
        from salnode.sources.live import Live

        if is_url(text):
            check_url(text)
        return Live(int(text) if _is_device_number(text) else text)
    if os.path.isdir(text) and not is_bag_folder(path):
        from salnode.sources.pictures import Pictures

        if pictures := list(filter(is_picture, walk(path, on_error))):
            return Pictures(pictures, fps)
        raise ValueError("the folder has no pictures")
    return open_file(path, fps, topics)


def open_file(
    path: Path, fps: float | None = None, topics: Sequence[str] = (), min_size: "MinDecodeSize | None" = None
) -> "Source":
    """A picture, video, recording or bag. `topics` chooses among the cameras of the last two."""
    if not (os.path.isfile(path) or is_bag_folder(path)):
        raise ValueError("not a regular file" if os.path.exists(path) else "no such file or folder")
    if not os.access(path, os.R_OK):
        raise ValueError("no permission to read it")
    if is_picture(path):
        from salnode.sources.pictures import Picture

        return Picture(path, fps, min_size)
    from salnode.recording.layout import is_recording

    if is_recording(path):
        from salnode.sources.replay import Replay

        return Replay(path, topics)
    if path.is_dir() or path.suffix.lower() in BAGS:
        from salnode.sources.bag import Bag

        return Bag(path, topics)
    from salnode.sources.video import Video

    return Video(path)


def _is_device_number(text: str) -> bool:
    return re.fullmatch(r"[0-9]{1,3}", text) is not None
