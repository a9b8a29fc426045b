"""A real node, driven by pyzmq and msgpack alone."""

import math

import cv2
import msgpack
import numpy as np
import pytest
import zmq

from salnode import Fixation, analyze
from tests.support.peers import RED, Plain, PlainPublisher, PlainSubscriber, discs, frame_message
from tests.support.processes import NodeProcess

FIXATION_KEYS = {"id", "x", "y", "box", "crop", "importance", "regions", "age_s", "velocity", "yaw", "pitch", "kind"}
FIXATION_KEYS |= {"zones", "range_m", "position_m", "heading"}


@pytest.fixture(scope="module")
def wired():
    with (
        NodeProcess().wait_ready() as node,
        PlainPublisher(node.input) as camera,
        PlainSubscriber(node.output, "") as results,
    ):
        camera.wait_for_subscriptions()
        results.next("status/")
        yield node, camera, results


def near_disc(fixation, x=200, y=90, within=27):
    return math.hypot(fixation["x"] - x, fixation["y"] - y) < within


def test_every_topic_describes_the_frame(wired):
    _, camera, results = wired
    camera.send(frame_message(discs(), "é%2F1", seq=41, stamp_ns=123, meta={"pose": [1, 2]}))
    kinds = ["focus", "regions", "contours", "crops", "preview"]
    focus, regions, contours, crops, preview = bodies = [results.next(f"{kind}/é%2F1/") for kind in kinds]
    common = {
        "v": 1,
        "camera": "é/1",
        "seq": 41,
        "stamp_ns": 123,
        "width": 320,
        "height": 240,
        "meta": {"pose": [1, 2]},
    }
    assert all(body.items() >= common.items() for body in bodies)

    [fixation] = focus["path"]
    assert set(fixation) == set(Fixation.__struct_fields__) >= FIXATION_KEYS
    assert near_disc(fixation)
    assert focus["gaze"] == fixation
    assert focus["scene_change"] is False
    assert focus["steering"].items() >= {"held": None, "hidden": False, "dismissed": [], "seeking": False}.items()

    labels = np.frombuffer(regions["labels"]["data"], np.uint8).reshape(regions["labels"]["height"], -1)
    assert labels.shape[1] == regions["labels"]["width"]
    assert labels[90 * len(labels) // 240, 200 * len(labels) // 240] in fixation["regions"]
    assert set(regions["regions"][0]) == {"importance", "factors", "box", "area"}

    assert contours["contours"]
    assert contours["contours"] == [contour.tolist() for contour in analyze(discs()).contours]
    assert cv2.absdiff(cv2.imdecode(np.frombuffer(preview["jpeg"], np.uint8), cv2.IMREAD_COLOR), discs()).mean() < 1

    [crop] = crops["crops"]
    assert (crop["id"], crop["box"]) == (fixation["id"], fixation["crop"])
    assert tuple(np.frombuffer(crop["data"], np.uint8).reshape(crop["height"], crop["width"], 3)[48, 48]) == RED


@pytest.mark.parametrize("encoding", ["jpeg", "png"])
def test_compressed_frames_need_no_size(wired, encoding):
    _, camera, results = wired
    picture = cv2.imencode(f".{encoding}", discs((900, 200, RED), size=(1280, 720)))[1]
    header = {"v": 1, "seq": 0, "stamp_ns": 0, "encoding": encoding}
    camera.send([f"frame/{encoding}/".encode(), msgpack.packb(header), picture])
    focus = results.next(f"focus/{encoding}/")
    assert (focus["width"], focus["height"]) == (1280, 720)
    assert near_disc(focus["path"][0], 900, 200, 80)


def test_a_frames_calibration_gives_bearings(wired):
    _, camera, results = wired
    lens = {"width": 320, "height": 240, "k": [300, 0, 160, 0, 300, 120, 0, 0, 1]}
    camera.send(frame_message(discs(), "calibrated", calibration=lens))
    [fixation] = results.next("focus/calibrated/")["path"]
    assert fixation["yaw"] == pytest.approx(math.atan((160 - fixation["x"]) / 300), abs=0.01)


def test_depth_and_orientation_give_a_position_and_a_heading(wired):
    _, camera, results = wired
    lens = {"width": 320, "height": 240, "k": [300, 0, 160, 0, 300, 120, 0, 0, 1]}
    depth = {"encoding": "16UC1", "width": 160, "height": 120}
    message = frame_message(discs(), "rgbd", calibration=lens, depth=depth, orientation=[0, 0, 1, 1])
    camera.send([*message, np.full((120, 160), 1500, "<u2").tobytes()])
    fixation = results.next("focus/rgbd/")["path"][0]
    assert fixation["position_m"] == pytest.approx([0.2, -0.15, 1.5], abs=0.05)
    assert fixation["heading"] == pytest.approx([fixation["yaw"] + math.pi / 2, fixation["pitch"]])


def test_a_camera_may_change_size(wired):
    _, camera, results = wired
    for seq, size in enumerate([(320, 240), (1, 1), (240, 640)]):
        camera.send(frame_message(discs(size=size), "changing", seq))
        body = results.next("focus/changing/")
        assert (body["seq"], body["width"], body["height"]) == (seq, *size)


def test_bad_messages_are_counted_logged_sparingly_and_skipped(wired):
    node, camera, results = wired
    topic, header, _ = frame_message(discs(), "bad")
    damaged = bytearray(cv2.imencode(".png", discs())[1])
    damaged[100] ^= 1
    before = results.next("status/")
    for number in range(50):
        camera.send([topic, header])
        camera.send([topic, header, bytes(number)])
        camera.send([*frame_message(discs(), "bad", encoding="png")[:2], damaged])
    camera.send(frame_message(discs(), "bad", seq=99))
    assert results.next("focus/bad/")["seq"] == 99

    status = results.next("status/", lambda body: body["cameras"].get("bad", {}).get("processed"))
    assert status["received"] == status["processed"] + status["dropped"] + status["rejected"]
    assert status["rejected"] + status["dropped"] - before["rejected"] - before["dropped"] == 150
    assert status["rejected"] - before["rejected"] >= 100
    assert 1 <= node.stderr.count("a frame has 3 parts") <= 2
    assert 1 <= node.stderr.count("needs 230400 bytes") <= 2
    assert node.stderr.count("libpng") <= 2
    assert "Traceback" not in node.stderr


def test_an_undecodable_picture_is_rejected(wired):
    node, camera, results = wired
    camera.send([*frame_message(discs(), "cut", encoding="png")[:2], cv2.imencode(".png", discs())[1][:80]])
    results.next("status/", lambda body: body["cameras"].get("cut", {}).get("rejected"))
    assert "camera 'cut': the PNG picture cannot be decoded" in node.stderr


def test_the_control_socket_answers_everything(wired):
    _, _, results = wired
    with Plain(zmq.REQ, results.next("status/")["control"], bind=False) as control:

        def ask(*parts):
            control.socket.send_multipart([part if isinstance(part, bytes) else msgpack.packb(part) for part in parts])
            return msgpack.unpackb(control.socket.recv())

        assert "msgpack" in ask(b"\xc1")["error"]
        assert "1 part" in ask(b"a", b"b")["error"]
        assert "op" in ask({"v": 1, "op": "reboot"})["error"]
        assert "changes" in ask({"v": 1, "op": "set"})["error"]
        assert "`id`" in ask({"v": 1, "op": "hold"})["error"]
        assert "limit" in ask({"v": 1, "op": "get", "padding": bytes(1 << 20)})["error"]
        assert "segmentation.cut" in ask({"v": 1, "op": "set", "changes": {"segmentation.cut": math.nan}})["error"]
        reply = ask({"v": 1, "op": "get"})
        assert (reply["v"], reply["ok"], reply["settings"]["preset"], reply["settings_serial"]) == (
            1,
            True,
            "default",
            0,
        )
