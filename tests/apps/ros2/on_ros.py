"""The bridge as a robot meets it. `test_bridge.py` runs this file, where rclpy is and no network."""

import signal
import socket
import sys
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import PointStamped, PoseArray, PoseWithCovariance
from rclpy.qos import ReliabilityPolicy, qos_profile_sensor_data
from sensor_msgs.msg import Image, RegionOfInterest
from std_msgs.msg import Int64
from visualization_msgs.msg import Marker, MarkerArray

from salnode import Control, Fixation, Result
from salnode.apps.ros2 import messages
from salnode.vision.tracking.pose import rotation_of
from tests.apps.ros2.robot import DEPTH_M, FOCAL, FRAME_ID, SCENE, YAW, Robot, raw_image
from tests.support.processes import DEADLINE_S, Process, free_endpoint, wait_until

BLUE_DISC = raw_image(SCENE[90:150, 210:270], "bgr8")


@pytest.fixture(scope="module", autouse=True)
def ros():
    assert [name for _, name in socket.if_nameindex() if psutil.net_if_stats()[name].isup] == ["lo"]
    rclpy.init()
    yield
    rclpy.shutdown()


@pytest.fixture(scope="module")
def robot(ros):
    """With one command for the bridge and its node."""
    results = free_endpoint()
    with Robot("/one") as robot:
        flags = "--frames", free_endpoint(), "--results", results, "--set", "ranking.fixations=4"
        with Process("ros2", *flags, *robot.remappings(), "-p", "gaze.dwell_s:=2") as robot.bridge:
            robot.bridge.wait_for_log("ready: frames from")
            robot.results = results
            yield robot
            children = psutil.Process(robot.bridge.pid).children()
            assert robot.bridge.stop(signal.SIGINT) == 0
            assert children and not any(child.is_running() for child in children)
            assert "Traceback" not in robot.bridge.stderr


def whole(body):
    return len(body["path"]) == 2 and all(one["range_m"] and one["heading"] for one in body["path"])


def has_frames_header(message, robot):
    stamp = message.header.stamp
    return message.header.frame_id == FRAME_ID and stamp.sec * 10**9 + stamp.nanosec in robot.sent_ns


def diagnosed(robot, level, text):
    def fits(report):
        return any(robot.space in one.name and one.level == level and text in one.message for one in report.status)

    return robot.next("/diagnostics", DiagnosticArray, fits)


def test_depth_and_orientation_are_matched_to_the_frame(robot):
    def exact(body):
        return whole(body) and all(one["heading"][0] == pytest.approx(one["yaw"] + YAW) for one in body["path"])

    assert [one["position_m"][2] for one in robot.focus(exact)["path"]] == pytest.approx([DEPTH_M] * 2)
    diagnosed(robot, DiagnosticStatus.OK, "running")


def test_the_gaze_and_the_path_are_in_the_optical_frame(robot):
    aside = 80 / FOCAL * DEPTH_M
    gaze = robot.next("salnode/gaze", PointStamped, lambda gaze: gaze.point.z > 1)
    assert (abs(gaze.point.x), gaze.point.y, gaze.point.z) == pytest.approx((aside, 0, DEPTH_M), abs=0.1)
    path = robot.next("salnode/path", PoseArray, lambda path: len(path.poses) == 2 and path.poses[0].position.z > 1)
    assert sorted(pose.position.x for pose in path.poses) == pytest.approx([-aside, aside], abs=0.1)
    drawn = robot.next("salnode/markers", MarkerArray, lambda drawn: len(drawn.markers) == 6).markers
    assert drawn[0].action == Marker.DELETEALL and drawn[-1].type == Marker.LINE_STRIP
    assert all(has_frames_header(message, robot) for message in (gaze, path, *drawn))


