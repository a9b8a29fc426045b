"""What may be known at each working pixel."""

from dataclasses import dataclass

from salnode.arrays import Floats, Ints


@dataclass(slots=True)
class Planes:
    """Each is (height, width), and from 0 to 1 unless it says otherwise; or `None` if the settings give it no use."""

    context: Floats | None = None
    """The chance of being on a salient object."""
    objectness: Floats | None = None
    """The chance of being on any object."""
    gaze: Floats | None = None
    """How much people look there."""
    person: Floats | None = None
    """The chance of being on a person."""
    outline: Floats | None = None
    """The chance of being on an object's outline."""
    centres: Floats | None = None
    """Of any size: how far along a diagonal the centre of its object is, and 0 off objects. Neighbours differ in it."""
    pooled: Floats | None = None
    """The first three as one array, so that their means over regions take one pass."""
    motion: Floats | None = None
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
