import msgpack
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from msgspec.structs import replace

from salnode.result import Event
from salnode.wire.messages.events import pack_event, unpack_event
from salnode.wire.messages.joining import Joiner
from salnode.wire.messages.results import pack_part, unpack_result
from salnode.wire.messages.topics import PARTS
from tests.support.samples import FIXATION, RESULT

POINTS = arrays(np.float32, st.tuples(st.integers(0, 20), st.just(2)), elements=st.floats(-1e4, 1e4, width=32))


def test_a_result_survives_the_wire():
    joined = unpack_result(pack_part(part, RESULT) for part in PARTS)
    for name in [
        "camera",
        "seq",
        "stamp_ns",
        "width",
        "height",
        "meta",
        "regions",
        "path",
        "gaze",
        "scene_change",
        "preview",
    ]:
        assert getattr(joined, name) == getattr(RESULT, name)
    assert np.array_equal(joined.importance_map(), RESULT.importance_map())
    assert np.array_equal(joined.contours[0], RESULT.contours[0])
    assert (joined.crops[0].id, joined.crops[0].box) == (3, (-1, 0, 4, 4))
    assert np.array_equal(joined.crops[0].image, RESULT.crops[0].image)


def test_numpy_scalars_are_packed_as_plain_numbers():
    result = replace(RESULT, path=[replace(FIXATION, id=np.int32(3), x=np.float32(1), y=np.float64(2))])
    assert unpack_result([pack_part("path", result)]).path == [FIXATION]


@settings(derandomize=True, deadline=None)
@given(st.lists(POINTS, max_size=5))
def test_contours_are_plain_lists_however_they_were_written(contours):
    ours = pack_part("contours", replace(RESULT, contours=contours))
    plain = msgpack.unpackb(ours)
    assert plain["contours"] == [contour.tolist() for contour in contours]
    for body in ours, msgpack.packb(plain):
        read = unpack_result([body]).contours
        assert [contour.tolist() for contour in read] == plain["contours"]
        assert all(contour.dtype == np.float32 and contour.shape[1] == 2 for contour in read)


def test_unknown_keys_are_ignored_and_unknown_versions_refused():
    body = msgpack.unpackb(pack_part("path", RESULT))
    body["path"][0]["colour"] = body["mood"] = "red"
    assert unpack_result([msgpack.packb(body)]).path == [FIXATION]
    with pytest.raises(ValueError, match=r"\$\.v"):
        unpack_result([msgpack.packb(body | {"v": 2})])


def test_an_event_survives_the_wire():
    event = Event("appear", "front", 1, 2, FIXATION)
    assert unpack_event(pack_event(event, 8, 6)) == event


def test_parts_of_different_frames_are_never_joined_even_with_the_same_numbers():
    joiner = Joiner(["focus", "regions"])
    assert joiner.add("focus", pack_part("path", RESULT, 1)) is None
    assert joiner.add("regions", pack_part("regions", RESULT, 2)) is None
    focus, regions = pack_part("path", RESULT, 3), pack_part("regions", RESULT, 3)
    assert joiner.add("focus", focus) is None
    assert joiner.add("focus", pack_part("path", replace(RESULT, camera="back"), 4)) is None
    assert joiner.add("regions", regions) == [focus, regions]
