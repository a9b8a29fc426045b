"""Steer a simulated pan-tilt camera by the gaze. Start `salnode run`, then this; `salnode view` shows what it sees.

It explores a round room with 14 balls. To steer a real head, replace `SimulatedHead`.
"""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import count
from typing import NamedTuple

import click
import cv2
import numpy as np

import salnode
from salnode.arrays import Array
from salnode.bearings import pinhole

CAMERA, FOV_DEG, FPS = "pan-tilt", 70, 15
EASING_S = 0.1
"""The head closes about two thirds of the remaining angle in this time."""
TOP_SPEED = math.radians(180)
CENTRED = math.radians(1)
WALL_M = 5.0
RED, GREEN, BLUE, YELLOW = (30, 30, 220), (40, 180, 40), (220, 70, 30), (20, 210, 230)
PURPLE = (200, 40, 200)


class Ball(NamedTuple):
    yaw_deg: float
    pitch_deg: float
    radius_deg: float
    colour_bgr: tuple[int, int, int]
    range_m: float = 2.0


COLOURS = [RED, GREEN, BLUE, YELLOW, RED, GREEN, BLUE, PURPLE, YELLOW, RED, GREEN, BLUE, YELLOW, GREEN]
BALLS = [
    Ball(10 + 360 * number / 14, (-7, 6, -2)[number % 3], 3.5, colour, 2 + number / 10)
    for number, colour in enumerate(COLOURS)
]


def turned(yaw: float, pitch: float) -> Array:
    """The rotation that pans left by `yaw`, then tilts down by `pitch`. Axes are x forward, y left and z up."""
    pan = np.array([[math.cos(yaw), -math.sin(yaw), 0], [math.sin(yaw), math.cos(yaw), 0], [0, 0, 1]])
    tilt = np.array([[math.cos(pitch), 0, math.sin(pitch)], [0, 1, 0], [-math.sin(pitch), 0, math.cos(pitch)]])
    return np.asarray(pan @ tilt)


