"""Keys through every command, and the refusal to go beyond loopback without them."""

import json
import re
import sys
import urllib.request

import pytest

from salnode import FramePublisher, Subscriber
from salnode.client import Control
from salnode.wire.endpoints import Endpoint
from tests.support.chromium import page_address
from tests.support.keys import key_folders, named
from tests.support.peers import Repeating, discs, first
from tests.support.processes import DEADLINE_S, START_DEADLINE_S, NodeProcess, free_endpoint, run_salnode, wait_until
from tests.support.watching import next_picture

# One port of 127.0.0.1 plays another machine's address, so that even a broken guard would reach nothing else.
PRETENDING = """
import sys
from salnode.apps.cli import main
from salnode.wire.endpoints import Endpoint

far = sys.argv.pop(1)
Endpoint.local = property(lambda endpoint: endpoint.address != far)
main()
"""


def pretending(far):
    return [sys.executable, "-c", PRETENDING, far]


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    return key_folders(tmp_path_factory.mktemp("keys"))


@pytest.fixture(scope="module")
def node(keys):
    frames, control = free_endpoint(), free_endpoint()
    with NodeProcess("--keys", keys.node, "--control", control, input=f"bind:{frames}") as node:
        node.frames, node.results, node.control = (named("node", place) for place in (frames, node.output, control))
        node.plain = {"frames": frames, "results": node.output, "control": control}
        yield node.wait_ready()
        assert node.stop() == 0
        assert "Traceback" not in node.stderr


def test_every_command_works_with_a_listed_key(node, keys, start, tmp_path):
    friend = ["--keys", keys.friend, "--input", node.results]
    start("camera", "demo", "--fps", 10, "--keys", keys.friend, "--output", f"connect:{node.frames}")
    recorder, viewer = start("record", tmp_path / "a.mcap", "--no-frames", *friend), start("view", "--port", 0, *friend)
    assert json.loads(run_salnode("echo", "-n", 1, *friend).stdout)["camera"] == "demo"
    assert "fixations = 5" in run_salnode("set", "ranking.fixations=5", "--timeout", DEADLINE_S, *friend).stdout
    assert run_salnode("health", "--camera", "demo", "--timeout", DEADLINE_S, *friend).returncode == 0

    viewer.url = page_address(viewer)
    assert b"demo" in next_picture(viewer)
    command = json.dumps({"node": node.results, "op": "get"}).encode()
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{viewer.url}control", command) as reply:
        assert "fixations = 5" in json.load(reply)["toml"]
    wait_until(lambda: (tmp_path / "a.mcap").stat().st_size > 5000)
    assert recorder.stop() == 0
    assert "focus " in recorder.stderr


@pytest.mark.parametrize("has_keys", [True, False])
def test_without_a_listed_key_nothing_goes_in_or_out(node, keys, closing, caplog, has_keys):
    place = {name: getattr(node, name) for name in node.plain} if has_keys else node.plain
    folder, image = keys.stranger if has_keys else None, discs()
    outsider = closing(Subscriber(place["results"], keys=folder))
    intruder = closing(FramePublisher(f"connect:{place['frames']}", "stranger", keys=folder))
    friend = closing(FramePublisher(f"connect:{node.frames}", "friend", keys=keys.friend))
    insider = closing(Subscriber(node.results, keys=keys.friend))
    closing(Repeating(lambda: (intruder.send(image), friend.send(image))))

    with pytest.raises(TimeoutError):
        Control(place["control"], 1, keys=folder).set({"ranking.fixations": 1})
    # Only the end that is first to hear the other's greeting is sure that one of them has no keys.
    reason = "the peer does not allow our key" if has_keys else "the peer (hung up; perhaps it )?uses keys"
    wait_until(lambda: all(re.search(f"{node.plain[name]}: {reason}", caplog.text) for name in ("frames", "results")))
    assert first(insider.receive, lambda result: result.camera == "friend" and result.seq > 25).path
    assert "stranger" not in first(insider.receive_status).cameras
    assert insider.control(timeout=DEADLINE_S).get().ranking.fixations != 1
    assert (outsider.receive(0), outsider.statuses, intruder.has_listener()) == (None, {}, False)


def test_a_listener_with_another_key_than_expected_is_not_trusted(node, keys, closing, caplog):
    results = closing(Subscriber(node.output, keys=keys.friend))
    wait_until(lambda: "tcp://NAME@HOST:PORT names its key" in caplog.text)
    assert not results.statuses


def test_a_launch_file_gives_its_keys_to_every_table(keys, start, closing):
    frames, output, file = free_endpoint(), free_endpoint(), keys.node.parent / "launch.toml"
    file.write_text(f"""
        version = 1
        keys = "node"
        camera = {{ source = "demo", fps = 10, output = "{frames}" }}
        node = {{ input = "{frames}", output = "{output}" }}
    """)
    start("launch", file)
    assert closing(Subscriber(named("node", output), keys=keys.friend)).receive(START_DEADLINE_S).camera == "demo"


@pytest.mark.parametrize(
    "command",
    [
        "run --input {far} --output {near}",
        "run --input {near} --output {far}",
        "run --input {near} --output tcp://127.0.0.1:* --control {far}",
        "run --input {far},format=netgear --output {near}",
        "camera demo --output {far}",
        "camera demo --output connect:{far}",
        "echo --input {far}",
        "view --port 0 --input {far}",
        "set --control {far}",
        "health --input {far}",
        "record a.mcap --frames {far} --input {near}",
        "demo --port 0 --output {far}",
    ],
)
def test_a_command_refuses_to_go_beyond_loopback_unprotected(start, tmp_path, command):
    far = free_endpoint()
    refused = start(*command.format(far=far, near=free_endpoint()).split(), program=pretending(far), cwd=tmp_path)
    assert refused.wait() == 1
    [line] = refused.stderr.splitlines()
    assert far in line and "--insecure" in line
    assert not list(tmp_path.iterdir())


def test_python_refuses_too_and_either_keys_or_insecure_lets_it_through(keys, start, closing, monkeypatch):
    monkeypatch.setattr(Endpoint, "local", False)
    far = free_endpoint()
    for refused in Subscriber, FramePublisher, Control.find, lambda endpoint: Control(endpoint).get():
        with pytest.raises(ValueError, match="beyond loopback"):
            refused(far)
    closing(FramePublisher(free_endpoint(), keys=keys.node))
    closing(NodeProcess("--insecure", output=far, program=pretending(far))).wait_ready()
    assert first(closing(Subscriber(far, insecure=True)).receive_status).node
