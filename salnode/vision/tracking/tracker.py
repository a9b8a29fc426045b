"""Follow targets from frame to frame, so that each keeps its id and moves smoothly."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from salnode.arrays import Floats, Ints
from salnode.settings import Settings
from salnode.vision.importance.targets import Target
from salnode.vision.kernels.decay import decay

CONFIRM_S = 0.15
"""How long a doubtful newcomer must last before it joins the path."""
SURE, LIKELY = 2.0, 0.7
"""Log odds above the threshold at which a newcomer joins the path at once, and after `CONFIRM_S`."""
OVERTAKE = 0.4
"""Log odds by which a track must beat the one above it to take its place."""
AIM_HALF_LIFE_S = 0.15
LONGEST_STEP = 0.12
"""The share of the frame that a point may jump to get onto the best part of its object."""
REST_S = 0.4
"""A track that has stayed within its `jitter` for this long is at rest: its point stands still and its speed is 0."""


@dataclass(eq=False)
class Track:
    """In working pixels and seconds. Positions are complex numbers, x + iy."""

    id: int
    target: Target
    """As last seen."""
    centre: complex
    point: complex
    offset: complex
    """From `centre` to `point`, smoothed."""
    logit: float
    """Importance as log odds, smoothed."""
    colour: tuple[float, ...]
    area: float
    anchor: complex
    """Where its centre last came to be more than `jitter` from the anchor before."""
    anchored_s: float = 0.0
    """Its age then."""
    shown: bool = True
    velocity: complex = 0j
    pan: complex = 0j
    """The part of `velocity` that is the camera's."""
    age_s: float = 0.0
    unseen_s: float = 0.0
    visible: bool = True
    apart: bool = True
    """Whether it began away from every other track, and so is not a piece of one."""

    @classmethod
    def of(cls, target: Target, id: int) -> "Track":
        offset = target.point - target.centre
        return cls(
            id, target, target.centre, target.point, offset, target.logit, target.colour, target.area, target.centre
        )

    @property
    def importance(self) -> float:
        return 1 / (1 + math.exp(-self.logit))

    @property
    def jitter(self) -> float:
        """How far noise alone may move the centre of its regions."""
        return 0.8 + 0.03 * math.sqrt(self.area)

    @property
    def resting(self) -> bool:
        return self.age_s - self.anchored_s >= min(REST_S, self.age_s)


class Tracker:
    def __init__(self, first_id: int) -> None:
        self.tracks: list[Track] = []
        """In the order of the path."""
        self.next_id = first_id
        self._fresh = True

    def forget(self) -> None:
        self.tracks, self._fresh = [], True

    def step(self, targets: list[Target], labels: Ints, camera: Floats, elapsed_s: float, settings: Settings) -> None:
        """Take one frame's targets. `camera` is `EgoMotion.camera`."""
        self.tracks = [
            track for track in self.tracks if track.unseen_s + elapsed_s <= settings.tracking.memory_s or track.visible
        ]
        for track in self.tracks:
            _predict(track, camera, labels.shape, elapsed_s)
        pairs = _match(self.tracks, targets, max(labels.shape))
        hidden = [track for track in self.tracks if track not in pairs]
        for track in hidden:
            track.visible = False
            track.shown &= track.unseen_s <= settings.tracking.linger_s
        for track, index in pairs.items():
            target = targets[index]
            shared = any(
                other.apart and other.age_s > other.unseen_s + CONFIRM_S and _holds(target, other.centre)
                for other in hidden
            )
            _correct(track, target, shared, settings.tracking.half_life_s)
            _aim(track, labels, elapsed_s)
        known = [track.target.bounds for track in self.tracks if track.unseen_s < CONFIRM_S]
        for index in sorted(set(range(len(targets))) - set(pairs.values())):
            track = Track.of(targets[index], self.next_id)
            track.apart = not any(_overlap(track.target.bounds, bounds) > 0.3 for bounds in known)
            track.shown = self._fresh
            self.tracks.append(track)
            self.next_id += 1
        for track in self.tracks:
            needed = LIKELY if track.age_s >= CONFIRM_S else SURE if track.apart else math.inf
            # Where a miss costs more than a false alarm, lost tracks linger and new ones do not wait.
            track.shown |= track.visible and (track.target.margin > needed or settings.tracking.linger_s > 0)
        self._reorder()
        self._fresh = False

    def _reorder(self) -> None:
        """An insertion sort in which the track above has the benefit of the doubt."""
        ordered: list[Track] = []
        for track in self.tracks:
            place = len(ordered)
            for index, above in enumerate(ordered):
                if above.shown and track.logit > above.logit + OVERTAKE:
                    place = index
                    break
            ordered.insert(place, track)
        self.tracks = ordered


def _predict(track: Track, camera: Floats, shape: tuple[int, ...], elapsed_s: float) -> None:
    height, width = shape
    x, y = track.centre.real / width, track.centre.imag / height
    (ux, uy, u), (vx, vy, v) = camera.tolist()
    pan = complex((ux * x + uy * y + u) * width, (vx * x + vy * y + v) * height) / elapsed_s
    track.velocity += pan - track.pan
    track.pan = pan
    track.centre += track.velocity * elapsed_s
    track.age_s += elapsed_s
    track.unseen_s += elapsed_s


