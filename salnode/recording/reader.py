"""Reading a recording from its start, so that one with no proper end opens too."""

import logging
import struct
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from mcap.exceptions import EndOfFile, McapError
from mcap.records import Channel, Chunk, McapRecord, Message, Metadata
from mcap.stream_reader import StreamReader, breakup_chunk

from salnode.recording.layout import FORMAT_VERSION, PROFILE, from_stored, is_recording
from salnode.result import Event, Result
from salnode.wire.messages.bodies import Buffer
from salnode.wire.messages.results import FrameKey, frame_key, unpack_event, unpack_result
from salnode.wire.messages.topics import PARTS, prefixes

log = logging.getLogger(__name__)

_MAX_RECORD_BYTES = 1 << 30


def read_results(path: str | Path) -> Iterator[Result]:
    """The results in a recording, each with the parts that were kept. Each camera's come in order."""
    gathered: dict[str, tuple[FrameKey, list[Buffer]]] = {}
    for _, (_, body), _ in read_messages(Path(path), prefixes(PARTS.values())):
        key = frame_key(body)
        if key.camera in gathered and gathered[key.camera][0] != key:
            yield unpack_result(gathered.pop(key.camera)[1])
        gathered.setdefault(key.camera, (key, []))[1].append(body)
    yield from (unpack_result(bodies) for _, bodies in gathered.values())


def read_events(path: str | Path) -> Iterator[Event]:
    """The events in a recording."""
    return (unpack_event(body) for _, (_, body), _ in read_messages(Path(path), prefixes(["events"])))


def read_messages(
    path: Path, wanted: Iterable[bytes], on_error: Callable[[str], None] = log.warning
) -> Iterator[tuple[int, list[Buffer], float]]:
    """The wire messages whose topics begin with any of `wanted`: when each came, its parts, and the share read.

    `on_error` is told of damage, and reading goes on after it where it can.
    """
    size, wanted = path.stat().st_size, tuple(wanted)
    if not is_recording(path):
        raise ValueError("not a salnode recording")
    topics: dict[int, bytes] = {}
    with path.open("rb") as file:
        for record in _records(file, on_error):
            if isinstance(record, Metadata) and record.name == PROFILE:
                if (version := record.metadata.get("format_version")) != str(FORMAT_VERSION):
                    raise ValueError(f"its format version is {version!r}, which needs a newer salnode")
            elif isinstance(record, Channel):
                topics[record.id] = record.topic.encode()
            elif isinstance(record, Message) and (topic := topics.get(record.channel_id, b"")).startswith(wanted):
                yield record.log_time, from_stored(topic, record.data), file.tell() / size


def _records(file: BinaryIO, on_error: Callable[[str], None]) -> Iterator[McapRecord]:
    try:
        for record in StreamReader(file, emit_chunks=True, record_size_limit=_MAX_RECORD_BYTES).records:
            if not isinstance(record, Chunk):
                yield record
                continue
            try:
                yield from breakup_chunk(record, validate_crc=True)
            except (McapError, ValueError, RuntimeError, struct.error):  # lz4 raises RuntimeError
                on_error(f"damaged before byte {file.tell()}; up to half a second is lost there")
    except (EndOfFile, struct.error):
        log.info("%r was not closed; reading stopped at its last whole message", file.name)
    except (McapError, ValueError):
        on_error(f"damaged at byte {file.tell()}; the rest cannot be read")
