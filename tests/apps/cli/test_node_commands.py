"""`run`, `echo` and `set` against one live node, which watches a red disc and a blue one."""

import json
import signal
import subprocess

import cv2
import msgspec
import pytest

from salnode import FramePublisher, Settings, Steering, Subscriber
from salnode.client import Control
from tests.support.peers import BLUE, RED, Repeating, discs, first
from tests.support.processes import DEADLINE_S, SALNODE, NodeProcess, free_endpoint, run_salnode

CALIBRATION = "image_width: 320\nimage_height: 240\ncamera_matrix: {data: [300, 0, 160, 0, 300, 120, 0, 0, 1]}\n"


@pytest.fixture(scope="module")
def node():
    image = discs((80, 120, RED), (240, 120, BLUE))
    with (
        NodeProcess("--control", control := free_endpoint()).wait_ready() as node,
        FramePublisher(node.input, "front") as camera,
        Repeating(lambda: camera.send(image)),
    ):
        node.control = Control(control, DEADLINE_S)
        yield node


@pytest.fixture
def results(node):
    node.control.set({"preset": "default", "camera.calibration": None})
    node.control.release()
    with Subscriber(node.output) as results:
        yield results


def salnode_set(node, *arguments):
    return run_salnode("set", "--control", node.control.endpoint, "--timeout", DEADLINE_S, *arguments)


def echo(node, *arguments):
    done = run_salnode("echo", "--input", node.output, *arguments)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def both_discs(results):
    return sorted(first(results.receive, lambda result: len(result.path) == 2).path, key=lambda fixation: fixation.x)


def test_echo_prints_json_lines(node, results):
    one, two = echo(node, "-n", 2)
    assert one["seq"] < two["seq"]
    assert (one["camera"], one["width"], "regions" in one) == ("front", 320, False)
    assert two["gaze"] in two["path"]
    [whole] = echo(node, "-n", 1, "--part", "regions", "--part", "contours", "--part", "crops", "--part", "preview")
    assert whole["regions"] and len(whole["labels"][0]) == 160 and len(whole["contours"][0][0]) == 2
    [status] = echo(node, "-n", 1, "--status")
    assert status["control"] == node.control.endpoint


def test_echo_prints_events(node, results, start):
    echoing = start("echo", "--input", node.output, "--events", "-n", 1)
    while echoing.running:  # each restart of tracking makes the discs appear anew
        node.control.set({"tracking.enabled": False})
        first(results.receive, lambda result: result.path and result.path[0].age_s == 0)
        node.control.set({"tracking.enabled": True})
        first(results.receive, lambda result: result.path and result.path[0].age_s > 0.4)
    assert json.loads(echoing.stdout)["kind"] in ("appear", "leave")


def test_echo_says_why_nothing_comes(node):
    done = run_salnode("echo", "--input", free_endpoint(), "--timeout", 0.1)
    assert done.returncode == 1
    assert "no node is heard" in done.stderr


def test_echo_ends_quietly_when_its_reader_leaves(node):
    with subprocess.Popen([*SALNODE, "echo", "--input", node.output], stdout=-1, stderr=-1) as echoing:
        echoing.stdout.readline()
        echoing.stdout.close()
        assert b"Error" not in echoing.stderr.read()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_echo_cleanly(start, number):
    echoing = start("echo", "--input", free_endpoint())
    echoing.wait_for_log("waiting")
    assert echoing.stop(number) == 0
    assert "Traceback" not in echoing.stderr


def test_set_finds_the_node_and_changes_its_results(node, results):
    both_discs(results)
    done = run_salnode("set", "--input", node.output, "--timeout", DEADLINE_S, "ranking.fixations=1")
    assert msgspec.toml.decode(done.stdout) == {"preset": "default", "ranking": {"fixations": 1}}
    first(results.receive, lambda result: len(result.path) == 1)
    assert results.control().get().ranking.fixations == 1


