"""Time a frame through `salnode ros2`: from publishing it on a ROS topic until its gaze comes back on another.

    python -m tools.benchmarks.ros2 VIDEO

It needs rclpy and the `test` extra. Frames are raw, at 30 a second. The camera and the listener are this process.
"""

import statistics
import time
from itertools import islice, product
from pathlib import Path

import click
import psutil
import rclpy
from geometry_msgs.msg import PointStamped
from rclpy.node import Node
from sensor_msgs.msg import Image

from salnode.arrays import Array
from tests.apps.ros2.robot import header_at, raw_image
from tests.support.processes import Process, free_endpoint
from tools.benchmarks import clips
from tools.benchmarks.common import PERIOD_S, VGA, footage, resized, table

SIZES = (VGA, (1920, 1080))
SETTLE_S = 3


def run(frames: list[Array], with_depth: bool, seconds: float) -> tuple[float, str, float]:
    """The mean milliseconds to a gaze, the share of frames that got one, and the bridge's own CPU time a frame."""
    flags = "--frames", free_endpoint(), "--results", free_endpoint(), "--set", "camera.fov_deg=70"
    robot, ages_ms, sent = Node("robot"), [], 0
    images = [raw_image(frame, "bgr8") for frame in frames]
    depth = raw_image(clips.depth_mm(*frames[0].shape[1::-1]), "16UC1")

    def arrived(gaze: PointStamped) -> None:
        if (stamp_ns := gaze.header.stamp.sec * 10**9 + gaze.header.stamp.nanosec) >= counted_ns:
            ages_ms.append((time.time_ns() - stamp_ns) / 1e6)

    def shoot() -> None:
        nonlocal sent
        image, sent = images[abs(sent % (2 * len(images) - 2) - len(images) + 1)], sent + 1
        image.header = depth.header = header_at(time.time_ns())
        if depths:
            depths.publish(depth)
        pictures.publish(image)

    def play(until_ns: float) -> None:
        while time.time_ns() < until_ns:
            rclpy.spin_once(robot, timeout_sec=0.1)

    pictures = robot.create_publisher(Image, "image", 2)
    depths = robot.create_publisher(Image, "depth", 2) if with_depth else None
    robot.create_subscription(PointStamped, "salnode/gaze", arrived, 10)
    with Process("ros2", *flags) as bridge:
        bridge.wait_for_log("ready: frames from")
        robot.create_timer(PERIOD_S, shoot)
        play(counted_ns := time.time_ns() + SETTLE_S * 10**9)
        process, before = psutil.Process(bridge.pid), sent
        used_s = sum(process.cpu_times()[:2])
        play(counted_ns + seconds * 1e9)
        used_s = sum(process.cpu_times()[:2]) - used_s
    robot.destroy_node()
    if not ages_ms:
        raise click.ClickException("no gaze came back")
    return statistics.mean(ages_ms), f"{len(ages_ms) / (sent - before):.0%}", 1000 * used_s / (sent - before)


@click.command(help=__doc__)
@click.argument("video", type=click.Path(exists=True, path_type=Path))
@click.option("--seconds", default=8.0, show_default=True, help="How long each row runs.")
def main(video: Path, seconds: float) -> None:
    frames = list(islice(footage(video), 60))
    if len(frames) < 2:
        raise click.ClickException("fewer than two frames could be read")
    rclpy.init()
    rows = [
        (f"{size[0]}x{size[1]}{', with depth' * depth}", *run(resized(frames, size), depth, seconds))
        for size, depth in product(SIZES, (False, True))
    ]
    table(("raw frames", "mean ms to the gaze", "answered", "the bridge's CPU ms"), rows)


if __name__ == "__main__":
    main()
