"""The kinds network: what is at one point, from a window round it that is scaled to the thing's size."""

from salnode.arrays import Bytes, Floats
from salnode.kinds import KINDS
from salnode.vision.nn.runtime import Network, Shape
from salnode.vision.shrink import window

INPUT_SIZE, STRIDE = (112, 80), 16
MIDDLE = INPUT_SIZE[1] // STRIDE // 2, INPUT_SIZE[0] // STRIDE // 2
"""The row and column of the output that the point is in."""
SHAPE = Shape(3, len(KINDS), STRIDE)
FILLED, LEAST_SIDE = 42.0, 0.045
"""The pixels of the input that a thing's side fills; and the least that side counts as, over the frame's longer one."""


def window_size(width: float, height: float, frame_side: float) -> tuple[float, float]:
    """For a box of this size. Its side lies between its longer one and the root of its area."""
    scale = max((width * height) ** 0.25 * max(width, height) ** 0.5, LEAST_SIDE * frame_side) / FILLED
    return scale * INPUT_SIZE[0], scale * INPUT_SIZE[1]


def kind_logits(network: Network, image_bgr: Bytes, x: float, y: float, width: float, height: float) -> Floats:
    """In the order of `KINDS`, for a point on a thing with a box of this size. Backdrop counts as a mere thing."""
    picture = window(image_bgr, x, y, *window_size(width, height, max(image_bgr.shape)), INPUT_SIZE)
    logits: Floats = network.padded(picture)[MIDDLE]
    return logits
