"""The last frame's contours, moved along the flow and snapped to this frame's ridges of energy."""

import numpy as np

from salnode.arrays import Floats, Ints
from salnode.vision.contours.energy import colour_energy
from salnode.vision.contours.tracing import Chains, Ridges, strong_stretches
from salnode.vision.kernels import f32, kernel, unsigned
from salnode.vision.segmentation.propagation import BLOCK_HEIGHT, BLOCK_WIDTH

REACH = 2
_NEARNESS = np.array([0.4, 0.8, 1, 0.8, 0.4], np.float32)
"""What a ridge's energy counts for, at each pixel within `REACH` of where the flow puts the point."""
KEPT_ENERGY = 0.25
"""A point that finds less than this share of its energy, in its own orientation, is gone."""
LONGEST_STEP = 3.5
"""A line breaks between points that are further apart than this, across plus down."""


@kernel
def snapped(
    points: Floats, starts: Ints, before: Floats, shifts: Ints, lab: Floats, shortest: int
) -> tuple[Floats, Ints, Floats]:
    """The fields of `Polylines` on the `colour_energy` of `lab`, and that energy. They were on the one `before`."""
    (_, height, width), planes = before.shape, colour_energy(lab)
    size, old, new = height * width, before.reshape(-1), planes.reshape(-1)
    pixels, moved = np.empty(len(points), np.int32), np.empty((len(points), 2), np.float32)
    kept, new_starts, count = np.empty(len(points), np.bool_), np.zeros(len(starts), np.int32), 0
    for line in range(len(starts) - 1):
        for point in range(unsigned(starts[line]), unsigned(starts[line + 1])):
            x = min(max(int(points[point, 0] + f32(0.5)), 1), width - 2)
            y = min(max(int(points[point, 1] + f32(0.5)), 1), height - 2)
            was, row, column = unsigned(y * width + x), unsigned(y) // BLOCK_HEIGHT, unsigned(x) // BLOCK_WIDTH
            cosine, sine, energy = old[was], old[unsigned(size + was)], old[unsigned(2 * size + was)]
            x, y, sideways = x - shifts[row, column, 0], y - shifts[row, column, 1], cosine >= 0
            inside, step = (x > 0) & (x < width - 1) & (y > 0) & (y < height - 1), 1 if sideways else width
            middle, best, most = (y * width + x) * inside, 0, f32(0)
            for offset in range(-REACH, REACH + 1):  # the frame's rim has no energy
                at = min(max(middle + offset * step, 0), size - 1)
                worth = _NEARNESS[REACH + offset] * (cosine * new[unsigned(at)] + sine * new[unsigned(size + at)])
                best, most = offset if worth > most else best, max(worth, most)
            found = inside & (most > f32(KEPT_ENERGY) * energy * energy)
            at = 2 * size + (middle + best * step) * found
            behind, here, ahead = new[unsigned(at - step)], new[unsigned(at)], new[unsigned(at + step)]
            peak = f32(0.5) * (ahead - behind) / max(here + here - behind - ahead, abs(ahead - behind) + f32(1e-6))
            way, place, last = f32(best) + peak, unsigned(count), unsigned(max(count - 1, 0))
            moved[place, 0], moved[place, 1] = f32(x) + way * f32(sideways), f32(y) + way * f32(not sideways)
            apart = abs(moved[place, 0] - moved[last, 0]) + abs(moved[place, 1] - moved[last, 1])
            first = count == new_starts[line]
            pixels[place], kept[place] = at - 2 * size, found & (first | (not kept[last]) | (apart < LONGEST_STEP))
            count += first | (pixels[place] != pixels[last])
        new_starts[line + 1] = count
    lines, line_starts = strong_stretches(Chains(Ridges(pixels, moved, moved), new_starts), kept, kept, shortest)
    return lines, line_starts, planes