def test_pictures_are_made_while_subscribed_to(robot):
    def pixels(name):
        message = robot.next(f"salnode/{name}", Image)
        assert has_frames_header(message, robot)
        return np.frombuffer(message.data, np.uint8).reshape(240, 320, -1).squeeze()

    masks = pixels("masks")
    assert {masks[120, 80], masks[120, 240]} == {1, 2} and masks[10, 10] == 0
    assert sorted(pixels("gaze_mask")[120, [80, 240]]) == [0, 255]
    importance = pixels("importance")
    assert importance[120, 80] > importance[10, 10]
    assert pixels("overlay")[10, 10].max() < SCENE[10, 10].min()
    bridge, port = psutil.Process(robot.bridge.pid), int(robot.results.rpartition(":")[2])
    robot.until(lambda: sum(one.raddr[1:] == (port,) for one in bridge.net_connections("tcp")) == 1, "one subscriber")


def test_topics_and_services_steer(robot):
    red, blue = sorted(robot.focus(whole)["path"], key=lambda one: one["x"])
    robot.tell("hold_box", RegionOfInterest(x_offset=52, y_offset=92, width=56, height=56))
    assert robot.steered(held=red["id"])["gaze"]["id"] == red["id"]
    robot.tell("look_for_image", BLUE_DISC)
    robot.steered(held=red["id"], found=blue["id"])
    assert robot.call("release_look_for").success
    robot.tell("dismiss", Int64(data=blue["id"]))
    robot.steered(held=red["id"], seeking=False, dismissed=[blue["id"]])
    assert robot.call("release").success
    robot.steered(held=None, dismissed=[])
    robot.steered(held=int(robot.call("hold_gaze").message))
    assert robot.call("release_hold").success
    robot.tell("hold", Int64(data=9999))
    diagnosed(robot, DiagnosticStatus.WARN, "no track has the id 9999")
    assert "no longer held" not in robot.bridge.stderr


def test_settings_are_parameters_both_ways(robot):
    control = Control.find(robot.results, DEADLINE_S)
    robot.focus()
    assert (control.get().gaze.dwell_s, robot.get("gaze.dwell_s"), robot.get("ranking.fixations")) == (2, 2, 4)
    assert robot.set("weights.size", 1).successful and control.get().weights.size == 1
    refused = robot.set("contours.method", "guess")
    assert not refused.successful and "contours.method" in refused.reason
    control.set({"gaze.inhibition_s": 7})
    robot.until(lambda: robot.get("gaze.inhibition_s") == 7, "the parameter to follow")


def test_a_bad_message_costs_only_itself(robot):
    broken = raw_image(SCENE, "bgr8")
    broken.height = 999
    timer = robot.node.create_timer(0.1, lambda: robot.sense("head/image_raw", broken))
    robot.until(lambda: "head/image_raw: 320x999 bgr8" in robot.bridge.stderr, "a complaint")
    robot.node.destroy_timer(timer)
    robot.focus(whole)


def test_a_killed_node_returns_with_its_parameters_and_its_example(robot):
    assert robot.set("gaze.dwell_s", 3.0).successful
    robot.tell("look_for_image", BLUE_DISC)
    robot.focus(whole)
    robot.steered(held=int(robot.call("hold_gaze").message), seeking=True)
    diagnosed(robot, DiagnosticStatus.OK, "")
    psutil.Process(robot.bridge.pid).children()[0].kill()
    robot.steered(held=None, seeking=True)
    assert Control.find(robot.results, DEADLINE_S).get().gaze.dwell_s == 3
    robot.bridge.wait_for_log("is no longer held", DEADLINE_S)


def test_the_bridge_and_the_camera_restart_around_a_node_of_its_own(start, start_node):
    node = start_node()
    flags = "ros2", "--no-node", "--frames", node.input, "--results", node.output
    with Robot("/two", compressed=True) as robot:
        bridge = start(*flags, *robot.remappings())
        one = robot.focus(whole)["path"][0]
        assert (one["position_m"][2], one["heading"][0]) == pytest.approx((DEPTH_M, one["yaw"] + YAW))
        assert bridge.stop() == 0
        start(*flags, *robot.remappings())
        since_ns = max(robot.sent_ns)
        robot.focus(lambda body: whole(body) and body["stamp_ns"] > since_ns)
        robot.camera.cancel()
        diagnosed(robot, DiagnosticStatus.ERROR, "no pictures come on /two/head/image_raw/compressed")
    with Robot("/two", compressed=True) as robot:  # its stamps begin again
        robot.focus(whole)
        node.stop()
        diagnosed(robot, DiagnosticStatus.ERROR, "the node is silent")
        assert not robot.call("release").success


