"""Network cameras on loopback: mediamtx fed by ffmpeg for RTSP, and a Motion JPEG server for HTTP."""

import base64
import hashlib
import json
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import closing as closed
from contextlib import suppress
from functools import partial
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import islice

import cv2
import pytest

from salnode.sources import open_source
from salnode.sources.playback import paced
from salnode.wire.messages.pixels import decode_frame
from tests.support.frames import FrameListener
from tests.support.media import disc_centre, disc_picture, disc_x, ffmpeg, program, write_picture, write_video
from tests.support.processes import DEADLINE_S, Process, free_endpoint, free_port, run_salnode, wait_until

PASSWORD = "hunter2@home"


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def rtsp_camera(tmp_path, closing):
    """`rtsp_camera(port)` serves the disc at /door to `admin`, and gives the server's process."""
    mediamtx, ffmpeg = program("mediamtx"), program("ffmpeg")

    def serve(port):
        config = {
            **dict.fromkeys(("api", "metrics", "pprof", "playback", "rtmp", "hls", "webrtc", "srt"), False),
            "rtspAddress": f"127.0.0.1:{port}",
            "rtspTransports": ["tcp"],
            "authInternalUsers": [
                {"user": "any", "permissions": [{"action": "publish"}]},
                {"user": "admin", "pass": PASSWORD, "permissions": [{"action": "read"}]},
            ],
            "readTimeout": "120s",
            "paths": {"door": {}},
        }
        (tmp_path / "mediamtx.yml").write_text(json.dumps(config))
        server = closing(Process(tmp_path / "mediamtx.yml", program=[mediamtx], cwd=tmp_path))
        wait_until(lambda: is_listening(port), "mediamtx")
        feed = ["-nostdin", "-re", "-loop", 1, "-framerate", 10, "-i", write_picture(tmp_path / "disc.png")]
        feed += ["-c:v", "libx264", "-tune", "zerolatency", "-pix_fmt", "yuv420p", "-g", 5, "-f", "rtsp"]
        closing(Process(*feed, "-rtsp_transport", "tcp", f"rtsp://127.0.0.1:{port}/door", program=[ffmpeg]))
        return server

    return serve


def digest(text):
    return hashlib.sha256(text.encode()).hexdigest()


class MotionJpeg(BaseHTTPRequestHandler):
    """Sends the disc, at the `x` that the server has at that moment."""

    def do_GET(self):
        proof = base64.b64encode(f"admin:{PASSWORD}".encode()).decode()
        if self.server.challenge.startswith("Digest"):
            proof = digest(f"{digest(f'admin:camera:{PASSWORD}')}:1:{digest(f'GET:{self.path}')}")
        if proof not in self.headers.get("Authorization", ""):
            self.send_response(401)
            self.send_header("WWW-Authenticate", self.server.challenge)
            self.end_headers()
            return
        self.server.connections += 1
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=next")
        self.end_headers()
        with suppress(ConnectionError):
            while not self.server.ending.wait(self.server.gap_s if self.server.sent else 0):
                jpeg = cv2.imencode(".jpg", disc_picture(self.server.x, size=self.server.size))[1].tobytes()
                head = b"--next\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(jpeg)
                self.wfile.write(head + jpeg + b"\r\n")
                self.server.sent += 1

    def log_message(self, *_):
        pass


@pytest.fixture
def http_camera():
    with ThreadingHTTPServer(("127.0.0.1", 0), MotionJpeg) as server:
        server.x, server.size, server.sent, server.ending = 30, (160, 120), 0, threading.Event()
        server.gap_s, server.connections, server.challenge = 0.04, 0, 'Basic realm="camera"'
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        yield server
        server.ending.set()
        server.shutdown()


def test_rtsp_outlasts_an_absent_a_frozen_and_a_restarted_server(rtsp_camera, start, closing):
    port, listener = free_port(), closing(FrameListener(endpoint := free_endpoint()))
    camera = start("camera", f"rtsp://admin:{PASSWORD}@127.0.0.1:{port}/door", "--output", endpoint)
    camera.wait_for_log("Connection refused", DEADLINE_S)

    server = rtsp_camera(port)
    frame = listener.next()
    assert frame.camera == f"127.0.0.1:{port}/door"
    assert disc_centre(decode_frame(frame)) == pytest.approx((50, 40), abs=1)

    for _ in range(12):  # so that its rate is known
        listener.next()
    retries = camera.stderr.count("trying again")
    server.popen.send_signal(signal.SIGSTOP)
    wait_until(lambda: camera.stderr.count("trying again") > retries, "the freeze to be noticed", timeout=10)
    server.popen.send_signal(signal.SIGCONT)
    listener.next_after(time.time_ns())

    server.kill()
    server = rtsp_camera(port)
    listener.next_after(time.time_ns())

    server.popen.send_signal(signal.SIGSTOP)
    assert camera.stop() == 0
    assert "hunter2" not in camera.stderr + camera.stdout and "Traceback" not in camera.stderr


def test_a_wrong_rtsp_password_is_named_as_the_cause(rtsp_camera, start):
    rtsp_camera(port := free_port())
    camera = start("camera", f"rtsp://admin:hunter3@127.0.0.1:{port}/door", "--output", free_endpoint())
    camera.wait_for_log("401 Unauthorized", DEADLINE_S)
    assert "hunter" not in camera.stderr + camera.stdout


