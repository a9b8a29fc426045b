"""Run the pipeline over seeded frame sizes and settings: `python -m tests.support.random_runs [FIRST_SEED COUNT]`.

It is meant for `NUMBA_BOUNDSCHECK=1`. It prints each case before running it, so that a crash names its case.
"""

import math
import sys
import traceback
from contextlib import suppress

import cv2
import numpy as np

from salnode import Pipeline, Settings
from salnode.settings import PRESETS

SIZES = [
    *[(12, 12), (64, 12), (640, 12), (12, 640), (21, 21), (35, 20)],
    *[(1, 1), (2, 1), (1, 2), (3, 3), (5, 7), (15, 17), (16, 16), (17, 33), (2000, 1), (1, 2000), (3000, 2), (3, 999)],
    *[(161, 119), (333, 251), (641, 479)],
]
SETTINGS = [each for each in Settings.declarations() if each.kind != "other"]
MOST_SAMPLES = 3000
"""Finding neighbours and building the full hierarchy take seconds beyond this, so larger cases get a smaller frame."""


def extremes(setting):
    if setting.kind in ("int", "float"):
        return [value for value in (setting.low, setting.high) if value is not None]
    return list(setting.choices or (False, True))


def random_value(setting, rng):
    ends = extremes(setting)
    if setting.kind in ("choice", "bool") or len(ends) < 2 or rng.random() < 0.4:
        return ends[rng.integers(len(ends))]
    low, high = ends
    value = low * (high / low) ** rng.random() if low > 0 else rng.uniform(low, high)
    return round(value) if setting.kind == "int" else float(value)


def random_size(rng):
    if rng.random() < 0.5:
        return SIZES[rng.integers(len(SIZES))]
    return tuple(round(400 ** rng.random()) for _ in range(2))


def cases(first_seed, count):
    """(seed, preset, changes, size): each preset at each size, each setting at its extremes, then random mixtures."""
    rng = np.random.default_rng(first_seed)
    for preset in PRESETS:
        yield from ((first_seed + seed, preset, {}, size) for seed, size in enumerate(SIZES))
        for setting in SETTINGS:
            for value in extremes(setting):
                yield int(rng.integers(1 << 30)), preset, {setting.key: value}, random_size(rng)
    for seed in range(first_seed, first_seed + count):
        rng = np.random.default_rng(seed)
        share = rng.uniform(0.05, 0.7)
        changes = {setting.key: random_value(setting, rng) for setting in SETTINGS if rng.random() < share}
        yield seed, list(PRESETS)[seed % len(PRESETS)], changes, random_size(rng)


def film(rng, width, height):
    """Five frames of noise, blocks or one colour: the picture, a slight shift, two more shifts, and its negative."""
    grain = rng.choice([1, 2, 5, 20, 10_000])
    blocks = rng.integers(256, size=(math.ceil(height / grain), math.ceil(width / grain), 3), dtype=np.uint8)
    picture = cv2.resize(blocks, (width, height), interpolation=cv2.INTER_NEAREST)
    if rng.random() < 0.3:
        picture = np.where(picture > 127, 255, 0).astype(np.uint8)
    shifts = rng.integers(-1 - max(width, height) // 8, 2 + max(width, height) // 8, (2, 2))
    slight = rng.integers(-1, 2, 2)
    return [picture, *(np.roll(picture, shift, (0, 1)) for shift in (slight, *shifts)), 255 - picture]


def run(seed, preset, changes, size):
    settings = Settings.preset(preset).changed(changes)
    width, height = size
    while min(width * height, settings.segmentation.working_pixels) * settings.segmentation.sample_rate > MOST_SAMPLES:
        width, height = max(1, width * 3 // 4), max(1, height * 3 // 4)
    rng, pipeline = np.random.default_rng(seed), Pipeline(settings)
    step_ns = int(rng.choice([1e6, 4e7, 1e9]))
    with_depth = rng.random() < 0.3
    for index, frame in enumerate(film(rng, width, height)):
        more = {"depth_m": frame[..., 0] / np.float32(50)} if with_depth else {}
        result = pipeline.process(frame, index * step_ns, **more)
        assert result.labels.max() < len(result.regions)
        assert all(0 <= region.importance <= 1 for region in result.regions)
        assert all(-0.5 <= spot.x <= width - 0.5 and -0.5 <= spot.y <= height - 0.5 for spot in result.path)
        assert all(np.isfinite(line).all() for line in result.contours)
        if result.path and settings.tracking.enabled and rng.random() < 0.3:
            with suppress(ValueError):  # some settings and tracks refuse; a bad index is an IndexError
                rng.choice([pipeline.hold, pipeline.dismiss, pipeline.look_for])(result.path[0].id)


def main(first_seed=0, count=300):
    failures = 0
    for case in cases(first_seed, count):
        print(case, flush=True)
        try:
            run(*case)
        except Exception:
            failures += 1
            print(case, traceback.format_exc(limit=-2), sep="\n", file=sys.stderr)
    return min(failures, 1)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
