"""Visual attention for live cameras: frames in; focus paths, region masks and contours out.

Names load on first use, so that a subscriber never pays for numba or OpenCV.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from salnode.client import Control as Control
    from salnode.client import FramePublisher as FramePublisher
    from salnode.client import Subscriber as Subscriber
    from salnode.crops import cut_crops as cut_crops
    from salnode.drawing.overlay import draw as draw
    from salnode.drawing.sheet import Hierarchy as Hierarchy
    from salnode.result import Crop as Crop
    from salnode.result import Event as Event
    from salnode.result import Fixation as Fixation
    from salnode.result import Region as Region
    from salnode.result import Result as Result
    from salnode.result import Steering as Steering
    from salnode.settings import Calibration as Calibration
    from salnode.settings import Settings as Settings
    from salnode.vision.methods import orientation_energy as orientation_energy
    from salnode.vision.pipeline import Pipeline as Pipeline
    from salnode.vision.pipeline import analyze as analyze
    from salnode.vision.warmup import warm_up as warm_up

_MODULES = {
    "Calibration": "settings",
    "Control": "client",
    "Crop": "result",
    "Event": "result",
    "Fixation": "result",
    "FramePublisher": "client",
    "Hierarchy": "drawing.sheet",
    "Pipeline": "vision.pipeline",
    "Region": "result",
    "Result": "result",
    "Settings": "settings",
    "Steering": "result",
    "Subscriber": "client",
    "analyze": "vision.pipeline",
    "cut_crops": "crops",
    "draw": "drawing.overlay",
    "orientation_energy": "vision.methods",
    "warm_up": "vision.warmup",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'salnode' has no attribute {name!r}")
    globals()[name] = found = getattr(import_module(f"salnode.{_MODULES[name]}"), name)
    return found


def __dir__() -> list[str]:
    return __all__
