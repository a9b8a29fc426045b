"""Every setting, declared once. The defaults are the `default` preset; presets.py holds how the others differ."""

from typing import Annotated, Literal

from salnode.settings.declare import Section, about


class Segmentation(Section, frozen=True):
    working_pixels: Annotated[int, about("Frames are shrunk to about this size.", 1024, 262_144, "pixels")] = 21_600
    sample_rate: Annotated[float, about("Share of pixels that are sampled. Lau used 0.4.", 0.005, 1)] = 0.04
    cut: Annotated[float, about("Clusters merge while their saddle is above this; higher is finer.", 0, 1)] = 0.9


class Weights(Section, frozen=True):
    foreground: Annotated[float, about("Away from the frame's border, allowing for occlusion.", -20, 20)] = 1.0
    contrast: Annotated[float, about("Unlike its neighbours in colour and texture.", -20, 20)] = 0.5
    hue: Annotated[float, about("Close to the preferred hue, `ranking.hue_deg`.", -20, 20)] = 0.3
    location: Annotated[float, about("Near the middle of the frame.", -20, 20)] = 0.3
    size: Annotated[float, about("Large, up to `ranking.full_size`.", -20, 20)] = 0.3


class Ranking(Section, frozen=True):
    combine: Annotated[Literal["logistic", "mean", "squares"], about("How weighted factors become importance.")] = "mean"
    bias: Annotated[float, about("Added to the weighted sum by `logistic`.", -20, 20)] = -3.5
    fixations: Annotated[int, about("Most fixations on the path.", 1, 64)] = 8


class Contours(Section, frozen=True):
    threshold: Annotated[float, about("Orientation energy must pass this many times σ.", 0, 10)] = 1.37


class Crops(Section, frozen=True):
    side: Annotated[int, about("Side of the pictures cut for a detector.", 16, 1024, "pixels")] = 96
