"""What is known at each pixel before there are regions: fitted models, earlier frames, and zones to ignore."""

import math
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from salnode.arrays import Bytes, Floats
from salnode.image import working_size
from salnode.importance import context, heads
from salnode.importance.network import network_for
from salnode.importance.plan import CONTEXT_SIZE
from salnode.segmentation.features import to_lab
from salnode.settings import Settings
from salnode.settings.camera import Zone
from salnode.shrink import shrink
from salnode.temporal.background import Background
from salnode.temporal.motion import HEIGHT, STILL, WIDTH, Motion, Step

GUIDES = ("context", "change", "face")
"""The factors that regions should not straddle."""
ZONE_GUIDANCE = 100.0


class Cues(NamedTuple):
    image_bgr: Bytes
    """At the working size, like the planes."""
    lab: Floats
    """L*, a* and b*, and then the guides to segmentation."""
    planes: dict[str, Floats]
    heads: list[heads.Head]
    step: Step
    scene_change: bool


class Senses:
    """One camera's models and memory of pixels. Only what the settings give a use is worked out."""

    def __init__(self) -> None:
        self._motion, self._background = Motion(), Background()

    def configure(self, settings: Settings, zones: tuple[Zone, ...]) -> None:
        """Take new settings, or raise `ValueError` and keep the old ones."""
        weights, models = settings.weights, settings.models
        needs_context = weights.context or settings.contours.method == "fitted"
        self._context, self._faces = (
            network_for("context", context.SHAPE, models.context) if needs_context else None,
            network_for("faces", heads.SHAPE, models.faces) if weights.face else None,
        )
        self._settings, self._zones = settings, zones
        if not (settings.tracking.enabled and weights.change):
            self._background = Background()
        elif not weights.motion:
            self._motion.forget()

    def forget_motion(self) -> None:
        self._motion.forget()

    def sense(self, frame_bgr: Bytes, size: tuple[int, int], elapsed_s: float) -> Cues:
        """Shrink a frame to the working `size`, and work out its planes."""
        settings, weights = self._settings, self._settings.weights
        planes: dict[str, Floats] = {}
        found: list[heads.Head] = []
        if self._faces:
            height, width = frame_bgr.shape[:2]
            frame_bgr = shrink(frame_bgr, working_size(width, height, settings.models.face_pixels), sparing=True)
            found = heads.find_heads(self._faces, frame_bgr, size[0])
            planes["face"] = heads.paint_heads(found, size[::-1])
        image_bgr = shrink(frame_bgr, size, sparing=True)
        step = self._see(image_bgr, planes, elapsed_s) if self._context or settings.tracking.enabled else STILL
        if self._zones:
            planes["ignored"] = _zone_plane(self._zones, *size)
        scene_change = step.cut or step.relit
        if settings.tracking.enabled and weights.change:
            memory = planes, elapsed_s, settings.tracking.absorb_s
            planes["change"], scene_change = self._background.step(image_bgr, *memory)
            step = STILL._replace(cut=scene_change)
        strength = settings.segmentation.guidance
        guides = {name: strength for name in GUIDES if strength and name in planes and getattr(weights, name)}
        if self._zones:
            guides["ignored"] = ZONE_GUIDANCE
        lab = to_lab(image_bgr, len(guides))
        for place, (name, weight) in enumerate(guides.items(), start=3):
            np.multiply(planes[name], weight, out=lab[place])
        return Cues(image_bgr, lab, planes, found, step, scene_change)

    def _see(self, image_bgr: Bytes, planes: dict[str, Floats], elapsed_s: float) -> Step:
        """Add the planes of context and motion, which are found on one small grid."""
        tracking, weights = self._settings.tracking, self._settings.weights
        glimpse = np.asarray(cv2.resize(image_bgr, CONTEXT_SIZE), np.uint8)
        maps = (
            context.see_context(self._context, glimpse) if self._context else np.zeros((4, HEIGHT, WIDTH), np.float32)
        )
        step, wanted = STILL, set(context.MAPS if self._context else ())
        if tracking.enabled and (weights.motion or not weights.change):  # a fixed camera has no motion to follow
            step = self._motion.step(glimpse, maps, elapsed_s, tracking.half_life_s)
            wanted |= {"motion"} if weights.motion else set()
        for name, plane in zip((*context.MAPS, "motion"), maps, strict=False):
            if name in wanted:
                planes[name] = np.asarray(cv2.resize(plane, image_bgr.shape[1::-1]), np.float32)
        return step


@lru_cache(maxsize=256)
def _zone_plane(zones: tuple[Zone, ...], width: int, height: int) -> Floats:
    """1 at every working pixel that a zone touches."""
    plane = np.zeros((height, width), np.float32)
    for x, y, across, down in zones:
        plane[int(y * height) : math.ceil((y + down) * height), int(x * width) : math.ceil((x + across) * width)] = 1
    return plane
