"""An MCAP file's records from its start. Unlike mcap's reader, this goes on at the next chunk after damage."""

import logging
import mmap
import struct
from collections.abc import Callable, Iterator
from contextlib import suppress
from io import SEEK_END, BytesIO
from typing import Any, BinaryIO

from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.records import (
    Attachment,
    Channel,
    Chunk,
    DataEnd,
    Header,
    McapRecord,
    MessageIndex,
    Metadata,
    Schema,
)
from mcap.stream_reader import breakup_chunk
from mcap.writer import MCAP0_MAGIC

log = logging.getLogger(__name__)

_MAX_RECORD_BYTES = 1 << 30
_PREFIX = struct.Struct("<BQ")  # a record's opcode and length
_FOOTER = struct.Struct("<BQQQI8s")  # the third is where the summary starts, and the last the magic
_LZ4, _LZ4_AT = b"\x03\0\0\0lz4", _PREFIX.size + 28  # how a chunk names its compression, and where
_DAMAGE = (McapError, ValueError, RuntimeError, OverflowError, struct.error)  # lz4 raises RuntimeError
_KINDS: dict[int, Any] = {
    Opcode.HEADER: Header,
    Opcode.METADATA: Metadata,
    Opcode.SCHEMA: Schema,
    Opcode.CHANNEL: Channel,
    Opcode.CHUNK: Chunk,
    Opcode.MESSAGE_INDEX: MessageIndex,
    Opcode.ATTACHMENT: Attachment,
    Opcode.DATA_END: DataEnd,
}


def read_records(file: BinaryIO, on_error: Callable[[str], None]) -> Iterator[McapRecord]:
    """The records of the data section, with each chunk's in its place. `on_error` is told of damage."""
    size = file.seek(0, SEEK_END)
    summary = _summary_start(file, size)
    at = len(MCAP0_MAGIC)
    defined: set[int] = set()
    damaged = False
    while at < size:
        try:
            record, end = _read(file, at, size)
            records = breakup_chunk(record, validate_crc=True) if isinstance(record, Chunk) else [record]
        except (*_DAMAGE, EOFError) as error:
            following = _next_chunk(file, at)
            if following is None and summary is None and isinstance(error, EOFError):
                break
            if not damaged:
                on_error(f"damaged at byte {at}; up to half a second is lost there")
            if following is None:
                return
            yield from _summary_channels(file, summary, size)
            at, damaged = following, True
            continue
        if isinstance(record, DataEnd):
            return
        # A channel outside a chunk has no checksum, so it may not replace one that is known.
        if not (isinstance(record, Channel) and record.id in defined):
            yield from records
        defined.update(one.id for one in records if isinstance(one, Channel))
        at, damaged = end, False
    log.info("%r was not closed; reading stopped at its last whole message", file.name)


def _read(file: BinaryIO, at: int, size: int) -> tuple[McapRecord, int]:
    """The record at a place, and where it ends. `EOFError` says that it reaches past `size`."""
    if at + _PREFIX.size > size:
        raise EOFError
    file.seek(at)
    opcode, length = _PREFIX.unpack(file.read(_PREFIX.size))
    if (end := at + _PREFIX.size + length) > size:
        raise EOFError
    if opcode not in _KINDS or length > _MAX_RECORD_BYTES:
        raise ValueError("not a record")
    stream = ReadDataStream(BytesIO(file.read(length)))
    record = _KINDS[opcode].read(stream)
    if stream.count != length:
        raise ValueError("the record's length is wrong")
    return record, end


def _next_chunk(file: BinaryIO, after: int) -> int | None:
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        found = after + _LZ4_AT
        while (found := data.find(_LZ4, found + 1)) >= 0:
            if data[found - _LZ4_AT] == Opcode.CHUNK:
                return found - _LZ4_AT
    return None


def _summary_start(file: BinaryIO, size: int) -> int | None:
    """`None` for a file that was not closed."""
    if size < _FOOTER.size:
        return None
    file.seek(size - _FOOTER.size)
    _, _, start, _, _, magic = _FOOTER.unpack(file.read(_FOOTER.size))
    return int(start) if magic == MCAP0_MAGIC else None


def _summary_channels(file: BinaryIO, at: int | None, size: int) -> Iterator[Channel]:
    """A closed file repeats its channels at the start of its summary."""
    with suppress(*_DAMAGE, EOFError):
        while at:
            record, at = _read(file, at, size)
            if isinstance(record, Channel):
                yield record
