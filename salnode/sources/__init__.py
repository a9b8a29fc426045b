"""Where frames come from. A new kind is a `base.Source` in a module of its own, and a line here that chooses it.

Modules load when chosen, so that a source never waits for another's libraries.
"""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from salnode.sources.address import check_url, is_url
from salnode.sources.files import VIDEOS, bag_files, is_bag_file, is_bag_folder, is_picture, is_unclosed_bag, walk
from salnode.sources.modes import Mode

if TYPE_CHECKING:
    from salnode.sources.base import MinDecodeSize, OnError, Source

_NEVER_FRAMES = frozenset({".csv", ".json", ".jsonl", ".md", ".txt", ".xml", ".yaml", ".yml"})


def open_source(
    text: str,
    on_error: OnError,
    fps: float | None = None,
    topics: Sequence[str] = (),
    *,
    ffmpeg_options: Mapping[str, str] | None = None,
    mode: Mode | None = None,
    preferred_size: tuple[int, int] | None = None,
) -> Source:
    """The source that a user calls `text`: `demo`, `-`, a URL, a device, a folder of pictures, or a file.

    `ffmpeg_options` are for the live ones. `mode` and `preferred_size` are for a device.
    """
    path, options = Path(text), ffmpeg_options or {}
    if is_device(text):
        from salnode.sources.device import Device

        return Device(text, options, mode or Mode(), preferred_size)
    if text == "demo":
        from salnode.sources.demo import Demo

        return Demo(fps)
    if text == "demo-visits":
        from salnode.sources.demo_visits import DemoVisits

        return DemoVisits(fps)
    if text == "-":
        from salnode.sources.live import StandardInput

        return StandardInput(options)
    if is_url(text):
        from salnode.sources.live import NetworkCamera

        check_url(text)
        return NetworkCamera(text, options)
    if os.path.isdir(text) and not is_bag_folder(path):
        from salnode.sources.pictures import Pictures

        if pictures := list(filter(is_picture, walk(path, on_error))):
            return Pictures(pictures, fps)
        if not (os.access(path, os.R_OK) and is_unclosed_bag(path)):
            raise ValueError("the folder has no pictures")
        if len(files := bag_files(path)) == 1:  # it may be a recording
            return open_file(files[0], fps, topics)
        from salnode.sources.bag import Bag

        return Bag(path, topics)
    return open_file(path, fps, topics)


def open_file(
    path: Path, fps: float | None = None, topics: Sequence[str] = (), min_size: MinDecodeSize | None = None
) -> Source:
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
    if path.is_dir() or is_bag_file(path):
        from salnode.sources.bag import Bag

        return Bag(path, topics)
    from salnode.sources.video import Video

    return Video(path, fps, min_size)


def holds_frames(path: Path) -> bool:
    """Whether something found in a folder is an input: by its suffix, or else because it can be decoded."""
    if is_picture(path) or path.suffix.lower() in VIDEOS or is_bag_file(path) or is_bag_folder(path):
        return True
    if path.suffix.lower() in _NEVER_FRAMES or not os.path.isfile(path):
        return False
    from salnode.sources.video import holds_video

    return holds_video(path)


def is_device(text: str) -> bool:
    """Whether `text` is a device's number or path, or a link to one."""
    return bool(re.fullmatch(r"[0-9]{1,3}", text)) or any(
        name.startswith(("/dev/video", "/dev/v4l/")) for name in (text, os.path.realpath(text))
    )
