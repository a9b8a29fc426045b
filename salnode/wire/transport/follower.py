"""Each of a node's events once and in order, however the network, the node or the subscriber has fared."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from salnode.system.bounded_dict import BoundedDict
from salnode.wire.endpoints import Endpoint
from salnode.wire.messages.bodies import Buffer, pack
from salnode.wire.messages.events import EVENTS, Fields, Mark, OpenTracks, event_fields, mark_fields
from salnode.wire.messages.history import HISTORY, History, HistoryRequest, unpack_history
from salnode.wire.messages.status import Status, unpack_status
from salnode.wire.messages.topics import STATUS, parse_topic, topic
from salnode.wire.transport.receiver import Receiver

SILENT_S = 5.0
"""A node that has said nothing for this long is lost."""
RETRY_S = 1.0
MAX_HELD = 10_000
MAX_RUNS = 1024
_ANSWER_S = 0.25  # about the longest that a node takes to read a request
_LONGEST_TICK_S = 0.5  # a longer one means that this process was stopped, which says nothing of the node

Message = tuple[str, list[Buffer]]
"""A node's endpoint, and the parts of one of its messages."""


@dataclass
class Run:
    """How far one start of a node has been followed. `done` is the last number given on, `newest` the last known."""

    name: str
    node: str
    done: int = 0
    newest: int = 0
    tracks: OpenTracks = field(default_factory=OpenTracks)
    stopping: bool = False
    lost: bool = False
    ended: bool = False
    replaced: bool = False
    silent_s: float = 0.0
    held: dict[int, Fields] = field(default_factory=dict)
    request: bytes | None = None
    asked_s: float = 0.0

    def note(self, event: Fields) -> None:
        """Take account of an event or a mark that has been given on."""
        self.done = max(self.done, event.get("number") or event.get("last_lost") or 0)
        self.tracks.note(event)
        self.lost = {"node_lost": True, "node_back": False}.get(event["kind"], self.lost)
        self.ended |= event["kind"] == "node_stopped"