@pytest.mark.parametrize("password", [PASSWORD, PASSWORD.replace("@", "%40")])
def test_a_slow_reader_gets_the_newest_frame(http_camera, password):
    source = open_source(f"http://admin:{password}@127.0.0.1:{http_camera.server_port}/video", print)
    with closed(source.frames(print)) as frames:
        assert disc_centre(next(frames).image())[0] == 30
        for x in (60, 90):
            http_camera.x, goal = x, http_camera.sent + 20
            wait_until(lambda goal=goal: http_camera.sent > goal)
        assert disc_centre(next(frames).image())[0] == 90


def test_a_refused_camera_hides_its_password(http_camera, start):
    url = f"http://admin:hunter3@127.0.0.1:{http_camera.server_port}/video?pwd=hunter4"
    camera = start("-v", "camera", url, "--output", free_endpoint())
    camera.wait_for_log("401 Unauthorized", DEADLINE_S)
    assert camera.stop() == 0
    assert "hunter" not in camera.stderr + camera.stdout


def test_a_sha_256_digest_is_answered(http_camera):
    http_camera.challenge = 'Digest realm="camera", nonce="1", algorithm=SHA-256'
    source = open_source(f"http://admin:{PASSWORD}@127.0.0.1:{http_camera.server_port}/video", print)
    with closed(source.frames(print)) as frames:
        assert disc_centre(next(frames).image())[0] == 30


def test_a_stream_that_changes_size_is_followed(http_camera):
    source = open_source(f"http://admin:{PASSWORD}@127.0.0.1:{http_camera.server_port}/video", print)
    with closed(source.frames(print)) as frames:
        assert next(frames).image().shape == (120, 160, 3)
        http_camera.size = (240, 320)
        wait_until(lambda: next(frames).image().shape == (320, 240, 3), "the new size")
        assert disc_centre(next(frames).image()) == (30, 40)


def test_a_slow_camera_keeps_its_connection(http_camera):
    http_camera.gap_s = 5.5
    source = open_source(f"http://admin:{PASSWORD}@127.0.0.1:{http_camera.server_port}/video", print)
    with closed(source.frames(print)) as frames:
        next(frames), next(frames)
    assert http_camera.connections == 1


@pytest.fixture
def web_folder(tmp_path):
    """The URL at which `tmp_path` is served, and the paths asked for."""
    asked = []

    class Files(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Files, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        yield f"http://127.0.0.1:{server.server_port}", asked
        server.shutdown()


@pytest.mark.parametrize("name", ["b.mp4", "b.m3u8"])
def test_a_whole_video_on_the_web_is_played_once_unless_looped(tmp_path, web_folder, name):
    url, asked = web_folder
    ffmpeg("-i", write_video(tmp_path / "a.avi"), "-c:v", "libx264", "-movflags", "faststart", tmp_path / name)
    frames = list(paced(open_source(f"{url}/{name}", print), print, 1000))
    assert ([frame.seq for frame in frames], asked.count(f"/{name}")) == (list(range(12)), 1)
    assert len(list(islice(paced(open_source(f"{url}/{name}", print), print, 1000, loop=True), 30))) == 30


def test_a_snapshot_is_asked_for_again(tmp_path, web_folder):
    write_picture(tmp_path / "now.jpg")
    with closed(paced(open_source(f"{web_folder[0]}/now.jpg", print), print)) as frames:
        assert [disc_centre(next(frames).image()) for _ in range(2)] == [(50, 40)] * 2


def test_live_hls_is_spread_out_over_its_own_time(tmp_path, web_folder):
    live = "-c:v", "libx264", "-g", 25, "-hls_time", 1, "-hls_flags", "omit_endlist"
    ffmpeg("-i", write_video(tmp_path / "a.avi", 50), *live, tmp_path / "b.m3u8")
    began_ns = time.time_ns()
    with closed(open_source(f"{web_folder[0]}/b.m3u8", print).frames(print)) as frames:
        late = next(frame for frame in frames if disc_centre(frame.image())[0] >= disc_x(26))
    assert late.stamp_ns - began_ns > 1e9


@pytest.mark.parametrize(
    "form", [("libx264", "h264"), ("mjpeg", "mjpeg"), ("libx264", "mpegts"), ("mpeg4", "matroska")]
)
def test_a_stream_on_standard_input(tmp_path, closing, form):
    listener = closing(FrameListener(endpoint := free_endpoint()))
    feed = [program("ffmpeg"), "-nostdin", "-v", "error", "-re", "-loop", "1", "-i", write_picture(tmp_path / "a.png")]
    feed += ["-c:v", form[0], "-g", "5", "-tune", "zerolatency", "-f", form[1], "-"]
    command = [sys.executable, "-m", "salnode", "camera", "-", "--output", endpoint]
    with (
        subprocess.Popen(feed, stdout=subprocess.PIPE) as sender,
        subprocess.Popen(command, stdin=sender.stdout) as camera,
    ):
        try:
            frame = listener.next()
        finally:
            sender.kill()
        assert camera.wait(DEADLINE_S) == 0
    assert frame.camera == "stdin" and disc_centre(decode_frame(frame)) == pytest.approx((50, 40), abs=1)


def test_junk_on_standard_input_is_refused():
    done = run_salnode("camera", "-", "--output", free_endpoint(), input="some notes\n" * 100)
    assert done.returncode == 1 and "no video came on standard input" in done.stderr
