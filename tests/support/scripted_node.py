"""A node's real output socket and journal, with events that the test makes up."""

import itertools
import time
from contextlib import ExitStack

from salnode.apps.node.journal import Journal
from salnode.wire.messages.status import CameraStatus, Status, pack_status
from salnode.wire.messages.topics import STATUS
from salnode.wire.security import Security
from salnode.wire.transport.publisher import Publisher
from salnode.wire.transport.sockets import Sockets
from tests.support.peers import Repeating
from tests.support.processes import free_endpoint, wait_until
from tests.support.visits import event_message, frame_messages


class ScriptedNode:
    """`cameras` says of each whether it is lost."""

    def __init__(self):
        self.output, self.cameras, self._seqs = free_endpoint(), {"door": False}, itertools.count(10)

    def __enter__(self):
        self._stack = ExitStack()
        self._publisher = Publisher(self._stack.enter_context(Sockets(Security(None, False))), self.output, queue=256)
        self._journal = Journal("run", self._publisher.send)
        self._stack.enter_context(Repeating(self._serve, 0.1))
        return self

    def __exit__(self, *_):
        self._stack.close()

    def wait_for_listener(self):
        wait_until(lambda: b"preview/" in self._publisher.subscriptions(), "a subscriber")

    def raise_event(self, kind, id=None, camera="door", **more):
        """Send an event and its frame, and give the frame's `seq`, which is also its grey."""
        seq = next(self._seqs)
        self._journal.send([event_message(seq, kind, id, camera=camera, **more)])
        self._journal.send(frame_messages(seq, camera=camera))
        return seq

    def _serve(self):
        for subscription in self._publisher.new_subscriptions():
            self._journal.answer(subscription)
        cameras = {name: CameraStatus(lost=lost) for name, lost in dict(self.cameras).items()}
        counts = dict.fromkeys(("received", "processed", "dropped", "rejected"), 0) | {"events": self._journal.count}
        status = Status(cameras=cameras, control="", node="run", stamp_ns=time.time_ns(), **counts)
        self._publisher.send([[STATUS, pack_status(status)]])
