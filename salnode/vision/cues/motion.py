"""How the picture moved since the last frame: the camera's part, and what is left over."""

from typing import NamedTuple

import numpy as np

from salnode.arrays import Array, Bytes, Floats
from salnode.vision.cues.flow import TILE, find_flow, pad_edges, warp
from salnode.vision.kernels import f32, kernel, signed, substage
from salnode.vision.kernels.decay import decay
from salnode.vision.kernels.picking import grid_quantile
from salnode.vision.kernels.planes import box_mean, grey_of, halved, resized
from salnode.vision.kernels.simd import LANES, fill, load, store

WIDTH, HEIGHT = SIZE = 64, 48
"""The grid on which motion is measured."""
FULL_SPEED = 4.0
"""Grid cells a second at which `motion` is half: a sixteenth of the frame's width."""
FLOW_ERROR = 0.05
"""Cells of flow that may be no more than error."""
DOUBT = 12.0
"""Flow is least exact on what moves, so full `motion` counts as this much mismatch."""
SUDDEN_TIMES, SUDDEN_SHARE = 2.0, 0.004
"""A frame is sudden if the share that no flow explains is this many times the last frame's, plus this."""
FAST_PAN = 6.0
"""Or if the camera moved it by this many cells."""
CUT_SHARE, RELIT_GAIN = 0.55, 1.25
_AS_SHARES = -np.array([[1, HEIGHT / WIDTH, 1 / WIDTH], [WIDTH / HEIGHT, 1, 1 / HEIGHT]], np.float32)


class EgoMotion(NamedTuple):
    """From the last frame to this one."""

    camera: Floats
    """(2, 3): the affine map from x, y, 1 to how far still things there moved, all as shares of the frame."""
    cut: bool
    """Whether this is another scene."""
    relit: bool


STILL = EgoMotion(np.zeros((2, 3), np.float32), False, False)


class Motion(NamedTuple):
    """The arrays are on the grid of `SIZE`. `flow` and `kept` are `None` unless the frame follows on from another."""

    ego: EgoMotion = STILL
    factor: Floats = np.zeros((HEIGHT, WIDTH), np.float32)
    """The `motion` factor."""
    flow: Floats | None = None
    kept: Floats | None = None
    """The share of the past that a map should keep when it is carried along the flow."""
    sudden: bool = True
    """Whether something came or went that the flow does not explain."""


class MotionEstimator:
    """Follows the optical flow, and splits it into the camera's part and the rest."""

    def __init__(self) -> None:
        self._grey: Floats | None = None
        self._factor, self._lost = Motion().factor, 0.0

    def forget(self) -> None:
        self._grey = None

    def step(self, image_bgr: Bytes, elapsed_s: float, half_life_s: float) -> Motion:
        before, self._grey = self._grey, _grey_thumbnail(image_bgr)
        motion = Motion() if before is None else self._between(self._grey, before, elapsed_s, half_life_s)
        self._factor = motion.factor
        return motion

    def _between(self, grey: Floats, before: Floats, elapsed_s: float, half_life_s: float) -> Motion:
        camera, pan, gain, lost, factor, flow, shares = _estimate(
            grey, before, self._factor, elapsed_s, float(half_life_s)
        )
        ego = EgoMotion(camera, lost > CUT_SHARE, not 1 / RELIT_GAIN < gain < RELIT_GAIN)
        sudden, self._lost = lost > SUDDEN_TIMES * self._lost + SUDDEN_SHARE or pan > FAST_PAN, lost
        return Motion(ego) if ego.cut else Motion(ego, factor, flow, shares, sudden)


@kernel
def _estimate(
    grey: Floats, before: Floats, last_factor: Floats, elapsed_s: float, half_life_s: float
) -> tuple[Floats, float, float, float, Floats, Floats, Floats]:
    """`EgoMotion.camera` and its shift in cells; the gain in brightness; the share lost; and the arrays of `Motion`."""
    pair, gain = _match_brightness(grey, before)
    flow, then = find_flow(pair)
    camera, camera_flow = fit_camera(flow, pair[0])
    half_speed, kept = FULL_SPEED * elapsed_s, decay(elapsed_s, half_life_s)
    lost, factor, shares = _own_motion(pair[0], then, flow, camera_flow, last_factor, half_speed, kept)
    pan = abs(camera[0, 2]) + abs(camera[1, 2])
    for axis in range(2):
        for term in range(3):
            camera[axis, term] *= _AS_SHARES[axis, term]
    return camera, pan, gain, lost, factor, flow, shares


