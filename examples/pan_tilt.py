"""Steer a simulated pan-tilt camera by the gaze. Start `salnode run`, then this; `salnode view` shows what it sees.

To steer a real head, keep `steer` and replace `SimulatedHead`.
"""

import math
import time
from collections.abc import Iterator
from itertools import count

import click
import cv2
import numpy as np

import salnode
from salnode.arrays import Array
from salnode.bearings import pinhole

CAMERA = "pan-tilt"
WIDTH, HEIGHT, FOV_DEG, FPS = 640, 480, 70, 30
EASING_S = 0.1
"""The head closes about two thirds of the remaining angle in this time."""
TOP_SPEED = math.radians(90)
CENTRED = math.radians(1)

# name: yaw, pitch and radius in degrees, and colour as BGR
BALLS = {
    "red": (13, -7, 3.5, (30, 30, 220)),
    "green": (-13, -3, 4.0, (40, 180, 40)),
    "blue": (2, 10, 3.0, (220, 70, 30)),
}


def turned(yaw: float, pitch: float) -> Array:
    """The rotation that pans left by `yaw`, then tilts down by `pitch`. Axes are x forward, y left and z up."""
    pan = np.array([[math.cos(yaw), -math.sin(yaw), 0], [math.sin(yaw), math.cos(yaw), 0], [0, 0, 1]])
    tilt = np.array([[math.cos(pitch), 0, math.sin(pitch)], [0, 1, 0], [-math.sin(pitch), 0, math.cos(pitch)]])
    return np.asarray(pan @ tilt)


def aim(pan: float, tilt: float, yaw: float, pitch: float) -> tuple[float, float]:
    """The pan and tilt that centre what a camera at `pan` and `tilt` saw at `yaw` and `pitch`.

    Adding the angles is right only while the camera is level.
    """
    forward, left, up = turned(pan, tilt) @ turned(yaw, pitch)[:, 0]
    return math.atan2(left, forward), math.atan2(-up, math.hypot(forward, left))


class SimulatedHead:
    """A pinhole camera that turns about its own centre, in a mottled room with three balls."""

    def __init__(self, seed: int = 0) -> None:
        self.pan = self.tilt = 0.0
        self.lens = pinhole(WIDTH, HEIGHT, FOV_DEG)
        self._goal = (0.0, 0.0)
        # The room is a cylinder's wall, unrolled at the camera's own resolution.
        self._focal, _, centre_x, _, _, centre_y, *_ = self.lens.k
        size = round(2 * math.pi * self._focal), round(2 * self._focal)
        mottle = np.random.default_rng(seed).normal(125, 7, (size[1] // 20, size[0] // 20)).astype(np.uint8)
        self._wall = cv2.cvtColor(cv2.resize(mottle, size, interpolation=cv2.INTER_CUBIC), cv2.COLOR_GRAY2BGR)
        rows, columns = np.mgrid[:HEIGHT, :WIDTH]
        rays = np.dstack([np.full(rows.shape, self._focal), centre_x - columns, centre_y - rows])
        self._rays = (rays / np.linalg.norm(rays, axis=2, keepdims=True)).astype(np.float32)

    def turn_to(self, pan: float, tilt: float) -> None:
        self._goal = pan, tilt

    def advance(self, elapsed_s: float) -> None:
        """Let the motors run."""
        wanted = np.subtract(self._goal, (self.pan, self.tilt)) * (1 - math.exp(-elapsed_s / EASING_S))
        step = wanted.clip(-TOP_SPEED * elapsed_s, TOP_SPEED * elapsed_s).tolist()
        self.pan, self.tilt = self.pan + step[0], self.tilt + step[1]

    def picture(self) -> Array:
        """Follow each pixel's ray into the room."""
        rays = cv2.transform(self._rays, turned(self.pan, self.tilt))
        forward, left, up = cv2.split(rays)
        across = (math.pi - np.arctan2(left, forward)) * self._focal
        down = (1 - up / cv2.magnitude(forward, left)) * self._focal
        image = cv2.remap(self._wall, across, down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
        for yaw_deg, pitch_deg, radius_deg, colour in BALLS.values():
            direction = turned(math.radians(yaw_deg), math.radians(pitch_deg))[:, 0].astype(np.float32)
            image[rays @ direction > math.cos(math.radians(radius_deg))] = colour
        return image


def steer(head: SimulatedHead, result: salnode.Result) -> None:
    """Turn towards the gaze. The frame's `meta` says where the head was when the picture was taken."""
    gaze = result.gaze
    if gaze and gaze.yaw is not None and gaze.pitch is not None:
        head.turn_to(*aim(result.meta["pan"], result.meta["tilt"], gaze.yaw, gaze.pitch))


def simulate(head: SimulatedHead, frames_at: str, results_at: str, patience_s: float) -> Iterator[salnode.Result]:
    """Close the loop through a node. Simulated time waits for each result, so a slow machine changes nothing."""
    with (
        salnode.FramePublisher(frames_at, CAMERA, calibration=head.lens) as frames,
        salnode.Subscriber(results_at, CAMERA, parts="path") as results,
    ):
        if not (frames.wait_for_listener(patience_s) and results.receive_status(patience_s)):
            raise TimeoutError(f"no node takes frames at {frames_at} and speaks at {results_at}; start `salnode run`")
        for seq in count():
            frames.send(head.picture(), seq * 10**9 // FPS, meta={"pan": head.pan, "tilt": head.tilt})
            if (result := results.receive(patience_s)) is None:
                raise TimeoutError(f"the node gave no result for {patience_s:g} s")
            yield result
            steer(head, result)
            head.advance(1 / FPS)


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option("--output", metavar="ENDPOINT", default="tcp://127.0.0.1:5555", help="Where frames go.")
@click.option("--input", "node", metavar="ENDPOINT", default="tcp://127.0.0.1:5556", help="The node's output.")
@click.option("--seconds", type=click.FloatRange(0), default=30, help="How much time to simulate.")
@click.option("--timeout", metavar="SECONDS", type=click.FloatRange(0), default=60, help="How long to await the node.")
def main(output: str, node: str, seconds: float, timeout: float) -> None:
    head, announced, began = SimulatedHead(), None, time.monotonic()
    try:
        for result in simulate(head, output, node, timeout):
            gaze, now_s = result.gaze, result.stamp_ns / 1e9
            if gaze and gaze.id != announced and math.hypot(gaze.yaw or 0, gaze.pitch or 0) < CENTRED:
                pan_deg, tilt_deg = math.degrees(head.pan), math.degrees(head.tilt)
                click.echo(f"{now_s:5.2f} s: centred track {gaze.id} at pan {pan_deg:.1f}, tilt {tilt_deg:.1f} degrees")
                announced = gaze.id
            if now_s >= seconds:
                return
            began = began if result.seq else time.monotonic()
            time.sleep(max(began + now_s - time.monotonic(), 0))  # no faster than life, for whoever watches
    except (OSError, ValueError) as error:
        raise click.ClickException(str(error)) from None


if __name__ == "__main__":
    main()
