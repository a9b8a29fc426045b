"""A camera's time: its own stamps, unless they cannot be right."""

SECOND_NS = 10**9
SHORTEST_STEP_NS = 100_000
"""No camera's frames are closer than this."""
SHORT_STEP_NS, SLOWEST_RATE = 2_000_000, 0.003
"""A step this short, at this share of real time, is a count of microseconds rather than a slow replay."""
CERTAIN_AFTER = 3


class CameraClock:
    """Judges each step between stamps, and takes the step between arrivals in place of a wrong one.

    Simulated time and replay may run at any rate, and pause, but their steps are those of a real camera.
    """

    def __init__(self) -> None:
        self._last: tuple[int, float] | None = None
        self._time_ns = 0
        self._trusted = False
        self._wrong_steps = 0

    @property
    def by_arrival(self) -> bool:
        """Whether the stamps have been wrong too often for chance."""
        return self._wrong_steps >= CERTAIN_AFTER

    def time_ns(self, stamp_ns: int, arrived_s: float) -> int:
        """The time of the next frame, which is its stamp for as long as no step has been wrong."""
        last, self._last = self._last, (stamp_ns, arrived_s)
        if last is None:
            self._time_ns = stamp_ns
        else:
            step_ns, waited_ns = stamp_ns - last[0], round((arrived_s - last[1]) * SECOND_NS)
            self._judge(stamp_ns, step_ns, waited_ns)
            self._time_ns += waited_ns if self._wrong_steps else step_ns
        return self._time_ns

    def _judge(self, stamp_ns: int, step_ns: int, waited_ns: int) -> None:
        if step_ns == 0:  # after good steps, this is a paused simulation
            self._wrong_steps += not (self._trusted and stamp_ns)
        elif abs(step_ns) < max(SHORTEST_STEP_NS, min(SHORT_STEP_NS, SLOWEST_RATE * waited_ns)):
            self._wrong_steps, self._trusted = self._wrong_steps + 1, False
        elif step_ns % SECOND_NS:  # whole seconds are wrong only if they repeat
            self._wrong_steps, self._trusted = 0, step_ns > 0