class EventFollower:
    """Receives in a `Receiver`'s stead, and fetches the events that did not arrive. For use by one thread.

    It gives the events of `cameras` (or all) from its own start, or with `past` all that the nodes have kept. `runs`
    are those that an earlier follower had come to. `on_bad` is told of malformed messages, and `on_lost` of how many
    events can no longer be had. Marks come as events of the camera "".
    """

    def __init__(
        self,
        receiver: Receiver,
        on_bad: Callable[[str], None],
        on_lost: Callable[[int, str], None],
        cameras: Iterable[str] = (),
        *,
        past: bool = False,
        runs: Iterable[Run] = (),
    ) -> None:
        self._receiver, self._on_bad, self._on_lost = receiver, on_bad, on_lost
        self._cameras, self._past = set(cameras), past
        self._runs: BoundedDict[str, Run] = BoundedDict(MAX_RUNS)
        self._runs.update((run.name, run) for run in runs)
        self._ready: list[Message] = []
        self._started_s = self._ticked_s = time.monotonic()
        receiver.subscribe([EVENTS, STATUS])  # every camera's, since they are numbered together

    @property
    def awaiting(self) -> bool:
        """Whether a node that is still heard owes an event: one that was missed, or a track's `leave`."""
        return any(not (run.ended or run.lost) and (run.tracks or run.done < run.newest) for run in self._runs.values())

    def receive(self, timeout_s: float) -> list[Message]:
        """As `Receiver.receive`."""
        for node, parts in self._receiver.receive(timeout_s):
            try:
                self._take(node, parts)
            except ValueError as error:
                self._on_bad(f"a message from {node}: {error}")
        self._tick()
        ready, self._ready = self._ready, []
        return ready

    def finish(self) -> list[Message]:
        """The events that still wait behind a gap, which is reported."""
        for run in self._runs.values():
            self._give_up(run)
        return self._ready

    def _take(self, node: str, parts: list[Buffer]) -> None:
        name = bytes(parts[0]) if len(parts) == 2 else b""
        if name.startswith(EVENTS):
            parse_topic(name)
            self._take_event(node, event_fields(parts[1]))
        elif name.startswith(HISTORY):
            self._take_history(name, unpack_history(parts[1]))
        else:
            if name == STATUS:
                self._take_status(node, unpack_status(parts[1]))
            self._ready.append((node, parts))

    def _take_event(self, node: str, event: Fields) -> None:
        if event.get("run") is None or event.get("number") is None:
            self._give(node, event)
            return
        run = self._heard(node, event["run"])
        run.newest = max(run.newest, event["number"])
        if event["number"] == run.done + 1 or (event["number"] > run.done and len(run.held) < MAX_HELD):
            run.held[event["number"]] = event
        self._advance(run)

    def _take_status(self, node: str, status: Status) -> None:
        if status.node:
            run = self._heard(node, status.node)
            run.newest, run.stopping = max(run.newest, status.events), status.stopping
            self._advance(run)

    def _take_history(self, name: bytes, history: History) -> None:
        run = self._runs.get(history.run)
        if run is None or run.request != name:
            return
        fetched = dict(enumerate(map(event_fields, map(bytes, history.events)), history.first))
        self._withdraw(run)
        if history.lost:
            self._skip_to(run, history.first - 1)
        run.done = max(run.done, history.first - 1)
        run.held = {number: event for number, event in (run.held | fetched).items() if number > run.done}
        self._advance(run)

    def _heard(self, node: str, name: str) -> Run:
        if name not in self._runs:
            earlier = [run for run in self._runs.values() if run.node == node]
            # Several nodes may connect to an endpoint that binds, so there a run must also fall silent.
            shared = Endpoint.parse(node, bind=False).bind
            for run in earlier:
                run.replaced = True
                if run.lost or not shared:
                    self._end(run)
            self._runs[name] = Run(name, node)
            if earlier and (not shared or earlier[-1].ended):
                self._mark(self._runs[name], "node_restarted")
        run = self._runs[name]
        run.node, run.silent_s, run.replaced = node, 0.0, False
        if run.lost:
            run.ended = False
            self._mark(run, "node_back")
        return run

    def _advance(self, run: Run) -> None:
        """Give on what is next in order, and ask for whatever is missing after that."""
        while event := run.held.pop(run.done + 1, None):
            run.done += 1
            self._give_of(run, event)
        if run.stopping:
            self._end(run)
        elif run.done >= run.newest:
            self._withdraw(run)
        elif run.request is None or time.monotonic() - run.asked_s > RETRY_S:
            self._withdraw(run)
            run.asked_s = time.monotonic()
            within_ms = None if self._past or run.done else round(1000 * (run.asked_s - self._started_s + _ANSWER_S))
            run.request = HistoryRequest(run.name, run.done, within_ms).topic()
            self._receiver.subscribe([run.request])

    def _withdraw(self, run: Run) -> None:
        if run.request:
            self._receiver.unsubscribe(run.request)
        run.request = None

    def _tick(self) -> None:
        if (elapsed_s := time.monotonic() - self._ticked_s) < _LONGEST_TICK_S / 2:
            return
        self._ticked_s += elapsed_s
        for run in self._runs.values():
            run.silent_s += min(elapsed_s, _LONGEST_TICK_S)
            if run.silent_s > SILENT_S and run.replaced:
                self._end(run)
            elif run.silent_s > SILENT_S and not (run.lost or run.ended):
                self._mark(run, "node_lost")

    def _end(self, run: Run) -> None:
        """A run that is over answers no request, and one that crashed has not ended its tracks."""
        if run.ended:
            return
        self._give_up(run)
        if not (run.stopping or run.lost):
            self._mark(run, "node_lost")
        for camera in run.tracks.cameras():
            for leave in run.tracks.end(camera):
                self._give(run.node, leave)
        if run.stopping:
            self._mark(run, "node_stopped")
        run.ended = True

    def _give_up(self, run: Run) -> None:
        self._withdraw(run)
        if not (run.done or self._past):  # what came before the first that was heard may not have been wanted
            run.done = min(run.held, default=run.newest + 1) - 1
        self._skip_to(run, run.newest)

    def _skip_to(self, run: Run, last: int) -> None:
        """Give on what is held up to this number, and report the rest as lost."""
        for number in [*sorted(number for number in run.held if number <= last), last + 1]:
            if number > run.done + 1:
                self._on_lost(number - run.done - 1, run.node)
                self._mark(run, "events_lost", first_lost=run.done + 1, last_lost=number - 1)
            if number <= last:
                run.done = number
                self._give_of(run, run.held.pop(number))

    def _mark(self, run: Run, kind: Mark, **more: int) -> None:
        mark = mark_fields(kind, run.name) | more | {"node": run.node}
        run.note(mark)
        self._ready.append((run.node, [topic("events", ""), pack(mark)]))

    def _give_of(self, run: Run, event: Fields) -> None:
        if self._give(run.node, event):
            run.note(event)

    def _give(self, node: str, event: Fields) -> bool:
        if wanted := not self._cameras or event["camera"] in self._cameras:
            self._ready.append((node, [topic("events", event["camera"]), pack(event | {"node": node})]))
        return wanted
