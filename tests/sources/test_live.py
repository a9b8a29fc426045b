"""Network cameras on loopback: mediamtx fed by ffmpeg for RTSP, and a Motion JPEG server for HTTP."""

import base64
import json
import signal
import socket
import threading
import time
from contextlib import closing as closed
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2
import psutil
import pytest

from salnode.sources import open_source
from salnode.wire.messages.pixels import decode_frame
from tests.support.frames import FrameListener
from tests.support.media import disc_centre, disc_picture, is_alive, program, write_picture
from tests.support.processes import DEADLINE_S, Process, free_endpoint, free_port, wait_until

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


class MotionJpeg(BaseHTTPRequestHandler):
    """Sends the disc, at the `x` that the server has at that moment."""

    def do_GET(self):
        if self.headers["Authorization"] != "Basic " + base64.b64encode(f"admin:{PASSWORD}".encode()).decode():
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="camera"')
            self.end_headers()
            return
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=next")
        self.end_headers()
        with suppress(ConnectionError):
            while not self.server.ending.wait(0.04):
                jpeg = cv2.imencode(".jpg", disc_picture(self.server.x))[1].tobytes()
                head = b"--next\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(jpeg)
                self.wfile.write(head + jpeg + b"\r\n")
                self.server.sent += 1

    def log_message(self, *_):
        pass


@pytest.fixture
def http_camera():
    with ThreadingHTTPServer(("127.0.0.1", 0), MotionJpeg) as server:
        server.x, server.sent, server.ending = 30, 0, threading.Event()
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


def test_a_refused_camera_hides_its_password_and_leaves_no_process(http_camera, start, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    url = f"http://admin:hunter3@127.0.0.1:{http_camera.server_port}/video?pwd=hunter4"
    camera = start("-v", "camera", url, "--output", free_endpoint())
    camera.wait_for_log("401 Unauthorized", DEADLINE_S)
    children = psutil.Process(camera.pid).children()
    assert children
    assert "hunter" not in camera.stderr + camera.stdout + str([child.cmdline() for child in children])
    camera.stop(signal.SIGKILL)
    wait_until(lambda: not any(map(is_alive, children)), "the children to end")
