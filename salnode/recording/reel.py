"""One camera's recent past, from which clips are cut.

While any visit lasts, frames are encoded once, into short pieces. A clip is a copy of the pieces that it spans.
The names of the files say enough to `recover` the clips after a kill: REEL_START.piece, and REEL_START_KEY.wanted.
"""

import os
import secrets
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import av
import cv2
import numpy as np

from salnode.drawing.video import VideoWriter
from salnode.system.private import open_private

PAST_NS = 6 * 10**9
PIECE_NS = 2 * 10**9
_LEAST_GAP_NS, _JITTER_NS = 10**6, 2 * 10**9


@dataclass
class _Piece:
    path: Path
    start_ns: int
    size: int = 0


class Reel:
    """Its times are its own: they follow the stamps while those advance as nanoseconds do, and otherwise arrival."""

    def __init__(self, scratch: Path) -> None:
        self.now_ns = 0
        self._scratch, self._name = scratch, secrets.token_hex(8)
        self._last: tuple[int, int] | None = None
        self._past: deque[tuple[int, bytes]] = deque()
        self._pieces: list[_Piece] = []
        self._writer: VideoWriter | None = None
        self._size: tuple[int, int] | None = None
        self.rolling = False

    def add(self, stamp_ns: int, arrived_ns: int, jpeg: bytes, least_gap_ns: int, max_bytes: int) -> None:
        """Take a frame, unless it comes too soon after the last. The past is held as JPEGs, up to `max_bytes`."""
        if self._last:
            stamped_ns, waited_ns = stamp_ns - self._last[0], max(arrived_ns - self._last[1], _LEAST_GAP_NS)
            self.now_ns += stamped_ns if _LEAST_GAP_NS <= stamped_ns <= waited_ns + _JITTER_NS else waited_ns
        self._last = stamp_ns, arrived_ns
        if self._past and self.now_ns - self._past[-1][0] < least_gap_ns:
            return
        self._past.append((self.now_ns, jpeg))
        while len(self._past) > 1 and (
            self._past[0][0] < self.now_ns - PAST_NS or sum(len(held) for _, held in self._past) > max_bytes
        ):
            self._past.popleft()
        if self.rolling:
            self._encode(self.now_ns, jpeg)

    def roll(self, since_ns: int, key: str) -> None:
        """Encode from this recent time on, if that is not being done, for the clip KEY.mp4."""
        open_private(self._scratch / f"{self._name}_{since_ns}_{key}.wanted", "wb").close()
        if not self.rolling:
            self.rolling = True
            earlier = sum(time_ns <= since_ns for time_ns, _ in self._past)
            for frame in list(self._past)[max(earlier - 1, 0) :]:
                self._encode(*frame)

    def size(self, since_ns: int | None = None) -> int:
        """The bytes of the finished pieces: all of them, or those of a clip from this time."""
        return sum(piece.size for piece in (self._pieces if since_ns is None else _since(self._pieces, since_ns)))

    def cut(self, since_ns: int, path: Path) -> bool:
        """Write a clip from this time until now, and say whether there was any."""
        self._end_piece()
        if pieces := _since(self._pieces, since_ns):
            _join(pieces, path)
        self._forget(path.stem)
        return bool(pieces)

    def trim(self, since_ns: int) -> None:
        """Delete the pieces that neither a clip from this time nor one that starts later could need."""
        needed = _since(self._pieces, min(since_ns, self.now_ns - PAST_NS))
        self._delete(len(self._pieces) - len(needed))

    def stop(self) -> None:
        """Stop encoding, and delete the pieces."""
        with suppress(OSError):
            self._end_piece()
        self._delete(len(self._pieces))
        self._forget("*")
        self.rolling, self._size = False, None

    def _forget(self, key: str) -> None:
        for note in self._scratch.glob(f"{self._name}_*_{key}.wanted"):
            note.unlink()

    def _delete(self, count: int) -> None:
        for _ in range(count):
            self._pieces.pop(0).path.unlink(missing_ok=True)

    def _encode(self, time_ns: int, jpeg: bytes) -> None:
        image = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)
        if image is None:
            return
        self._size = self._size or (image.shape[1], image.shape[0])
        if image.shape[1::-1] != self._size:  # pieces can be joined only if they are alike
            image = cv2.resize(image, self._size, interpolation=cv2.INTER_AREA)
        if self._writer and time_ns - self._pieces[-1].start_ns >= PIECE_NS:
            self._end_piece()
        if self._writer is None:
            self._pieces.append(piece := _Piece(self._scratch / f"{self._name}_{time_ns}.open", time_ns))
            open_private(piece.path, "xb").close()
            self._writer = VideoWriter(piece.path)
        self._writer.write(np.asarray(image, np.uint8), time_ns)

    def _end_piece(self) -> None:
        if writer := self._writer:
            self._writer = None
            writer.close()
            piece = self._pieces[-1]
            piece.path = piece.path.rename(piece.path.with_suffix(".piece"))
            piece.size = piece.path.stat().st_size


def recover(scratch: Path) -> Iterator[Path]:
    """Write the clips that a killed recorder had in hand, each without its last piece."""
    for note in sorted(scratch.glob("*.wanted")):
        reel, since_ns, key = note.stem.split("_")
        pieces = [_Piece(path, int(path.stem.split("_")[1])) for path in scratch.glob(f"{reel}_*.piece")]
        if pieces := _since(sorted(pieces, key=lambda piece: piece.start_ns), int(since_ns)):
            _join(pieces, path := scratch / f"{key}.mp4")
            yield path


def _since(pieces: list[_Piece], since_ns: int) -> list[_Piece]:
    return pieces[max(sum(piece.start_ns <= since_ns for piece in pieces) - 1, 0) :]


def _join(pieces: list[_Piece], path: Path) -> None:
    """Copy the pieces' packets into one file, without decoding them."""
    open_private(path, "wb").close()
    try:
        with av.open(f"file:{os.path.abspath(path)}", "w", "mp4", {"movflags": "+faststart"}) as clip:
            for piece in pieces:
                with av.open(f"file:{os.path.abspath(piece.path)}") as source:
                    stream = source.streams.video[0]
                    if piece is pieces[0]:
                        joined = clip.add_stream_from_template(stream)
                    assert stream.time_base
                    shift = round((piece.start_ns - pieces[0].start_ns) / stream.time_base / 10**9)
                    for packet in source.demux(stream):
                        if packet.pts is not None:
                            packet.dts = packet.pts = packet.pts + shift
                            packet.stream = joined
                            clip.mux(packet)
    except av.FFmpegError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
