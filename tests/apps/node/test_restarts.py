"""`kill -9` of real cameras, nodes, viewers and subscribers, and their return in any order."""

import json
import sys
import time

import pytest

from tests.support.chromium import page_address
from tests.support.processes import free_endpoint, wait_until
from tests.support.watching import next_picture

ROLES = ["camera", "node", "viewer", "subscriber"]
RECOVERY_S = 3
# The subscriber says when it has loaded, as the other commands do.
ECHO = """
import sys
import salnode.client
from salnode.apps.cli import main

print("ready:", file=sys.stderr, flush=True)
main()
"""


class System:
    def __init__(self, start, camera_binds):
        frames, output = free_endpoint(), free_endpoint()
        sends, takes = (frames, frames) if camera_binds else (f"connect:{frames}", f"bind:{frames}")
        self._starters = {
            "camera": lambda: start("camera", "demo", "--fps", 10, "--output", sends),
            "node": lambda: start("run", "--input", takes, "--output", output),
            "viewer": lambda: start("view", "--port", 0, "--input", output),
            "subscriber": lambda: start("echo", "--input", output, program=[sys.executable, "-c", ECHO]),
        }
        self.running = {}

    def start(self, role):
        self.running[role] = self._starters[role]()
        self.running[role].wait_for_log("ready:")

    def assert_flows(self):
        """A frame taken from now on reaches the subscriber in time, and pictures reach the viewer's page."""
        back_ns, viewer = time.time_ns(), self.running["viewer"]

        def newest_ns():
            lines = self.running["subscriber"].stdout.split("\n")
            return json.loads(lines[-2])["stamp_ns"] if len(lines) > 1 else 0

        wait_until(lambda: newest_ns() > back_ns, "a new result", RECOVERY_S)
        viewer.url = page_address(viewer)
        assert b"demo" in next_picture(viewer)
        assert time.time_ns() - back_ns < RECOVERY_S * 1e9
        assert not any("Traceback" in process.stderr for process in self.running.values())


@pytest.mark.parametrize(
    ("camera_binds", "order"), [(True, ROLES), (False, ROLES[::-1])], ids=["camera binds", "node binds"]
)
def test_results_flow_again_after_each_is_killed_and_after_all_are(start, camera_binds, order):
    system = System(start, camera_binds)
    for role in order:
        system.start(role)
    system.assert_flows()
    for role in order:
        system.running[role].kill()
        system.start(role)
        system.assert_flows()

    for role in order:
        system.running[role].kill()
    for role in order[2:] + order[:2]:
        system.start(role)
    system.assert_flows()
