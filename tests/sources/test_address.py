from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from salnode.sources.address import check_url, without_secrets
from salnode.sources.playback import default_name

FORMS = [
    "rtsp://admin:{}@127.0.0.1:554/stream",
    "http://127.0.0.1/video.cgi?user=admin&pwd={}",
    "rtsp://127.0.0.1/user=admin&password={}&channel=1",
    "rtsp:/admin:{}@127.0.0.1/stream",
    "admin:{}@127.0.0.1/stream",
    "127.0.0.1/video.cgi?pwd={}",
]


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.sampled_from(FORMS), st.text("Ж@:/?#%&=. \n1", max_size=8), st.booleans())
def test_no_part_of_a_password_is_ever_shown(form, middle, encoded):
    password = f"QQ{middle}QQ"
    source = form.format(quote(password, safe="") if encoded else password)
    said = [without_secrets(source), default_name(source)]
    try:
        check_url(source)
    except ValueError as error:
        said.append(str(error))
    assert "QQ" not in "".join(said)


@pytest.mark.parametrize(
    ("source", "name"),
    [
        ("rtsp://admin:p@ss@127.0.0.1:554/door/main", "127.0.0.1:554/door/main"),
        ("http://127.0.0.1/video.cgi?user=a&pwd=b&channel=2", "127.0.0.1/video.cgi?channel=2"),
        ("http://127.0.0.1/video.cgi?user=a&pwd=b", "127.0.0.1/video.cgi"),
        ("rtsp://127.0.0.1/user=a_password=b_channel=3_stream=0", "127.0.0.1?channel=3&stream=0"),
        ("clips/yard.mp4", "yard"),
        ("0", "video0"),
        ("/dev/video2", "video2"),
        ("demo", "demo"),
    ],
)
def test_a_camera_is_named_after_its_source(source, name):
    assert default_name(source) == name


@pytest.mark.parametrize("url", ["rtsp://admin:12/34@127.0.0.1/a", "rtsp://admin:word/a", "ftp://127.0.0.1/a"])
def test_a_url_that_would_be_misread_is_refused(url):
    with pytest.raises(ValueError, match="URL"):
        check_url(url)


def test_cameras_at_one_path_have_different_names_that_outlast_a_password():
    queries = ["", "channel=1", "channel=2", "src=door", "src=yard", "channel=1&src=door"]
    old, new = ([default_name(f"http://127.0.0.1/v?pwd={word}&{query}") for query in queries] for word in "ab")
    assert old == new and len(set(old)) == len(queries)
