"""Settings that belong to one camera: its optics, its zones, and whatever else it does not share with the others."""

from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, UnsetType, field

from salnode.kinds import Kind
from salnode.settings.calibration import Calibration
from salnode.settings.declare import Section, about

MAX_ZONES, MAX_CORNERS = 256, 256
Share = Annotated[float, Meta(ge=0, le=1)]
Rectangle = tuple[Share, Share, Share, Share]
ZoneName = Annotated[str, Meta(min_length=1, max_length=100)]
Changes = dict[str, Any] | UnsetType


class Zone(Section, frozen=True):
    """A polygon, in shares of the frame. One to alert on does so for `kinds`, or any, that stay for `min_inside_s`."""

    points: Annotated[tuple[tuple[Share, Share], ...], Meta(min_length=3, max_length=MAX_CORNERS)]
    action: Literal["alert", "ignore"] = "alert"
    kinds: tuple[Kind, ...] = ()
    min_inside_s: Annotated[float, Meta(ge=0, le=86_400)] = 0.0


class Camera(Section, frozen=True):
    calibration: Annotated[Calibration | None, about("A calibration file's path, or its values.")] = None
    fov_deg: Annotated[
        float, about("Horizontal field of view, used without a calibration; 0 is unknown.", 0, 179, "°")
    ] = 0.0
    ignore: Annotated[
        tuple[Rectangle, ...], about("Rectangles to ignore: [x, y, width, height] as shares of the frame.")
    ] = ()
    zones: Annotated[
        dict[ZoneName, Zone], Meta(max_length=MAX_ZONES), about("Named polygons, to ignore or to alert on.")
    ] = field(default_factory=dict)


class OwnSettings(Camera, frozen=True):
    """One camera's table. Its own `preset` starts afresh, and each section holds changes."""

    preset: str | UnsetType = UNSET
    segmentation: Changes = UNSET
    weights: Changes = UNSET
    ranking: Changes = UNSET
    contours: Changes = UNSET
    tracking: Changes = UNSET
    gaze: Changes = UNSET
    events: Changes = UNSET
    crops: Changes = UNSET
    models: Changes = UNSET


OVERRIDES = OwnSettings.__struct_fields__[len(Camera.__struct_fields__) :]