@pytest.mark.parametrize(
    ("words", "reason"), [(["-p", "gaze.dwel_s:=1"], "did you mean"), (["-r", "::"], "ROS did not")]
)
def test_bad_arguments_end_it_with_the_reason(start, words, reason):
    bridge = start("ros2", "--frames", free_endpoint(), "--results", free_endpoint(), "--ros-args", *words)
    wait_until(lambda: not bridge.running)
    assert bridge.wait() == 1 and reason in bridge.stderr and "Traceback" not in bridge.stderr


def test_a_pose_points_along_the_line_of_sight():
    pose = messages.pose_of(Fixation(1, 0, 0, (0, 0, 1, 1), (0, 0, 1, 1), 1.0, (), yaw=0.5, pitch=0.3))
    place, turn = pose.position, pose.orientation
    assert place.x < 0 < place.y and np.linalg.norm([place.x, place.y, place.z]) == pytest.approx(1)
    assert rotation_of((turn.x, turn.y, turn.z, turn.w))[:, 0] == pytest.approx([place.x, place.y, place.z])


def message_type(**fields):
    """Like a generated one, it takes only its own fields, each of its own type."""

    class Message:
        def __init__(self, **given):
            vars(self).update({name: kind() for name, kind in fields.items()})
            for name, value in given.items():
                setattr(self, name, value)

        def __setattr__(self, name, value):
            assert type(value) is fields[name]
            vars(self)[name] = value

    return Message


def test_detections_fit_the_definitions_of_vision_msgs(monkeypatch):
    """The package cannot be installed here, so these are the fields of its version 4."""
    centre = message_type(position=message_type(x=float, y=float), theta=float)
    box = message_type(center=centre, size_x=float, size_y=float)
    package = SimpleNamespace(
        ObjectHypothesisWithPose=message_type(
            hypothesis=message_type(class_id=str, score=float), pose=PoseWithCovariance
        ),
        Detection2D=message_type(header=messages.Header, results=list, bbox=box, id=str),
        Detection2DArray=message_type(header=messages.Header, detections=list),
    )
    monkeypatch.setitem(sys.modules, "vision_msgs", SimpleNamespace(msg=package))
    monkeypatch.setitem(sys.modules, "vision_msgs.msg", package)
    person = Fixation(
        7, 0, 0, (10, 20, 30, 40), (0, 0, 1, 1), 0.9, (), yaw=0, pitch=0, kind="person", position_m=(0.0, 0.0, 2.0)
    )
    [one] = messages.detections(Result(camera="a", seq=0, stamp_ns=0, width=99, height=99, path=[person])).detections
    assert (one.id, one.bbox.center.position.x, one.bbox.center.position.y, one.bbox.size_y) == ("7", 25, 40, 40)
    assert (one.results[0].hypothesis.class_id, one.results[0].pose.pose.position.z) == ("person", 2)


def test_it_subscribes_as_reliably_as_every_publisher_allows(ros):
    def subscribed(reliability):
        found = robot.node.get_subscriptions_info_by_topic("/choosy/image")
        return [one.qos_profile.reliability for one in found] == [reliability]

    flags = "--no-node", "--frames", free_endpoint(), "--results", free_endpoint(), "--ros-args", "-r", "__ns:=/choosy"
    with Robot("/choosy") as robot, Process("ros2", *flags):
        robot.publisher("image", Image)
        robot.until(lambda: subscribed(ReliabilityPolicy.RELIABLE), "a reliable subscription")
        robot.node.create_publisher(Image, "image", qos_profile_sensor_data)
        robot.until(lambda: subscribed(ReliabilityPolicy.BEST_EFFORT), "one that takes both publishers")
