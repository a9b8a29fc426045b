"""Check that the salnode installed for this Python has its data files, and that its demo serves a page and results."""

import socket
import subprocess
import sys
from importlib.resources import files
from urllib.request import ProxyHandler, build_opener

import salnode

assert (files("salnode") / "py.typed").is_file()
with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
    port, output = one.getsockname()[1], f"tcp://127.0.0.1:{other.getsockname()[1]}"
command = [sys.executable, "-m", "salnode", "demo", "--no-open", "--port", str(port), "--output", output]
with subprocess.Popen(command) as demo, salnode.Subscriber(output) as results:
    try:
        result = results.receive(timeout=300)
        assert result and result.path and result.contours
        assert b"<html" in build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}/", timeout=30).read()
    finally:
        demo.terminate()
print(f"the demo runs from {salnode.__file__}")
