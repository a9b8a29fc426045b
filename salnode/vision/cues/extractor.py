"""What is known at each pixel before there are regions: fitted models, earlier frames, depth, and zones to ignore."""

import math
from collections import deque
from typing import NamedTuple

import cv2
import numpy as np

from salnode.arrays import Bytes, Floats
from salnode.settings import Settings
from salnode.vision.cues import change, context, context_v1, faces, kinds
from salnode.vision.cues.background import BackgroundModel, Change, Occupancy
from salnode.vision.cues.context import ContextMaps, ContextStream
from salnode.vision.cues.depth import add_depth
from salnode.vision.cues.descriptors import HeadDescriber
from salnode.vision.cues.motion import STILL, EgoMotion, Motion, MotionEstimator
from salnode.vision.cues.planes import CENTRES, CONTEXT, NO_PLANES, PERSON, Planes
from salnode.vision.cues.smoothing import blend_along_flow
from salnode.vision.cues.stillness import Stillness
from salnode.vision.cues.zones import ignored_plane
from salnode.vision.image import working_size
from salnode.vision.kernels import f32, kernel
from salnode.vision.nn.runtime import Network, network_for
from salnode.vision.segmentation.features import to_lab
from salnode.vision.shrink import shrink

ZONE_GUIDANCE, BODY_GUIDANCE = 100.0, 200.0
PERSON_GUIDANCE, CHANGE_GUIDANCE = 2.0, 2.0
"""Times `segmentation.guidance`. People in the distance are thin, and often coloured like what is behind them."""
REFRESH_S = 1.0
"""An analysis stands for no longer than this, however little changes."""
CARRY_S, MOST_CARRIED, FAST_CAMERA_S = 0.07, 2, 0.05
"""Frames this soon after the networks ran, up to so many, take their results, carried along the flow; but only if
frames come at least as often as the last."""
RECENT_GAPS = 4
"""How often they come is the shortest of so many gaps. Otherwise a busy node that drops one would have more to do for
the next, and so drop more."""
ALONE_S = 1.5
"""A frame this long after the last has no past to be blended with, and is treated as a still."""
CLOSER = 4
"""A fixed camera's small tracks are looked at in up to this many times the working size."""


class Shrunk(NamedTuple):
    """A frame, shrunk, and whether it shows anything new."""

    frame_bgr: Bytes
    frame_size: tuple[int, int]
    image_bgr: Bytes
    """At the working size."""
    change: Change | None
    """`None` unless it was compared with a background."""
    is_new: bool


class Followed(NamedTuple):
    """How a new frame follows on from the last."""

    motion: Motion
    ego_motion: EgoMotion
    scene_change: bool
    carried: bool
    """As in `Planes`."""


class Cues(NamedTuple):
    image_bgr: Bytes
    """At the working size, like the planes."""
    guided_lab: Floats
    """(3 + guides, height, width): its L*, a* and b*, then the planes that regions should not straddle, in ΔE."""
    planes: Planes
    maps: ContextMaps | None
    heads: list[faces.Head]

    @property
    def lab(self) -> Floats:
        return self.guided_lab[:3]


def uses_context(settings: Settings) -> bool:
    weights = settings.weights
    fitted = weights.context, weights.gaze, weights.person, weights.vehicle, weights.animal, weights.thing
    return any(fitted) or settings.contours.method == "fitted"


def uses_background(settings: Settings) -> bool:
    return settings.tracking.enabled and bool(settings.weights.change)


def needed_size(width: int, height: int, settings: Settings) -> tuple[int, int]:
    """The largest size at which a frame is looked at, and so the least at which to decode it."""
    sizes = [working_size(width, height, settings.segmentation.working_pixels)]
    if settings.weights.face:
        sizes.append(faces.search_size(width, height, settings.models))
    if uses_context(settings):
        sizes.append((min(width, context.INPUT_SIZE[0]), min(height, context.INPUT_SIZE[1])))
    if uses_background(settings):
        sizes.append((min(width, CLOSER * sizes[0][0]), min(height, CLOSER * sizes[0][1])))
    return max(size[0] for size in sizes), max(size[1] for size in sizes)


