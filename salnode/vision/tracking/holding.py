"""The held thing: a `Follower` of its box, whose sighting takes part in tracking as a target."""

import math

import numpy as np

from salnode.arrays import Array
from salnode.vision.importance.boxed import box_target
from salnode.vision.importance.objects import THING
from salnode.vision.importance.scene import Scene
from salnode.vision.importance.targets import Targets
from salnode.vision.kernels.boxes import best_overlap
from salnode.vision.nn.runtime import Network
from salnode.vision.tracking.follower import LOST_S, Anchor, Follower, View
from salnode.vision.tracking.search import Sought

SAME_BOX = 0.45
"""The IoU at which a target or a track is the boxed thing."""
ANCHOR_BOX, ANCHOR_WEIGHT, SMALL_SIDE, LARGE_SIDE = 0.35, 0.7, 10.0, 23.0
"""The IoU at which a target corrects the follower; and by how much, as its side goes from small to large."""
RIVAL, RIVAL_BOX = 0.3, 0.1
"""A track of the same kind with this share of the held one's area is a rival for a target that it overlaps so much."""


class Hold:
    """Bounds are left, top, right and bottom, in working pixels."""

    def __init__(self, id: int, bounds: Array, network: Network | None, view: View, shape: tuple[int, ...]) -> None:
        self.id, self.hidden = id, False
        left, top, right, bottom = bounds * self._scale(view, shape)
        size = complex(max(right - left, 1), max(bottom - top, 1))
        self._follower = Follower(network, view, complex(left + right, top + bottom) / 2, size)
        self._others: set[int] = set()
        """The tracks that were seen beside it, and so are something else."""
        self._tries = 0

    @property
    def predicted(self) -> tuple[float, float]:
        """Its middle, in the frame's coordinates."""
        return self._follower.centre.real - 0.5, self._follower.centre.imag - 0.5

    def step(
        self, tracks: Array, targets: Targets, scene: Scene, view: View, shift: complex, elapsed_s: float
    ) -> tuple[Targets, int]:
        """The targets, with one for the held thing if it is in view; and that one's index, or -1."""
        follower, scale = self._follower, self._scale(view, scene.segments.labels.shape)
        visible = tracks[(tracks["target"] >= 0) & (tracks["id"] != self.id)]
        strangers = [track["centre"] + 0.5 + 0.5j for track in visible if track["id"] not in self._others]
        self._tries += 1
        elsewhere = _scaled(strangers[self._tries % len(strangers)], scale) if strangers else None
        follower.predict(_scaled(shift, scale), elapsed_s)
        anchor = self._anchor(tracks, targets.table, scale)
        self.hidden = not follower.observe(view, elapsed_s, anchor, elsewhere)
        bounds = self._bounds(scale)
        if not self.hidden:
            self._others = set(visible["id"].tolist())
        index = -1 if self.hidden else best_overlap(targets.table["bounds"].copy(), bounds, SAME_BOX)
        if index >= 0 and _holds_well(bounds, targets.table[index]["point"]):
            return targets, index
        kind = THING if index < 0 else int(targets.table[index]["kinds"].argmax())
        if self.hidden or not len((own := box_target(scene, bounds, kind)).table):
            self.hidden = True
            return targets, -1
        kept = np.arange(len(targets.table)) != index
        table, members = (
            np.concatenate([targets.table[kept], own.table]),
            np.concatenate([targets.members[kept], own.members]),
        )
        return Targets(table, members), len(table) - 1

    def _bounds(self, scale: Array) -> Array:
        centre, half = self._follower.centre, self._follower.size / 2
        return np.asarray(np.array([centre - half, centre + half]).view(float) / scale)

    def _anchor(self, tracks: Array, table: Array, scale: Array) -> Anchor | None:
        """A target that looks like the held track, at about its predicted box.

        A small one's box is too coarse, and one that another of its like has walked into may be both of them.
        """
        track = tracks[tracks["held"]][0]
        index = best_overlap(table["bounds"].copy(), self._bounds(scale), ANCHOR_BOX)
        if index < 0 or self._follower.hidden_s > LOST_S or not _looks_like(track, table[index]):
            return None
        rivals = tracks[~tracks["held"] & (tracks["kind"] == track["kind"]) & (tracks["area"] > RIVAL * track["area"])]
        if best_overlap(rivals["seen_bounds"].copy(), table[index]["bounds"], RIVAL_BOX) >= 0:
            return None
        low, high = (table[index]["bounds"] * scale).view(complex)
        side = math.sqrt(table[index]["area"])
        weight = ANCHOR_WEIGHT * min((side - SMALL_SIDE) / (LARGE_SIDE - SMALL_SIDE), 1.0)
        return Anchor((low + high) / 2, high - low, weight) if weight > 0 else None

    @staticmethod
    def _scale(view: View, shape: tuple[int, ...]) -> Array:
        return np.tile(np.divide(view.size, shape[::-1]), 2)


def _looks_like(track: Array, target: Array) -> bool:
    own = Sought(track["colour"][None], track["colour"], track["appearance"])
    return bool(own.likeness(target[None])[0] > 0)


def _scaled(point: complex, scale: Array) -> complex:
    return complex(point.real * scale[0], point.imag * scale[1])


def _holds_well(bounds: Array, point: complex) -> bool:
    """Whether the point is in the middle three quarters of the bounds."""
    offset = np.array([point.real, point.imag]) + 0.5 - (bounds[:2] + bounds[2:]) / 2
    return bool((np.abs(offset) <= 0.375 * (bounds[2:] - bounds[:2])).all())
