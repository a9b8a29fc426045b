"""A real mosquitto and a real web server on loopback, either of which a test can stop and start again."""

import getpass
import json
import os
import shutil
import ssl
import subprocess
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from paho.mqtt.client import CallbackAPIVersion, Client

from tests.support.processes import DEADLINE_S, Process, free_port, wait_until

MOSQUITTO = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
needs_mosquitto = pytest.mark.skipif(not MOSQUITTO, reason="needs mosquitto")
needs_openssl = pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")


def make_certificate(folder):
    """A self-signed certificate for 127.0.0.1, and its key."""
    files = folder / "certificate.pem", folder / "key.pem"
    flags = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -addext"
    command = ["openssl", *flags.split(), "subjectAltName=IP:127.0.0.1", "-out", files[0], "-keyout", files[1]]
    subprocess.run(command, check=True, capture_output=True)
    return files


class Mosquitto:
    """`port` takes the `more` lines of configuration. `open_port` is for the test's own listener."""

    def __init__(self, folder, more="allow_anonymous true"):
        self.port, self.open_port, self._config = free_port(), free_port(), folder / "mosquitto.conf"
        self._config.write_text(
            f"user {getpass.getuser()}\nper_listener_settings true\nlistener {self.port} 127.0.0.1\n{more}\n"
            f"listener {self.open_port} 127.0.0.1\nallow_anonymous true\n"
        )
        self.url = f"mqtt://127.0.0.1:{self.port}"

    def start(self):
        """Start it with nothing retained, and listen to every topic."""
        self.messages, subscribed = [], threading.Event()
        self._process = Process("-c", self._config, program=[MOSQUITTO])
        self._process.wait_for_log(" running")
        self.client = Client(CallbackAPIVersion.VERSION2)
        self.client.on_message = lambda _, __, message: self.messages.append((message.topic, message.payload))
        self.client.on_subscribe = lambda *_: subscribed.set()
        self.client.connect("127.0.0.1", self.open_port)
        self.client.subscribe("#", 1)
        self.client.loop_start()
        assert subscribed.wait(DEADLINE_S)
        return self

    def stop(self):
        self.client.disconnect()
        self.client.loop_stop()
        self._process.__exit__()

    def wait_for(self, states):
        """Until the last messages on these topics are these."""
        with suppress(AssertionError):
            wait_until(lambda: states.items() <= dict(self.messages).items())
        assert {topic: dict(self.messages).get(topic) for topic in states} == states

    def alerts(self):
        return [json.loads(payload) for topic, payload in self.messages if topic.endswith("/alert")]

    __enter__ = start

    def __exit__(self, *_):
        self.stop()


class WebServer:
    """Keeps each POST that it accepts as (path, headers, body). `answer` gives the status for a body."""

    def __init__(self, certificate=None):
        self.port, self.posts, self.tries, self._certificate = free_port(), [], 0, certificate
        self.url = f"{'https' if certificate else 'http'}://127.0.0.1:{self.port}"
        self.answer = lambda body: 200

    def start(self):
        class Handler(BaseHTTPRequestHandler):
            def do_POST(request):
                body = request.rfile.read(int(request.headers["Content-Length"]))
                if (status := self.answer(body)) == 200:
                    self.posts.append((request.path, request.headers, body))
                self.tries += 1
                request.send_response(status)
                request.send_header("Location", "/elsewhere")
                request.end_headers()

            def log_message(*_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        if self._certificate:
            (context := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(*self._certificate)
            self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def stop(self):
        self._server.shutdown()
        self._server.server_close()

    def alerts(self):
        return [json.loads(body) for _, _, body in self.posts]

    __enter__ = start

    def __exit__(self, *_):
        self.stop()
