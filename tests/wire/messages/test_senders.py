"""Other senders' messages, without sockets. tests/apps/node/test_other_senders.py runs the real programs."""

import json

import cv2
import msgpack
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from salnode.apps.node.preview import make_preview
from salnode.wire.messages.inputs import FORMATS, Input
from salnode.wire.messages.pixels import compress, decode_frame
from salnode.wire.messages.senders import Reader
from tests.support.peers import RED, discs, frame_message

IMAGE = discs((20, 15, RED), size=(40, 60))
JPEG, PNG = compress(IMAGE), compress(IMAGE, "png")


def array(image=IMAGE, **fields):
    return [json.dumps({"dtype": str(image.dtype), "shape": image.shape} | fields).encode(), image.tobytes()]


def file(data=JPEG, **fields):
    return [json.dumps(fields).encode(), data]


def read(options, *messages):
    """The frames, and the causes of rejections."""
    causes = []
    reader = Reader(Input.parse(f"tcp://127.0.0.1:7,{options}"), causes.append)
    return [frame for message in messages if (frame := reader.read(message))], causes


def test_an_input_overrides_the_commands_format_and_colours():
    plain, own = (
        Input.parse(f"tcp://127.0.0.1:7{more}", "netgear", True) for more in ("", ",format=bare,bgr,name=a=b")
    )
    assert (plain.format, plain.endpoint.bind, plain.rgb, plain.name) == (FORMATS["netgear"], True, True, None)
    assert (own.format, own.endpoint.bind, own.rgb, own.name) == (FORMATS["bare"], False, False, "a=b")
    assert not Input.parse("connect:tcp://127.0.0.1:7", "netgear").endpoint.bind


@pytest.mark.parametrize(("option", "cause"), [("format=gif", "choose from salnode"), ("rbg", "rgb or bgr")])
def test_a_bad_option_is_named(option, cause):
    with pytest.raises(ValueError, match=cause):
        read(option)


@pytest.mark.parametrize(
    "image", [IMAGE, IMAGE[..., 0], np.dstack([IMAGE, IMAGE[..., 0]]), IMAGE * np.uint16(4), IMAGE.astype(">u2")]
)
def test_an_array_arrives_unchanged(image):
    [frame], _ = read("format=imagezmq", array(image, msg="pi"))
    assert np.array_equal(decode_frame(frame), image)


def test_any_msg_names_a_camera_and_each_camera_counts_its_own_frames():
    said = ["a/é", 7, None, {"id": 2**70}, "a/é"]
    frames, _ = read("format=imagezmq", *(file(msg=msg) for msg in said))
    assert [frame.camera for frame in frames] == ["a/é", "7", "null", f'{{"id": {2**70}}}', "a/é"]
    assert [frame.header.seq for frame in frames] == [0, 0, 0, 0, 1]
    frames, _ = read("format=imagezmq,name=door", *(file(msg=msg) for msg in said[:2]))
    assert [(one.camera, one.header.seq, one.header.meta["msg"]) for one in frames] == [
        ("door", 0, "a/é"),
        ("door", 1, 7),
    ]


SWAPPED = IMAGE[..., ::-1].copy()


@pytest.mark.parametrize(
    ("format", "message"),
    [
        ("imagezmq", array(SWAPPED, msg="")),
        ("imagezmq", file(compress(SWAPPED), msg="")),
        ("bare", [compress(SWAPPED, "png")]),
        ("netgear", file(compress(SWAPPED), terminate_flag=False, compression={"colorspace": "BGR"})),
        ("netgear", file(terminate_flag=False, compression={"colorspace": "RGB"})),
        ("salnode", frame_message(SWAPPED)),
        ("salnode", frame_message(SWAPPED, encoding="rgb8")),
    ],
)
def test_red_is_red_on_an_rgb_input_and_in_its_preview(format, message):
    [frame], _ = read(f"format={format},rgb", message)
    image = decode_frame(frame)
    preview = cv2.imdecode(np.frombuffer(make_preview(frame, image), np.uint8), cv2.IMREAD_COLOR)
    assert np.allclose([image[15, 20], preview[15, 20]], RED, atol=25)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.sampled_from([JPEG, PNG]), st.integers(16, 1000))
def test_a_bare_picture_in_pieces_is_joined(picture, size):
    pieces = [[picture[at : at + size]] for at in range(0, len(picture), size)]
    frames, causes = read("format=bare", *pieces, *pieces)
    assert ([bytes(frame.pixels) for frame in frames], causes) == ([picture, picture], [])


def test_a_bare_picture_that_lost_its_start_or_its_end_is_never_analysed():
    frames, causes = read("format=bare", [JPEG[-30:]], [JPEG[:-30]], [JPEG + bytes(100)])
    assert [(frame.camera, len(frame.pixels)) for frame in frames] == [("127.0.0.1:7", len(JPEG) + 100)]
    assert "not the start" in causes[0] and "cut short" in causes[1]


def test_netgears_end_of_stream_is_neither_a_frame_nor_a_fault():
    assert read("format=netgear", [b'{"terminate_flag": true}']) == ([], [])


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (array(IMAGE.astype(np.float32), msg="a"), "camera 'a': a frame's dtype is uint8 or uint16; got 'float32'"),
        (array(msg="a", dtype="object"), "got 'object'"),
        (array(msg="a", shape=[60, 41, 3]), "needs 7380 bytes; got 7200"),
        (array(msg="a", shape=[9000, 9000]), "40 megapixels"),
        (array(msg="a" * 2000), "1024 bytes"),
        (array(msg="a" * 70_000), "64 KiB"),
        (file(b"", msg="a"), "not a JPEG"),
    ],
)
def test_a_bad_message_is_refused_with_its_cause(message, cause):
    frames, [given] = read("format=imagezmq", message)
    assert not frames and cause in given


MESSAGES = {
    "salnode": frame_message(IMAGE),
    "imagezmq": array(msg="pi"),
    "netgear-pubsub": array(terminate_flag=False, message="msg"),
    "bare": [JPEG],
}


@pytest.mark.parametrize(("sent", "taken"), [(a, b) for a in MESSAGES for b in MESSAGES if a != b])
def test_the_wrong_format_is_named(sent, taken):
    frames, [cause] = read(f"format={taken}", MESSAGES[sent])
    assert not frames and cause.endswith(f"--input-format {sent}")


def test_the_advice_fits_the_socket_and_covers_what_no_input_takes():
    assert read("format=imagezmq-reqrep", MESSAGES["netgear-pubsub"])[1][0].endswith("netgear-reqrep")
    numpy_map = msgpack.packb({b"nd": True, b"type": "|u1", b"shape": [1, 1], b"data": b"\0"})
    _, causes = read("format=salnode", [numpy_map], [b"status/", b""])
    assert "looks like msgpack-numpy" in causes[0] and "looks like a node's output" in causes[1]
