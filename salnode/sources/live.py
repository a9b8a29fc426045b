"""Network cameras, devices and standard input: always the newest frame."""

import logging
import os
import time
from abc import abstractmethod
from collections.abc import Generator, Iterator, Mapping
from contextlib import closing

import av
from av.container import InputContainer

from salnode.sources.address import without_secrets
from salnode.sources.base import OnError, Source, SourceFrame
from salnode.sources.connection import LONGEST_SILENCE_S, SILENCE_S, Connection
from salnode.sources.decoding import open_container
from salnode.sources.video import read_video

log = logging.getLogger(__name__)

RETRY_S = 0.5
QUICK_START = {"analyzeduration": "100000", "fpsprobesize": "0", "fflags": "-genpts"}
"""Options with which FFmpeg holds back no frames to learn a stream's rate or times."""
# TCP loses no packets. A timeout of -1 leaves reads to our own, and gives up connecting after 5 s.
RTSP_OPTIONS = {"rtsp_transport": "tcp", "allowed_media_types": "video", "timeout": "-1"}
# Bare Motion JPEG never convinces FFmpeg, which would wait for a megabyte of it.
PIPE_OPTIONS = {"protocol_whitelist": "pipe", "formatprobesize": "32768"}
_POLL_S = 0.25


class Live(Source):
    """Connects again for ever. `shown` is its name in the log, and `options` are further ones for FFmpeg."""

    live = True
    own_stamps = True
    _may_be_file = False

    def __init__(self, shown: str, options: Mapping[str, str]) -> None:
        self._shown, self._options = shown, options
        self._seq = 0
        self._last_error: str | None = None

    @abstractmethod
    def _connect(self) -> InputContainer: ...

    def _reason(self, fault: Exception | None) -> str:
        """Why a connection ended, in words that hold nothing of the address. Raises if it is no use to go on."""
        if isinstance(fault, av.FFmpegError):
            return "no answer" if isinstance(fault, av.error.ExitError) else str(fault.strerror)
        if fault is None or isinstance(fault, ValueError):
            return str(fault or "no video in its answer")
        raise fault

    def frames(self, on_error: OnError) -> Iterator[SourceFrame]:
        while True:
            began, first_seq = time.monotonic(), self._seq
            with closing(Connection(self._connect, self._may_be_file)) as connection:
                while not (yield from self._receive(connection, on_error)):
                    if connection.silent_s() > connection.patience_s():
                        self._report(f"no frame for {connection.patience_s():.0f} s; trying again")
                        break
                    if self._seq == first_seq and connection.silent_s() > 3 * SILENCE_S:
                        self._report("no frame yet; waiting")
                else:
                    if connection.file is not None:
                        self.live = self.own_stamps = False
                        with connection.file:
                            yield from read_video(connection.file, self, on_error)
                        return
                    if connection.fault or self._seq == first_seq:
                        self._report(f"{self._reason(connection.fault)}; trying again")
            time.sleep(max(0, began + RETRY_S - time.monotonic()))

    def _receive(self, connection: Connection, on_error: OnError) -> Generator[SourceFrame, None, bool]:
        """Frames until there is a pause. Returns whether the connection has ended."""
        while arrival := connection.take(_POLL_S):
            try:
                picture = arrival.converter.picture(arrival.frame)
            except ValueError as error:
                on_error(str(error))
                continue
            if self._last_error:
                log.info("%s: frames are arriving", self._shown)
                self._last_error = None
            yield SourceFrame(picture, self._seq, arrival.stamp_ns)
            self._seq += 1
        return connection.is_drained()

    def _report(self, error: str) -> None:
        if error != self._last_error:
            log.warning("%s: %s", self._shown, error)
        self._last_error = error


class NetworkCamera(Live):
    """A URL. One that proves to be a whole video is played as a file is."""

    def __init__(self, url: str, options: Mapping[str, str]) -> None:
        super().__init__(without_secrets(url), (RTSP_OPTIONS if url.startswith("rtsp") else {}) | dict(options))
        self._url, self._may_be_file = url, url.startswith("http")

    def _connect(self) -> InputContainer:
        return open_container(self._url, QUICK_START | dict(self._options), timeout_s=LONGEST_SILENCE_S + 1)

    def _reason(self, fault: Exception | None) -> str:
        refused = isinstance(fault, av.error.HTTPUnauthorizedError)
        return "it answered 401 Unauthorized" if refused else super()._reason(fault)


class StandardInput(Live):
    """A stream from another program, until that ends."""

    def __init__(self, options: Mapping[str, str]) -> None:
        super().__init__("standard input", options)

    def _connect(self) -> InputContainer:
        return open_container("pipe:0", QUICK_START | PIPE_OPTIONS | dict(self._options))

    def frames(self, on_error: OnError) -> Iterator[SourceFrame]:
        if os.isatty(0):
            raise ValueError("standard input is a terminal; pipe a video stream into it")
        with closing(Connection(self._connect, files=False)) as connection:
            while not (yield from self._receive(connection, on_error)):
                pass
        if not self._seq:
            raise ValueError("no video came on standard input; send H.264, Motion JPEG, MPEG-TS, Matroska or Y4M")
        if connection.fault:
            raise ValueError(self._reason(connection.fault))
