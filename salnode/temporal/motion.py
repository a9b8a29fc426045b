"""How the picture moved since the last frame: the camera's part, and what is left over."""

from typing import NamedTuple

import cv2
import numpy as np

from salnode.arrays import Array, Bytes, Floats
from salnode.importance.plan import CONTEXT_SIZE
from salnode.kernels import kernel, single
from salnode.temporal import fade

WIDTH, HEIGHT = SIZE = CONTEXT_SIZE[0] // 2, CONTEXT_SIZE[1] // 2
"""Motion is measured on the grid of the context maps."""
FULL_SPEED = 4.0
"""Grid cells a second at which `motion` is half: a sixteenth of the frame's width."""
FLOW_ERROR = 0.05
"""Cells of flow that may be no more than error."""
DOUBT = 12.0
"""Flow is least exact on what moves, so full `motion` counts as this much mismatch."""
CUT_SHARE = 0.55
_WINDOW = cv2.createHanningWindow(SIZE, cv2.CV_32F)
_GRID = np.dstack(np.meshgrid(np.arange(WIDTH), np.arange(HEIGHT))).astype(np.float32)


class Step(NamedTuple):
    """From the last frame to this one."""

    camera: Floats
    """(2, 3): the affine map from x, y, 1 to how far still things there moved, all as shares of the frame."""
    cut: bool
    """Whether this is another scene."""
    relit: bool


STILL = Step(np.zeros((2, 3), np.float32), False, False)


class Motion:
    """Follows the optical flow, and carries maps along it so that they are steady without lagging."""

    def __init__(self) -> None:
        self._flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._flow.setFinestScale(0)
        self._flow.setPatchStride(8)
        self._flow.setGradientDescentIterations(6)
        self._grey: Array | None = None
        self._carried: Array = np.zeros(0)

    def forget(self) -> None:
        self._grey = None

    def step(self, glimpse_bgr: Bytes, maps: Floats, elapsed_s: float, half_life_s: float) -> tuple[Step, Floats]:
        """Take a picture of `CONTEXT_SIZE` and its three maps. Gives them steadied, and `motion` as a fourth."""
        grey = cv2.resize(cv2.cvtColor(glimpse_bgr, cv2.COLOR_BGR2GRAY), SIZE, interpolation=cv2.INTER_AREA)
        before, self._grey = self._grey, grey
        steadied = np.zeros((4, HEIGHT, WIDTH), np.float32)
        steadied[:3] = maps
        step = STILL
        if before is not None:
            gain = _gain(before, grey)
            before = cv2.convertScaleAbs(before, alpha=gain)
            now, then = grey.astype(np.float32), before.astype(np.float32)
            flow, mismatch = self._best_flow(grey, before, now, then)
            camera = fit_camera(flow, now)
            own_flow = cv2.transform(_GRID, camera)
            sources, unexplained = _GRID + flow, cv2.absdiff(now, _fetch(then, _GRID + own_flow))
            left_over = np.minimum(mismatch, unexplained)
            cut = bool(np.count_nonzero(left_over > 18) > CUT_SHARE * mismatch.size)
            step = Step(-camera * _AS_SHARES, cut, not 0.8 < gain < 1.25)
            if not cut:
                noise = _median(unexplained[::4, ::4].flatten())
                evidence = cv2.blur(np.maximum(unexplained - (3 * noise + 1), 0), (7, 7))
                _moving(steadied[3], flow - own_flow, left_over, evidence, noise, FULL_SPEED * elapsed_s)
                _blend(
                    steadied, _fetch(self._carried, sources), cv2.blur(mismatch, (3, 3)), fade(elapsed_s, half_life_s)
                )
        self._carried = cv2.merge(list(steadied))
        return step, steadied

    def _best_flow(self, grey: Array, before: Array, now: Array, then: Array) -> tuple[Array, Array]:
        """From each cell to where it was, and how ill the picture there matches."""

        def flow_from(x: int, y: int) -> tuple[Array, Array]:
            shifted = _fetch(before, _GRID + np.array([x, y], np.float32)) if x or y else before
            flow = self._flow.calc(grey, shifted, None)  # type: ignore[call-overload]
            flow = flow + np.array([x, y], np.float32) if x or y else flow
            return flow, cv2.absdiff(now, _fetch(then, _GRID + flow))

        best = flow_from(0, 0)
        if best[1].sum() > max(0.55 * cv2.norm(now, then, cv2.NORM_L1), now.size):  # a turn too fast to follow?
            (x, y), _ = cv2.phaseCorrelate(now.copy(), then.copy(), _WINDOW)
            if np.hypot(x, y) > 2.5:
                return min(best, flow_from(round(x), round(y)), key=lambda found: found[1].sum())
        return best


_AS_SHARES = np.array([[1, HEIGHT / WIDTH, 1 / WIDTH], [WIDTH / HEIGHT, 1, 1 / HEIGHT]], np.float32)


