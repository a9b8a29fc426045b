"""The number of clusters and the sample rate, by covering and CPU time. Lau (2000), 6.2 and 6.1.2.1."""

import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import salnode
from salnode.arrays import Array
from tools.reproduction.findings import Findings, Table, panels
from tools.scoring import regions

INDICES = {"Threshold": "threshold", "Modified Hubert": "hubert", "Pauwels and Frederix": "pauwels-frederix"}
LAU_RATE = 0.4
RATES = (0.01, 0.02, 0.04, 0.1, 0.2, LAU_RATE, 0.7, 1.0)
HEADS = ["Covering", "Rand index", "Regions", "CPU ms"]


class Trial(NamedTuple):
    covering: float
    rand_index: float
    regions: int
    """The median number."""
    cpu_ms: float
    """The median, for a whole frame without contours."""

    def cells(self) -> list[object]:
        return [self.covering, self.rand_index, self.regions, f"{self.cpu_ms:.1f}"]


def trial(data: Path, every: int, **segmentation: Any) -> Trial:
    """Score and time the `published` preset with these changes."""
    settings = salnode.Settings.preset("published").changed({"segmentation": segmentation, "contours.method": "none"})
    pipeline, counts, times_s = salnode.Pipeline(settings), [], []

    def timed(image: Array) -> salnode.Result:
        if not times_s:
            pipeline.process(image, 0)  # loads the kernels
        began = time.process_time()
        result = pipeline.process(image, 0)
        times_s.append(time.process_time() - began)
        counts.append(len(result.regions))
        return result

    scores = regions(data, lambda: timed, every)
    return Trial(scores["covering"], scores["pri"], round(np.median(counts)), 1000 * float(np.median(times_s)))


def indices(data: Path, every: int) -> Findings:
    figure, axes = panels(2, height=2.2)
    rows = []
    for panel, rate in zip(
        axes, (salnode.Settings.preset("published").segmentation.sample_rate, LAU_RATE), strict=True
    ):
        trials = {name: trial(data, every, index=index, sample_rate=rate) for name, index in INDICES.items()}
        rows += [[name, f"{rate:.0%}", *found.cells()] for name, found in trials.items()]
        panel.bar_label(panel.barh(list(trials), [found.covering for found in trials.values()]), fmt="%.3f")
        panel.set(title=f"{rate:.0%} sampled", xlabel="covering", xlim=(0, 0.7))
        panel.invert_yaxis()
    return Findings([Table(["Chosen by", "Sampled", *HEADS], rows)], figure)


def sampling(data: Path, every: int) -> Findings:
    default = salnode.Settings().segmentation
    trials = [trial(data, every, sample_rate=rate) for rate in RATES]
    ours = trial(data, every, sample_rate=default.sample_rate, outlier=default.outlier)
    figure, axes = panels(2)
    for panel, field, label in zip(axes, ("covering", "cpu_ms"), ("covering", "CPU ms a frame"), strict=True):
        panel.semilogx(100 * np.array(RATES), [getattr(found, field) for found in trials], "o-")
        panel.plot(100 * default.sample_rate, getattr(ours, field), "*", markersize=14, label="default sampling")
        panel.axvline(100 * LAU_RATE, color="grey", linestyle=":", label="Lau's rate")
        panel.set(xlabel="pixels sampled, %", ylabel=label)
        panel.xaxis.set_major_formatter("{x:g}")
    axes[1].set_yscale("log")
    axes[1].legend()
    rows = [[f"{rate:.0%}", *found.cells()] for rate, found in zip(RATES, trials, strict=True)]
    rows.append([f"Default: {default.sample_rate:.1%} and outliers", *ours.cells()])
    return Findings([Table(["Sampled", *HEADS], rows)], figure)