class SimulatedHead:
    """A pinhole RGB-D camera that turns about its own centre, and can pan without end."""

    def __init__(self, balls: Sequence[Ball] = BALLS, size: tuple[int, int] = (320, 240), seed: int = 0) -> None:
        self.pan = self.tilt = 0.0
        self.balls, self.lens = list(balls), pinhole(*size, FOV_DEG)
        self._goal = (0.0, 0.0)
        # The room is a cylinder's mottled wall, unrolled at the camera's own resolution.
        self._focal, _, centre_x, _, _, centre_y, *_ = self.lens.k
        mottle = np.random.default_rng(seed).normal(125, 7, (45, 143)).astype(np.uint8)
        wall = cv2.resize(
            mottle, (round(2 * math.pi * self._focal), round(2 * self._focal)), None, 0, 0, cv2.INTER_CUBIC
        )
        self._wall = cv2.cvtColor(wall, cv2.COLOR_GRAY2BGR)
        rows, columns = np.mgrid[: size[1], : size[0]]
        rays = np.dstack([np.full(rows.shape, self._focal), centre_x - columns, centre_y - rows])
        self._rays = (rays / np.linalg.norm(rays, axis=2, keepdims=True)).astype(np.float32)

    def turn_to(self, pan: float, tilt: float) -> None:
        self._goal = pan, tilt

    def advance(self, elapsed_s: float) -> None:
        """Let the motors run, the short way round."""
        left = np.array([math.remainder(self._goal[0] - self.pan, math.tau), self._goal[1] - self.tilt])
        step = (left * (1 - math.exp(-elapsed_s / EASING_S))).clip(-TOP_SPEED * elapsed_s, TOP_SPEED * elapsed_s)
        self.pan, self.tilt = math.remainder(self.pan + float(step[0]), math.tau), self.tilt + float(step[1])

    def capture(self) -> tuple[Array, Array]:
        """The picture, and its depth in metres along the optical axis."""
        pose = turned(self.pan, self.tilt)
        rays = cv2.transform(self._rays, pose)
        forward, left, up = cv2.split(rays)
        level = cv2.magnitude(forward, left)
        across, down = (math.pi - np.arctan2(left, forward)) * self._focal, (1 - up / level) * self._focal
        image = cv2.remap(self._wall, across, down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
        range_m = WALL_M / level
        for ball in self.balls:
            direction = turned(math.radians(ball.yaw_deg), math.radians(ball.pitch_deg))[:, 0]
            if direction @ pose[:, 0] > 0.5:
                inside = cv2.transform(rays, direction[None]) > math.cos(math.radians(ball.radius_deg))
                image[inside], range_m[inside] = ball.colour_bgr, ball.range_m
        return image, range_m * self._rays[..., 0]


def orientation_of(pan: float, tilt: float) -> tuple[float, float, float, float]:
    """`turned` as a quaternion: x, y, z, w."""
    yaw, pitch = pan / 2, tilt / 2
    return (
        -math.sin(yaw) * math.sin(pitch),
        math.cos(yaw) * math.sin(pitch),
        math.sin(yaw) * math.cos(pitch),
        math.cos(yaw) * math.cos(pitch),
    )


def picture_of_ball(colour_bgr: tuple[int, int, int]) -> Array:
    """An example to look for: the thing alone."""
    return cv2.circle(np.full((48, 48, 3), 125, np.uint8), (24, 24), 22, colour_bgr, -1)


def simulate(
    head: SimulatedHead, frames_at: str, results_at: str, patience_s: float, example: Array | None = None
) -> Iterator[salnode.Result]:
    """Close the loop through a node, and hold the `example` once it is found.

    Simulated time waits for each result, so a slow machine changes nothing.
    """
    with (
        salnode.FramePublisher(frames_at, CAMERA, calibration=head.lens) as frames,
        salnode.Subscriber(results_at, CAMERA, parts="path") as results,
    ):
        if not (frames.wait_for_listener(patience_s) and results.receive_status(patience_s)):
            raise TimeoutError(f"no node takes frames at {frames_at} and speaks at {results_at}; start `salnode run`")
        control = results.control(timeout=patience_s)
        with suppress(ValueError):  # the node knows this camera only if an earlier run steered it
            control.release(CAMERA)
        if example is not None:
            control.look_for(image=example, camera=CAMERA)
        for seq in count():
            image, depth_m = head.capture()
            frames.send(image, seq * 10**9 // FPS, depth_m=depth_m, orientation=orientation_of(head.pan, head.tilt))
            if (result := results.receive(patience_s)) is None:
                raise TimeoutError(f"the node gave no result for {patience_s:g} s")
            yield result
            gaze, steering = result.gaze, result.steering
            if gaze and gaze.id == steering.found and steering.held is None and is_centred(gaze):
                control.hold(gaze.id, CAMERA)
            if gaze and gaze.heading:
                head.turn_to(*gaze.heading)
            head.advance(1 / FPS)


def is_centred(fixation: salnode.Fixation) -> bool:
    return (
        fixation.yaw is not None and fixation.pitch is not None and math.hypot(fixation.yaw, fixation.pitch) < CENTRED
    )


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option("--output", metavar="ENDPOINT", default="tcp://127.0.0.1:5555", help="Where frames go.")
@click.option("--input", "node", metavar="ENDPOINT", default="tcp://127.0.0.1:5556", help="The node's output.")
@click.option("--find", is_flag=True, help="Look for the purple ball, by a picture of it, and hold it.")
@click.option("--seconds", type=click.FloatRange(0), default=30, help="How much time to simulate.")
@click.option("--timeout", metavar="SECONDS", type=click.FloatRange(0), default=60, help="How long to await the node.")
def main(output: str, node: str, find: bool, seconds: float, timeout: float) -> None:
    head, announced, began = SimulatedHead(), None, time.monotonic()
    try:
        for result in simulate(head, output, node, timeout, picture_of_ball(PURPLE) if find else None):
            gaze, held, now_s = result.gaze, result.steering.held, result.stamp_ns / 1e9
            if gaze and (gaze.id, held) != announced and is_centred(gaze):
                click.echo(
                    f"{now_s:5.2f} s: {'holding' if gaze.id == held else 'centred'} track {gaze.id} at pan"
                    f" {math.degrees(head.pan):.1f}, tilt {math.degrees(head.tilt):.1f} degrees, {gaze.range_m:.1f} m"
                )
                announced = gaze.id, held
            if now_s >= seconds:
                return
            began = began if result.seq else time.monotonic()
            time.sleep(max(began + now_s - time.monotonic(), 0))  # no faster than life, for whoever watches
    except (OSError, ValueError) as error:
        raise click.ClickException(str(error)) from None


if __name__ == "__main__":
    main()
