"""Video files, with every frame's own time."""

import os
import re
import warnings
from collections.abc import Generator, Iterator
from contextlib import closing
from pathlib import Path

import av
from av.container import InputContainer

from salnode.sources.base import DEFAULT_FPS, MinDecodeSize, OnError, Source, SourceFrame
from salnode.sources.decoding import Converter, decoded, open_container, video_stream

_RESTART_S = 1.0  # a step back in time of more than this is a joint between two recordings
# A playlist's parts are files of their own, and a camera's raw file would give its thumbnail.
_NOT_GUESSED = ("hls", "dash", "concat", "sdp", "tiff_pipe")

warnings.filterwarnings("ignore", ".*did not use these options: {'pattern_type'")  # it is for pictures alone


class Video(Source):
    """A file. `fps` is the rate of a bare stream, whose frames have no times."""

    def __init__(self, path: Path, fps: float | None = None, min_size: MinDecodeSize | None = None) -> None:
        self._path, self._bare_fps, self._min_size = path, fps, min_size

    def frames(self, on_error: OnError) -> Iterator[SourceFrame]:
        with _open(self._path) as container:
            yield from read_video(container, self, on_error, self._bare_fps, self._min_size)


def holds_video(path: Path) -> bool:
    """Whether a file of unknown kind gives a frame."""
    try:
        with _open(path) as container, closing(read_video(container, Video(path), lambda _: None)) as frames:
            return container.format.name not in _NOT_GUESSED and next(frames, None) is not None
    except ValueError:
        return False


def read_video(
    container: InputContainer,
    source: Source,
    on_error: OnError,
    bare_fps: float | None = None,
    min_size: MinDecodeSize | None = None,
) -> Generator[SourceFrame]:
    """Every frame of a video that ends. It sets the `fps` and `length` of `source`."""
    stream = video_stream(container)
    stream.codec_context.thread_type = "AUTO"
    bare = bool(container.format.flags & av.format.Flags.no_timestamps.value)
    said_rate = (bare_fps or stream.codec_context.framerate) if bare else stream.average_rate
    source.fps = rate = float(said_rate or stream.guessed_rate or DEFAULT_FPS)
    duration_s = 0 if bare else _duration_s(container, stream, rate)
    source.length = stream.frames or round(duration_s * rate) or 1
    converter, clock = Converter(stream.codec_context, stream.sample_aspect_ratio), Clock(rate)
    start = stream.start_time or 0  # a recorder counts from 1970, which would cost a float its precision
    seq, lost, fault = 0, 0, None
    try:
        for frame in decoded(stream):
            if frame is None:
                lost += 1
                continue
            # AVI stores only the order of decoding.
            ticks = None if bare else frame.dts if container.format.name == "avi" else frame.pts
            time_s = clock.time_s(None if ticks is None else float((ticks - start) * (stream.time_base or 0)))
            yield SourceFrame(converter.picture(frame, min_size), seq, round(time_s * 1e9))
            seq += 1
    except av.FFmpegError as error:
        fault = error.strerror
    if not seq:
        raise ValueError("none of its frames can be decoded" + (f": {fault}" if fault else ""))
    shown_s = clock.last_s + 1 / rate
    if fault:
        on_error(f"it cannot be read past {shown_s:.1f} s: {fault}")
    elif shown_s < duration_s - 1 and seq + lost < source.length:
        on_error(f"the picture ends after {shown_s:.1f} s of {duration_s:.1f} s: is it cut short?")
    elif lost:
        on_error(f"damaged: about {lost} frames cannot be decoded")


class Clock:
    """Times from the first frame that always advance: by the stream's own where it has them, or else at `rate`."""

    def __init__(self, rate: float) -> None:
        self._period_s = 1 / rate
        self._origin_s: float | None = None
        self.last_s = -self._period_s

    def time_s(self, said_s: float | None) -> float:
        next_s = self.last_s + self._period_s
        if said_s is not None:
            if self._origin_s is None or said_s - self._origin_s < self.last_s - _RESTART_S:
                self._origin_s = said_s - next_s
            if said_s - self._origin_s > self.last_s:
                next_s = said_s - self._origin_s
        self.last_s = next_s
        return next_s


def _open(path: Path) -> InputContainer:
    try:
        # Without the first option, a name such as 100%d.tga would be a pattern.
        return open_container(f"file:{os.path.abspath(path)}", {"pattern_type": "none", "protocol_whitelist": "file"})
    except av.FFmpegError:
        raise ValueError("damaged, or neither a picture nor a video") from None


def _duration_s(container: InputContainer, stream: av.VideoStream, rate: float) -> float:
    """How long the picture should last, which may be less than the sound does; 0 if unknown."""
    if container.format.name == "avi":  # FFmpeg shortens the duration of a cut one
        return stream.frames / rate
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    if len(container.streams) == 1:
        return ((container.duration or 0) - max(0, container.start_time or 0)) / av.time_base
    tagged = re.fullmatch(r"(\d+):(\d+):(\d+\.?\d*)", stream.metadata.get("DURATION", ""))  # Matroska's
    end_s = sum(float(part) * unit for part, unit in zip(tagged.groups(), (3600, 60, 1), strict=True)) if tagged else 0
    return end_s - float((stream.start_time or 0) * (stream.time_base or 0))