def _fetch(picture: Array, places: Array) -> Array:
    return cv2.remap(picture, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _gain(before: Array, after: Array) -> float:
    """How much brighter the scene is, by the median over a grid of pixels."""
    return _median(((after[2::4, 2::4] + np.float32(2)) / (before[2::4, 2::4] + np.float32(2))).ravel())


def _median(values: Array) -> float:
    values.partition(len(values) // 2)
    return float(values[len(values) // 2])


@kernel
def _moving(motion: Floats, flow: Array, left_over: Array, evidence: Array, noise: float, half_speed: float) -> None:
    """Fill in the `motion` factor: flow beyond the camera's, where there is `evidence` that something changed."""
    zero = single(0)
    for y in range(motion.shape[0]):
        for x in range(motion.shape[1]):
            speed = max(np.sqrt(flow[y, x, 0] ** 2 + flow[y, x, 1] ** 2) - single(FLOW_ERROR), zero)
            # A small thing is too small for the flow to follow, and shows as what neither flow explains.
            speed += max(left_over[y, x] - single(6 * noise + 4), zero) / single(30)
            motion[y, x] = speed / (speed + single(half_speed)) * min(single(2) * evidence[y, x], single(1))


@kernel
def _blend(maps: Floats, carried: Array, mismatch: Array, kept: float) -> None:
    """Mix in up to `kept` of (rows, columns, maps) `carried`, less where the flow did not explain the picture."""
    for index in range(len(maps)):
        for y in range(mismatch.shape[0]):
            for x in range(mismatch.shape[1]):
                share = single(kept) / (
                    single(1) + ((mismatch[y, x] + single(DOUBT) * maps[-1, y, x]) * single(1 / 12)) ** 4
                )
                maps[index, y, x] += share * (carried[y, x, index] - maps[index, y, x])


@kernel
def fit_camera(flow: Floats, grey: Floats) -> Floats:
    """(2, 3): the affine map from x, y, 1 to the flow that most of the picture's detail shares.

    Flat parts have no say. If what agrees is all in one spot, that is an object and the camera is taken as still.
    """
    height, width = grey.shape
    votes = np.empty((height * width, 5))
    count = 0
    for row in range(1, height - 1, 2):
        for column in range(1, width - 1, 2):
            detail = abs(grey[row, column + 1] - grey[row, column - 1]) + abs(
                grey[row + 1, column] - grey[row - 1, column]
            )
            rim = max(
                abs(2 * column / width - 1), abs(2 * row / height - 1)
            )  # the middle is likelier to be the subject
            votes[count, 0], votes[count, 1] = column, row
            votes[count, 2], votes[count, 3] = flow[row, column, 0], flow[row, column, 1]
            votes[count, 4] = min(detail - 3, 8.0) * (0.2 + rim * rim)
            count += detail > 3
    camera = np.zeros((2, 3), np.float32)
    spread = 0.0
    for tolerance in (8.0, 2.0, 1.0, 0.5, 0.25, 0.15, 0.1):
        total = sx = sy = sxx = sxy = syy = su = sv = sxu = syu = sxv = syv = 1e-9
        for vote in range(count):
            x, y, u, v = votes[vote, 0], votes[vote, 1], votes[vote, 2], votes[vote, 3]
            error = (u - camera[0, 0] * x - camera[0, 1] * y - camera[0, 2]) ** 2
            error += (v - camera[1, 0] * x - camera[1, 1] * y - camera[1, 2]) ** 2
            say = votes[vote, 4] / (1 + error / tolerance**2) ** 2
            total, sx, sy, su, sv = total + say, sx + say * x, sy + say * y, su + say * u, sv + say * v
            sxx, sxy, syy = sxx + say * x * x, sxy + say * x * y, syy + say * y * y
            sxu, syu, sxv, syv = sxu + say * x * u, syu + say * y * u, sxv + say * x * v, syv + say * y * v
        x, y = sx / total, sy / total
        xx, xy, yy = sxx / total - x * x, sxy / total - x * y, syy / total - y * y
        spread, stiffness = np.sqrt(max(xx + yy, 0.0)), 10 * tolerance + 2  # slopes wait until the shift is known
        xx, yy = xx + stiffness, yy + stiffness
        for axis, (mean, by_x, by_y) in enumerate(((su, sxu, syu), (sv, sxv, syv))):
            by_x, by_y = (by_x - x * mean) / total, (by_y - y * mean) / total
            camera[axis, 0] = (by_x * yy - by_y * xy) / (xx * yy - xy * xy)
            camera[axis, 1] = (by_y * xx - by_x * xy) / (xx * yy - xy * xy)
            camera[axis, 2] = mean / total - camera[axis, 0] * x - camera[axis, 1] * y
    if spread < 0.17 * width:
        camera[:] = 0
    return camera
