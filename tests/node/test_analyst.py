import logging

import cv2
import numpy as np
import pytest

from salnode.node import analyst as module
from salnode.node.analyst import Analyst, CameraState
from salnode.node.mailbox import Turn
from salnode.node.preview import make_preview
from salnode.pipeline import Pipeline
from salnode.settings import Settings
from salnode.wire.complaints import Complaints
from salnode.wire.frames import Header, describe_frame
from salnode.wire.pixels import compress, decode_frame
from salnode.wire.results import unpack_event
from tests.peers import RED, discs

PICTURE = discs((400, 180, RED), size=(640, 480))
TURNED = b"\xff\xe1\0\x22Exif\0\0MM\0\x2a\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0"


class Listener:
    """Stands where the outlet would."""

    def __init__(self, *prefixes):
        self.subscriptions, self.sent = lambda: prefixes, []
        self.send = self.sent.append

    def events(self):
        return [unpack_event(body).kind for topic, body in self.sent if topic.startswith(b"events/")]


def jpeg_frame(data=None, seq=0):
    return describe_frame("a", Header(seq, seq * 100_000_000, "jpeg"), data or compress(PICTURE))


def analyst_for(listener, preset="default"):
    return Analyst(Settings.preset(preset), listener, Complaints(logging.getLogger("test")))


def test_only_wanted_parts_are_built(monkeypatch):
    monkeypatch.delattr(module, "make_preview")
    monkeypatch.delattr(module, "cut_crops")
    listener = Listener(b"focus/", b"contours/a/", b"preview/ab/", b"crops/b/")
    assert analyst_for(listener).serve(Turn("a", jpeg_frame(), 0), CameraState("a"))
    assert [topic for topic, _ in listener.sent] == [b"focus/a/", b"contours/a/"]


@pytest.mark.parametrize(
    ("preset", "prefix", "width"),
    [
        ("default", b"focus/", 160),
        ("default", b"preview/", 160),
        ("default", b"crops/", 640),
        ("faces", b"focus/", 640),
    ],
)
def test_a_jpeg_is_decoded_no_larger_than_needed(monkeypatch, preset, prefix, width):
    widths, process = [], Pipeline.process

    def watched(self, image, *arguments, **options):
        widths.append(image.shape[1])
        return process(self, image, *arguments, **options)

    monkeypatch.setattr(Pipeline, "process", watched)
    assert analyst_for(Listener(prefix), preset).serve(Turn("a", jpeg_frame(), 0), CameraState("a"))
    assert widths == [width]


def test_a_camera_is_greeted_back_even_after_it_expired():
    listener, camera = Listener(b"events/"), CameraState("a")
    analyst = analyst_for(listener)
    for seq in range(10):
        analyst.serve(Turn("a", jpeg_frame(seq=seq), 0), camera)
    analyst.serve(Turn("a", None, 0), camera)
    analyst.serve(Turn("a", jpeg_frame(), 0), CameraState("a"))
    assert listener.events() == ["appear", "leave", "camera_lost", "camera_back"]


def test_a_small_jpeg_is_its_own_preview():
    frame = jpeg_frame()
    assert make_preview(frame, decode_frame(frame, (160, 120))) == frame.pixels


@pytest.mark.parametrize(
    ("size", "extra", "preview"), [((640, 480), TURNED, (640, 480)), ((1920, 1080), b"", (960, 540))]
)
def test_a_preview_is_sharp_and_lies_as_the_results_do(size, extra, preview):
    picture = discs((400, 180, RED), size=size)
    data = compress(picture)
    frame = jpeg_frame(data[:2] + extra + data[2:])
    shown = cv2.imdecode(np.frombuffer(make_preview(frame, decode_frame(frame, (160, 90))), np.uint8), cv2.IMREAD_COLOR)
    assert shown.shape[1::-1] == preview
    assert cv2.absdiff(shown, cv2.resize(picture, preview, interpolation=cv2.INTER_AREA)).mean() < 1
