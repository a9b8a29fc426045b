"""`salnode launch` and `salnode demo` with real processes."""

import os
import re
import signal
import socket
import urllib.request

import cv2
import psutil
import pytest

from salnode.apps.launcher.supervisor import FIRST_WAIT_S, LONGEST_WAIT_S, STEADY_S, next_wait
from salnode.client import Subscriber
from tests.support.chromium import page_address
from tests.support.processes import DEADLINE_S, START_DEADLINE_S, free_endpoint, run_salnode, wait_until
from tests.support.rig import scene


@pytest.fixture
def launch(tmp_path, start):
    def launch(text):
        (tmp_path / "launch.toml").write_text(f"version = 1\n{text}")
        return start("launch", tmp_path / "launch.toml")

    return launch


def pids(launcher, label):
    return [int(pid) for pid in re.findall(rf"(?m)^{label} *\| started as process (\d+)", launcher.stderr)]


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_a_launch_runs_restarts_a_crash_and_leaves_nothing_behind(launch, tmp_path, closing, ending):
    frames, output = free_endpoint(), free_endpoint()
    launcher = launch(f"""
        camera = {{ source = "demo", name = "head", fps = 10, output = "{frames}" }}
        node = {{ input = "{frames}", output = "{output}", settings.cameras.head.fov_deg = 70 }}
        viewer = {{ input = "{output}", port = 0, token = "hunter2" }}
        recorder = {{ file = "kept/", input = "{output}", no_frames = true }}
    """)
    results = closing(Subscriber(output))
    result = results.receive(START_DEADLINE_S)
    assert result.camera == "head"
    assert result.path[0].yaw is not None
    launcher.wait_for_log("ready: open")
    assert re.search(r"(?m)^node +\| .*ready:", launcher.stderr)
    wait_until(lambda: list(tmp_path.glob("kept/*.mcap")), "a recording beside the launch file")

    before = results.receive_status(DEADLINE_S).node
    os.kill(pids(launcher, "node")[0], signal.SIGKILL)
    wait_until(lambda: (status := results.receive_status(1)) and status.node != before and status.processed)
    assert "ended by signal 9 (Killed" in launcher.stderr
    assert [len(pids(launcher, label)) for label in ("node", "camera", "viewer", "recorder")] == [2, 1, 1, 1]

    family = psutil.Process(launcher.pid).children(recursive=True)
    assert len(family) == 4
    assert "hunter2" not in launcher.stderr + str([process.cmdline() for process in family])
    assert launcher.stop(ending) == (0 if ending == signal.SIGINT else -ending)
    wait_until(lambda: all(map(is_gone, family)), "every process to end")
    assert "Traceback" not in launcher.stderr


def test_a_program_that_keeps_failing_is_retried_ever_more_slowly_until_it_works(launch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        launcher = launch(f"viewer = {{ input = '{free_endpoint()}', port = {taken.getsockname()[1]} }}")
        launcher.wait_for_log("restarting in 1 s", DEADLINE_S)
    launcher.wait_for_log("ready: open")
    assert "restarting in 0.5 s" in launcher.stderr

    [frozen] = psutil.Process(launcher.pid).children()
    frozen.suspend()
    assert launcher.stop() == 0
    assert is_gone(frozen)


def test_a_program_that_someone_else_stops_is_restarted(launch):
    launcher = launch(f"node = {{ input = '{free_endpoint()}', output = '{free_endpoint()}' }}")
    launcher.wait_for_log("ready:")
    os.kill(pids(launcher, "node")[0], signal.SIGTERM)
    wait_until(lambda: len(pids(launcher, "node")) == 2, "a restart")
    assert "was stopped from outside; restarting" in launcher.stderr
    assert launcher.stop(signal.SIGINT) == 0  # while the node loads
    assert "Traceback" not in launcher.stderr


def test_the_wait_has_a_limit_and_starts_again_after_a_steady_run():
    assert next_wait(LONGEST_WAIT_S - 1, 0) == LONGEST_WAIT_S
    assert next_wait(LONGEST_WAIT_S, STEADY_S) == FIRST_WAIT_S


def test_a_program_that_finishes_is_not_restarted(launch, tmp_path):
    (tmp_path / "pictures").mkdir()
    cv2.imwrite(str(tmp_path / "pictures" / "one.png"), scene())
    launcher = launch(f"camera = {{ source = 'pictures', output = '{free_endpoint()}' }}")
    assert launcher.wait() == 0
    assert launcher.stderr.endswith("camera | finished\n")
    assert len(pids(launcher, "camera")) == 1


@pytest.mark.parametrize("own_source", [False, True])
def test_the_demo_gives_results_and_a_page(start, closing, tmp_path, own_source):
    cv2.imwrite(str(tmp_path / "mine.png"), scene())
    output = free_endpoint()
    demo = start("demo", *["mine.png"] * own_source, "--port", 0, "--output", output, cwd=tmp_path)
    result = closing(Subscriber(output)).receive(START_DEADLINE_S)
    assert result.camera == ("mine" if own_source else "demo")
    assert result.path
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(page_address(demo)) as response:
        assert b"<title>salnode</title>" in response.read()
    assert demo.stop() == 0
    assert "Traceback" not in demo.stderr


def test_the_demo_ends_with_the_reason_when_its_source_is_bad(tmp_path):
    (tmp_path / "broken.mp4").write_text("not a video")
    ended = run_salnode("demo", tmp_path / "broken.mp4", "--port", 0, "--output", free_endpoint())
    assert ended.returncode == 1
    assert re.search(r"camera +\| Error: .*broken.mp4", ended.stderr)
    assert "Traceback" not in ended.stderr
