"""What salnode says about a frame. The pipeline and a subscriber give the same types.

Coordinates are pixels of the frame as it arrived: x right, y down, (0, 0) the centre of the top-left pixel.
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise, repeat
from typing import Any, Literal

import numpy as np
from msgspec import Struct, field

from salnode.arrays import Array, Bools, Bytes, Floats, Ints
from salnode.kinds import Kind

Box = tuple[int, int, int, int]
"""x, y, width, height in whole pixels: `image[y : y + height, x : x + width]`."""

EventKind = Literal[
    "appear",
    "leave",
    "zone_enter",
    "zone_leave",
    "rest",
    "removed",
    "scene_change",
    "camera_lost",
    "camera_back",
    "hold_lost",
]


class Region(Struct, frozen=True, gc=False):
    """One connected patch of the segmentation. `area` is in pixels of the frame; each factor is 0 to 1."""

    importance: float
    factors: dict[str, float]
    box: Box
    area: float


class Fixation(Struct, frozen=True, gc=False):
    """One stop on the focus-of-attention path.

    `x`, `y` lie on the object. `crop` is a padded square that may reach past the frame. `regions` index
    `Result.regions`. `velocity` is in pixels a second. `yaw` (positive to the left) and `pitch` (positive
    downward) are in radians, and `None` without calibration; `heading` is those two in the fixed frame of the
    camera's orientation. `range_m` and `position_m`, in the optical frame, need depth. `zones` names the alert zones
    that it has entered.
    """

    id: int
    x: float
    y: float
    box: Box
    crop: Box
    importance: float
    regions: tuple[int, ...]
    age_s: float = 0.0
    velocity: tuple[float, float] = (0.0, 0.0)
    yaw: float | None = None
    pitch: float | None = None
    kind: Kind = "thing"
    zones: tuple[str, ...] = ()
    range_m: float | None = None
    position_m: tuple[float, float, float] | None = None
    heading: tuple[float, float] | None = None


class Steering(Struct, frozen=True, gc=False):
    """What `hold`, `dismiss` and `look_for` have in force.

    `hidden` says that the `held` thing is out of sight; `predicted` is then its likely x and y, which may lie outside
    the frame. `found` is the id that matches what is sought.
    """

    held: int | None = None
    hidden: bool = False
    dismissed: tuple[int, ...] = ()
    seeking: bool = False
    found: int | None = None
    predicted: tuple[float, float] | None = None


class Event(Struct, frozen=True):
    """Something that happened at a frame. `fixation` is the track as last seen, if the event is a track's.

    `alert` marks the events that a person should be told of.
    A node gives `run`, its name for this start, and `number`, which counts its events without gaps.
    """

    kind: EventKind
    camera: str
    seq: int
    stamp_ns: int
    fixation: Fixation | None = None
    run: str | None = None
    number: int | None = None
    zone: str | None = None
    alert: bool = False


class Crop(Struct, frozen=True, eq=False):
    """A fixation's `crop` box, cut from the full-size frame and resized to a square BGR picture."""

    id: int
    box: Box
    image: Bytes

    def to_frame(self, boxes: Array | Sequence[Sequence[float]] | Sequence[float]) -> Floats:
        """Map a detector's boxes, (x, y, width, height) in pixels of `image`, to pixels of the frame."""
        x, y, side, _ = self.box
        found = np.asarray(boxes, np.float32)
        mapped = found.reshape(-1, 4) * (side / len(self.image)) + (x, y, 0, 0)
        return mapped.astype(np.float32).reshape(found.shape if found.size else (0, 4))


class RegionTable(Struct, frozen=True, eq=False, dict=True):
    """Regions as arrays, from which `Result.regions` is made when it is read."""

    names: list[str]
    importance: Floats
    factors: Floats
    """(regions, names)."""
    boxes: Ints
    areas: Floats

    @cached_property
    def items(self) -> list[Region]:
        factors = map(dict, map(zip, repeat(self.names), self.factors.tolist()))
        boxes = map(tuple, self.boxes.tolist())
        return list(map(Region, self.importance.tolist(), factors, boxes, self.areas.tolist(), strict=True))


class ContourTable(Struct, frozen=True, eq=False, dict=True):
    """The same for contours: all their points, where each one starts, and where the last ends."""

    points: Floats
    starts: Ints

    @cached_property
    def items(self) -> list[Floats]:
        points = self.points.copy()
        return [points[start:end] for start, end in pairwise(self.starts.tolist())]


class Result(Struct, frozen=True, eq=False, kw_only=True):
    """Everything about one frame. A part that a subscriber did not ask for is empty."""

    camera: str
    seq: int
    stamp_ns: int
    width: int
    height: int
    meta: dict[str, Any] = {}
    labels: Bytes = field(default_factory=lambda: np.zeros((0, 0), np.uint8))
    regions: list[Region] = []
    path: list[Fixation] = []
    gaze: Fixation | None = None
    contours: list[Floats] = []
    steering: Steering = Steering()
    scene_change: bool = False
    events: list[Event] = []
    preview: bytes | None = None
    crops: list[Crop] = []

    def importance_map(self) -> Floats:
        """Each pixel's importance: float32, frame-sized, 0 to 1."""
        return self.paint(np.array([region.importance for region in self.regions], np.float32))

    def mask(self, fixation: Fixation) -> Bools:
        """The pixels of a fixation's regions: bool, frame-sized."""
        chosen = np.zeros(len(self.regions), bool)
        chosen[list(fixation.regions) if self.regions else []] = True
        return self.paint(chosen)

    def paint(self, values: Array) -> Array:
        """A frame-sized picture in which each pixel has its region's entry of `values`."""
        if not self.regions:
            raise ValueError("this result has no regions: subscribe to the 'regions' part")
        rows, columns = self.labels.shape
        down = (2 * np.arange(self.height) + 1) * rows // (2 * self.height)
        across = (2 * np.arange(self.width) + 1) * columns // (2 * self.width)
        painted: Array = values[self.labels].take(across, axis=1).take(down, axis=0)
        return painted


def _made_when_read(name: str) -> None:
    """Let a list of `Result` be given as a table. Most readers want only the path, and are spared making the list."""
    slot = getattr(Result, name)

    def read(result: Result) -> Any:
        value = slot.__get__(result)
        return value.items if isinstance(value, RegionTable | ContourTable) else value

    setattr(Result, name, property(read))


_made_when_read("regions")
_made_when_read("contours")
