"""Visual attention for live cameras: frames in; focus paths, region masks and contours out.

Names load on first use, so that a subscriber never pays for numba or OpenCV.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from salnode.client import FramePublisher as FramePublisher
    from salnode.client import Subscriber as Subscriber
    from salnode.crops import cut_crops as cut_crops
    from salnode.methods import Hierarchy as Hierarchy
    from salnode.methods import orientation_energy as orientation_energy
    from salnode.overlay import draw as draw
    from salnode.pipeline import Pipeline as Pipeline
    from salnode.pipeline import analyze as analyze
    from salnode.result import Crop as Crop
    from salnode.result import Event as Event
    from salnode.result import Fixation as Fixation
    from salnode.result import Region as Region
    from salnode.result import Result as Result
    from salnode.settings import Calibration as Calibration
    from salnode.settings import Settings as Settings
    from salnode.warming import warm_up as warm_up

_HOMES = {
    "Calibration": "settings",
    "Crop": "result",
    "Event": "result",
    "Fixation": "result",
    "FramePublisher": "client",
    "Hierarchy": "methods",
    "Pipeline": "pipeline",
    "Region": "result",
    "Result": "result",
    "Settings": "settings",
    "Subscriber": "client",
    "analyze": "pipeline",
    "cut_crops": "crops",
    "draw": "overlay",
    "orientation_energy": "methods",
    "warm_up": "warming",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'salnode' has no attribute {name!r}")
    return getattr(import_module(f"salnode.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
