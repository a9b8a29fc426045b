"""A pulled cable, between two network namespaces that the test makes for itself and that reach nothing else."""

import shutil
import subprocess
import sys

import pytest

ISOLATED = ["unshare", "--user", "--map-root-user", "--net"]
CAMERA = """
import sys, time
import numpy as np
from salnode import FramePublisher

print(flush=True)
sys.stdin.readline()
with FramePublisher("connect:tcp://192.0.2.1:5555", insecure=True) as camera:
    while True:
        camera.send(np.zeros((48, 64), np.uint8))
        time.sleep(0.05)
"""
# TCP retransmits about 13 s and 26 s after a loss, so without a limit on that, 15 s of silence would last 11 s more.
NODE = """
import subprocess, sys, time
from salnode.wire.security import Security
from salnode.wire.transport.receiver import Receiver
from salnode.wire.transport.sockets import Sockets

def run(*words):
    subprocess.run(" ".join(words).split(), check=True)

def plug(near, far):
    # Packets for a wrong hardware address vanish, as they do at a cable beyond a switch.
    run(there, f"ip neighbour replace 192.0.2.1 lladdr 02:00:00:00:00:{near:02} dev far")
    run(f"ip neighbour replace 192.0.2.2 lladdr 02:00:00:00:00:{far:02} dev near")

def heard(seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        if receiver.receive(0.1):
            return True
    return False

command = ["unshare", "--net", sys.executable, "-c", sys.argv[1]]
camera = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
try:
    camera.stdout.readline()
    there = f"nsenter --target {camera.pid} --net"
    run("ip link add near address 02:00:00:00:00:01 type veth peer name far")
    run("ip link set far address 02:00:00:00:00:02 netns", str(camera.pid))
    run("ip address add 192.0.2.1/24 dev near")
    run("ip link set near up")
    run(there, "ip address add 192.0.2.2/24 dev far")
    run(there, "ip link set far up")
    camera.stdin.write(b"\\n")
    with Sockets(Security(None, True)) as sockets:
        receiver = Receiver(sockets, ["bind:tcp://192.0.2.1:5555"], print)
        receiver.subscribe([b""])
        assert heard(60)
        plug(3, 4)
        while heard(15):
            pass
        plug(1, 2)
        assert heard(3)
finally:
    camera.kill()
"""


def test_a_camera_that_connects_resumes_within_three_seconds():
    if not all(map(shutil.which, ["unshare", "nsenter", "ip"])):
        pytest.skip("needs unshare, nsenter and ip")
    if subprocess.run([*ISOLATED, "ip", "link", "add", "type", "veth"], capture_output=True).returncode:
        pytest.skip("this system lets no user make network namespaces joined by veth")
    done = subprocess.run([*ISOLATED, sys.executable, "-c", NODE, CAMERA], capture_output=True, text=True, timeout=180)
    assert done.returncode == 0, done.stderr
