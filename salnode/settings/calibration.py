"""A camera's intrinsics, and the files that hold them."""

import math
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from salnode.settings.declare import Section, checked

Side = Annotated[int, Meta(ge=1)]


class Calibration(Section, frozen=True):
    """A camera's intrinsics as ROS gives them, for pictures of `width` by `height`."""

    width: Side
    height: Side
    k: Annotated[tuple[float, ...], Meta(min_length=9, max_length=9)]
    d: tuple[float, ...] = ()
    model: Literal["plumb_bob", "rational_polynomial", "equidistant"] = "plumb_bob"

    def __post_init__(self) -> None:
        if not all(map(math.isfinite, (*self.k, *self.d))) or self.k[0] <= 0 or self.k[4] <= 0:
            raise ValueError("the camera matrix needs finite numbers and positive focal lengths")
        if len(self.d) not in ((0, 4) if self.model == "equidistant" else (0, 4, 5, 8, 12, 14)):
            raise ValueError(f"the {self.model} model does not take {len(self.d)} distortion coefficients")

    @classmethod
    def load(cls, path: str | Path) -> "Calibration":
        """Read the YAML file that ROS's camera_calibration writes."""
        try:
            saved = msgspec.yaml.decode(Path(path).read_bytes())
            values = {
                "width": saved["image_width"],
                "height": saved["image_height"],
                # YAML 1.1 reads 1e-05 as text.
                "k": [float(value) for value in saved["camera_matrix"]["data"]],
                "d": [float(value) for value in saved.get("distortion_coefficients", {"data": []})["data"]],
                "model": saved.get("distortion_model") or "plumb_bob",
            }
            return checked(values, cls)
        except KeyError as missing:
            raise ValueError(f"{path}: not a ROS calibration file: it has no {missing}") from None
        except (OSError, TypeError, ValueError, msgspec.DecodeError) as error:
            raise ValueError(f"{path}: cannot read a ROS calibration: {error}") from None
