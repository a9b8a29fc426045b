"""Lau's ranking beside Osberger and Maeder's, on the same regions. Lau (2000), 3.1.3 and 6.3."""

from pathlib import Path

from salnode import Settings
from tools.reproduction.findings import Findings, Table, panels
from tools.scoring import objects, starter

RANKINGS = {
    "Osberger and Maeder": {"preset": "osberger"},
    "Lau": {"preset": "published"},
    "Lau, with saturation at 0.3": {"preset": "published", "weights.saturation": 0.3},
    "Lau, with shape at 0.3": {"preset": "published", "weights.shape": 0.3},
}


def rankings(data: Path, every: int) -> Findings:
    rows = []
    for name, changes in RANKINGS.items():
        start = starter(Settings().changed(changes | {"contours.method": "none"}))
        whole, cornered = objects(data, start, every), objects(data, start, every, crop=True)
        rows.append([name, whole["max_f"], whole["hit"], cornered["max_f"], cornered["hit"]])
    figure, axes = panels(2, height=2.4)
    for panel, title, column in zip(axes, ("As taken", "Object cropped into a corner"), (1, 3), strict=True):
        panel.bar_label(panel.barh(list(RANKINGS), [row[column] for row in rows]), fmt="%.3f")
        panel.set(title=title, xlabel="max F", xlim=(0, 0.8))
        panel.invert_yaxis()
    return Findings([Table(["Ranking", "Max F", "Hit", "Max F, in a corner", "Hit, in a corner"], rows)], figure)
