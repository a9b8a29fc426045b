import cv2
import numpy as np
import pytest

from salnode.vision.image import as_bgr
from salnode.wire.messages.encodings import RAW
from salnode.wire.messages.frames import Header, describe_frame
from salnode.wire.messages.pixels import compress, decode_frame, decode_raw
from tests.support.peers import discs

BLUE, GREEN, RED = 40, 120, 200
Y, U, V = 132, 81, 169  # that colour in BT.601
WIDTH, HEIGHT = 8, 6
SAMPLE = {"b": BLUE, "g": GREEN, "r": RED, "a": 255}
PACKED = {
    "8UC1": [GREEN],
    "8UC3": [BLUE, GREEN, RED],
    "8UC4": [BLUE, GREEN, RED, 255],
    **dict.fromkeys(["uyvy", "yuv422"], (U, Y, V, Y)),
    **dict.fromkeys(["yuyv", "yuv422_yuy2"], (Y, U, Y, V)),
}


def rows_of_one_colour(encoding):
    """The samples, row by row, as each encoding's name spells them out."""
    if encoding in PACKED:
        return np.resize(PACKED[encoding], (HEIGHT, WIDTH * RAW[encoding].channels))
    if encoding == "nv24":
        return np.vstack([np.full((HEIGHT, WIDTH), Y), np.resize([U, V], (2 * HEIGHT, WIDTH))])
    if encoding.startswith("nv"):
        chroma = np.resize([U, V] if encoding == "nv12" else [V, U], (HEIGHT // 2, WIDTH))
        return np.vstack([np.full((HEIGHT, WIDTH), Y), chroma])
    order = encoding.rstrip("168").removeprefix("bayer_").replace("mono", "g")
    samples = np.array([SAMPLE[letter] for letter in order])
    if encoding.startswith("bayer"):
        return np.tile(samples.reshape(2, 2), (HEIGHT // 2, WIDTH // 2))
    return np.tile(samples, (HEIGHT, WIDTH))


@pytest.mark.parametrize(("padding", "big_endian"), [(0, False), (5, True)])
@pytest.mark.parametrize("encoding", RAW)
def test_every_raw_encoding_gives_the_true_colour(encoding, padding, big_endian):
    rows = rows_of_one_colour(encoding)
    rows = (rows * 256).astype(">u2" if big_endian else "<u2") if encoding.endswith("16") else rows.astype(np.uint8)
    data = np.pad(rows.view(np.uint8), [(0, 0), (0, padding)])
    if encoding == "nv24":  # a row of its second plane is two steps long
        data[HEIGHT:] = np.pad(rows[HEIGHT:].reshape(HEIGHT, -1), [(0, 0), (0, 2 * padding)]).reshape(2 * HEIGHT, -1)
    image = as_bgr(decode_raw(data.tobytes(), encoding, WIDTH, HEIGHT, data.shape[1] if padding else None, big_endian))
    expected = GREEN if encoding.startswith(("mono", "8UC1")) else (BLUE, GREEN, RED)
    assert image.shape == (HEIGHT, WIDTH, 3)
    assert np.abs(image.astype(int) - expected).max() <= 3


def frame_of(data, encoding):
    return describe_frame("front", Header(0, 0, encoding), data)


@pytest.mark.parametrize(
    ("at_least", "size"),
    [
        (None, (640, 480)),
        ((160, 120), (160, 120)),
        ((161, 120), (320, 240)),
        ((8, 6), (80, 60)),
        ((400, 300), (640, 480)),
    ],
)
def test_a_jpeg_is_reduced_as_far_as_allowed(at_least, size):
    frame = frame_of(compress(discs(size=(640, 480))), "jpeg")
    assert decode_frame(frame, at_least).shape[1::-1] == size


def test_png_keeps_sixteen_bits():
    image = np.arange(48, dtype=np.uint16).reshape(6, 8) * 1000
    assert np.array_equal(decode_frame(frame_of(compress(image, "png"), "png")), image)


def test_a_progressive_jpeg_is_read():
    data = cv2.imencode(".jpg", discs(), [cv2.IMWRITE_JPEG_PROGRESSIVE, 1])[1].tobytes()
    assert decode_frame(frame_of(data, "jpeg")).shape == (240, 320, 3)


@pytest.mark.parametrize("encoding", ["jpeg", "png"])
def test_a_picture_that_was_cut_short_is_refused(encoding):
    data = compress(discs(), encoding)
    with pytest.raises(ValueError, match="picture cannot be decoded"):
        decode_frame(frame_of(data[: len(data) * 3 // 4], encoding))
