"""Topics that carry a video stream: ffmpeg_image_transport's, Foxglove's, and H.264 in a CompressedImage."""

from collections.abc import Iterator
from typing import Any

import av
import numpy as np

from salnode.arrays import MAX_PIXELS
from salnode.sources.base import SourceFrame
from salnode.sources.decoding import Converter

_MAX_PENDING = 64


class TopicDecoder:
    """One topic's stream. A frame may come out some messages after its own, and keeps that one's stamp."""

    def __init__(self, name: str) -> None:
        codec = av.CodecContext.create(name, "r")
        assert isinstance(codec, av.VideoCodecContext)
        codec.thread_count, codec.options = 1, {"max_pixels": str(MAX_PIXELS)}
        self._codec, self._converter = codec, Converter(codec)
        self._pending: dict[int, SourceFrame] = {}
        self.count = 0

    def decode(self, described: SourceFrame) -> Iterator[SourceFrame]:
        """The frames that one more message completes, or `ValueError`. Those before a key frame give nothing.

        `described` has the message's bytes in place of its picture.
        """
        if data := np.asarray(described.picture).tobytes():
            packet = av.Packet(data)
            packet.pts = described.seq
            self._pending[described.seq] = described
            self._pending.pop(described.seq - _MAX_PENDING, None)
            yield from self._frames(packet)

    def finish(self) -> Iterator[SourceFrame]:
        return self._frames(None)

    def _frames(self, packet: Any) -> Iterator[SourceFrame]:
        try:
            frames = self._codec.decode(packet)
        except av.FFmpegError as error:
            if self.count:
                raise ValueError(f"it cannot be decoded: {error.strerror}") from None
            return
        for frame in frames:
            if described := self._pending.pop(frame.pts or 0, None):
                yield described._replace(picture=self._converter.picture(frame), seq=self.count)
                self.count += 1
