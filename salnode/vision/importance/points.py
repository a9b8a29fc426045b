"""The spot to look at on each target."""

import numpy as np

from salnode.arrays import Array, Bytes, Floats, Ints
from salnode.vision.cues import planes
from salnode.vision.importance.objects import PERSON, THING
from salnode.vision.importance.scene import AREA
from salnode.vision.kernels import f32, substage, unsigned

DEEP, DEEPEST = 0.1, 100
"""A point is deep enough at 2 pixels plus the first times the root of the area. Depths end at the second."""
DEPTH_WORTH, LOGIT_WORTH, CENTRE_WORTH, PERSON_WORTH, DOUBT_COST = 2.5, 0.6, 0.6, 4.0, 2.5
"""In a point's score: full depth; each of its region's log odds; the centre; being on a person; being on no object."""
GAZE_WORTH, THING_GAZE_WORTH, PLAIN_GAZE_WORTH, GAZE_AREA = 32.0, 16.0, 3.0, 60.0
"""The `gaze` map's worth; on a mere thing; on one of a single colour. At the last, in pixels of area, it is halved."""
ODD_WORTH, FULLY_ODD, PLAIN = 2.0, 50.0, 6.0
"""On a mere thing, the worth of a colour this many ΔE from its mean. A thing within the last of it is of one colour."""


@substage
def inner_depths(runs: Ints, group: Ints, height: int, width: int) -> Bytes:
    """Each grouped pixel's distance to its group's outline along its row or column, up to `DEEPEST`."""
    owner, depths = np.zeros((height + 2, width), np.uint8), np.zeros((height + 2, width), np.uint8)
    run, top, bottom = 0, height + 1, 0
    while run < len(runs):
        number, y, start = group[runs[run, 0]], runs[run, 1] + 1, runs[run, 2]
        while runs[run, 3] < width and group[runs[run + 1, 0]] == number:
            run += 1
        end, run = runs[run, 3], run + 1
        if number >= 0:
            top, bottom = min(top, y), y
            for x in range(unsigned(start), unsigned(end)):
                owner[y, x], depths[y, x] = 1 + number, min(min(x + 1 - start, end - x), DEEPEST)
    for first, last, way in ((top, bottom + 1, 1), (bottom, top - 1, -1)):
        along = np.zeros(width, np.uint8)
        for y in range(first, last, way):
            owners, before, line = owner[y], owner[y - way], depths[y]
            for x in range(width):
                along[x] = np.uint8(1) + (min(along[x], np.uint8(DEEPEST)) if owners[x] == before[x] else np.uint8(0))
                line[x] = min(line[x], along[x])
    return depths[1:-1]


@substage
def set_points(
    table: Array,
    group: Ints,
    logits: Floats,
    regions: Floats,
    runs: Ints,
    depths: Bytes,
    fitted: Floats,
    ignored: Floats,
) -> None:
    """Set each target's `point` to its pixel that is best in depth, importance, gaze and closeness to its focus.

    It is NaN for a target that lies wholly in ignored zones. `regions` is a `Scene.table`; planes may be empty.
    """
    best, scores = np.full(len(table), -np.inf, np.float32), np.empty(depths.shape[1], np.float32)
    oddness, variety = np.zeros(len(group), np.float32), np.zeros(len(table), np.float32)
    for target in table:
        target.point = np.nan
    for region, number in enumerate(group):
        if number >= 0:
            for channel in range(3):
                oddness[region] += (regions[channel, region] - table[number].colour[channel]) ** 2
            oddness[region] = np.sqrt(oddness[region])
            variety[number] += oddness[region] * regions[AREA, region] / table[number].area
    for run in range(len(runs) - 1, -1, -1):
        number, y, start, end = group[runs[run, 0]], runs[run, 1], runs[run, 2], runs[run, 3]
        if number < 0:
            continue
        target, region = table[number], runs[run, 0]
        odd, thing = oddness[region], target.kinds[THING]
        worth = f32(LOGIT_WORTH * logits[region] + ODD_WORTH * thing * min(odd / FULLY_ODD, 1))
        on_thing = THING_GAZE_WORTH if variety[number] > PLAIN else PLAIN_GAZE_WORTH
        gaze_worth = f32((GAZE_WORTH + thing * (on_thing - GAZE_WORTH)) * target.area / (target.area + GAZE_AREA))
        person_worth = f32(PERSON_WORTH * target.kinds[PERSON])
        per_depth, per_area = f32(1 / (2 + DEEP * np.sqrt(target.area))), f32(1 / target.area)
        down, focus_x = f32(y - target.focus.imag) ** 2, f32(target.focus.real)
        for x in range(unsigned(start), unsigned(end)):
            off_centre = down + (f32(x) - focus_x) ** 2
            score = worth + f32(DEPTH_WORTH) * min(f32(depths[y, x]) * per_depth, f32(1))
            scores[x] = score + f32(CENTRE_WORTH) / (f32(1) + off_centre / f32(4)) - off_centre * per_area
        if len(fitted):
            for x in range(unsigned(start), unsigned(end)):
                on_object = max(fitted[planes.CONTEXT, y, x], fitted[planes.OBJECTNESS, y, x])
                drawn = gaze_worth * fitted[planes.GAZE, y, x] + person_worth * fitted[planes.PERSON, y, x]
                scores[x] += drawn - f32(DOUBT_COST) * np.sqrt(max(f32(1) - on_object, f32(0)))
        for x in range(unsigned(start), unsigned(end)):
            if scores[x] > best[number] and not (len(ignored) and ignored[y, x]):
                best[number], target.point = scores[x], complex(x, y)
