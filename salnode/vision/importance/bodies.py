"""With depth, things are the convex bodies that it shows. People, animals and vehicles keep to their votes."""

import numpy as np

from salnode.arrays import Floats, Ints
from salnode.vision.importance.objects import N_KINDS, THING, Objects
from salnode.vision.segmentation import Segments

ON_OBJECT, SMALLEST, LARGEST = 0.35, 0.002, 0.4
"""A body is a thing if this share of it is on objects, and it covers between these shares of the frame."""
FLAT = 0.6
"""An object with this share on a backdrop's body is a flat thing, such as a picture. Another sheds that part."""


def parted_by_depth(objects: Objects, segments: Segments, bodies: Ints) -> Objects:
    count, areas = int(bodies.max()) + 1, segments.graph.areas
    overlaps = np.bincount((segments.labels * count + bodies).ravel(), minlength=len(areas) * count).reshape(-1, count)
    known = overlaps[:, 0] < 0.7 * areas
    overlaps[:, 0] = 0
    body, voted = overlaps.argmax(axis=1) * known, objects.of_region
    is_thing = np.append(objects.kinds[:, THING] > 0.25, False)[voted]
    size = np.bincount(body, areas, count)
    on_object = np.bincount(body, areas * is_thing, count) > ON_OBJECT * size
    solid = on_object & (size > SMALLEST * bodies.size) & (size < LARGEST * bodies.size)
    backdrop = ~on_object & (size > SMALLEST * bodies.size)
    solid[0] = backdrop[0] = False
    shares = np.bincount(voted + 1, areas * backdrop[body]) / np.maximum(np.bincount(voted + 1, areas), 1)
    shed = is_thing & backdrop[body] & (shares[voted + 1] < FLAT)
    taken = solid[body] & (is_thing | (voted < 0))
    # The pieces of an object that have no body of their own go with the body that has most of it.
    claims = np.zeros((len(objects.boxes) + 1, count))
    np.add.at(claims, (voted, body), areas * taken)
    follows = is_thing & ~taken & ~shed & ~backdrop[body] & (claims.sum(axis=1) > 0)[voted]
    body = np.where(follows, claims.argmax(axis=1)[voted], body)
    taken |= follows
    numbers = len(objects.boxes) + solid.cumsum() - 1
    of_region = np.where(taken, numbers[body], np.where(shed, -1, voted)).astype(np.int32)
    factors, boxes = objects.factors * ~shed, [objects.boxes]
    for number in np.flatnonzero(solid):
        own = taken & (body == number)
        bounds = segments.geometry.bounds[own]
        boxes.append(np.concatenate([bounds[:, :2].min(axis=0), bounds[:, 2:].max(axis=0)])[None])
        factors[:, own] = factors[:, own & is_thing].max(axis=1, keepdims=True)
    kinds: Floats = np.concatenate([objects.kinds, np.eye(N_KINDS, dtype=np.float32)[[THING] * (len(boxes) - 1)]])
    return Objects(of_region, np.concatenate(boxes, dtype=np.float32), kinds, factors)
