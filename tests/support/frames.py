"""Hearing what a camera sends."""

from salnode.wire.messages.frames import unpack_frame
from tests.support.peers import PlainSubscriber


class FrameListener(PlainSubscriber):
    def __init__(self, endpoint):
        super().__init__(endpoint, b"frame/")

    def next(self):
        return unpack_frame(self.socket.recv_multipart())

    def next_after(self, stamp_ns):
        while (frame := self.next()).header.stamp_ns <= stamp_ns:
            pass
        return frame
