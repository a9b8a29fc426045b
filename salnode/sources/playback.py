"""Sending a source's frames as a camera would: each at its time."""

import logging
import os
import time
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from salnode.client import FramePublisher
from salnode.sources.address import is_url, url_name, without_secrets
from salnode.sources.base import DEFAULT_FPS, OnError, Source, SourceFrame
from salnode.sources.files import as_text
from salnode.wire.messages.frames import Frame

log = logging.getLogger(__name__)

LISTENER_WAIT_S = 3.0
LONGEST_PAUSE_S = 10.0
_OTHERS_WAIT_S = 0.3  # subscribers try to connect about every 0.1 s
_MAX_CATCH_UP_S = 0.1


def default_name(source: str) -> str:
    """A camera's name for a source that the user did not name. It holds no password."""
    if is_url(source):
        return as_text(url_name(source))
    if source == "-":
        return "stdin"
    source = without_secrets(source)
    return f"video{source}" if source.isdigit() else as_text(Path(os.path.abspath(source)).stem)


def paced(source: Source, on_error: OnError, fps: float | None = None, loop: bool = False) -> Iterator[SourceFrame]:
    """The source's frames, each when it is due: at `fps`, or else as far apart as they were taken."""
    due = time.monotonic()

    def pause(seconds: float) -> None:
        nonlocal due
        due = max(due + seconds, time.monotonic() - _MAX_CATCH_UP_S)
        time.sleep(max(0, due - time.monotonic()))

    while True:
        last_ns = None
        for frame in source.frames(on_error):
            if source.live:
                yield frame
                pause(1 / fps if fps else 0)  # before the next frame is taken, so that it is fresh
                continue
            now_ns = frame.stamp_ns if frame.logged_ns is None else frame.logged_ns
            if last_ns is None:
                due = time.monotonic()
            else:
                pause(1 / fps if fps else min(max(0, now_ns - last_ns) / 1e9, LONGEST_PAUSE_S))
            last_ns = now_ns
            yield frame
        if source.live:
            return
        if last_ns is None:
            raise ValueError("none of its frames can be read")
        if not loop:
            return
        gap_s = 1 / (fps or source.fps or DEFAULT_FPS)
        pause(gap_s)
        while source.still:  # decoded once
            yield frame
            pause(gap_s)


def play(
    source: Source, publisher: FramePublisher, on_error: OnError, fps: float | None, loop: bool, rename: bool = False
) -> int:
    """Publish until the source ends, and give the number of frames. `rename` replaces a stored camera's name."""
    sent, heard, first_camera = 0, False, None
    for frame in paced(source, on_error, fps, loop):
        camera = None if rename else frame.camera
        if not sent:
            first_camera = frame.camera
            # A file's first frame may be its only one, and what is sent before a node connects is lost.
            if source.length and not loop and publisher.wait_for_listener(LISTENER_WAIT_S, camera):
                time.sleep(_OTHERS_WAIT_S)
        if rename and frame.camera != first_camera:
            raise ValueError("it holds several cameras, so --name needs a --topic to choose one")
        heard = heard or publisher.has_listener(camera)
        try:
            _send(publisher, frame, camera, source.own_stamps)
        except ValueError as error:
            on_error(f"frame {frame.seq}: {error}")
        sent += 1
    if not heard:
        log.warning("nobody was listening at %s; start the node first, or use --loop", publisher.endpoint)
    return sent


def _send(publisher: FramePublisher, frame: SourceFrame, camera: str | None, own_stamps: bool) -> None:
    calibration = publisher.calibration or frame.calibration
    if isinstance(frame.picture, Frame) and publisher.encoding in ("raw", frame.picture.header.encoding):
        header = replace(frame.picture.header, calibration=calibration, orientation=frame.orientation)
        publisher.send_encoded(header, frame.picture.pixels, camera, frame.depth)
    else:
        stamp_ns, seq = (frame.stamp_ns, frame.seq) if own_stamps else (None, None)
        publisher.send(
            frame.image(),
            stamp_ns,
            seq=seq,
            meta=frame.meta,
            camera=camera,
            calibration=calibration,
            depth_m=frame.depth_m(),
            orientation=frame.orientation,
        )
