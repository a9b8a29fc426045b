"""Devices and network cameras: always the newest frame, and never giving up."""

import logging
import time
from collections.abc import Iterator
from contextlib import suppress
from multiprocessing.connection import Connection

import numpy as np

from salnode.sources import grabber
from salnode.sources.address import is_url, without_secrets
from salnode.sources.base import OnError, Source, SourceFrame
from salnode.system.children import SPAWN

log = logging.getLogger(__name__)

SILENCE_S = 5.0
PATIENCE = 3  # silences to sit through while connecting, since a camera's next key frame may be far off


class Live(Source):
    """A URL, a device's path or a device's number. A device that is absent at the start is an error."""

    live = True
    own_stamps = True

    def __init__(self, source: str | int) -> None:
        self._source = source
        self._shown = without_secrets(source) if isinstance(source, str) else f"device {source}"
        self._seq = 0
        self._last_error: str | None = None

    def frames(self, on_error: OnError) -> Iterator[SourceFrame]:
        while True:
            ours, theirs = SPAWN.Pipe()
            child = SPAWN.Process(target=grabber.serve, args=(self._source, theirs), daemon=True)
            child.start()
            theirs.close()
            try:
                with ours, suppress(EOFError, OSError):
                    yield from self._receive(ours)
                    continue
                self._report("its decoder stopped")
                time.sleep(grabber.RETRY_S)
            finally:
                child.kill()
                child.join()

    def _receive(self, pipe: Connection) -> Iterator[SourceFrame]:
        """Frames from one grabber, until it has been silent for too long."""
        patience = PATIENCE
        pipe.send(None)
        while patience:
            if not pipe.poll(SILENCE_S):
                self._report(f"no frame for {SILENCE_S:g} s")
                patience -= 1
            elif isinstance(answer := pipe.recv(), str):
                if not self._seq and not is_url(str(self._source)):
                    raise ValueError(answer)
                self._report(answer)
                patience = PATIENCE
            else:
                shape, stamp_ns = answer
                image = np.frombuffer(pipe.recv_bytes(), np.uint8).reshape(shape)
                if self._last_error:
                    log.info("%s: frames are arriving", self._shown)
                self._last_error, patience = None, 1
                yield SourceFrame(image, self._seq, stamp_ns)
                self._seq += 1
                pipe.send(None)

    def _report(self, error: str) -> None:
        if error != self._last_error:
            log.warning("%s: %s; trying again", self._shown, error)
        self._last_error = error
