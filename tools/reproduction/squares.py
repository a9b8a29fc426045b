"""Four thresholds on overlapping squares with noise, against the energy without the noise. Sarma (2003), V.B."""

from collections.abc import Iterable
from itertools import combinations, product
from pathlib import Path

import numpy as np
from scipy.stats import ttest_rel

from salnode.arrays import Array, Bytes, Floats
from salnode.settings.sections import Contours
from salnode.vision.contours.thresholds import threshold_map
from tools.reproduction.aperture import APERTURE, SIDE, energy_of, white_noise
from tools.reproduction.findings import Findings, Table, panels

METHODS = {
    "Global OED": "global-oed",
    "Global 85%": "global-percentile",
    "Local OED": "local-oed",
    "Local 85%": "local-percentile",
}
SERIES = {
    "Noise varied": [(300, 0.1), (300, 0.05), (300, 0.01)],
    "Count varied": [(100, 0.01), (300, 0.01), (500, 0.01)],
}
"""The number of squares and the share of noisy pixels in his tables I and II."""
REPEATS = 5
LONGEST = 24
OTHER_LONGEST = (8, 12, 48)
"""He gives no sizes, so the experiment is repeated with these."""


def draw_squares(rng: np.random.Generator, count: int, noise: float, longest: int) -> tuple[Bytes, Bytes]:
    """Grey squares on black; and the same with this share of the black pixels set to random greys."""
    clean = np.zeros((SIDE, SIDE), np.uint8)
    for _ in range(count):
        side = rng.integers(3, longest + 1)
        x, y = rng.integers(SIDE - side + 1, size=2)
        clean[y : y + side, x : x + side] = rng.integers(1, 256)
    return clean, np.where((clean == 0) & (rng.random(clean.shape) < noise), white_noise(rng), clean)


def thresholded(energy: Floats, method: str) -> Array:
    """Energy that fails is 0. A global threshold comes from the aperture alone."""
    settings = Contours()
    if method.startswith("global"):
        least = threshold_map(energy[APERTURE], method, settings.threshold, settings.percentile).max()
    else:
        least = threshold_map(energy, method, settings.threshold, settings.percentile)
    return energy * (energy > least)


def errors_of(conditions: Iterable[tuple[int, float]], longest: int) -> Array:
    """(scenes, 5): the sum of squared error in billions by each method, then with no threshold."""
    rng, errors = np.random.default_rng(0), []
    for (count, noise), _ in product(conditions, range(REPEATS)):
        ideal, energy = map(energy_of, draw_squares(rng, count, noise, longest))
        results = [*(thresholded(energy, method) for method in METHODS.values()), energy]
        errors.append([np.square(result - ideal, dtype=float)[APERTURE].sum() / 1e9 for result in results])
    return np.array(errors)


def t_tests(title: str, errors: Array) -> Table:
    """As his tables: whether the row's mean error is under or over the column's, and the paired t-test's p."""
    names = list(METHODS)
    cells = [[name, "", "", ""] for name in names[:-1]]
    for row, column in combinations(range(len(names)), 2):
        test = ttest_rel(errors[:, row], errors[:, column])
        cells[row][column] = f"{'<' if test.statistic < 0 else '>'} (p = {test.pvalue:.2g})"
    return Table([title, *names[1:]], cells)


def squared_errors(data: Path, every: int) -> Findings:
    names = [*METHODS, "No threshold"]
    figure, (scene, *axes) = panels(3)
    scene.imshow(np.where(APERTURE, draw_squares(np.random.default_rng(0), 300, 0.05, LONGEST)[1], 255), "gray")
    scene.set(title="300 squares, 5% noise", xticks=[], yticks=[])
    tests, means = [], []
    for panel, (title, conditions) in zip(axes, SERIES.items(), strict=True):
        for longest in sorted((LONGEST, *OTHER_LONGEST)):
            errors = errors_of(conditions, longest)
            means.append([title, f"3 to {longest}", *(f"{mean:.1f}" for mean in errors.mean(axis=0))])
            if longest == LONGEST:
                tests.append(t_tests(title, errors))
                panel.barh(names, errors.mean(axis=0), color=["C0", "C1", "C0", "C1", "grey"])
        panel.set(title=title, xlabel="squared error, billions")
        panel.invert_yaxis()
    return Findings([*tests, Table(["Mean error, billions", "Sides", *names], means)], figure)
