"""Devices and network cameras: always the newest frame, and never giving up."""

import logging
import time
from collections.abc import Iterator
from contextlib import suppress
from multiprocessing.connection import Connection

import numpy as np

from salnode.children import SPAWN
from salnode.sources import grabber
from salnode.sources.address import is_url, without_secrets
from salnode.sources.base import Shot, Skip, Source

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
        self._trouble: str | None = None

    def shots(self, skip: Skip) -> Iterator[Shot]:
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

    def _receive(self, pipe: Connection) -> Iterator[Shot]:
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
                if self._trouble:
                    log.info("%s: frames are arriving", self._shown)
                self._trouble, patience = None, 1
                yield Shot(image, self._seq, stamp_ns)
                self._seq += 1
                pipe.send(None)

    def _report(self, trouble: str) -> None:
        if trouble != self._trouble:
            log.warning("%s: %s; trying again", self._shown, trouble)
        self._trouble = trouble
