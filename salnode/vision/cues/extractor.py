"""What is known at each pixel before there are regions: fitted models, earlier frames, and zones to ignore."""

from typing import NamedTuple

import cv2
import numpy as np

from salnode.arrays import Bytes, Floats
from salnode.settings import Settings
from salnode.vision.cues import context, context_v1, faces
from salnode.vision.cues.background import BackgroundModel
from salnode.vision.cues.context import ContextMaps
from salnode.vision.cues.depth import add_depth
from salnode.vision.cues.descriptors import HeadDescriber
from salnode.vision.cues.motion import STILL, EgoMotion, Motion, MotionEstimator
from salnode.vision.cues.planes import Planes
from salnode.vision.cues.smoothing import blend_along_flow
from salnode.vision.cues.zones import ignored_plane
from salnode.vision.image import working_size
from salnode.vision.nn.runtime import network_for
from salnode.vision.segmentation.features import to_lab
from salnode.vision.shrink import shrink

ZONE_GUIDANCE = 100.0
PERSON_GUIDANCE = 2.0
"""Times `segmentation.guidance`. People in the distance are thin, and often coloured like what is behind them."""


class Cues(NamedTuple):
    image_bgr: Bytes
    """At the working size, like the planes."""
    lab: Floats
    """(3, height, width): its L*, a* and b*."""
    guided_lab: Floats
    """The same memory, followed by the planes that regions should not straddle, in ΔE."""
    planes: Planes
    maps: ContextMaps | None
    heads: list[faces.Head]
    ego_motion: EgoMotion
    scene_change: bool


def uses_context(settings: Settings) -> bool:
    weights = settings.weights
    fitted = weights.context, weights.gaze, weights.person, weights.vehicle, weights.animal, weights.thing
    return any(fitted) or settings.contours.method == "fitted"


def needed_size(width: int, height: int, settings: Settings) -> tuple[int, int]:
    """The largest size at which a frame is looked at, and so the least at which to decode it."""
    sizes = [working_size(width, height, settings.segmentation.working_pixels)]
    if settings.weights.face:
        sizes.append(faces.search_size(width, height, settings.models))
    if uses_context(settings):
        sizes.append((min(width, context.INPUT_SIZE[0]), min(height, context.INPUT_SIZE[1])))
    return max(size[0] for size in sizes), max(size[1] for size in sizes)


class CueExtractor:
    """One camera's models and memory of pixels. Only what the settings give a use is worked out."""

    def __init__(self) -> None:
        self._motion, self._background = MotionEstimator(), BackgroundModel()
        self._describer = HeadDescriber()
        self._cells: Floats | None = None

    def configure(self, settings: Settings) -> None:
        """Take one camera's settings, or raise `ValueError` and keep the old ones."""
        weights, models, tracking = settings.weights, settings.models, settings.tracking
        shapes, needed = (context.SHAPE, context_v1.SHAPE), uses_context(settings) or tracking.enabled
        network = network_for("context", shapes, models.context) if needed else None
        self._faces = network_for("faces", (faces.SHAPE,), models.faces) if weights.face else None
        self._context = network if uses_context(settings) else None
        self.describing = network if tracking.enabled and network and network.outputs > 1 else None
        """The network that gives appearances, if there is one."""
        self._settings = settings
        self._follows_motion = tracking.enabled and bool(weights.motion or not tracking.fixed_camera)
        if not (tracking.enabled and weights.change):
            self._background = BackgroundModel()
        if not self._follows_motion:
            self._motion.forget()

    def forget_motion(self) -> None:
        self._motion.forget()

    def extract(
        self,
        frame_bgr: Bytes,
        frame_size: tuple[int, int],
        size: tuple[int, int],
        elapsed_s: float,
        depth_m: Floats | None = None,
    ) -> Cues:
        """Shrink a frame of `frame_size`, or a reduced copy of it, to the working `size`, and work out its planes."""
        settings, weights, tracking = self._settings, self._settings.weights, self._settings.tracking
        planes, heads = Planes(ignored=ignored_plane(settings.camera, size)), []
        if self._faces:
            frame_bgr = resized(frame_bgr, faces.search_size(*frame_size, settings.models))
            heads = faces.find_heads(self._faces, frame_bgr, size[0])
            if self.describing:
                heads = self._describer.step(self.describing, frame_bgr, heads, frame_bgr.shape[1] / size[0], elapsed_s)
            planes.face = faces.paint_heads(heads, size[::-1])
        maps = None
        if self._context:
            squeezed = resized(frame_bgr, context.INPUT_SIZE)
            model = context if self._context.shape == context.SHAPE else context_v1
            maps = model.predict_context(self._context, squeezed)
            if all(size[axis] <= context.INPUT_SIZE[axis] <= frame_size[axis] for axis in range(2)):
                frame_bgr = squeezed  # it has all the detail that is needed, and is far quicker to read
        image_bgr = shrink(frame_bgr, size, skip_rows=True)
        motion = self._motion.step(image_bgr, elapsed_s, tracking.half_life_s) if self._follows_motion else Motion()
        if maps:
            if motion.flow is not None and motion.kept is not None and self._cells is not None:
                blend_along_flow(maps.cells, self._cells, motion.flow, motion.kept)
            context.add_planes(planes, maps.cells, size)
        self._cells = maps.cells if maps else None
        if self._follows_motion and weights.motion:
            planes.motion = np.asarray(cv2.resize(motion.factor, size), np.float32)
        ego_motion = STILL._replace(cut=motion.ego.cut) if tracking.fixed_camera else motion.ego
        scene_change = motion.ego.cut or motion.ego.relit
        if tracking.enabled and weights.change:
            planes.change, scene_change = self._background.step(image_bgr, planes, elapsed_s, tracking.absorb_s)
            ego_motion = ego_motion._replace(cut=scene_change) if tracking.fixed_camera else ego_motion
        if depth_m is not None:
            add_depth(planes, depth_m)
        guided = self._guided_lab(image_bgr, planes)
        return Cues(image_bgr, guided[:3], guided, planes, maps, heads, ego_motion, scene_change)

    def _guided_lab(self, image_bgr: Bytes, planes: Planes) -> Floats:
        strength = self._settings.segmentation.guidance
        weighted = [(plane, strength) for plane in (planes.context, planes.objectness, planes.change, planes.face)]
        weighted += [(planes.person, PERSON_GUIDANCE * strength), (planes.ignored, ZONE_GUIDANCE)]
        guides = [(plane, weight) for plane, weight in weighted if plane is not None and weight]
        stack = to_lab(image_bgr, len(guides))
        for (plane, weight), room in zip(guides, stack[3:], strict=True):
            np.multiply(plane, weight, out=room)
        return stack


def resized(image_bgr: Bytes, size: tuple[int, int]) -> Bytes:
    """By area where it shrinks, and bilinearly where it grows."""
    within = min(size[0], image_bgr.shape[1]), min(size[1], len(image_bgr))
    small = shrink(image_bgr, within, skip_rows=True)
    return small if within == size else np.asarray(cv2.resize(small, size), np.uint8)
