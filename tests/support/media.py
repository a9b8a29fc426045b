"""Pictures and videos whose answer is known, and reading what `salnode analyze` wrote."""

import json
import shutil
import subprocess
from contextlib import suppress

import cv2
import numpy as np
import psutil
import pytest

RED = (30, 30, 230)


def disc_picture(x=50, y=40, size=(160, 120)):
    """A red disc of radius 15 on grey."""
    image = np.full((size[1], size[0], 3), 128, np.uint8)
    return cv2.circle(image, (x, y), 15, RED, cv2.FILLED)


def disc_centre(image):
    """Where the red is, to the nearest pixel."""
    rows, columns = np.nonzero((image[..., 2] > 180) & (image[..., 1] < 90))
    return round(columns.mean()), round(rows.mean())


def disc_x(frame):
    """Where the disc is in a frame of `write_video`."""
    return 30 + abs((2 * frame + 100) % 200 - 100)


def write_picture(path, image=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix.lower(), disc_picture() if image is None else image)[1])
    return path


def write_video(path, frames=12, fps=25):
    """The disc going to and fro: Motion JPEG in an .avi, or else MPEG-4."""
    path.parent.mkdir(parents=True, exist_ok=True)
    codec = cv2.VideoWriter.fourcc(*("MJPG" if path.suffix == ".avi" else "mp4v"))
    video = cv2.VideoWriter(str(path), cv2.CAP_FFMPEG, codec, fps, (160, 120))
    for frame in range(frames):
        video.write(disc_picture(disc_x(frame)))
    video.release()
    return path


def read_lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def all_frames(source):
    """A source's frames, and the problems that it reported."""
    problems = []
    return list(source.frames(problems.append)), problems


def program(name):
    return shutil.which(name) or pytest.skip(f"needs {name} on the PATH")


def ffmpeg(*arguments):
    subprocess.run([program("ffmpeg"), "-nostdin", "-v", "error", *map(str, arguments)], check=True)


def is_alive(process):
    """Whether a psutil process still runs, as a zombie does not."""
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False
