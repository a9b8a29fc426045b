"""Reading a recording from its start, so that one with no proper end opens too."""

import logging
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from mcap.records import Channel, Message, Metadata

from salnode.recording.layout import FORMAT_VERSION, PROFILE, from_stored, is_recording
from salnode.recording.records import read_records
from salnode.result import Event, Result
from salnode.wire.messages.bodies import Buffer
from salnode.wire.messages.events import unpack_event
from salnode.wire.messages.results import FrameKey, frame_key, unpack_result
from salnode.wire.messages.topics import PARTS, prefixes

log = logging.getLogger(__name__)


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
    return filter(None, (unpack_event(body) for _, (_, body), _ in read_messages(Path(path), prefixes(["events"]))))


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
        for record in read_records(file, on_error):
            if isinstance(record, Metadata) and record.name == PROFILE:
                if (version := record.metadata.get("format_version")) != str(FORMAT_VERSION):
                    raise ValueError(f"its format version is {version!r}, which needs a newer salnode")
            elif isinstance(record, Channel):
                topics[record.id] = record.topic.encode()
            elif isinstance(record, Message) and (topic := topics.get(record.channel_id, b"")).startswith(wanted):
                yield record.log_time, from_stored(topic, record.data), min(file.tell() / size, 1)
