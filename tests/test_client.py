import threading

import numpy as np
import pytest
from msgspec.structs import replace

from salnode import Event, FramePublisher, Subscriber
from salnode.wire.messages.events import pack_event
from salnode.wire.messages.frames import unpack_frame
from salnode.wire.messages.pixels import decode_frame
from salnode.wire.messages.results import pack_part
from salnode.wire.messages.status import Status, pack_status
from salnode.wire.messages.topics import PARTS, STATUS, topic
from tests.support.peers import PlainPublisher, PlainSubscriber, discs, first
from tests.support.processes import DEADLINE_S, free_endpoint
from tests.support.samples import RESULT


class ScriptedNode(PlainPublisher):
    def publish(self, camera, seq, parts=("path", "regions", "contours")):
        for part in parts:
            self.send([topic(PARTS[part], camera), pack_part(part, replace(RESULT, camera=camera, seq=seq))])

    def announce(self, camera, seq, kind="appear"):
        self.send([topic("events", camera), pack_event(Event(kind, camera, seq, 0), 8, 6)])

    def settle(self, subscriber):
        """A status follows all that was sent before it."""
        self.send([STATUS, pack_status(Status(cameras={}, received=1, processed=1, dropped=0, rejected=0, control=""))])
        first(subscriber.receive_status)


@pytest.fixture
def pair(closing):
    node, subscriber = closing(ScriptedNode(endpoint := free_endpoint())), closing(Subscriber(endpoint))
    assert node.wait_for_subscriptions(5) == {b"focus/", b"regions/", b"contours/", b"events/", b"status/"}
    return node, subscriber


def waiting(subscriber):
    return [(result.camera, result.seq) for result in iter(lambda: subscriber.receive(0), None)]


def test_a_slow_reader_gets_each_cameras_newest_whole_frame_in_turn(pair):
    node, subscriber = pair
    for seq in range(50):
        node.publish("a", seq)
        node.publish("b", seq)
    node.publish("a", 50, ["path", "contours"])
    node.settle(subscriber)
    assert subscriber.receive().seq == 49
    node.publish("a", 51)
    node.settle(subscriber)
    assert waiting(subscriber) == [("b", 49), ("a", 51)]
    assert subscriber.receive(timeout=0.01) is None


def test_events_outlive_skipped_frames(pair):
    node, subscriber = pair
    for seq in range(3):
        node.announce("a", seq)
        node.publish("a", seq)
    node.announce("a", 2, "camera_lost")
    node.settle(subscriber)
    assert [event.seq for event in subscriber.receive().events] == [0, 1, 2]
    assert subscriber.receive_event().seq == 0
    assert [event.kind for event in subscriber.events()] == ["appear", "appear", "camera_lost"]
    assert subscriber.receive_event(0) is None


def test_an_unknown_kind_of_event_is_passed_over(pair, caplog):
    node, subscriber = pair
    node.announce("a", 0, "eclipse")
    node.announce("a", 1)
    node.settle(subscriber)
    assert ([event.seq for event in subscriber.events()], caplog.text) == ([1], "")


def test_junk_is_skipped(pair, caplog):
    node, subscriber = pair
    for message in [b"focus/a/"], [b"focus/a/", b"\xc1"], [b"status/", b"\x80"], [b"events/\xff/", b""]:
        node.send(message)
    node.publish("a", 1, ["path", "contours"])
    node.send([b"regions/a/", pack_part("regions", replace(RESULT, camera="a", seq=1)).replace(b"data", b"date")])
    node.publish("b", 2)
    node.settle(subscriber)
    assert waiting(subscriber) == [("b", 2)]
    assert "skipped a result" in caplog.text


def test_it_asks_each_node_for_just_the_chosen_cameras_and_parts(closing):
    endpoints = [free_endpoint(), free_endpoint()]
    subscriber = closing(Subscriber(endpoints, cameras="a/1", parts=["crops"]))
    assert subscriber.silence_s() == float("inf")
    for seq, endpoint in enumerate(endpoints):
        node = closing(ScriptedNode(endpoint))
        assert node.wait_for_subscriptions(3) == {b"crops/a%2F1/", b"events/", b"status/"}
        node.publish("a/1", seq, PARTS)
        node.settle(subscriber)
    assert list(subscriber.statuses) == endpoints
    assert subscriber.silence_s(endpoints[1]) < DEADLINE_S
    result = subscriber.receive()
    assert (result.seq, len(result.crops), result.path) == (0, 1, [])
    assert waiting(subscriber) == [("a/1", 1)]


def test_closing_ends_a_loop_in_another_thread(pair):
    reader = threading.Thread(target=list, args=[pair[1]], daemon=True)
    reader.start()
    pair[1].close()
    reader.join(DEADLINE_S)
    assert not reader.is_alive()


def test_an_unknown_part_is_named():
    with pytest.raises(ValueError, match="'masks'; choose from path"):
        Subscriber(free_endpoint(), parts=["masks"])


@pytest.mark.parametrize("encoding", ["raw", "png"])
def test_a_publisher_sends_a_copy_of_any_picture(closing, encoding):
    camera = closing(FramePublisher(free_endpoint(), "front", encoding=encoding))
    assert not camera.wait_for_listener(0)
    node = closing(PlainSubscriber(camera.endpoint, "frame/front/"))
    assert camera.wait_for_listener(DEADLINE_S)
    grey16 = (discs()[..., 2].astype(int) * 200).astype(">u2")
    for seq, image in enumerate([discs(), discs()[::2, ::-3], grey16, np.dstack([discs(), discs()[..., 0]])]):
        sent = image.copy()
        assert camera.send(image, 5, meta={"gain": np.float32(2)}) == seq
        image[:] = 0
        frame = unpack_frame(node.socket.recv_multipart())
        assert (frame.header.seq, frame.header.stamp_ns, frame.header.meta) == (seq, 5, {"gain": 2.0})
        assert np.array_equal(decode_frame(frame), sent)


def test_a_publisher_refuses_what_a_node_would(closing):
    camera = closing(FramePublisher(free_endpoint()))
    with pytest.raises(TypeError, match="uint8 or uint16"):
        camera.send(np.zeros((4, 4)))
    with pytest.raises(ValueError, match="shape"):
        camera.send(np.zeros((4, 4, 2), np.uint8))
    closing(PlainSubscriber(camera.endpoint, ""))
    assert camera.wait_for_listener(DEADLINE_S)
    with pytest.raises(ValueError, match="stamp_ns"):
        camera.send(discs(), 1.5)


def test_a_stalled_node_neither_blocks_a_publisher_nor_piles_up_frames():
    image = discs(size=(1280, 720))
    with FramePublisher(free_endpoint()) as camera, PlainSubscriber(camera.endpoint, "", rcvhwm=1) as node:
        assert camera.wait_for_listener(DEADLINE_S)
        for _ in range(100):
            camera.send(image)
        kept = 0
        while node.socket.poll(500):
            kept += bool(node.socket.recv_multipart())
        assert 0 < kept < 50
