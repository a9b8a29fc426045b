"""What is known at each pixel before there are regions: fitted models, earlier frames, and zones to ignore."""

import math
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from salnode.arrays import Bytes, Floats
from salnode.settings import Settings
from salnode.settings.camera import Zone
from salnode.vision.cues import context, faces
from salnode.vision.cues.background import BackgroundModel
from salnode.vision.cues.motion import HEIGHT, STILL, WIDTH, EgoMotion, MotionEstimator
from salnode.vision.image import working_size
from salnode.vision.nn.format import CONTEXT_SIZE
from salnode.vision.nn.runtime import network_for
from salnode.vision.segmentation.features import to_lab
from salnode.vision.shrink import shrink

GUIDES = ("context", "change", "face")
"""The factors that regions should not straddle."""
ZONE_GUIDANCE = 100.0


class Cues(NamedTuple):
    image_bgr: Bytes
    """At the working size, like the planes."""
    lab: Floats
    """L*, a* and b*, and then the guides to segmentation."""
    planes: dict[str, Floats]
    heads: list[faces.Head]
    ego_motion: EgoMotion
    scene_change: bool


class CueExtractor:
    """One camera's models and memory of pixels. Only what the settings give a use is worked out."""

    def __init__(self) -> None:
        self._motion, self._background = MotionEstimator(), BackgroundModel()

    def configure(self, settings: Settings, zones: tuple[Zone, ...]) -> None:
        """Take new settings, or raise `ValueError` and keep the old ones."""
        weights, models = settings.weights, settings.models
        needs_context = weights.context or settings.contours.method == "fitted"
        self._context, self._faces = (
            network_for("context", context.SHAPE, models.context) if needs_context else None,
            network_for("faces", faces.SHAPE, models.faces) if weights.face else None,
        )
        self._settings, self._zones = settings, zones
        if not (settings.tracking.enabled and weights.change):
            self._background = BackgroundModel()
        elif not weights.motion:
            self._motion.forget()

    def forget_motion(self) -> None:
        self._motion.forget()

    def extract(self, frame_bgr: Bytes, size: tuple[int, int], elapsed_s: float) -> Cues:
        """Shrink a frame to the working `size`, and work out its planes."""
        settings, weights = self._settings, self._settings.weights
        planes: dict[str, Floats] = {}
        found: list[faces.Head] = []
        if self._faces:
            height, width = frame_bgr.shape[:2]
            frame_bgr = shrink(frame_bgr, working_size(width, height, settings.models.face_pixels), skip_rows=True)
            found = faces.find_heads(self._faces, frame_bgr, size[0])
            planes["face"] = faces.paint_heads(found, size[::-1])
        image_bgr = shrink(frame_bgr, size, skip_rows=True)
        ego_motion = (
            self._add_context_and_motion(image_bgr, planes, elapsed_s)
            if self._context or settings.tracking.enabled
            else STILL
        )
        if self._zones:
            planes["ignored"] = _zone_plane(self._zones, *size)
        scene_change = ego_motion.cut or ego_motion.relit
        if settings.tracking.enabled and weights.change:
            memory = planes, elapsed_s, settings.tracking.absorb_s
            planes["change"], scene_change = self._background.step(image_bgr, *memory)
            ego_motion = STILL._replace(cut=scene_change)
        strength = settings.segmentation.guidance
        guides = {name: strength for name in GUIDES if strength and name in planes and getattr(weights, name)}
        if self._zones:
            guides["ignored"] = ZONE_GUIDANCE
        lab = to_lab(image_bgr, len(guides))
        for place, (name, weight) in enumerate(guides.items(), start=3):
            np.multiply(planes[name], weight, out=lab[place])
        return Cues(image_bgr, lab, planes, found, ego_motion, scene_change)

    def _add_context_and_motion(self, image_bgr: Bytes, planes: dict[str, Floats], elapsed_s: float) -> EgoMotion:
        """Add the planes of context and motion, which are found on one small grid."""
        tracking, weights = self._settings.tracking, self._settings.weights
        thumbnail = np.asarray(cv2.resize(image_bgr, CONTEXT_SIZE), np.uint8)
        maps = (
            context.predict_context(self._context, thumbnail)
            if self._context
            else np.zeros((4, HEIGHT, WIDTH), np.float32)
        )
        ego_motion, wanted = STILL, set(context.MAPS if self._context else ())
        if tracking.enabled and (weights.motion or not weights.change):  # a fixed camera has no motion to follow
            ego_motion = self._motion.step(thumbnail, maps, elapsed_s, tracking.half_life_s)
            wanted |= {"motion"} if weights.motion else set()
        for name, plane in zip((*context.MAPS, "motion"), maps, strict=False):
            if name in wanted:
                planes[name] = np.asarray(cv2.resize(plane, image_bgr.shape[1::-1]), np.float32)
        return ego_motion


@lru_cache(maxsize=256)
def _zone_plane(zones: tuple[Zone, ...], width: int, height: int) -> Floats:
    """1 at every working pixel that a zone touches."""
    plane = np.zeros((height, width), np.float32)
    for x, y, across, down in zones:
        plane[int(y * height) : math.ceil((y + down) * height), int(x * width) : math.ceil((x + across) * width)] = 1
    return plane
