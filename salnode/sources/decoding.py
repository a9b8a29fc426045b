"""FFmpeg, through PyAV: opening a container, and its frames as a player shows them.

FFmpeg's log stays off. Its errors quote the address, password and all, so only their `strerror` may be passed on.
"""

import math
import struct
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any, SupportsFloat

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from salnode.arrays import Array
from salnode.sources.base import MAX_FILE_PIXELS, MinDecodeSize, Reduced, Size, reduction
from salnode.sources.hdr import HLG, PQ, to_sdr

_TEXT_CODECS = ("ansi", "bintext", "xbin", "idf")  # FFmpeg would draw a text file
_WIDEST_PIXEL = 8


def open_container(
    address: str, options: Mapping[str, str], format: str | None = None, timeout_s: float | None = None
) -> InputContainer:
    """Open a file, URL or device for reading. Raises `av.FFmpegError`."""
    container: InputContainer = av.open(address, "r", format, container_options=dict(options), timeout=timeout_s)
    return container


def video_stream(container: InputContainer, max_pixels: int = MAX_FILE_PIXELS) -> av.VideoStream:
    """The stream that a player would show, or `ValueError`. The others are no longer read."""
    stream = container.streams.best("video")
    if not isinstance(stream, av.VideoStream) or stream.disposition & av.stream.Disposition.attached_pic:
        raise ValueError("it has no video in it")
    codec: av.VideoCodecContext | None = stream.codec_context
    if codec is None or codec.name in _TEXT_CODECS:
        raise ValueError("it has no video of a kind that can be decoded")
    if codec.width * codec.height > max_pixels:
        raise ValueError(f"its frames are larger than the limit of {max_pixels // 10**6} megapixels")
    codec.options = {"max_pixels": str(max_pixels)}
    for other in container.streams:
        if other.index != stream.index:
            other.discard = av.stream.Discard.all
    return stream


def decoded(stream: av.VideoStream) -> Iterator[av.VideoFrame | None]:
    """A stream's frames, with `None` for each packet that is damaged. A failure to read raises `av.FFmpegError`."""
    assert isinstance(stream.container, InputContainer)
    for packet in stream.container.demux(stream):
        if packet.size or packet.dts is None:  # an empty packet ends the decoding, but AVI's repeat a frame
            try:
                yield from stream.decode(packet)
            except av.FFmpegError:
                yield None


def is_still_format(container: InputContainer) -> bool:
    return container.format.name == "image2" or container.format.name.endswith("_pipe")


class Converter:
    """Makes one stream's frames upright BGR with square pixels, by the colours that they declare.

    16-bit grey, which thermal cameras give, keeps its depth. `pixel_aspect` is the container's, if it has one.
    """

    def __init__(self, codec: av.VideoCodecContext, pixel_aspect: SupportsFloat | None = None) -> None:
        self._codec = codec
        self._whole, self._small = VideoReformatter(), VideoReformatter()  # each keeps its set-up for one size
        # The codec's own is followed as it changes, unless the container overrides it.
        self._pixel_aspect = None if pixel_aspect == codec.sample_aspect_ratio else pixel_aspect
        self._matrix: tuple[int, ...] = ()
        # Once it has freed a block this large, glibc keeps a frame's memory for the next, which saves a quarter.
        np.empty(30 << 20, np.uint8)

    def picture(self, frame: av.VideoFrame, min_size: MinDecodeSize | None = None) -> Array | Reduced:
        """The frame's picture, or `ValueError`. It is `Reduced` if `min_size` allows or the pipeline's limit asks."""
        if not self._matrix:
            data = frame.side_data.get("DISPLAYMATRIX")
            self._matrix = struct.unpack_from("=5i", bytes(data)) if data is not None else (1, 0, 0, 0, 1)
        aspect = float(self._pixel_aspect or self._codec.sample_aspect_ratio or 1)
        aspect = aspect if 1 / _WIDEST_PIXEL <= aspect <= _WIDEST_PIXEL else 1
        stored = max(1, round(frame.width * aspect)), frame.height
        width, height = size = stored[::-1] if self._on_its_side else stored
        least_width, least_height = min_size(width, height) if min_size else size
        halvings = max(1, min(width // least_width, height // least_height)).bit_length() - 1
        factor = reduction(width, height)
        whole = partial(self._convert, self._whole, frame, stored, factor)
        if 1 << halvings > factor:
            return Reduced(self._convert(self._small, _halved(frame, halvings), stored, 1 << halvings), size, whole)
        image = whole()
        return image if factor == 1 else Reduced(image, size, lambda: image)

    @property
    def _on_its_side(self) -> bool:
        return abs(self._matrix[1]) > abs(self._matrix[0])

    def _convert(self, reformatter: VideoReformatter, frame: av.VideoFrame, size: Size, factor: int) -> Array:
        try:
            image: Array = reformatter.reformat(
                frame,
                math.ceil(size[0] / factor),
                math.ceil(size[1] / factor),
                "gray16le" if frame.format.name.startswith("gray16") else "bgr24",
                interpolation="AREA" if factor > 1 else "BILINEAR",
                threads=1,
            ).to_ndarray()
        except av.FFmpegError as error:
            raise ValueError(f"its {frame.format.name} pixels cannot be converted: {error.strerror}") from None
        if frame.color_trc in (PQ, HLG) and image.ndim == 3:
            image = to_sdr(image, frame.color_trc)
        xx, xy, _, yx, yy = self._matrix
        if self._on_its_side:
            image, xx, yy = cv2.transpose(image), yx, xy
        if xx < 0 or yy < 0:
            image = cv2.flip(image, -1 if xx < 0 and yy < 0 else int(xx < 0))
        return np.ascontiguousarray(image)


def _halved(frame: av.VideoFrame, times: int) -> av.VideoFrame:
    """A frame of the usual format, halved up to `times` times. FFmpeg's scaler would take three times as long."""
    for _ in range(times):
        if frame.format.name not in ("yuv420p", "yuvj420p") or frame.width % 4 or frame.height % 4:
            break
        if any(plane.line_size < 0 for plane in frame.planes):  # stored bottom up
            break
        half = av.VideoFrame(frame.width // 2, frame.height // 2, frame.format.name)
        half.colorspace, half.color_range, half.color_trc = frame.colorspace, frame.color_range, frame.color_trc
        for plane, target in zip(frame.planes, half.planes, strict=True):
            cv2.resize(_samples(plane), (target.width, target.height), _samples(target), interpolation=cv2.INTER_AREA)
        frame = half
    return frame


def _samples(plane: Any) -> Array:
    return np.ndarray((plane.height, plane.width), np.uint8, plane, strides=(plane.line_size, 1))
