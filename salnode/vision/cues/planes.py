"""What may be known at each working pixel."""

from dataclasses import dataclass

import numpy as np

from salnode.arrays import Floats, Ints

CONTEXT, OBJECTNESS, GAZE, PERSON, OUTLINE, CENTRES = range(6)
"""The planes of `Planes.fitted`: the chances of being on a salient object and on any; how much people look there; the
chances of being on a person and on an object's outline; and, of any size, how far along a diagonal the centre of its
object is. That is 0 off objects, and neighbours differ in it."""
NO_PLANE, NO_PLANES = np.zeros((0, 0), np.float32), np.zeros((0, 0, 0), np.float32)
"""What a kernel is given in place of `None`."""


@dataclass(slots=True)
class Planes:
    """Each is (height, width), and from 0 to 1 unless it says otherwise; or `None` if the settings give it no use."""

    fitted: Floats | None = None
    """(6, height, width): the context network's maps."""
    motion: Floats | None = None
    """On a grid of its own."""
    change: Floats | None = None
    compared: tuple[Floats, Floats] | None = None
    """The frame and the background that `change` is from, as (planes, height, width) levels."""
    face: Floats | None = None
    nearness: Floats | None = None
    bodies: Ints | None = None
    """The convex bodies in the depth picture, numbered from 1."""
    body_shades: Floats | None = None
    """A level for each of those, which tells it from its neighbours."""
    ignored: Floats | None = None
    """1 in a zone to ignore."""
    carried: bool = False
    """Whether the planes that find objects are all an earlier frame's, and so can show nothing new."""

    @property
    def can_be_carried(self) -> bool:
        """Whether the regions move with the picture. Zones stay, and change and heads are found anew."""
        return self.ignored is None and self.change is None and self.face is None