class CueExtractor:
    """One camera's models and memory of pixels. Only what the settings give a use is worked out."""

    def __init__(self) -> None:
        self._motion, self._background, self._stillness = MotionEstimator(), BackgroundModel(), Stillness()
        self._describer = HeadDescriber()
        self._maps: ContextMaps | None = None
        self._stream: ContextStream | None = None
        self._chosen: tuple[object, ...] = ()
        self._heads: list[faces.Head] = []
        self._fitted: Floats | None = None
        self._gaps_s: deque[float] = deque(maxlen=RECENT_GAPS)
        self._carried_s = 0.0
        """How long before the last frame the networks ran."""
        self._uncompared_s, self._unanalysed_s, self._was_quiet = 0.0, 0.0, False
        self._stale, self._had_depth = True, False
        self._has_time = True
        """False if the networks ran on this frame, and will not on the next."""

    def configure(self, settings: Settings) -> None:
        """Take one camera's settings, or raise `ValueError` and keep the old ones."""
        weights, models, tracking = settings.weights, settings.models, settings.tracking
        shapes, needed = (context.SHAPE, context_v1.SHAPE), uses_context(settings) or tracking.enabled
        network = network_for("context", shapes, models.context) if needed else None
        compares = network_for("change", (change.SHAPE,), models.change) if uses_background(settings) else None
        finds = network_for("faces", (faces.SHAPE,), models.faces) if weights.face else None
        has_kinds = uses_context(settings) and network and network.shape == context.SHAPE
        named = has_kinds and settings.ranking.unit == "objects" and settings.ranking.closer_looks
        self._kinds = network_for("kinds", (kinds.SHAPE,), models.kinds) if named else None
        if (chosen := (settings, network, compares, finds)) != self._chosen:
            self._chosen, self._stale, self._stream = chosen, True, None
        self._context, self._change, self._faces = network if uses_context(settings) else None, compares, finds
        self.describing = network if tracking.enabled and network and network.outputs > 1 else None
        """The network that gives appearances for a part of a frame, if there is one."""
        self._settings = settings
        self._follows_motion = tracking.enabled and bool(weights.motion or not tracking.fixed_camera)
        if not compares:
            self._background = BackgroundModel()
        if not self._follows_motion:
            self._motion.forget()

    @property
    def naming(self) -> Network | None:
        """The kinds network, if it is in use and this frame has time for it."""
        return self._kinds if self._has_time else None

    def renew(self) -> None:
        """Count the next frame as new, whatever it shows."""
        self._stale = True

    def forget_motion(self) -> None:
        self._motion.forget()
        self._stale = True

    def shrink(
        self,
        frame_bgr: Bytes,
        frame_size: tuple[int, int],
        size: tuple[int, int],
        occupancy: Occupancy,
        elapsed_s: float,
    ) -> Shrunk:
        """Shrink a frame of `frame_size`, or a reduced copy of it, to the working `size`, and see if it is new."""
        settings, image_bgr, found = self._settings, shrink(frame_bgr, size, skip_rows=True), None
        self._has_time = True
        self._uncompared_s += elapsed_s
        self._unanalysed_s += elapsed_s
        due = self._stale or self._had_depth or self._unanalysed_s >= REFRESH_S or len(occupancy.at_rest) > 0
        is_new = not (settings.tracking.enabled and self._stillness.step(image_bgr, elapsed_s)) or due
        if self._change and is_new:
            ignored, absorb_s = ignored_plane(settings.camera, size), settings.tracking.absorb_s
            found = self._background.step(self._change, image_bgr, ignored, occupancy, self._uncompared_s, absorb_s)
            is_new = due or found.ego.cut or self._follows_motion or not (found.quiet and self._was_quiet)
            self._uncompared_s, self._was_quiet = 0.0, found.quiet
        return Shrunk(frame_bgr, frame_size, image_bgr, found, is_new)

    def follow(self, shrunk: Shrunk) -> Followed:
        """Measure the motion of a frame that is new, and run the networks on it or carry their last results over."""
        tracking = self._settings.tracking
        image_bgr, found, size = shrunk.image_bgr, shrunk.change, shrunk.image_bgr.shape[1::-1]
        elapsed_s, stale, self._unanalysed_s, self._stale = self._unanalysed_s, self._stale, 0.0, False
        motion = self._motion.step(image_bgr, elapsed_s, tracking.half_life_s) if self._follows_motion else Motion()
        follows_on = not stale and (not motion.sudden if self._follows_motion else bool(found and not found.ego.cut))
        self._gaps_s.append(math.inf if stale else elapsed_s)
        if (
            follows_on
            and min(self._gaps_s) <= FAST_CAMERA_S
            and self._carried_s + elapsed_s <= min(CARRY_S, (MOST_CARRIED + 0.5) * elapsed_s)
        ):
            self._carry(motion, size)
            self._carried_s += elapsed_s
        else:
            self._run_networks(shrunk, motion, elapsed_s, follows_on)
            self._carried_s = 0.0
        self._has_time = bool(self._carried_s) or elapsed_s > FAST_CAMERA_S or stale
        ego_motion, scene_change = motion.ego, found.ego.cut if found else motion.ego.cut or motion.ego.relit
        if tracking.fixed_camera:
            ego_motion = found.ego if found else STILL._replace(cut=motion.ego.cut)
        return Followed(motion, ego_motion, scene_change, self._carried_s > 0 and not found)

    def extract(self, shrunk: Shrunk, followed: Followed, depth_m: Floats | None = None, depth_width: int = 0) -> Cues:
        """The planes of the frame that was last `followed`. `depth_m` is at the working size, and came this wide."""
        image_bgr, found, size = shrunk.image_bgr, shrunk.change, shrunk.image_bgr.shape[1::-1]
        if self._maps and self._fitted is None:
            self._fitted = context.as_planes(self._maps.cells, *size)
        planes = Planes(self._fitted, ignored=ignored_plane(self._settings.camera, size), carried=followed.carried)
        self._had_depth = depth_m is not None
        if self._faces:
            planes.face = faces.paint_heads(self._heads, size[::-1])
        if self._follows_motion and self._settings.weights.motion:
            planes.motion = followed.motion.factor
        if found:
            planes.change, planes.compared = found.arrived, (found.image, found.background)
        if depth_m is not None:
            add_depth(planes, depth_m, depth_width)
        return Cues(image_bgr, self._guided_lab(image_bgr, planes), planes, self._maps, self._heads)

    def _run_networks(self, shrunk: Shrunk, motion: Motion, elapsed_s: float, follows_on: bool) -> None:
        frames, elapsed_s = round(1 + self._carried_s / (elapsed_s or 1)), self._carried_s + elapsed_s
        size, before = shrunk.image_bgr.shape[1::-1], self._maps
        self._maps, self._heads, self._fitted = None, [], None
        if self._faces:
            searched = resized(shrunk.frame_bgr, faces.search_size(*shrunk.frame_size, self._settings.models))
            candidates = faces.find_heads(self._faces, searched, size[0])
            self._heads = faces.confirmed(self._faces, shrunk.frame_bgr, candidates, size[0])
            if self.describing:
                scale = searched.shape[1] / size[0]
                self._heads = self._describer.step(self.describing, searched, self._heads, scale, elapsed_s)
        if self._context:
            squeezed = resized(shrunk.frame_bgr, context.INPUT_SIZE)
            if self._context.shape != context.SHAPE:
                maps = context_v1.predict_context(self._context, squeezed)
            elif before is None or (elapsed_s > ALONE_S and not self._change):
                maps, self._stream = context.predict_both_ways(self._context, squeezed), None
            else:
                self._stream = self._stream or ContextStream(self._context)
                maps = self._stream.step(squeezed, elapsed_s if follows_on else math.inf)
            if motion.flow is not None and motion.kept is not None and before:
                cells = blend_along_flow(maps.cells, before.cells, motion.flow, motion.kept, frames)
                maps = ContextMaps(cells, maps.appearance)
            self._maps = maps

    def _carry(self, motion: Motion, size: tuple[int, int]) -> None:
        """Move the networks' last results along the flow. Without one, they stay where they are."""
        if motion.flow is None or motion.kept is None:
            return
        self._heads = faces.carried(self._heads, motion.flow, size)
        if before := self._maps:
            cells = blend_along_flow(before.cells, before.cells, motion.flow, motion.kept, 0)
            self._maps, self._fitted = ContextMaps(cells, before.appearance), None

    def _guided_lab(self, image_bgr: Bytes, planes: Planes) -> Floats:
        strength = float(self._settings.segmentation.guidance)
        others = (
            (planes.face, strength),
            (planes.change, CHANGE_GUIDANCE * strength),
            (planes.ignored, ZONE_GUIDANCE),
            (planes.body_shades, BODY_GUIDANCE),
        )
        guides = [(plane, weight) for plane, weight in others if plane is not None and weight]
        fitted = NO_PLANES if planes.fitted is None or not strength else planes.fitted
        stack = _with_fitted_guides(image_bgr, fitted, strength, planes.change is None, len(guides))
        for index, (plane, weight) in enumerate(guides, start=len(stack) - len(guides)):
            _set_guide(stack, index, plane, weight)
        return stack


@kernel
def _with_fitted_guides(image_bgr: Bytes, fitted: Floats, strength: float, salient: bool, spare: int) -> Floats:
    """L*a*b*; then as guides `CENTRES` and, if what is `salient` counts, two more; then room for others."""
    guides = ((CENTRES, strength), (CONTEXT, strength), (PERSON, PERSON_GUIDANCE * strength))
    count = 0 if not len(fitted) else len(guides) if salient else 1
    stack = to_lab(image_bgr, count + spare)
    for index in range(count):
        _set_guide(stack, 3 + index, fitted[guides[index][0]], guides[index][1])
    return stack


@kernel
def _set_guide(stack: Floats, index: int, plane: Floats, weight: float) -> None:
    guide, values = stack[index].reshape(-1), plane.reshape(-1)
    for pixel in range(len(values)):
        guide[pixel] = f32(weight) * values[pixel]


def resized(image_bgr: Bytes, size: tuple[int, int]) -> Bytes:
    """By area where it shrinks, and bilinearly where it grows."""
    within = min(size[0], image_bgr.shape[1]), min(size[1], len(image_bgr))
    small = shrink(image_bgr, within, skip_rows=True)
    return small if within == size else np.asarray(cv2.resize(small, size), np.uint8)
