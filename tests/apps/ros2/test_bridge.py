"""Runs `on_ros.py` with real rclpy, in a network namespace that has only loopback, since DDS announces itself."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.support.processes import run_salnode

ROOT = Path(__file__).parents[3]
ISOLATED = ["unshare", "--user", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


def test_the_bridge_with_real_rclpy(tmp_path):
    if not (python := os.environ.get("SALNODE_ROS_PYTHON")):
        pytest.skip("needs SALNODE_ROS_PYTHON, a Python of this version that has rclpy; .ci/run makes one")
    if not all(map(shutil.which, ["unshare", "ip"])) or subprocess.run([*ISOLATED, "true"]).returncode:
        pytest.skip("needs unshare and ip, and leave to make a network namespace")
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join([str(ROOT), sysconfig.get_path("purelib")]),
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
        "ROS_HOME": str(tmp_path),
        "FASTDDS_BUILTIN_TRANSPORTS": "UDPv4",  # shared memory would reach beyond the namespace
    }
    command = [*ISOLATED, python, "-m", "pytest", "-q", "-p", "no:cacheprovider", Path(__file__).with_name("on_ros.py")]
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True, timeout=1200)
    assert done.returncode == 0, done.stdout + done.stderr


def test_without_ros_it_says_what_is_needed():
    code = "import sys; sys.modules['rclpy'] = None; from salnode.apps.cli import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", code, "ros2", "--ros-args", "-r", "a:=b"], capture_output=True, text=True
    )
    assert done.returncode == 1 and done.stderr.startswith("Error: this needs ROS 2")


def test_settings_for_a_node_that_it_does_not_start_are_refused():
    assert "--no-node" in run_salnode("ros2", "--no-node", "--preset", "faces").stderr
