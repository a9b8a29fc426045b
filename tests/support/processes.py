"""Running real salnode commands on free loopback ports, and waiting on conditions."""

import os
import random
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

SALNODE = [sys.executable, "-m", "salnode"]
DEADLINE_S = 60
START_DEADLINE_S = 300  # the first start compiles

_ports_given = set()


def free_port():
    """A loopback port that nothing uses, from below the range that the system hands out by itself."""
    while True:
        port = random.SystemRandom().randrange(15000, 32000)
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
        if port not in _ports_given:
            _ports_given.add(port)
            return port


def free_endpoint():
    return f"tcp://127.0.0.1:{free_port()}"


def wait_until(condition, what="the condition", timeout=DEADLINE_S):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {timeout} s for {what}"
        time.sleep(0.02)
    return value


def worker_processes_of(node):
    return [child for child in psutil.Process(node.pid).children() if "spawn_main" in " ".join(child.cmdline())]


def run_salnode(*arguments, timeout=START_DEADLINE_S, **options):
    """Run a command to its end, with its output as text."""
    command = [*SALNODE, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", timeout=timeout, **options)


class Process:
    """A command in the background, in a process group of its own, which leaving a `with` block kills."""

    def __init__(self, *arguments, program=SALNODE, **options):
        self._folder = tempfile.TemporaryDirectory()
        self._stdout, self._stderr = Path(self._folder.name, "stdout"), Path(self._folder.name, "stderr")
        with self._stdout.open("wb") as stdout, self._stderr.open("wb") as stderr:
            command = [*program, *map(str, arguments)]
            self.popen = subprocess.Popen(command, stdout=stdout, stderr=stderr, start_new_session=True, **options)
        self.pid = self.popen.pid

    @property
    def stdout(self):
        return self._stdout.read_text("utf-8", "replace")

    @property
    def stderr(self):
        return self._stderr.read_text("utf-8", "replace")

    @property
    def running(self):
        return self.popen.poll() is None

    def wait_for_log(self, text, timeout=START_DEADLINE_S):
        wait_until(lambda: text in self.stderr or not self.running, f"{text!r} in the log", timeout)
        assert text in self.stderr, self.stderr

    def wait(self, timeout=DEADLINE_S):
        return self.popen.wait(timeout)

    def stop(self, number=signal.SIGTERM):
        """Send a signal, and give the exit status."""
        self.popen.send_signal(number)
        return self.wait()

    def kill(self):
        if self.running:
            os.killpg(self.pid, signal.SIGKILL)
        self.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
        self._folder.cleanup()


class NodeProcess(Process):
    """`salnode run`, connecting to `input` and binding `output`."""

    def __init__(self, *arguments, input=None, output=None, **options):
        self.input, self.output = input or free_endpoint(), output or free_endpoint()
        super().__init__("run", "--input", self.input, "--output", self.output, *arguments, **options)

    def wait_ready(self):
        self.wait_for_log("ready:")
        return self
