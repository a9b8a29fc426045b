"""Settings that belong to one camera: its optics and the parts of its view to ignore."""

from typing import Annotated

from msgspec import Meta

from salnode.settings.calibration import Calibration
from salnode.settings.declare import Section, about

Share = Annotated[float, Meta(ge=0, le=1)]
Zone = tuple[Share, Share, Share, Share]


class Camera(Section, frozen=True):
    calibration: Annotated[Calibration | None, about("A ROS calibration file's path, or its values.")] = None
    fov_deg: Annotated[
        float, about("Horizontal field of view, used without a calibration; 0 is unknown.", 0, 179, "°")
    ] = 0.0
    ignore: Annotated[tuple[Zone, ...], about("Zones to ignore: [x, y, width, height] as shares of the frame.")] = ()
