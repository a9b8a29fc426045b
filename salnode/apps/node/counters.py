"""Counting what became of frames, and how long they took."""

from typing import NamedTuple

from salnode.wire.messages.status import Timings


class StageTimes(NamedTuple):
    """The seconds that one frame spent in each stage, in the order of `Timings`."""

    wait_s: float
    decode_s: float
    process_s: float
    publish_s: float

    @property
    def work_s(self) -> float:
        return self.decode_s + self.process_s + self.publish_s


class Rates(NamedTuple):
    """How it went between two statuses."""

    input_fps: float
    fps: float
    age_ms: float
    timings: Timings


class FrameCounters:
    """Totals for a camera or a node. Each frame received ends as processed, dropped or rejected."""

    def __init__(self) -> None:
        self.received = self.processed = self.dropped = self.rejected = 0
        self._received_before = self._processed_before = 0
        self._stage_totals_s = [0.0] * len(StageTimes._fields)

    def finish(self, times: StageTimes | None) -> None:
        """Count a frame that a worker took: processed in this time, or else rejected."""
        if times is None:
            self.rejected += 1
        else:
            self.processed += 1
            self._stage_totals_s = [total + seconds for total, seconds in zip(self._stage_totals_s, times, strict=True)]

    def totals(self) -> dict[str, int]:
        """The counts, by their names in a status."""
        return {name: getattr(self, name) for name in ("received", "processed", "dropped", "rejected")}

    def rates(self, elapsed_s: float) -> Rates:
        """Rates and mean times since the last call, which was `elapsed_s` ago."""
        received, processed = self.received - self._received_before, self.processed - self._processed_before
        means_ms = [1000 * seconds / max(processed, 1) for seconds in self._stage_totals_s]
        self._received_before, self._processed_before = self.received, self.processed
        self._stage_totals_s = [0.0] * len(StageTimes._fields)
        return Rates(received / elapsed_s, processed / elapsed_s, sum(means_ms), Timings(*means_ms))
