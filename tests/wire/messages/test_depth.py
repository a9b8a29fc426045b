import math
import random

import cv2
import msgpack
import numpy as np
import pytest

from salnode import FramePublisher
from salnode.recording.layout import from_stored, to_stored
from salnode.recording.reader import read_messages
from salnode.recording.writer import RecordingWriter
from salnode.wire.messages.depth import Depth
from salnode.wire.messages.frames import Header, pack_frame, unpack_frame
from tests.support.peers import discs, frame_message
from tests.support.processes import free_endpoint

MILLIMETRES = np.random.default_rng(0).integers(1, 9000, (12, 16), dtype=np.uint16)
METRES = MILLIMETRES / 1000
PNG = cv2.imencode(".png", MILLIMETRES)[1].tobytes()
SIZE = {"width": 16, "height": 12}


def message(data, **depth):
    return [*frame_message(discs(), depth=depth), data]


@pytest.mark.parametrize(
    ("data", "header"),
    [
        (MILLIMETRES.astype("<u2").tobytes(), {"encoding": "16UC1", **SIZE}),
        (METRES.astype(">f4").tobytes(), {"encoding": "32FC1", "is_bigendian": 1, **SIZE}),
        (b"".join(row.astype("<f4").tobytes() + b"pad" for row in METRES), {"encoding": "32FC1", "step": 67, **SIZE}),
        (PNG, {"encoding": "png"}),
    ],
    ids=["millimetres", "big-endian", "padded", "png"],
)
def test_each_encoding_gives_metres(data, header):
    metres = unpack_frame(message(data, **header)).depth.metres()
    assert metres.dtype == np.float32 and metres == pytest.approx(METRES, rel=1e-6)


def test_inverse_depth_keeps_its_holes():
    data = cv2.imencode(".png", np.tile(np.array([0, 4041], np.uint16), (3, 2)))[1].tobytes()
    metres = unpack_frame(message(data, encoding="png", inverse=[10100, -1009])).depth.metres()
    assert metres[0].tolist() == [0, 2, 0, 2]


@pytest.mark.parametrize(
    ("parts", "reason"),
    [
        (message(bytes(10), encoding="16UC1", **SIZE), "needs 384 bytes; got 10"),
        (message(bytes(384), encoding="mono8", **SIZE), "depth.encoding"),
        (message(bytes(384), encoding="16UC1"), "width and a height"),
        (message(bytes(12), encoding="16UC1", step=1, **SIZE), "step is 1"),
        (message(b"", encoding="32FC1", width=10**5, height=75000), "megapixels"),
        (message(bytes(1152), encoding="16UC1", width=32, height=18), "cannot be aligned"),
        (message(cv2.imencode(".png", discs())[1].tobytes(), encoding="png"), "16-bit grey"),
        (message(PNG[:60], encoding="png"), "cannot be decoded"),
        (message(PNG, encoding="png", inverse=[math.nan, 0]), "finite"),
        (message(PNG, encoding="png")[:3], "a fourth"),
        ([*frame_message(discs()), PNG], "a fourth"),
        *(
            (frame_message(discs(), orientation=bad), "orientation")
            for bad in ([0] * 4, [1, 2, 3], [math.nan] * 4, "up")
        ),
    ],
)
def test_what_is_wrong_is_named(parts, reason):
    with pytest.raises(ValueError, match=reason):
        unpack_frame(parts).depth.metres()


@pytest.mark.parametrize("seed", range(20))
def test_any_description_gives_a_depth_or_a_clear_error(seed):
    chance, outcomes = random.Random(seed), set()
    for _ in range(50):
        header = {"encoding": chance.choice(["16UC1", "32FC1", "png"]), **SIZE}
        header[chance.choice([*header, "step", "inverse", "other"])] = chance.choice(
            [None, -1, 0, 32, 2**63, "", [1, 1]]
        )
        try:
            outcomes.add(
                unpack_frame(message(chance.choice([PNG, bytes(384), bytes(768)]), **header)).depth.metres().shape
            )
        except ValueError:
            outcomes.add(None)
    assert outcomes <= {None, (12, 16)}


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"depth_m": MILLIMETRES}, TypeError),
        ({"depth_mm": METRES}, TypeError),
        ({"depth_m": METRES, "depth_mm": MILLIMETRES}, ValueError),
        ({"depth_m": METRES.T}, ValueError),
        ({"depth_m": np.zeros((0, 0))}, ValueError),
        ({"orientation": (0, 0, 0, 0)}, ValueError),
    ],
)
def test_a_publisher_refuses_them_even_with_no_listener(options, error):
    with FramePublisher(free_endpoint()) as frames, pytest.raises(error):
        frames.send(discs(), **options)


@pytest.mark.parametrize("jpeg_quality", [None, 80])
def test_a_recording_keeps_both(tmp_path, jpeg_quality):
    header = Header(0, 0, "bgr8", 320, 240, orientation=(0, 0, 1, 0))
    writer = RecordingWriter(tmp_path / "a.mcap", jpeg_quality=jpeg_quality)
    writer.write(1, pack_frame("a", header, discs().tobytes(), Depth.of(None, MILLIMETRES)))
    writer.close()
    [(_, parts, _)] = read_messages(tmp_path / "a.mcap", [b"frame/"])
    frame = unpack_frame(parts)
    assert frame.header.orientation == (0, 0, 1, 0) and frame.depth.metres() == pytest.approx(METRES)


def test_a_frame_without_them_is_stored_with_no_trace_of_them():
    parts = pack_frame("a", Header(0, 0, "mono8", 1, 1), b"x")
    stored = msgpack.unpackb(to_stored(parts))
    assert set(stored) == {"header", "pixels"} and not {"depth", "orientation"} & set(stored["header"])
    assert from_stored(parts[0], to_stored(parts)) == parts
