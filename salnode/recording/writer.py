"""Writing wire messages to an MCAP file that is readable at every moment."""

import time
from contextlib import suppress
from pathlib import Path

from mcap.writer import CompressionType, Writer
from msgspec.structs import replace

from salnode.recording.layout import ENCODING, FORMAT_VERSION, PROFILE, to_stored
from salnode.wire.messages.bodies import Buffer
from salnode.wire.messages.encodings import COMPRESSED
from salnode.wire.messages.frames import pack_frame, unpack_frame
from salnode.wire.messages.results import frame_key
from salnode.wire.messages.topics import STATUS

FLUSH_EVERY_S = 0.4
_CHUNK_BYTES = 16 << 20
_MAX_CHANNELS = 0xFFFF


class RecordingWriter:
    """A new recording. With `jpeg_quality`, raw frames are compressed; otherwise all is kept byte for byte."""

    def __init__(self, path: Path, overwrite: bool = False, jpeg_quality: int | None = None) -> None:
        self.path, self._jpeg_quality = path, jpeg_quality
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            self._file = path.open("wb" if overwrite else "xb")
        except FileExistsError:
            raise ValueError(f"{path} exists; choose another name or a folder, or use --overwrite") from None
        self._mcap = Writer(self._file, chunk_size=_CHUNK_BYTES, compression=CompressionType.LZ4)
        self._mcap.start(PROFILE)
        self._mcap.add_metadata(PROFILE, {"format_version": str(FORMAT_VERSION)})
        self._channels: dict[bytes, int] = {}
        self._next_flush = 0.0
        self.tick()

    def write(self, logged_ns: int, parts: list[Buffer]) -> None:
        """Add a message. One that is malformed raises `ValueError`, and leaves the file as it was."""
        topic, seq, stamp_ns = bytes(parts[0]), 0, logged_ns
        if topic.startswith(b"frame/"):
            frame = unpack_frame(parts)
            seq, stamp_ns = frame.header.seq, frame.header.stamp_ns
            if self._jpeg_quality and frame.header.encoding not in COMPRESSED:
                from salnode.wire.messages.pixels import compress, decode_frame

                pixels = compress(decode_frame(frame), "jpeg", self._jpeg_quality)
                parts = pack_frame(frame.camera, replace(frame.header, encoding="jpeg", step=None), pixels)
        elif topic != STATUS:
            key = frame_key(parts[1])
            seq, stamp_ns = key.seq, key.stamp_ns
        # MCAP's own fields are unsigned and narrower. The bodies keep the true values.
        self._mcap.add_message(self._channel(topic), logged_ns, to_stored(parts), max(0, stamp_ns), seq & 0xFFFFFFFF)

    def tick(self) -> None:
        """Hand what has gathered to the operating system, if it is time."""
        if time.monotonic() >= self._next_flush:
            self._next_flush = time.monotonic() + FLUSH_EVERY_S
            self._mcap.flush()  # type: ignore[no-untyped-call]

    def close(self) -> None:
        """Write the index. After a failed write use `abandon`, since it would follow half a record."""
        with self._file:
            self._mcap.finish()  # type: ignore[no-untyped-call]

    def abandon(self) -> None:
        with suppress(OSError):
            self._file.close()

    def _channel(self, topic: bytes) -> int:
        if topic not in self._channels:
            if len(self._channels) == _MAX_CHANNELS:
                raise ValueError(f"a recording holds at most {_MAX_CHANNELS} topics")
            self._channels[topic] = self._mcap.register_channel(topic.decode(), ENCODING, schema_id=0)
        return self._channels[topic]