def test_a_bad_value_is_refused_and_changes_nothing(node, results):
    done = salnode_set(node, "ranking.fixations=2", "segmentation.cut=7")
    assert done.returncode == 1
    assert done.stderr.splitlines() == ["Error: segmentation.cut: expected float <= 1.0"]
    assert node.control.get() == Settings()


def test_every_setting_printed_can_be_applied_again(node, results, tmp_path):
    printed = salnode_set(node, "--preset", "published", "--all").stdout
    assert "working_pixels" in printed
    (tmp_path / "all.toml").write_text(printed)
    node.control.set({"preset": "default"})
    assert salnode_set(node, "--config", tmp_path / "all.toml").returncode == 0
    assert node.control.get() == Settings.preset("published")


def test_files_are_read_by_set_and_never_by_the_node(node, results, tmp_path):
    (path := tmp_path / "lens.yaml").write_text(CALIBRATION)
    for key in "camera.calibration", "models.context":
        with pytest.raises(ValueError, match=key):
            node.control.set({key: str(path)})
    assert salnode_set(node, f"camera.calibration={path}").returncode == 0
    first(results.receive, lambda result: result.path and result.path[0].yaw is not None)


def test_preferring_a_hue_raises_that_disc(node, results):
    for hue, x in (300, 240), (35, 80):
        assert salnode_set(node, "--prefer-hue", hue, "weights.popout=0", "weights.context=4").returncode == 0
        first(results.receive, lambda result, x=x: result.path and abs(result.path[0].x - x) < 27)


def test_tracks_can_be_dismissed_released_held_and_sought(node, results):
    red, blue = both_discs(results)
    assert salnode_set(node, "--dismiss", red.id).returncode == 0
    first(results.receive, lambda result: [fixation.id for fixation in result.path] == [blue.id])
    assert salnode_set(node, "--release", "--hold", red.id, "--camera", "front").returncode == 0
    held = first(results.receive, lambda result: len(result.path) == 2 and result.gaze.id == red.id)
    while (result := first(results.receive)).stamp_ns < held.stamp_ns + 1.5e9:
        assert result.gaze.id == red.id
    assert salnode_set(node, "--look-for", blue.id).returncode == 0
    result = first(results.receive, lambda result: "likeness" in result.regions[0].factors)
    likeness = {fixation.id: result.regions[fixation.regions[0]].factors["likeness"] for fixation in result.path}
    assert likeness[blue.id] > likeness[red.id]


def test_a_box_is_held_and_a_picture_sought_and_each_released(node, results, tmp_path):
    red, blue = both_discs(results)
    assert salnode_set(node, "--hold", ",".join(map(str, red.box))).stdout == f"{red.id}\n"
    cv2.imwrite(str(picture := tmp_path / "blue.png"), discs((160, 120, BLUE))[90:150, 130:190])
    assert salnode_set(node, "--look-for", picture).returncode == 0
    first(results.receive, lambda result: result.steering == Steering(red.id, seeking=True, found=blue.id))
    assert salnode_set(node, "--release", "look-for").returncode == 0
    first(results.receive, lambda result: result.steering == Steering(red.id))
    assert "X,Y,WIDTH,HEIGHT" in salnode_set(node, "--hold", "1,2").stderr
    assert "JPEG or PNG" in salnode_set(node, "--look-for", __file__).stderr


def test_steering_nothing_is_refused(node, results):
    both_discs(results)
    assert "no track has the id 99999" in salnode_set(node, "--hold", 99999).stderr
    with pytest.raises(ValueError, match="no live camera is called 'rear'; the node has 'front'"):
        node.control.dismiss(1, "rear")


@pytest.mark.parametrize("flag", ["--input", "--control"])
def test_set_without_a_node_gives_up(flag):
    done = run_salnode("set", flag, free_endpoint(), "--timeout", 0.1)
    assert done.returncode == 1
    assert done.stderr.startswith("Error: no node")


def test_a_port_in_use_is_one_clear_line(node):
    done = run_salnode("run", "--input", free_endpoint(), "--output", node.output)
    assert (done.returncode, done.stderr) == (1, f"Error: cannot listen on {node.output}: it is already in use\n")
