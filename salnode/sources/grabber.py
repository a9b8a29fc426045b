"""The process that reads a device or a network camera.

It is a process of its own because OpenCV's calls cannot be interrupted when a camera freezes, and because FFmpeg writes
URLs, passwords included, straight to the standard streams.
"""

import ctypes
import os
import re
import time
from contextlib import suppress
from http.client import responses
from multiprocessing.connection import Connection

import cv2

from salnode.sources.address import is_url

RETRY_S = 0.5
# TCP loses no packets. The timeout is for any one socket operation. Times are in microseconds.
FFMPEG_OPTIONS = "rtsp_transport;tcp|allowed_media_types;video|timeout;3000000|analyzeduration;100000|fpsprobesize;0"
# Only these phrases are passed on from FFmpeg's log, so nothing of a URL can be.
_STATUS = re.compile(rb"(?:failed:|HTTP error) ([45][0-9][0-9])\b")
_FAULT = re.compile(
    rb"Connection (refused|reset|timed out)|Failed to resolve hostname|No route to host|Network is unreachable"
)


def serve(source: str | int, pipe: Connection) -> None:
    """Read `source` for ever. Each request on `pipe` gets the next frame: (shape, stamp_ns), then its bytes.

    Frames that nobody asked for are dropped, so none waits in a queue. A failed attempt sends its reason as text.
    """
    os.environ.setdefault("OPENCV_FFMPEG_CAPTURE_OPTIONS", FFMPEG_OPTIONS)
    os.environ["OPENCV_FFMPEG_LOGLEVEL"] = "24"  # warnings, among which are HTTP's refusals
    log = _capture_output()
    with suppress(EOFError, ConnectionError):
        while True:
            began = time.monotonic()
            if not _relay(source, pipe, log):
                ctypes.CDLL(None).fflush(None)  # OpenCV prints FFmpeg's log through C's buffered output
                pipe.send(_reason(source, _drain(log)))
            time.sleep(max(0, began + RETRY_S - time.monotonic()))


def _relay(source: str | int, pipe: Connection, log: int) -> bool:
    """Connect once, and answer requests until the frames end. Returns whether there were any."""
    if isinstance(source, str) and is_url(source):
        # Each further decoding thread would hold back a frame.
        capture = cv2.VideoCapture(source, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    else:
        capture = cv2.VideoCapture(source, cv2.CAP_V4L2 if isinstance(source, str) else cv2.CAP_ANY)
    flowed = False
    while capture.grab():
        flowed, stamp_ns = True, time.time_ns()
        _drain(log)
        if pipe.poll():
            decoded, image = capture.retrieve()
            if decoded:
                pipe.recv()
                pipe.send((image.shape, stamp_ns))
                pipe.send_bytes(image.data.cast("B"))
    capture.release()
    return flowed


def _reason(source: str | int, log: bytes) -> str:
    if not is_url(str(source)):
        return "no picture: the device is missing, in use, or not open to this user"
    if found := _STATUS.search(log):
        return f"it answered {int(found[1])} {responses.get(int(found[1]), '')}".strip()
    if found := _FAULT.search(log):
        return found[0].decode()
    return "no answer, or no video in it"


def _capture_output() -> int:
    """Send all that this process prints to a pipe that never blocks it, and return the end to read."""
    reader, writer = os.pipe()
    os.set_blocking(reader, False)
    os.set_blocking(writer, False)
    os.dup2(writer, 1)
    os.dup2(writer, 2)
    return reader


def _drain(log: int) -> bytes:
    try:
        return os.read(log, 1 << 16)
    except BlockingIOError:
        return b""
