"""No device is at hand, so a stand-in answers Video4Linux's requests, laid out as in linux/videodev2.h."""

import errno
import fcntl
import struct
from contextlib import closing

import av
import pytest
from click.testing import CliRunner

from salnode.apps.cli.camera import command
from salnode.sources import device
from salnode.sources.modes import Mode, choose_mode, list_modes
from tests.support.media import disc_centre, write_video

WEBCAM = {
    b"YUYV": {(640, 480): [30], (640, 360): [30, 15], (1280, 720): [10], (320, 180): [30]},
    b"MJPG": {(640, 480): [30], (640, 360): [60, 30], (1280, 720): [30], (1920, 1080): [30]},
    b"Z16 ": {(640, 480): [30]},
}


def ioctl(device, request, data):
    assert len(data) == request >> 16 & 0x3FFF
    index, code, *size = struct.unpack_from("=I4sII", data)
    answer = bytearray(data)
    try:
        if request & 0xFF == 2:
            answer[44:48] = list(WEBCAM)[index]
        elif request & 0xFF == 74:
            struct.pack_into("=3I", answer, 8, 1, *list(WEBCAM[code])[index])
        else:
            struct.pack_into("=3I", answer, 16, 1, 1, WEBCAM[code][tuple(size)][index])
    except IndexError:
        raise OSError(errno.EINVAL, "") from None
    return bytes(answer)


@pytest.fixture
def modes(tmp_path, monkeypatch):
    (tmp_path / "video0").touch()
    with monkeypatch.context() as patch:
        patch.setattr(fcntl, "ioctl", ioctl)
        return list_modes(str(tmp_path / "video0"))


def test_modes_are_listed_as_options(modes):
    assert (len(modes), str(modes[-1])) == (10, "--size 1920x1080 --rate 30 --format mjpeg")


@pytest.mark.parametrize(
    ("asked", "calibrated", "chosen"),
    [
        (Mode(), None, Mode((640, 360), 30, "yuyv422")),
        (Mode(), (640, 480), Mode((640, 480), 30, "yuyv422")),
        (Mode((1280, 720)), None, Mode((1280, 720), 30, "mjpeg")),
        (Mode(rate=60), None, Mode((640, 360), 60, "mjpeg")),
        (Mode(format="mjpeg"), (2, 2), Mode((640, 360), 30, "mjpeg")),
    ],
)
def test_the_whole_view_is_chosen_at_full_rate(modes, asked, calibrated, chosen):
    assert choose_mode(modes, asked, calibrated) == chosen


def test_a_mode_that_is_not_offered_is_refused(modes):
    with pytest.raises(ValueError, match="no mode with --size 1920x1080 --rate 60;"):
        choose_mode(modes, Mode((1920, 1080), 60))


def test_the_command_lists_modes(modes, monkeypatch):
    monkeypatch.setattr(device, "list_modes", {"/dev/video2": modes}.get)
    assert CliRunner().invoke(command, ["2", "--list-modes"]).output.splitlines() == list(map(str, modes))
    assert "are for devices" in CliRunner().invoke(command, ["demo", "--size", "640x480"]).output


def test_the_driver_is_asked_for_the_chosen_mode(modes, monkeypatch, tmp_path):
    asked, video = [], write_video(tmp_path / "a.avi", 1)

    def open_container(address, options, driver):
        asked.append((address, av.ContainerFormat(driver).is_input, options))
        return av.open(video)

    monkeypatch.setattr(device, "list_modes", lambda _: modes)
    monkeypatch.setattr(device, "open_container", open_container)
    with closing(device.Device("2", {}, Mode((1280, 720))).frames(print)) as frames:
        assert disc_centre(next(frames).image()) == (30, 40)
    address, has_driver, options = asked[0]
    assert (address, has_driver) == ("/dev/video2", True)
    assert (options["video_size"], float(options["framerate"]), options["input_format"]) == ("1280x720", 30, "mjpeg")
