import random
import struct

import cv2
import msgpack
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from salnode.settings import Calibration
from salnode.wire.messages.frames import Header, pack_frame, unpack_frame
from salnode.wire.messages.pixels import decode_frame
from salnode.wire.messages.topics import parse_topic, prefixes, topic
from tests.support.peers import discs, frame_message

IMAGE = discs((20, 10, (0, 0, 255)), size=(40, 30))
TOPIC, HEADER, PIXELS = frame_message(IMAGE)
JPEG, PNG = (cv2.imencode(suffix, IMAGE)[1].tobytes() for suffix in (".jpg", ".png"))


def changed(pixels=PIXELS, **changes):
    return [*frame_message(IMAGE, **changes)[:2], pixels]


def nested(depth):
    return {"a": nested(depth - 1)} if depth else {}


def oversize_jpeg():
    at = JPEG.index(b"\xff\xc0") + 5
    return JPEG[:at] + struct.pack(">HH", 9000, 9000) + JPEG[at + 4 :]


@settings(derandomize=True, deadline=None)
@given(st.text(max_size=40) | st.text("/%25Ff", max_size=8))
def test_any_name_survives_its_topic_and_matches_no_other(name):
    assert parse_topic(topic("focus", name)) == ("focus", name)
    assert not topic("focus", name + "0").startswith(tuple(prefixes(["focus"], [name])))
    assert not topic("focus", name + "/0").startswith(tuple(prefixes(["focus"], [name])))


def test_only_slash_and_percent_are_encoded():
    assert topic("frame", "/dev/video0 é 5%") == "frame/%2Fdev%2Fvideo0 é 5%25/".encode()


def test_a_frame_keeps_its_header():
    lens = Calibration(40, 30, (50.0, 0.0, 20.0, 0.0, 50.0, 15.0, 0.0, 0.0, 1.0))
    header = Header(7, 2**62, "bgr8", 40, 30, meta={"pose": [1, 2.5], "blob": b"\0"}, calibration=lens)
    frame = unpack_frame(pack_frame("a/b", header, PIXELS))
    assert (frame.camera, frame.header, frame.width, frame.height) == ("a/b", header, 40, 30)


def test_unknown_keys_are_ignored():
    lens = {"width": 40, "height": 30, "k": [50, 0, 20, 0, 50, 15, 0, 0, 1], "roi": None}
    frame = unpack_frame(changed(exposure=msgpack.ExtType(3, b"x"), calibration=lens))
    assert frame.header.calibration.k[0] == 50


@pytest.mark.parametrize(("encoding", "data"), [("jpeg", JPEG), ("png", PNG)], ids=["jpeg", "png"])
def test_a_compressed_picture_has_its_own_size(encoding, data):
    frame = unpack_frame(changed(data, encoding=encoding, width=1, height=1))
    assert (frame.width, frame.height) == (40, 30)


BAD = {
    "3 parts": [TOPIC, HEADER],
    "KIND/CAMERA/": [b"frame/front", HEADER, PIXELS],
    "frame/CAMERA/": [b"image/front/", HEADER, PIXELS],
    "not UTF-8": [b"frame/\xff/", HEADER, PIXELS],
    "1024 bytes": [b"frame/" + b"x" * 1025 + b"/", HEADER, PIXELS],
    "not valid msgpack": [TOPIC, b"\xdd\xff\xff\xff\xff", PIXELS],
    "not a msgpack map": [TOPIC, b"\x01", PIXELS],
    "64 KiB": changed(meta={"x": "x" * 66_000}),
    "unknown version 2": changed(v=2),
    "no version": changed(v=True),
    "seq": changed(seq="1"),
    "stamp_ns": changed(stamp_ns=2**63),
    "unknown encoding 'h264'": changed(encoding="h264"),
    "depth map": changed(encoding="32FC1"),
    "needs a width": changed(width=None),
    "cannot be -40x-30": changed(width=-40, height=-30),
    "needs 3600 bytes; got 3599": changed(PIXELS[1:]),
    "the step is 100": changed(step=100),
    "pairs of pixels": changed(encoding="nv12", width=3),
    "8000x8000 is above": changed(width=8000, height=8000),
    "9000x9000 is above": changed(oversize_jpeg(), encoding="jpeg"),
    "7000x7000 is above": changed(PNG[:16] + struct.pack(">II", 7000, 7000) + PNG[24:], encoding="png"),
    "not a JPEG": changed(PNG, encoding="jpeg"),
    "not a PNG": changed(b"", encoding="png"),
    "extension type": changed(meta={"t": [msgpack.Timestamp(1)]}),
    "not text": changed(meta={"a": {b"b": 1}}),
    "nested": changed(meta=nested(40)),
    "focal lengths": changed(calibration={"width": 4, "height": 3, "k": [-1] * 9}),
}


@pytest.mark.parametrize("cause", BAD)
def test_a_bad_message_is_refused_with_its_cause(cause):
    with pytest.raises(ValueError, match=cause):
        unpack_frame(BAD[cause])


def test_damaged_messages_are_decoded_at_their_declared_size_or_refused():
    chance = random.Random(0)
    originals = [changed(meta={"a": [1, {"b": 2}]}), changed(JPEG, encoding="jpeg"), changed(PNG, encoding="png")]
    refused = 0
    for _ in range(3000):
        parts = [bytearray(part) for part in chance.choice(originals)]
        part = chance.choice(parts)
        at = chance.randrange(min(len(part), 200))
        part[at : at + chance.choice([0, 1, 1, 1, 500])] = chance.randbytes(chance.choice([0, 1, 1, 2]))
        try:
            frame = unpack_frame([memoryview(part) for part in parts])
            image = decode_frame(frame)
        except ValueError:
            refused += 1
        else:
            assert image.shape[:2] == (frame.height, frame.width)
            assert image.dtype in (np.uint8, np.uint16)
    assert 1000 < refused < 3000
