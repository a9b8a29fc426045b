"""The files of a ROS 2 bag, made readable when they are compressed or were never closed."""

import io
import os
import struct
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

import zstandard
from mcap.data_stream import ReadDataStream
from mcap.records import Chunk
from mcap.stream_reader import breakup_chunk

from salnode.sources.base import OnError
from salnode.sources.files import bag_files

_MAGIC = b"\x89MCAP0\r\n"
_RECORD = struct.Struct("<BQ")
_CHUNK, _DATA_END, _FOOTER = 0x06, 0x0F, 0x02
_ENDING = _RECORD.pack(_DATA_END, 4) + bytes(4) + _RECORD.pack(_FOOTER, 20) + bytes(20) + _MAGIC
_ZSTD = b"\x28\xb5\x2f\xfd"


def readable_files(path: Path, stack: ExitStack, on_error: OnError) -> list[Any]:
    """What `rosbags` should open for a bag's folder or file. `metadata.yaml` adds nothing, and may be missing."""
    readable: list[Any] = []
    for file in bag_files(path) if path.is_dir() else [path]:
        if file.suffix == ".zstd":
            packed, file = file, Path(stack.enter_context(TemporaryDirectory()), file.stem)
            with packed.open("rb") as source, file.open("wb") as target:
                zstandard.ZstdDecompressor().copy_stream(source, target)
        end = _whole_length(file) if file.suffix == ".mcap" else None
        if end is None and file.stat().st_size:
            readable.append(file)
            continue
        on_error(f"{file.name!r} was cut short; what was written whole is read")
        if end:
            readable.append(_Closed(file, end))
    if not readable:
        raise ValueError("the bag has no whole message")
    return readable


def message_bytes(data: bytes) -> bytes:
    """A ROS 2 message, which the recorder may have compressed. No CDR message starts as Zstandard does."""
    return zstandard.ZstdDecompressor().decompressobj().decompress(data) if data[:4] == _ZSTD else data


def _whole_length(path: Path) -> int | None:
    """Where the whole records of an MCAP file without an ending stop; `None` for any other file."""
    size = path.stat().st_size
    with path.open("rb") as file:
        start = file.read(len(_MAGIC))
        file.seek(max(0, size - len(_MAGIC)))
        if start != _MAGIC or (size > len(_MAGIC) and file.read() == _MAGIC):
            return None
        end, last_chunk = file.seek(len(_MAGIC)), None
        while len(head := file.read(_RECORD.size)) == _RECORD.size:
            kind, length = _RECORD.unpack(head)
            if not 0 < kind < _DATA_END or file.tell() + length > size:
                break
            last_chunk = end if kind == _CHUNK else last_chunk
            end = file.seek(length, os.SEEK_CUR)
        if last_chunk is not None:  # a power loss can leave its later part as zeros
            file.seek(last_chunk + _RECORD.size)
            try:
                breakup_chunk(Chunk.read(ReadDataStream(file)), validate_crc=True)
            except Exception:  # each compression library has its own kinds
                end = last_chunk
    return end if end > len(_MAGIC) else 0


class _Closed:
    """Stands for the path of an MCAP file that has a proper ending at `end`, with no copy made."""

    suffix = ".mcap"

    def __init__(self, path: Path, end: int) -> None:
        self._path, self._end = path, end

    def __getattr__(self, name: str) -> Any:
        return getattr(self._path, name)

    def open(self, mode: str) -> BinaryIO:
        return io.BufferedReader(_ClosedFile(self._path.open("rb"), self._end))


class _ClosedFile(io.RawIOBase):
    def __init__(self, file: BinaryIO, end: int) -> None:
        self._file, self._end = file, end

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        return self._file.seek(offset + (0, self._file.tell(), self._end + len(_ENDING))[whence])

    def readinto(self, buffer: Any) -> int:
        left = self._end - (at := self._file.tell())
        data = self._file.read(min(len(buffer), left)) if left > 0 else _ENDING[-left:][: len(buffer)]
        buffer[: len(data)] = data
        self._file.seek(at + len(data))
        return len(data)

    def close(self) -> None:
        self._file.close()
        super().close()