def _match(tracks: list[Track], targets: list[Target], frame_side: int) -> dict[Track, int]:
    """Pair tracks with the indices of targets, cheapest first."""
    offers = []
    for number, track in enumerate(tracks):
        # A track that is new or has been hidden may be further from where it is expected.
        doubt_s = min(track.unseen_s, 0.3) * (0.9 if track.age_s <= track.unseen_s else 0.45)
        slack = 2 + doubt_s * frame_side + 0.3 * abs(track.velocity) * track.unseen_s
        drift = track.centre - track.target.centre
        expected = [edge + shift for edge, shift in zip(track.target.bounds, (drift.real, drift.imag) * 2, strict=True)]
        # A track in plain view may also have stopped short, or have been given a false speed by a part that it gained.
        guesses = [(track.centre, expected, 0.0), (track.target.centre, [*track.target.bounds], 0.4)]
        for index, target in enumerate(targets):
            reach = slack + 0.7 * math.sqrt(max(track.area, target.area))
            for centre, bounds, doubt in guesses[: 1 + track.visible]:
                if (distance := abs(target.centre - centre) / reach) < 1.5:
                    cost = doubt + distance + _dissimilarity(track, target, bounds)
                    if cost < 1.7:
                        offers.append((cost + 0.2 * (not track.visible) + 0.2 * (not track.shown), number, index))
    pairs: dict[Track, int] = {}
    for _, number, index in sorted(offers):
        if tracks[number] not in pairs and index not in pairs.values():
            pairs[tracks[number]] = index
    return pairs


def _dissimilarity(track: Track, target: Target, expected: Sequence[float]) -> float:
    """In colour and size. An object in plain view keeps its id when it gains or sheds a part."""
    colour, size = math.dist(track.colour, target.colour) / 60, abs(math.log(target.area / track.area)) / 3
    if not (track.visible and track.shown):
        return colour + size
    within, around = _overlap(expected, target.bounds), _overlap(target.bounds, expected)
    return colour + size * (1 - 0.5 * max(within, around)) - 0.4 * (within + around)


def _correct(track: Track, target: Target, shared: bool, half_life_s: float) -> None:
    """Learn from a sighting. One `shared` with a hidden track says little of this one's own look or course."""
    elapsed_s, error = track.unseen_s, target.centre - track.centre
    resized = abs(math.log(target.area / track.area))
    if not (shared and resized > 0.1):
        # Growing or shrinking moves the centre without the object moving.
        trust = 1 / (1 + (abs(math.log(target.area / track.target.area)) / 0.25) ** 2)
        gain = max(1 - decay(elapsed_s, 0.1), elapsed_s / track.age_s)
        track.velocity += trust * gain * error / elapsed_s
        track.centre += error * max(1 - decay(elapsed_s, 0.05), min(abs(error) / 1.5, 1))
        learnt = 1 - decay(elapsed_s, 0.25)
        track.colour = tuple(old + learnt * (new - old) for old, new in zip(track.colour, target.colour, strict=True))
        track.area += learnt * (target.area - track.area)
    elif not _holds(target, track.centre):
        track.centre = target.centre
    track.logit += (1 - decay(elapsed_s, half_life_s)) * (target.logit - track.logit)
    track.target, track.unseen_s, track.visible = target, 0.0, True


def _aim(track: Track, labels: Ints, elapsed_s: float) -> None:
    """Move the track's point smoothly, as long as that keeps it on the object."""
    target = track.target

    def within(regions: list[int], point: complex) -> bool:
        row, column = round(point.imag), round(point.real)
        return 0 <= row < labels.shape[0] and 0 <= column < labels.shape[1] and labels.item(row, column) in regions

    wanted = track.centre + track.offset
    way = target.point - wanted
    if not within(target.core, wanted):
        steps = [wanted + share * way for share in (0.15, 0.3, 0.5, 0.75, 1)]
        near = [step for step in steps if abs(step - track.point) < LONGEST_STEP * max(labels.shape)]
        choices = (
            (step, regions)
            for regions, order in ((target.core, near), (target.regions, [*near[::-1], wanted, *steps]))
            for step in order
        )
        wanted = next((step for step, regions in choices if within(regions, step)), target.point)
    elif abs(way) > 0.75 and all(within(target.regions, wanted + share * way) for share in (0.1, 0.25, 0.5)):
        # A ring has many equally good points. Drifting to another across the hole would only leave the ring.
        drifted = wanted + (1 - decay(elapsed_s, AIM_HALF_LIFE_S)) * way
        wanted = drifted if within(target.regions, drifted) else wanted
    track.offset = wanted - track.centre
    if abs(track.centre - track.anchor) > track.jitter:
        track.anchor, track.anchored_s = track.centre, track.age_s
    if not (track.resting and abs(wanted - track.point) < 3 * track.jitter and within(target.core, track.point)):
        track.point = wanted


def _holds(target: Target, point: complex) -> bool:
    left, top, right, bottom = target.bounds
    return left <= point.real + 0.5 <= right and top <= point.imag + 0.5 <= bottom


def _overlap(one: Sequence[float], other: Sequence[float]) -> float:
    """The share of the first bounds that lies within the second."""
    across, down = min(one[2], other[2]) - max(one[0], other[0]), min(one[3], other[3]) - max(one[1], other[1])
    return max(across, 0) * max(down, 0) / ((one[2] - one[0]) * (one[3] - one[1]))
