import logging
import pickle

import cv2
import numpy as np
import pytest

from salnode.apps.node import processor as module
from salnode.apps.node.clock import CameraClock
from salnode.apps.node.preview import make_preview
from salnode.apps.node.processor import FrameProcessor
from salnode.settings import Settings
from salnode.system.rate_limited_log import RateLimitedLog
from salnode.vision.pipeline import Pipeline
from salnode.wire.messages.events import unpack_event
from salnode.wire.messages.frames import Header, describe_frame
from salnode.wire.messages.pixels import compress, decode_frame
from salnode.wire.messages.results import unpack_result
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
    assert (
        processor_for(sent := [])
        .analyse(jpeg_frame(), 0, (b"focus/", b"contours/a/", b"preview/ab/", b"crops/b/"), 1)
        .times
    )
    assert [topic for topic, _ in sent] == [b"focus/a/", b"contours/a/"]


def test_contours_are_traced_only_for_a_subscriber_and_change_nothing_else(monkeypatch):
    def sent_to(*prefixes):
        processor = processor_for(sent := [])
        for seq in range(3):
            assert processor.analyse(jpeg_frame(seq=seq), 0, prefixes, seq).times
        return [message for message in sent if message[0] != b"contours/a/"]

    beside_contours = sent_to(b"focus/", b"regions/", b"contours/")
    monkeypatch.delattr("salnode.vision.analysis.fitted_contours")
    assert sent_to(b"focus/", b"regions/") == beside_contours


@pytest.mark.parametrize(
    ("preset", "prefix", "width"),
    [
        ("default", b"focus/", 320),
        ("default", b"preview/", 320),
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
    assert processor_for([], preset).analyse(jpeg_frame(), 0, (prefix,), 1).times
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
            assert processor.analyse(frame, 0, (b"focus/", b"regions/", b"contours/"), 1).times
        camera, moving = pickle.loads(pickle.dumps(moving.take("a"), 5)), processor_for(got, preset)
        moving.adopt(camera)
    assert got == expected


@pytest.mark.parametrize("unit_ns", [None, 1000, 10**6, 10**9, -(10**9)])
def test_stamps_that_cannot_be_right_give_way_to_arrival_times(unit_ns, caplog):
    """All zero; counts of microseconds, milliseconds and seconds; and whole seconds in nanoseconds."""
    processor = processor_for(sent := [])
    for seq in range(30):
        stamp = (1_700_000_000 * 10**9 + seq * 10**8) // abs(unit_ns) * max(1, -unit_ns) if unit_ns else 0
        picture = compress(discs((100 + 10 * seq, 180, RED), size=(640, 480)))
        processor.analyse(describe_frame("a", Header(seq, stamp, "jpeg"), picture), seq / 10, (b"focus/",), seq)
    result = unpack_result([sent[-1][1]])
    assert result.stamp_ns == stamp
    assert result.path[0].velocity[0] == pytest.approx(100, rel=0.2)
    assert [unpack_event(body).kind for topic, body in sent if topic == b"events/a/"] == ["appear"]
    assert caplog.text.count("timed by arrival") == 1


@pytest.mark.parametrize("rate", [0.001, 0.1, 1, 1000])
@pytest.mark.parametrize("steps_ms", [[33] * 9, [1000] * 9, [10, 10, 0, 0, 0, 0, 0, 10], [40, 40, -80, 40]])
def test_replay_and_simulated_time_keep_their_stamps(rate, steps_ms):
    clock, stamp_ns = CameraClock(), 5 * 10**9
    for number, step_ms in enumerate([0, *steps_ms]):
        stamp_ns += step_ms * 10**6
        assert clock.time_ns(stamp_ns, number * 0.033 / rate) == stamp_ns


def test_crops_and_previews_of_16_bit_frames_keep_the_cameras_scale():
    processor, levels = processor_for(sent := []), []
    for seq, lamp in enumerate([1000, 1000, 1030]):
        image = discs().astype(np.uint16) * 4
        image[:8, :100] = lamp
        frame = describe_frame("a", Header(seq, seq * 10**8, "bgr16", 320, 240), image.tobytes())
        processor.analyse(frame, 0, (b"crops/", b"preview/"), seq)
        result = unpack_result([body for _, body in sent[-2:]])
        shown = cv2.imdecode(np.frombuffer(result.preview, np.uint8), cv2.IMREAD_COLOR)
        levels += [shown[90, 200, 2], max(crop.image[..., 2].max() for crop in result.crops)]
    assert min(levels) > 200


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
