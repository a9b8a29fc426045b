"""The frames of a recording, with the stamps, names and pixels that they were sent with."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from salnode.recording.reader import read_messages
from salnode.sources.base import OnError, Source, SourceFrame
from salnode.wire.messages.frames import unpack_frame


class Replay(Source):
    own_stamps = True

    def __init__(self, path: Path, cameras: Sequence[str] = ()) -> None:
        self._path, self._cameras = path, cameras

    def frames(self, on_error: OnError) -> Iterator[SourceFrame]:
        seen: set[str] = set()
        count = 0
        for logged_ns, parts, share_read in read_messages(self._path, (b"frame/",), on_error):
            try:
                frame = unpack_frame(parts)
            except ValueError as error:
                on_error(str(error))
                continue
            seen.add(frame.camera)
            if not self._cameras or frame.camera in self._cameras:
                count += 1
                self.length = round(count / share_read)
                yield SourceFrame.stored(frame, logged_ns)
        if not seen:
            raise ValueError("the recording has no frames")
        if missing := [name for name in self._cameras if name not in seen]:
            raise ValueError(f"it has no camera {missing[0]!r}, only {', '.join(map(repr, sorted(seen)))}")
