"""The scenes in which Osberger and Maeder's factors fail, drawn from the text of Lau (2000), 3.1.2."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

import salnode
from salnode.arrays import Array, Bytes
from tools.reproduction.findings import Findings, Table, panels

Point = tuple[int, int]
PRESETS = {"osberger": "Osberger and Maeder", "published": "Lau"}
AS_DRAWN = {"segmentation": {"texture_weight": 0.0, "alike": 2.0, "weak_border": 2.0}}
"""The factors are on trial, so the clean-up must not join a lightness of 95 to one of 100."""


class Case(NamedTuple):
    title: str
    lightness: Array
    figure: Point
    """In the region that a person would look at."""
    rival: Point
    factors: tuple[str, str | None]
    """Osberger and Maeder's factor, and the one that Lau has in its place."""

    def picture(self) -> Bytes:
        lab = np.dstack([self.lightness, 0 * self.lightness, 0 * self.lightness])
        return np.rint(255 * cv2.cvtColor(lab, cv2.COLOR_Lab2BGR)).astype(np.uint8)


def _paper(*boxes: tuple[int, int, int, int, int]) -> Array:
    """White, with boxes of x, y, width, height and L*."""
    lightness = np.full((120, 180), 100, np.float32)
    for x, y, width, height, level in boxes:
        lightness[y : y + height, x : x + width] = level
    return lightness


def cases() -> list[Case]:
    bar = _paper((75, 25, 30, 70, 30))
    bystander = _paper((25, 40, 35, 40, 70), (95, 40, 30, 40, 30), (125, 40, 30, 40, 95))
    ring = _paper((55, 25, 70, 70, 30), (75, 45, 30, 30, 100))
    # As in his text, the object has a fifth of the frame's border and each scrap a twentieth.
    scraps = [(x, y, 15, 15, level) for x, y, level in ((0, 0, 60), (165, 0, 70), (0, 105, 80), (165, 105, 50))]
    large = _paper((30, 30, 120, 90, 30), *scraps)
    shapes = _paper((8, 8, 56, 22, 30), (8, 40, 22, 72, 50), (74, 8, 36, 32, 60), (126, 68, 46, 44, 40))
    cv2.circle(shapes, (146, 33), 25, 70, -1)
    cv2.polylines(shapes, [np.array([(50, 60), (104, 60), (50, 102), (104, 102)])], False, 20, 18)
    return [
        Case("3.2: a lone bar", bar, (90, 60), (30, 60), ("grey_contrast", "contrast")),
        Case("3.2: beside a dark region", bystander, (42, 60), (140, 60), ("grey_contrast", "contrast")),
        Case("3.3a: background cut off", ring, (65, 60), (90, 60), ("border", "foreground")),
        Case("3.3b: object on the border", large, (90, 60), (7, 7), ("border", "foreground")),
        Case("3.4: background with holes", shapes, (78, 81), (50, 40), ("shape", None)),
    ]


def judged(case: Case, preset: str) -> tuple[salnode.Result, salnode.Region, salnode.Region]:
    """The result, and its regions at the figure and at the rival."""
    result = salnode.analyze(case.picture(), salnode.Settings.preset(preset).changed(AS_DRAWN))
    numbers = result.paint(np.arange(len(result.regions)))
    figure, rival = (result.regions[numbers[y, x]] for x, y in (case.figure, case.rival))
    return result, figure, rival


def failure_cases(data: Path, every: int) -> Findings:
    scenes = cases()
    plot, axes = panels(len(scenes), 1 + len(PRESETS), height=4.4)
    rows = []
    for case, (scene, *maps) in zip(scenes, axes.T, strict=True):
        scene.imshow(case.picture())
        scene.set_title(case.title, fontsize=9)
        for letter, point in (("F", case.figure), ("R", case.rival)):
            scene.text(*point, letter, color="red", weight="bold", ha="center", va="center")
        rows.append([case.title])
        for panel, preset, factor in zip(maps, PRESETS, case.factors, strict=True):
            result, figure, rival = judged(case, preset)
            panel.imshow(result.importance_map(), vmin=0, vmax=1)
            rows[-1] += [
                f"`{factor}` {figure.factors[factor]:.2f} : {rival.factors[factor]:.2f}" if factor else "none",
                f"{figure.importance:.2f} : {rival.importance:.2f}",
            ]
    for panel in axes.flat:
        panel.set(xticks=[], yticks=[])
    for panel, name in zip(axes[1:, 0], PRESETS.values(), strict=True):
        panel.set_ylabel(name, fontsize=8)
    heads = ["Figure : rival", "Their factor", "Their importance", "Lau's factor", "Lau's importance"]
    return Findings([Table(heads, rows)], plot)