@kernel
def thumbnail(grey: Floats) -> Floats:
    """A picture on the grid of `SIZE`."""
    twice = resized(grey, signed(2 * HEIGHT), signed(2 * WIDTH))
    return halved(twice.reshape(1, 2 * HEIGHT, 2 * WIDTH)).reshape(HEIGHT, WIDTH)


@kernel
def _grey_thumbnail(image_bgr: Bytes) -> Floats:
    return thumbnail(grey_of(image_bgr, 1.0))


def camera_between(grey: Floats, before: Floats) -> Floats:
    """`EgoMotion.camera` from one `thumbnail` to another, judged by the detail of `grey`."""
    return _estimate(grey, before, Motion().factor, 1.0, 0.0)[0]


@substage
def _match_brightness(grey: Floats, before: Floats) -> tuple[Floats, float]:
    """The two pictures, the earlier made as bright as the later; and by how much, as a median over a grid."""
    ratios = np.empty((HEIGHT // 4, WIDTH // 4), np.float32)
    for y in range(HEIGHT // 4):
        for x in range(WIDTH // 4):
            ratios[y, x] = (grey[4 * y + 2, 4 * x + 2] + f32(2)) / (before[4 * y + 2, 4 * x + 2] + f32(2))
    gain, pair = grid_quantile(ratios, signed(0), signed(1), 0.5), np.empty((2, HEIGHT, WIDTH), np.float32)
    for y in range(HEIGHT):
        for x in range(WIDTH):
            pair[0, y, x], pair[1, y, x] = grey[y, x], min(gain * before[y, x], f32(255))
    return pair, gain


@substage
def _own_motion(
    grey: Floats, then: Floats, flow: Floats, camera_flow: Floats, last: Floats, half_speed: float, kept: float
) -> tuple[float, Floats, Floats]:
    """The share of the picture that no flow explains; the `motion` factor, smoothed with the `last`; `Motion.kept`."""
    residuals, lost = _residuals(grey, warp(then, flow), warp(then, camera_flow))
    mismatch, unexplained, left_over = residuals[0], residuals[1], residuals[2]
    noise, factor = grid_quantile(unexplained, signed(0), signed(4), 0.5), np.empty((HEIGHT, WIDTH), np.float32)
    for y in range(HEIGHT):
        for x in range(WIDTH):
            unexplained[y, x] = max(unexplained[y, x] - (f32(3) * noise + f32(1)), f32(0))
    _moving(factor, flow, camera_flow, left_over, box_mean(unexplained, signed(7)), noise, half_speed)
    carried = warp(pad_edges(last.reshape(1, HEIGHT, WIDTH)), flow)[0]
    return lost, factor, _blend(factor, carried, box_mean(mismatch, signed(3)), kept)


@kernel
def _residuals(grey: Floats, followed: Floats, panned: Floats) -> tuple[Floats, float]:
    """How ill the last picture fits when moved by the flow, by the camera's, and by the better; and the share lost."""
    residuals, lost = np.empty((3, HEIGHT, WIDTH), np.float32), 0
    for y in range(HEIGHT):
        for x in range(WIDTH):
            one, other = abs(grey[y, x] - followed[0, y, x]), abs(grey[y, x] - panned[0, y, x])
            residuals[0, y, x], residuals[1, y, x], residuals[2, y, x] = one, other, min(one, other)
            lost += min(one, other) > 18
    return residuals, lost / (HEIGHT * WIDTH)


@kernel
def _moving(
    motion: Floats,
    flow: Floats,
    camera_flow: Floats,
    left_over: Floats,
    evidence: Array,
    noise: float,
    half_speed: float,
) -> None:
    """Fill in the `motion` factor: flow beyond the camera's, where there is `evidence` that something changed."""
    zero, speeds = f32(0), np.empty(WIDTH, np.float32)
    for row in range(len(flow)):
        for x in range(WIDTH):
            own, panned = flow[row, x // TILE], camera_flow[row, x // TILE]
            speeds[x] = max(np.sqrt((own[0] - panned[0]) ** 2 + (own[1] - panned[1]) ** 2) - FLOW_ERROR, 0.0)
        for y in range(TILE * row, TILE * (row + 1)):
            for x in range(WIDTH):
                # A small thing is too small for the flow to follow, and shows as what neither flow explains.
                speed = speeds[x] + max(left_over[y, x] - f32(6 * noise + 4), zero) / f32(30)
                motion[y, x] = speed / (speed + f32(half_speed)) * min(f32(2) * evidence[y, x], f32(1))


@kernel
def _blend(factor: Floats, carried: Floats, mismatch: Array, most: float) -> Floats:
    """Mix in up to `most` of the `carried` factor, less where the flow fits badly. Gives the shares."""
    shares = np.empty((HEIGHT, WIDTH), np.float32)
    for y in range(HEIGHT):
        for x in range(0, WIDTH, LANES):
            now = load(factor[y], x)
            doubt = (load(mismatch[y], x) + fill(DOUBT) * now) * fill(1 / DOUBT)
            share = fill(most) / (fill(1) + (doubt * doubt) * (doubt * doubt))
            store(factor[y], x, now + share * (load(carried[y], x) - now))
            store(shares[y], x, share)
    return shares


@substage
def fit_camera(flow: Floats, grey: Floats) -> tuple[Floats, Floats]:
    """The (2, 3) affine map from x, y, 1 to the flow that most of the picture's detail shares; and that flow.

    It is fitted by iteratively reweighted least squares (IRLS), with Geman-McClure weights of shrinking scale.
    Flat parts have no weight. If what agrees is all in one spot, that is an object and the camera is taken as still.
    """
    rows, columns, _ = flow.shape
    votes = np.zeros((rows * columns, 3))  # each tile's weight, and its sums of x and y
    for row in range(1, HEIGHT - 1, 2):
        for column in range(1, WIDTH - 1, 2):
            detail = abs(grey[row, column + 1] - grey[row, column - 1])
            detail += abs(grey[row + 1, column] - grey[row - 1, column])
            rim = max(abs(2 * column / WIDTH - 1), abs(2 * row / HEIGHT - 1))  # the middle is likelier the subject
            weight, tile = min(max(detail - 3, 0.0), 8.0) * (0.2 + rim * rim), row // TILE * columns + column // TILE
            votes[tile, 0] += weight
            votes[tile, 1] += weight * column
            votes[tile, 2] += weight * row
    camera = np.zeros((2, 3), np.float32)
    spread = 0.0
    for tolerance in (8.0, 2.0, 1.0, 0.5, 0.25, 0.15, 0.1):
        total = sx = sy = sxx = sxy = syy = su = sv = sxu = syu = sxv = syv = 1e-9
        for tile in range(rows * columns):
            if votes[tile, 0] == 0:
                continue
            x, y = votes[tile, 1] / votes[tile, 0], votes[tile, 2] / votes[tile, 0]
            u, v = flow[tile // columns, tile % columns, 0], flow[tile // columns, tile % columns, 1]
            error = (u - camera[0, 0] * x - camera[0, 1] * y - camera[0, 2]) ** 2
            error += (v - camera[1, 0] * x - camera[1, 1] * y - camera[1, 2]) ** 2
            weight = votes[tile, 0] / (1 + error / tolerance**2) ** 2
            total, sx, sy, su, sv = total + weight, sx + weight * x, sy + weight * y, su + weight * u, sv + weight * v
            sxx, sxy, syy = sxx + weight * x * x, sxy + weight * x * y, syy + weight * y * y
            sxu, syu, sxv, syv = sxu + weight * x * u, syu + weight * y * u, sxv + weight * x * v, syv + weight * y * v
        x, y = sx / total, sy / total
        xx, xy, yy = sxx / total - x * x, sxy / total - x * y, syy / total - y * y
        spread, stiffness = np.sqrt(max(xx + yy, 0.0)), 10 * tolerance + 2  # slopes wait until the shift is known
        xx, yy = xx + stiffness, yy + stiffness
        for axis, (mean, by_x, by_y) in enumerate(((su, sxu, syu), (sv, sxv, syv))):
            by_x, by_y = (by_x - x * mean) / total, (by_y - y * mean) / total
            camera[axis, 0] = (by_x * yy - by_y * xy) / (xx * yy - xy * xy)
            camera[axis, 1] = (by_y * xx - by_x * xy) / (xx * yy - xy * xy)
            camera[axis, 2] = mean / total - camera[axis, 0] * x - camera[axis, 1] * y
    if spread < 0.17 * WIDTH:
        camera = np.zeros((2, 3), np.float32)
    camera_flow = np.empty(flow.shape, np.float32)
    for tile in range(rows * columns):
        row, column = tile // columns, tile % columns
        for axis in range(2):
            slopes = camera[axis, 0] * (TILE * (column + 0.5) - 0.5) + camera[axis, 1] * (TILE * (row + 0.5) - 0.5)
            camera_flow[row, column, axis] = slopes + camera[axis, 2]
    return camera, camera_flow
