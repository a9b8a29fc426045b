import signal
import sys

import psutil

from salnode import FramePublisher, Subscriber
from salnode.wire.messages.frames import MAX_FRAME_BYTES
from tests.support.peers import RED, PlainPublisher, PlainSubscriber, Repeating, discs, first, frame_message
from tests.support.processes import free_endpoint

FAULTY_PIPELINE = """
from salnode.apps.cli import main
from salnode.vision.pipeline import Pipeline

process = Pipeline.process
def faulty(self, *arguments, meta=None, **options):
    return 1 / 0 if meta else process(self, *arguments, **options)
Pipeline.process = faulty
main()
"""


def test_camera_node_and_subscriber_restart_in_any_order(start_node, closing):
    frames, output, image = free_endpoint(), free_endpoint(), discs()
    results = closing(Subscriber(output))
    with FramePublisher(frames, "front") as camera, Repeating(lambda: camera.send(image)):
        node = start_node(input=frames, output=output)
        assert first(results.receive).path
        name = first(results.receive_status).node
        node.kill()
        start_node("--lost-after", 0.5, input=frames, output=output)
        first(results.receive_status, lambda status: status.node != name)
        results.events()
        with Subscriber(output) as newcomer:
            last = first(newcomer.receive, lambda result: result.path and result.path[0].age_s > 0.5)

    assert first(results.receive_event, lambda event: event.kind == "leave").camera == "front"
    lost = first(results.receive_event, lambda event: event.kind == "camera_lost")
    assert lost.seq >= last.seq
    first(results.receive_status, lambda status: status.cameras["front"].lost)

    with FramePublisher(frames, "front") as camera, Repeating(lambda: camera.send(image, meta={"again": True})):
        back = first(results.receive, lambda result: result.meta)
    assert "camera_back" in [event.kind for event in back.events]


def test_many_cameras_connect_to_nodes_that_split_them_by_name(start_node, closing):
    shared, image = free_endpoint(), discs()
    binding = "bind:" + free_endpoint()
    one = start_node("--camera", "cam1", "--camera", "x", "--camera", "y", "--input", binding, input=shared)
    two = start_node("--camera", "cam10", input=shared)
    results = closing(Subscriber([one.output, two.output], parts="path"))
    rig = closing(FramePublisher(shared))
    visitors = [closing(FramePublisher(binding.replace("bind:", "connect:"), name)) for name in "xyz"]
    closing(Repeating(lambda: [rig.send(image, camera=name) for name in ("cam1", "cam10", "cam2")], 0.1))
    closing(Repeating(lambda: [visitor.send(image) for visitor in visitors], 0.1))
    for name in "cam1", "cam10", "x", "y":
        first(results.receive, lambda result, name=name: result.camera == name)
    first(results.receive_status, lambda status: set(status.cameras) == {"cam1", "x", "y"})
    first(results.receive_status, lambda status: set(status.cameras) == {"cam10"})


def test_a_flood_and_a_stalled_subscriber_cost_a_slow_camera_nothing(start_node, closing):
    slow_input, image = free_endpoint(), discs()
    node = start_node("--workers", 1, "--input", slow_input, "--set", "crops.side=300")
    closing(PlainSubscriber(node.output, "", rcvhwm=1, rcvbuf=4096))
    results = closing(Subscriber(node.output, "slow", "path"))
    flood, slow = closing(FramePublisher(node.input, "flood")), closing(FramePublisher(slow_input, "slow"))
    assert slow.wait_for_listener(60)
    process = psutil.Process(node.pid)
    with Repeating(lambda: [flood.send(image) for _ in range(3)], 0.003):
        processed = first(results.receive_status, lambda status: status.processed > 100).processed
        memory = process.memory_info().rss
        for _ in range(5):
            seq = slow.send(image)
            assert first(results.receive).seq == seq
        first(results.receive_status, lambda status: status.processed > processed + 300)
        assert process.memory_info().rss - memory < 40e6  # 300 frames' crops are 80 MB
    status = first(results.receive_status, lambda status: status.cameras["flood"].input_fps == 0)
    assert status.cameras["flood"].dropped > 0
    assert status.received == status.processed + status.dropped
    assert node.stop(signal.SIGINT) == 0
    assert "Traceback" not in node.stderr


def test_frames_flow_again_after_a_part_above_the_sockets_limit(start_node, closing):
    node = start_node()
    camera, results = closing(PlainPublisher(node.input)), closing(Subscriber(node.output))
    camera.wait_for_subscriptions()
    camera.socket.send(bytes(MAX_FRAME_BYTES + 1), copy=False)
    closing(Repeating(lambda: camera.send(frame_message(discs()))))
    assert first(results.receive).path
    first(results.receive_status, lambda status: status.rejected == 1)
    assert "above the limit" in node.stderr


def test_an_exception_in_one_cameras_pipeline_spares_the_others(start_node, closing):
    node = start_node(program=[sys.executable, "-c", FAULTY_PIPELINE])
    camera, results = closing(FramePublisher(node.input)), closing(Subscriber(node.output))
    image, fault = discs(), {"now": True}
    closing(Repeating(lambda: [camera.send(image, camera="good"), camera.send(image, camera="bad", meta=dict(fault))]))
    status = first(results.receive_status, lambda status: status.rejected > 10)
    assert (status.cameras["good"].rejected, status.cameras["bad"].processed) == (0, 0)
    assert first(results.receive, lambda result: result.path and result.path[0].age_s > 0.3).camera == "good"
    assert 1 <= node.stderr.count("camera 'bad': analysis failed") <= 2
    fault.clear()
    assert first(results.receive, lambda result: result.camera == "bad").path


def test_a_listening_input_logs_an_oversize_part_and_its_sender_returns(start_node, closing):
    frames = free_endpoint()
    node = start_node(input=f"bind:{frames}")
    camera, results = closing(PlainPublisher(frames, bind=False)), closing(Subscriber(node.output))
    camera.wait_for_subscriptions()
    camera.socket.send(bytes(MAX_FRAME_BYTES + 1), copy=False)
    closing(Repeating(lambda: camera.send(frame_message(discs()))))
    assert first(results.receive).path
    node.wait_for_log("has left, or sent a part above the limit")


def test_a_camera_may_change_its_size_at_any_frame(start_node, closing):
    node = start_node()
    camera = closing(FramePublisher(node.input))
    results = closing(Subscriber(node.output, parts=("path", "regions", "contours", "preview", "crops")))
    for width, height in (320, 240), (1280, 720), (1, 1), (240, 427), (320, 240):
        image = discs((width // 2, height // 3, RED), size=(width, height))
        with Repeating(lambda image=image: camera.send(image)):
            result = first(results.receive, lambda seen, width=width: seen.width == width and (seen.path or width == 1))
        assert result.importance_map().shape == (height, width)
        assert width == 1 or result.mask(result.path[0])[height // 3, width // 2]
    assert first(results.receive_status).rejected == 0
    assert "Traceback" not in node.stderr
