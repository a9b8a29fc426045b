"""How orientation energy is distributed, and where it crosses its baseline. Sarma (2003), III.C to IV.A, and V.A."""

from pathlib import Path

import numpy as np
from scipy.ndimage import distance_transform_edt
from scipy.stats import halfnorm, linregress

from salnode.arrays import Array, Bools, Floats
from salnode.vision.contours.baselines import distribution, half_normal, second_crossing
from salnode.vision.contours.energy import RADIUS, frame_sigma
from tools.reproduction.aperture import APERTURE, energy_of, middle_square, white_noise
from tools.reproduction.findings import Findings, Table, panels
from tools.scoring import drawn_by_people, photos

NOISE_PICTURES = 20
BINS = {"all": np.inf, "under 3σ": 3.0}
OFFERED = range(55, 100, 5)
"""The percentiles that his observer chose among."""


def curves(energy: Array) -> tuple[Array, Array, Array]:
    """Each bin's middle in σ, its share of the pixels, and its share of the matching half-normal."""
    edges, shares = distribution(energy)
    sigma = frame_sigma(energy)
    return (edges[:-1] + edges[1:]) / 2 / sigma, shares, half_normal(edges, sigma)


def fits(energy: Array, below: float = np.inf) -> tuple[float, float, float, float]:
    """A power law's exponent and R², an exponential's R², and the total variation distance from the half-normal.

    The two laws are fitted to the logarithms of the filled bins under `below` σ.
    """
    middles, shares, baseline = curves(energy)
    filled = (shares > 0) & (middles < below)
    power, exponential = (linregress(x[filled], np.log(shares[filled])) for x in (np.log(middles), middles))
    return -power.slope, power.rvalue**2, exponential.rvalue**2, np.abs(shares - baseline).sum() / 2


def power_law(data: Path, every: int) -> Findings:
    rng = np.random.default_rng(0)
    kinds = {
        "Photos": [energy_of(image)[APERTURE] for _, image in photos(data / "boundaries", every)],
        "White noise": [energy_of(white_noise(rng))[APERTURE] for _ in range(NOISE_PICTURES)],
    }
    figure, axes = panels(2)
    rows, distances = [], []
    for panel, (kind, energies) in zip(axes, kinds.items(), strict=True):
        for bins, below in BINS.items():
            fitted = np.array([fits(energy, below) for energy in energies])
            wins = f"{(fitted[:, 1] > fitted[:, 2]).sum()} of {len(energies)}"
            rows.append([kind, bins, *np.median(fitted[:, :3], axis=0), wins])
        distances.append([kind, np.median(fitted[:, 3])])
        for energy in energies[:6]:
            middles, shares, _ = curves(energy)
            panel.loglog(middles[shares > 0], shares[shares > 0] / (middles[1] - middles[0]), linewidth=1)
        sigmas = np.geomspace(0.03, 5)
        panel.loglog(sigmas, halfnorm.pdf(sigmas), "k--", label="half-normal")
        panel.set(title=kind, xlabel="energy / σ", ylabel="density", ylim=(5e-5, 10))
        panel.legend(loc="lower left")
    heads = ["Medians", "Bins", "Exponent", "Power law's R²", "Exponential's R²", "Power law fits better"]
    return Findings([Table(heads, rows), Table(["Median", "Distance from the half-normal"], distances)], figure)


def best_percentile(energy: Floats, drawn: Bools) -> int:
    """In the observer's place: the percentile that keeps most of what people drew and least else, by F.

    A kept pixel and a drawn one agree if they are within the filters' radius.
    """

    def share_near(some: Bools, others: Bools) -> float:
        return float((distance_transform_edt(~others)[some & APERTURE] <= RADIUS).mean())

    def agreement(percentile: int) -> float:
        kept = energy >= np.percentile(energy[APERTURE], percentile)
        precision, recall = share_near(kept, drawn), share_near(drawn, kept)
        return precision * recall / (precision + recall + 1e-9)

    return max(OFFERED, key=agreement)


def crossings(data: Path, every: int) -> Findings:
    measured = []
    for stem, image in photos(data / "boundaries", every):
        energy = energy_of(image)
        seen = energy[APERTURE]
        drawn = middle_square(np.any(drawn_by_people(data, stem, "Boundaries"), axis=0))
        chosen = best_percentile(energy, drawn) if drawn[APERTURE].any() else OFFERED[-1]
        l2 = [second_crossing(seen, baseline) for baseline in ("half-normal", "white-noise")]
        measured.append([frame_sigma(seen), *l2, *np.percentile(seen, [chosen, 85])])
    crossed = np.array([row for row in measured if np.isfinite(row).all()])
    if len(crossed) < 3:
        raise ValueError(f"a line needs three photos that have an L2; got {len(crossed)}")
    half, white, chosen_name, fixed = "L2, half-normal", "L2, white noise", "chosen threshold", "85th percentile"
    values = dict(zip(("σ", half, white, chosen_name, fixed), crossed.T, strict=True))
    pairs = [(half, "σ"), (white, "σ"), (chosen_name, "σ"), (chosen_name, half), (chosen_name, white), (fixed, "σ")]
    lines = {(y, x): linregress(values[x], values[y]) for y, x in pairs}
    figure, axes = panels(3)
    for panel, (y, x) in zip(axes, pairs, strict=False):
        line = lines[y, x]
        panel.plot(values[x], values[y], ".")
        panel.axline((0, line.intercept), slope=line.slope, color="k", linewidth=1)
        panel.set(title=f"r = {line.rvalue:.2f}", xlabel=x, ylabel=y)
    rows = [[y, x, len(crossed), line.rvalue, line.slope] for (y, x), line in lines.items()]
    return Findings([Table(["", "Against", "Photos", "r", "Slope"], rows)], figure)
