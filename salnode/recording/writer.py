"""Writing wire messages to an MCAP file that is readable at every moment."""

import pickle
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from mcap.data_stream import RecordBuilder
from mcap.records import Channel, ChunkIndex
from mcap.writer import CompressionType, Writer
from msgspec.structs import replace

from salnode.recording.disk import DiskFullError, Reserve
from salnode.recording.layout import ENCODING, FORMAT_VERSION, PROFILE, is_recording, to_stored
from salnode.recording.reader import read_messages
from salnode.system.private import make_private_folder, open_private
from salnode.wire.messages.bodies import Buffer
from salnode.wire.messages.encodings import COMPRESSED
from salnode.wire.messages.frames import pack_frame, unpack_frame
from salnode.wire.messages.results import frame_key
from salnode.wire.messages.topics import STATUS

FLUSH_EVERY_S = 0.4
_CHUNK_BYTES = 16 << 20
_MAX_CHANNELS = 0xFFFF


class _SpooledIndexes:
    """Stands in for the list in which mcap's writer keeps every chunk's index until the end, and keeps them on disk."""

    def __init__(self, folder: Path | None) -> None:
        self.file, self._count = tempfile.TemporaryFile(dir=folder), 0  # noqa: SIM115

    def append(self, index: ChunkIndex) -> None:
        pickle.dump(index, self.file)
        self._count += 1

    def __iter__(self) -> Iterator[ChunkIndex]:
        self.file.seek(0)
        return (pickle.load(self.file) for _ in range(self._count))


class RecordingWriter:
    """A new recording. With `jpeg_quality`, raw frames are compressed; otherwise all is kept byte for byte.

    It raises `DiskFullError` rather than use the disk's `reserve`. A file that ends with no message is deleted.
    """

    def __init__(
        self, path: Path, overwrite: bool = False, jpeg_quality: int | None = None, reserve: Reserve | None = None
    ) -> None:
        self.path, self._jpeg_quality, self._reserve = path, jpeg_quality, reserve or Reserve(0)
        make_private_folder(path.parent)
        self._reserve.check(path.parent)
        try:
            self._file = open_private(path, "wb" if overwrite else "xb")
        except FileExistsError:
            raise ValueError(f"{path} exists; choose another name or a folder, or use --overwrite") from None
        self._indexes = _SpooledIndexes(path.parent if path.is_file() else None)
        self._mcap = Writer(self._file, chunk_size=_CHUNK_BYTES, compression=CompressionType.LZ4)
        self._mcap._Writer__chunk_indices = self._indexes  # type: ignore[attr-defined]
        self._channels: dict[bytes, int] = {}
        self._next_flush = 0.0
        self._has_messages = False
        try:
            self._mcap.start(PROFILE)
            self._mcap.add_metadata(PROFILE, {"format_version": str(FORMAT_VERSION)})
            self._flush()
        except OSError:
            self.abandon()
            raise

    @property
    def size(self) -> int:
        """The bytes written so far."""
        return self._file.tell()

    def write(self, logged_ns: int, parts: list[Buffer]) -> None:
        """Add a message. One that is malformed raises `ValueError`, and leaves the file as it was."""
        topic, seq, stamp_ns = bytes(parts[0]), 0, logged_ns
        if topic.startswith(b"frame/"):
            frame = unpack_frame(parts)
            seq, stamp_ns = frame.header.seq, frame.header.stamp_ns
            if self._jpeg_quality and frame.header.encoding not in COMPRESSED:
                from salnode.wire.messages.pixels import compress, decode_frame

                pixels = compress(decode_frame(frame), "jpeg", self._jpeg_quality)
                parts = pack_frame(frame.camera, replace(frame.header, encoding="jpeg", step=None), pixels, frame.depth)
        elif topic != STATUS:
            key = frame_key(parts[1])
            seq, stamp_ns = key.seq, key.stamp_ns
        # MCAP's own fields are unsigned and narrower. The bodies keep the true values.
        self._mcap.add_message(self._channel(topic), logged_ns, to_stored(parts), max(0, stamp_ns), seq & 0xFFFFFFFF)

    def tick(self) -> None:
        """Hand what has gathered to the operating system, if it is time."""
        if time.monotonic() >= self._next_flush:
            self._flush()
            try:
                self._reserve.check(self.path.parent)
            except DiskFullError:
                self.close()
                raise

    def close(self) -> None:
        """Write the index. After a failed write use `abandon`, since it would follow half a record."""
        self._flush()
        self._mcap.finish()  # type: ignore[no-untyped-call]
        self._file.flush()
        self.abandon()

    def abandon(self) -> None:
        for file in self._file, self._indexes.file:
            with suppress(OSError):
                file.close()
        if not self._has_messages and self.path.is_file():
            with suppress(OSError):
                if not (is_recording(self.path) and any(read_messages(self.path, [b""]))):
                    self.path.unlink()

    def _flush(self) -> None:
        self._next_flush = time.monotonic() + FLUSH_EVERY_S
        self._mcap.flush()  # type: ignore[no-untyped-call]
        self._has_messages = bool(self._channels)

    def _channel(self, topic: bytes) -> int:
        if topic not in self._channels:
            if len(self._channels) == _MAX_CHANNELS:
                raise ValueError(f"a recording holds at most {_MAX_CHANNELS} topics")
            self._channels[topic] = self._mcap.register_channel(topic.decode(), ENCODING, schema_id=0)
            # Once more outside the chunks, so that the channel outlasts damage to the chunk that defines it.
            Channel(self._channels[topic], topic.decode(), ENCODING, {}, 0).write(record := RecordBuilder())
            self._file.write(record.end())
        return self._channels[topic]
