import logging
import pickle

import cv2
import numpy as np
import pytest

from salnode.apps.node import processor as module
from salnode.apps.node.preview import make_preview
from salnode.apps.node.processor import FrameProcessor
from salnode.settings import Settings
from salnode.system.rate_limited_log import RateLimitedLog
from salnode.vision.pipeline import Pipeline
from salnode.wire.messages.frames import Header, describe_frame
from salnode.wire.messages.pixels import compress, decode_frame
from salnode.wire.messages.results import unpack_event
from tests.support.peers import RED, discs

PICTURE = discs((400, 180, RED), size=(640, 480))
TURNED = b"\xff\xe1\0\x22Exif\0\0MM\0\x2a\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0"


def jpeg_frame(data=None, seq=0):
    return describe_frame("a", Header(seq, seq * 100_000_000, "jpeg"), data or compress(PICTURE))


def processor_for(sent, preset="default"):
    processor = FrameProcessor(sent.extend, RateLimitedLog(logging.getLogger("test")))
    processor.configure(Settings.preset(preset))
    return processor


def test_only_wanted_parts_are_built(monkeypatch):
    monkeypatch.delattr(module, "make_preview")
    monkeypatch.delattr(module, "cut_crops")
    assert processor_for(sent := []).analyse(
        jpeg_frame(), 0, (b"focus/", b"contours/a/", b"preview/ab/", b"crops/b/"), 1
    )
    assert [topic for topic, _ in sent] == [b"focus/a/", b"contours/a/"]


def test_contours_are_traced_only_for_a_subscriber_and_change_nothing_else(monkeypatch):
    def sent_to(*prefixes):
        processor = processor_for(sent := [])
        for seq in range(3):
            assert processor.analyse(jpeg_frame(seq=seq), 0, prefixes, seq)
        return [message for message in sent if message[0] != b"contours/a/"]

    beside_contours = sent_to(b"focus/", b"regions/", b"contours/")
    monkeypatch.delattr("salnode.vision.pipeline.fitted_contours")
    assert sent_to(b"focus/", b"regions/") == beside_contours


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
    assert processor_for([], preset).analyse(jpeg_frame(), 0, (prefix,), 1)
    assert widths == [width]


def test_a_lost_camera_is_greeted_back():
    processor = processor_for(sent := [])
    for seq in range(10):
        processor.analyse(jpeg_frame(seq=seq), 0, (), seq)
    processor.lose("a")
    processor.analyse(jpeg_frame(), 0, (), 10)
    assert [unpack_event(body).kind for _, body in sent] == ["appear", "leave", "camera_lost", "camera_back"]


@pytest.mark.parametrize("preset", ["default", "monitor", "faces"])
def test_a_camera_that_moves_between_processors_gives_the_same_messages(preset):
    frames = [jpeg_frame(compress(discs((100 + 20 * seq, 180, RED), size=(640, 480))), seq) for seq in range(8)]
    staying, moving = processor_for(expected := [], preset), processor_for(got := [], preset)
    for frame in frames:
        for processor in staying, moving:
            assert processor.analyse(frame, 0, (b"focus/", b"regions/", b"contours/"), 1)
        camera, moving = pickle.loads(pickle.dumps(moving.take("a"), 5)), processor_for(got, preset)
        moving.adopt(camera)
    assert got == expected


def test_a_small_jpeg_is_its_own_preview():
    frame = jpeg_frame()
    assert make_preview(frame, decode_frame(frame, (160, 120))) == frame.pixels


@pytest.mark.parametrize(
    ("size", "extra", "preview"),
    [((640, 480), TURNED, (640, 480)), ((1920, 1080), b"", (960, 540)), ((3840, 2160), b"", (960, 540))],
)
def test_a_preview_is_sharp_and_lies_as_the_results_do(size, extra, preview):
    picture = discs((400, 180, RED), size=size)
    data = compress(picture)
    frame = jpeg_frame(data[:2] + extra + data[2:])
    shown = cv2.imdecode(np.frombuffer(make_preview(frame, decode_frame(frame, (160, 90))), np.uint8), cv2.IMREAD_COLOR)
    assert shown.shape[1::-1] == preview
    assert cv2.absdiff(shown, cv2.resize(picture, preview, interpolation=cv2.INTER_AREA)).mean() < 1
