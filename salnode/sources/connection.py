"""One connection to a live source, decoded on a thread so that no frame ever waits in a queue."""

import threading
import time
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import av
from av.container import InputContainer

from salnode.arrays import MAX_PIXELS
from salnode.sources.decoding import Converter, decoded, is_still_format, video_stream

SILENCE_S, LONGEST_SILENCE_S = 5.0, 75.0
"""The least and the most that a camera may be silent for. The most allows for one frame a minute."""
_GAPS_TO_KNOW, _GAPS_KEPT = 10, 100
_SEGMENTED = ("hls", "dash")
_LONGEST_STEP_S, _STALL_S = 60.0, 1.0


class Arrival(NamedTuple):
    frame: av.VideoFrame
    converter: Converter
    stamp_ns: int


class Connection:
    """Opens with `connect` and reads until the end, a fault, or `close`.

    Once it has `ended`, `fault` says why, unless the stream just finished. With `files`, a container that proves
    to be a whole video is left unread in `file`.
    """

    def __init__(self, connect: Callable[[], InputContainer], files: bool) -> None:
        self.ended = False
        self.fault: Exception | None = None
        self.file: InputContainer | None = None
        self._newest: Arrival | None = None
        self._last_s = time.monotonic()
        self._gaps_s: deque[float] = deque(maxlen=_GAPS_KEPT)
        self._segmented = False
        self._changed, self._closed = threading.Condition(), threading.Event()
        self._thread = threading.Thread(target=self._run, args=(connect, files), name="camera", daemon=True)
        self._thread.start()

    def take(self, timeout_s: float) -> Arrival | None:
        """The newest frame not yet taken; `None` if none comes in time, or there will be no more."""
        with self._changed:
            self._changed.wait_for(lambda: self._newest or self.ended, timeout_s)
            newest, self._newest = self._newest, None
        return newest

    def is_drained(self) -> bool:
        return self.ended and self._newest is None

    def silent_s(self) -> float:
        return time.monotonic() - self._last_s

    def patience_s(self) -> float:
        """How long a silence is taken for a fault: well above the gaps so far, once enough have been seen."""
        with self._changed:
            if len(self._gaps_s) < _GAPS_TO_KNOW or self._segmented:
                return LONGEST_SILENCE_S
            return min(max(3 * max(self._gaps_s), SILENCE_S), LONGEST_SILENCE_S)

    def close(self) -> None:
        """A thread that is stuck in a read ends later, at the next frame or at FFmpeg's timeout."""
        self._closed.set()
        self._thread.join(0.5)

    def _run(self, connect: Callable[[], InputContainer], files: bool) -> None:
        try:
            container = connect()
            if files and _is_file(container):
                self.file = container
            else:
                with container:
                    self._read(container)
        except Exception as error:  # the reader of the frames decides what it means
            self.fault = error
        finally:
            with self._changed:
                self.ended = True
                self._changed.notify()

    def _read(self, container: InputContainer) -> None:
        stream = video_stream(container, MAX_PIXELS)
        stream.codec_context.thread_count = 1  # each further thread would hold back a frame
        converter, pace = Converter(stream.codec_context, stream.sample_aspect_ratio), _Pace()
        self._segmented, first = container.format.name in _SEGMENTED, True
        for frame in decoded(stream):
            if self._closed.wait(pace.wait_s(frame.time) if frame is not None and self._segmented else 0):
                return
            if frame is not None:
                with self._changed:
                    if not first:
                        self._gaps_s.append(self.silent_s())
                    self._newest, self._last_s = Arrival(frame, converter, time.time_ns()), time.monotonic()
                    first = False
                    self._changed.notify()


class _Pace:
    """Spreads out frames that come a segment at a time. A short delay is made up at twice their rate."""

    def __init__(self) -> None:
        self._time_s: float | None = None
        self._due = self._given = 0.0

    def wait_s(self, time_s: float | None) -> float:
        now = time.monotonic()
        step_s = 0 if time_s is None or self._time_s is None else time_s - self._time_s
        step_s = step_s if 0 <= step_s <= _LONGEST_STEP_S else 0
        self._time_s = time_s
        self._due = now if self._due + step_s < now - _STALL_S else self._due + step_s
        self._given = max(now, self._due, self._given + step_s / 2)
        return self._given - now


def _is_file(container: InputContainer) -> bool:
    """Whether a web server's answer is a video with an end. A snapshot is asked for again, as a camera."""
    if container.format.name in _SEGMENTED:
        return bool(container.duration)
    bare = container.format.name in ("h264", "hevc")
    return (container.size or 0) > 0 and (bare or bool(container.duration)) and not is_still_format(container)
