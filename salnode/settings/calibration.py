"""A camera's intrinsics."""

import math
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta
from msgspec.structs import force_setattr

from salnode.settings.calibration_files import read_calibration
from salnode.settings.declare import Section, checked

Side = Annotated[int, Meta(ge=1)]


class Calibration(Section, frozen=True):
    """A camera's intrinsics as ROS gives them, for pictures of `width` by `height`.

    As drivers use them, an empty `model` means `plumb_bob`, and `fisheye` means `equidistant`.
    """

    width: Side
    height: Side
    k: Annotated[tuple[float, ...], Meta(min_length=9, max_length=9)]
    d: tuple[float, ...] = ()
    model: Literal["plumb_bob", "rational_polynomial", "equidistant", "fisheye", ""] = "plumb_bob"

    def __post_init__(self) -> None:
        if not all(map(math.isfinite, (*self.k, *self.d))) or self.k[0] <= 0 or self.k[4] <= 0:
            raise ValueError("the camera matrix needs finite numbers and positive focal lengths")
        force_setattr(self, "model", {"": "plumb_bob", "fisheye": "equidistant"}.get(self.model, self.model))
        if self.model == "equidistant" and len(self.d) > 4 and not any(self.d[4:]):
            force_setattr(self, "d", self.d[:4])
        if any(self.d) and len(self.d) not in ((4,) if self.model == "equidistant" else (4, 5, 8, 12, 14)):
            raise ValueError(f"the {self.model} model does not take {len(self.d)} distortion coefficients")

    @classmethod
    def load(cls, path: str | Path) -> Calibration:
        """Read a calibration file of ROS, OpenCV or Kalibr. `FILE#cam1` chooses among Kalibr's cameras."""
        try:
            return checked(read_calibration(Path(path)), cls)
        except (OSError, ValueError) as error:
            raise ValueError(f"{path}: cannot read a calibration: {getattr(error, 'strerror', error)}") from None
