"""A real node fed by the real imagezmq, NetGear and FFmpeg."""

import cv2
import numpy as np
import pytest
import zmq

from salnode import Subscriber
from tests.support.media import program
from tests.support.peers import BLUE, RED, Plain, PlainSubscriber, Repeating, discs, first
from tests.support.processes import DEADLINE_S, NodeProcess, free_endpoint, wait_until

IMAGE = discs()
PATTERNS = ["netgear", "netgear-reqrep", "netgear-pubsub", "netgear-pushpull"]
INPUTS = {
    "reqrep": "{},format=imagezmq-reqrep",
    "rgb": "{},format=imagezmq-reqrep,rgb",
    "pubsub": "{}",
    "native": "{},format=salnode",
    "listening": "bind:{},format=salnode",
    "ffmpeg": "{},format=bare,name=ffmpeg",
    **{name: f"{{}},format={name},name={name}" for name in PATTERNS},
}


@pytest.fixture(scope="module")
def node():
    places = {name: free_endpoint() for name in INPUTS}
    inputs = [f"--input={form.format(places[name])}" for name, form in INPUTS.items()]
    with NodeProcess("--input-format", "imagezmq", *inputs) as node:
        node.places = places
        yield node.wait_ready()
        assert node.stop() == 0
        assert "Traceback" not in node.stderr


@pytest.fixture
def result_of(node, closing):
    """`result_of(camera)` waits for a result that has found the disc, and whose picture shows it red."""
    results = closing(Subscriber(node.output, parts=("path", "preview")))

    def result_of(camera, where=lambda result: True, colour=RED):
        result = first(results.receive, lambda result: result.camera == camera and result.path and where(result))
        assert np.hypot(result.path[0].x - 200, result.path[0].y - 90) < result.height / 9
        preview = cv2.imdecode(np.frombuffer(result.preview, np.uint8), cv2.IMREAD_COLOR)
        assert np.allclose(preview[90, 200], colour, atol=25)
        return result

    return result_of


@pytest.fixture
def image_sender(closing):
    imagezmq = pytest.importorskip("imagezmq", reason="needs imagezmq")

    def image_sender(endpoint, **options):
        sender = closing(imagezmq.ImageSender(endpoint, **options))
        sender.zmq_socket.linger, sender.zmq_socket.rcvtimeo = 0, DEADLINE_S * 1000
        return sender

    return image_sender


@pytest.mark.parametrize("pattern", ["reqrep", "pubsub"])
def test_imagezmq_sends_arrays_and_jpegs_under_any_name(node, result_of, image_sender, closing, pattern):
    one = image_sender(node.places[pattern], REQ_REP=pattern == "reqrep")
    other = image_sender(node.places[pattern]) if pattern == "reqrep" else one
    jpeg = cv2.imencode(".jpg", discs((200, 90, BLUE)))[1]
    closing(Repeating(lambda: (one.send_image(f"{pattern}/é 5%", IMAGE), other.send_jpg(len(pattern), jpeg))))
    assert result_of(f"{pattern}/é 5%").width == 320
    assert result_of("6", colour=BLUE).meta == {"msg": 6}


def test_imagezmq_is_answered_also_for_a_bad_frame_and_may_be_rgb(node, result_of, image_sender, closing):
    sender = image_sender(node.places["rgb"])
    assert sender.send_image("floats", IMAGE / 255) == b"OK"
    node.wait_for_log("got 'float64'", DEADLINE_S)
    closing(Repeating(lambda: sender.send_image("rgb", IMAGE[..., ::-1])))
    assert result_of("rgb").path


@pytest.mark.parametrize("pattern", range(len(PATTERNS)))
def test_netgear_senders_come_and_go_in_each_pattern(node, result_of, pattern):
    pytest.importorskip("simplejpeg", reason="needs simplejpeg")
    gears, name = pytest.importorskip("vidgear.gears", reason="needs vidgear"), PATTERNS[pattern]
    place = {"address": "127.0.0.1", "port": node.places[name].rpartition(":")[2], "pattern": pattern}
    senders = [
        (IMAGE, {}),
        (IMAGE, {"jpeg_compression": False} | ({"bidirectional_mode": True} if pattern < 2 else {})),
        (IMAGE[..., ::-1].copy(), {"jpeg_compression": "RGB"}),
    ]
    for number, (image, options) in enumerate(senders):
        # A PAIR socket ignores a newcomer until it has seen the last sender leave, so NetGear may have to try again.
        gear = gears.NetGear(**place, max_retries=DEADLINE_S // 4, **options)
        try:
            with Repeating(lambda gear=gear, image=image, number=number: gear.send(image, message=number)):
                before = result_of(name, lambda result, number=number: result.meta == {"message": number})
                result_of(name, lambda result, before=before: result.seq > before.seq + 1)
        finally:
            gear.close()
    assert f"rejected a message: camera '{name}'" not in node.stderr


@pytest.mark.parametrize(("codec", "size"), [("mjpeg", (1280, 720)), ("png", (640, 480))])
def test_ffmpeg_needs_no_packet_size(node, result_of, start, closing, tmp_path, codec, size):
    grain = np.random.default_rng(0).integers(0, 16, (size[1], size[0], 1), np.uint8)
    cv2.imwrite(str(tmp_path / "disc.png"), discs(size=size) + grain)
    feed = ["-nostdin", "-re", "-loop", 1, "-framerate", 5, "-i", tmp_path / "disc.png", "-c:v", codec, "-q:v", 2]
    start(*feed, "-f", "image2pipe", f"zmq:{node.places['ffmpeg']}", program=[program("ffmpeg")])
    assert result_of("ffmpeg", lambda result: result.width == size[0]).height == size[1]
    pieces = closing(PlainSubscriber(node.places["ffmpeg"], ""))
    wait_until(lambda: len(pieces.socket.recv()) == 131072, "a picture that FFmpeg has cut")


def test_the_log_names_the_format_that_a_sender_needs(node, image_sender, closing):
    sender = image_sender(node.places["native"], REQ_REP=False)
    closing(Repeating(lambda: sender.send_image("pi", IMAGE)))
    node.wait_for_log("it looks like imagezmq, which needs --input-format imagezmq", DEADLINE_S)

    closing(Plain(zmq.REQ, node.places["listening"], bind=False))
    wait_until(lambda: "another kind of socket; --input-format is imagezmq-reqrep for" in node.stderr)
