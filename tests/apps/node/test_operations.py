"""Metrics, the health check, and starting where nothing can be written."""

import os
import shutil
import signal
import socket
import sys
import urllib.request
from pathlib import Path

import psutil
import pytest

import salnode
from salnode import FramePublisher, Subscriber
from tests.support.media import program
from tests.support.peers import Repeating, discs, first
from tests.support.processes import DEADLINE_S, SALNODE, NodeProcess, free_port, run_salnode

STICKING_PIPELINE = """
import threading
from salnode.apps.cli import main
from salnode.vision.pipeline import Pipeline

process = Pipeline.process
def sticking(self, *arguments, meta=None, **options):
    return threading.Event().wait() if meta else process(self, *arguments, **options)
Pipeline.process = sticking
main()
"""
WITHOUT_THE_EXTRA = "import sys; sys.modules['prometheus_client'] = None; from salnode.apps.cli import main; main()"


def test_metrics_count_frames_on_loopback_and_names_stay_text(start_node, closing):
    parser = pytest.importorskip("prometheus_client.parser", reason="needs the metrics extra")
    port, name = free_port(), 'a"b\\\n} é'
    node = start_node("--metrics-port", port)
    camera, results = closing(FramePublisher(node.input, name)), closing(Subscriber(node.output))
    assert camera.wait_for_listener(DEADLINE_S)
    with Repeating(lambda: camera.send(discs())):
        first(results.receive)
    status = first(results.receive_status, lambda status: name in status.cameras and status.cameras[name].lost)

    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"http://127.0.0.1:{port}/metrics") as page:
        families = parser.text_string_to_metric_families(page.read().decode())
    values = {(sample.name, *sample.labels.values()): sample.value for family in families for sample in family.samples}
    assert values["salnode_frames_received_total",] == status.received
    assert values["salnode_camera_frames_processed_total", name] == status.processed > 0
    assert (values["salnode_ready",], values["salnode_camera_up", name]) == (1, 0)
    listening = [link.laddr.ip for link in psutil.Process(node.pid).net_connections() if link.status == "LISTEN"]
    assert listening == ["127.0.0.1"] * 3
    assert node.stop() == 0


def test_a_metrics_port_in_use_or_a_missing_extra_is_one_line(closing):
    pytest.importorskip("prometheus_client", reason="needs the metrics extra")
    port = closing(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
    for command, cause in (SALNODE, "already in use"), ([sys.executable, "-c", WITHOUT_THE_EXTRA], "`metrics` extra"):
        node = closing(NodeProcess("--metrics-port", port, program=command))
        assert node.wait() == 1
        [line] = node.stderr.splitlines()
        assert cause in line


def test_health_tells_a_working_node_from_one_that_is_starved_stuck_or_frozen(start_node, closing):
    node = start_node(program=[sys.executable, "-c", STICKING_PIPELINE])

    def health(*flags, timeout=DEADLINE_S):
        done = run_salnode("health", "--input", node.output, "--timeout", timeout, *flags)
        return done.returncode, done.stdout + done.stderr

    assert health()[0] == 0
    assert health("--camera", "front", timeout=2.5) == (1, "Error: no results within 2.5 s for 'front'\n")
    camera, results, meta = closing(FramePublisher(node.input, "front")), closing(Subscriber(node.output)), {}
    closing(Repeating(lambda: camera.send(discs(), meta=dict(meta))))
    assert health("--camera", "front")[1].startswith("healthy: ")

    meta["stick"] = True
    first(results.receive_status, lambda status: status.busy_s > 0.5)
    status, text = health("--stuck-after", 0.5, timeout=2.5)
    assert status == 1 and "on one frame for" in text
    node.popen.send_signal(signal.SIGSTOP)
    assert health(timeout=1.2) == (1, f"Error: no node spoke at {node.output} within 1.2 s\n")


def test_it_starts_with_a_read_only_install_and_home(tmp_path, start, closing):
    """With no cache this compiles every kernel, so it is slow."""
    install, home = tmp_path / "install", tmp_path / "home"
    shutil.copytree(Path(salnode.__file__).parent, install / "salnode", ignore=shutil.ignore_patterns("__pycache__"))
    home.mkdir()
    files = [*tmp_path.rglob("*")]
    for path in files:
        path.chmod(0o555)
    # Root writes whatever the modes say, unless it gives up that right.
    unprivileged = [program("setpriv"), "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []
    options = {"cwd": install, "env": {"PATH": os.environ["PATH"], "HOME": str(home), "PYTHONPATH": str(install)}}
    assert start("touch", home / "probe", program=unprivileged, **options).wait() != 0

    node = closing(NodeProcess(program=[*unprivileged, *SALNODE], **options))
    start("camera", "demo", "--fps", 5, "--output", node.input, program=[*unprivileged, *SALNODE], **options)
    node.wait_ready()
    assert first(closing(Subscriber(node.output)).receive, lambda result: result.path).camera == "demo"
    assert node.stop() == 0
    assert "Traceback" not in node.stderr
    assert sorted(tmp_path.rglob("*")) == sorted(files)
