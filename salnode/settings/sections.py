"""Every setting, declared once. The defaults are the `default` preset; presets.py holds how the others differ."""

from typing import Annotated, Literal

from msgspec import Meta

from salnode.settings.declare import Section, about

Index = Literal["threshold", "hubert", "pauwels-frederix"]


class Segmentation(Section, frozen=True):
    working_pixels: Annotated[int, about("Frames are shrunk to about this size.", 1024, 262_144, "pixels")] = 21_600
    sample_rate: Annotated[float, about("Share of pixels that are sampled. Lau used 0.4.", 0.005, 1)] = 0.028
    cut: Annotated[float, about("Clusters merge while their saddle is above this; higher is finer.", 0, 1)] = 0.9
    index: Annotated[Index, about("What chooses the number of clusters; `threshold` is `cut`.")] = "threshold"
    clusters: Annotated[int, about("A fixed number of clusters; 0 leaves it to `index`.", 0, 256)] = 0
    texture_weight: Annotated[float, about("Texture's weight beside colour; 0 skips texture.", 0, 10)] = 0.0
    guidance: Annotated[float, about("Weight of objects, change and faces as features.", 0, 200, "ΔE")] = 30.0
    outlier: Annotated[float, about("A pixel this unlike all samples gets its own; 0 never.", 0, 200, "ΔE")] = 16.0
    reach: Annotated[float, about("Samples further apart never share a peak; 0 is no limit.", 0, 200, "ΔE")] = 12.0
    min_area: Annotated[float, about("Smaller regions are absorbed.", 0, 0.25, "of the frame")] = 0.002
    keep_contrast: Annotated[float, about("A small region this distinct stays; 0 never.", 0, 200, "ΔE")] = 15.0
    alike: Annotated[float, about("Neighbours closer in colour and texture are joined.", 0, 50, "ΔE")] = 1.5
    weak_border: Annotated[float, about("Neighbours with a weaker border are joined.", 0, 50, "ΔE")] = 1.0


def _weight(text: str) -> Meta:
    return about(text, -20, 20)


class Weights(Section, frozen=True):
    """One weight a factor. A factor with no weight is not computed."""

    context: Annotated[float, _weight("On a salient object, says the context network.")] = 3.6
    gaze: Annotated[float, _weight("On an object that people would look at.")] = 2.9
    person: Annotated[float, _weight("On a person.")] = 3.9
    vehicle: Annotated[float, _weight("On a vehicle.")] = 2.5
    animal: Annotated[float, _weight("On an animal.")] = 2.2
    thing: Annotated[float, _weight("On an object of any other kind.")] = 1.7
    popout: Annotated[float, _weight("Unlike its surroundings, in a colour that nothing else has.")] = 1.5
    backdrop: Annotated[float, _weight("Coloured just like what is on no object.")] = -1.2
    motion: Annotated[float, _weight("Moving, other than by the camera's own motion.")] = 4.5
    change: Annotated[float, _weight("Unlike what a fixed camera has learnt to expect there.")] = 0.0
    likeness: Annotated[float, _weight("Coloured like the fixation that is being looked for.")] = 8.0
    nearness: Annotated[float, _weight("Close to the camera, in frames that have depth.")] = 1.5
    face: Annotated[float, _weight("On a head, says the fitted model of faces.")] = 0.0
    foreground: Annotated[float, _weight("Away from the frame's border, allowing for occlusion.")] = 0.0
    contrast: Annotated[float, _weight("Unlike its neighbours in colour and texture.")] = 0.0
    hue: Annotated[float, _weight("Close to the preferred hue, `ranking.hue_deg`.")] = 0.0
    location: Annotated[float, _weight("Near the middle of the frame.")] = 0.0
    size: Annotated[float, _weight("Large, up to `ranking.full_size`.")] = 0.0
    skin: Annotated[float, _weight("Close to the hue of skin.")] = 0.0
    ellipse: Annotated[float, _weight("Shaped like a head: an ellipse of 1:1.5.")] = 0.0
    saturation: Annotated[float, _weight("Vivid in colour.")] = 0.0
    shape: Annotated[float, _weight("Long and thin.")] = 0.0
    grey_contrast: Annotated[float, _weight("Lighter or darker than its neighbours.")] = 0.0
    centre: Annotated[float, _weight("Within the middle quarter of the frame.")] = 0.0
    border: Annotated[float, _weight("Holding little of the frame's border.")] = 0.0


Combination = Literal["logistic", "mean", "squares"]
Unit = Literal["objects", "regions", "heads"]


class Ranking(Section, frozen=True):
    combine: Annotated[Combination, about("How weighted factors become importance.")] = "logistic"
    bias: Annotated[float, about("Added to the weighted sum by `logistic`.", -20, 20)] = -4.6
    unit: Annotated[Unit, about("What a fixation covers.")] = "objects"
    threshold: Annotated[float, about("Least importance of a fixation.", 0.001, 0.999)] = 0.15
    fixations: Annotated[int, about("Most fixations on the path.", 1, 64)] = 8
    seam: Annotated[float, about("How clearly touching objects must differ to stay apart.", 0, 1)] = 0.2
    closer_looks: Annotated[int, about("Most fixations of a frame whose kind is checked in a closer look.", 0, 64)] = 8
    hue_deg: Annotated[
        float, about("The preferred L*a*b* hue: red 35, yellow 100, green 140, blue 300.", 0, 360, "°")
    ] = 35.0
    full_size: Annotated[float, about("The area at which `size` reaches 1.", 0.001, 1, "of the frame")] = 0.05


Method = Literal[
    "fitted",
    "local-oed",
    "global-oed",
    "local-percentile",
    "global-percentile",
    "l2-half-normal",
    "l2-white-noise",
    "none",
]


class Contours(Section, frozen=True):
    method: Annotated[Method, about("The fitted function, or one of Sarma's thresholds alone.")] = "fitted"
    percentile: Annotated[float, about("For the two percentile methods.", 0, 100)] = 85.0
    threshold: Annotated[float, about("Energy must pass about this many times σ; higher keeps less.", 0.1, 10)] = 1.37
    shortest: Annotated[int, about("Shorter contours are dropped.", 2, 1000, "working pixels")] = 2


class Tracking(Section, frozen=True):
    enabled: Annotated[bool, about("Whether anything is remembered between frames.")] = True
    fixed_camera: Annotated[
        bool, about("Whether the camera stands still, so that its own motion need not be found.")
    ] = False
    memory_s: Annotated[float, about("How long a hidden object keeps its id.", 0, 60, "s")] = 1.5
    recall_s: Annotated[float, about("How long a thing out of view is remembered by its heading.", 0, 86_400, "s")] = (
        300.0
    )
    linger_s: Annotated[float, about("How long a lost fixation stays on the path.", 0, 5, "s")] = 0.0
    half_life_s: Annotated[float, about("Smoothing of importance and rank.", 0, 5, "s")] = 0.15
    absorb_s: Annotated[float, about("How long a thing lies still before it is at `rest`.", 1, 86_400, "s")] = 30.0


class Gaze(Section, frozen=True):
    dwell_s: Annotated[float, about("How long the gaze rests on a fixation.", 0.05, 600, "s")] = 1.0
    inhibition_s: Annotated[float, about("Half-life of the inhibition of return.", 0.05, 600, "s")] = 5.0
    interrupt: Annotated[
        float, about("A newcomer more important than this takes the gaze at once; 1 is never.", 0, 1)
    ] = 0.95
    looming_s: Annotated[
        float, about("What will hit the camera within this takes the gaze; 0 is never.", 0, 10, "s")
    ] = 3.0


class Events(Section, frozen=True):
    min_area: Annotated[float, about("Smaller tracks raise no event.", 0, 1, "of the frame")] = 0.001
    min_duration_s: Annotated[float, about("Briefer tracks raise no event.", 0, 600, "s")] = 0.3


class Crops(Section, frozen=True):
    side: Annotated[int, about("Side of the pictures cut for a detector.", 16, 1024, "pixels")] = 96
    padding: Annotated[float, about("A crop's side over its box's longer one.", 1, 4)] = 1.3


class Models(Section, frozen=True):
    context: Annotated[str, about("A file of your own context weights; empty for the shipped ones.")] = ""
    kinds: Annotated[str, about("A file of your own weights for kinds.")] = ""
    faces: Annotated[str, about("A file of your own face weights.")] = ""
    change: Annotated[str, about("A file of your own weights for change.")] = ""
    contours: Annotated[str, about("A file of your own contour weights.")] = ""
    smallest_head: Annotated[int, about("The least height of a head to find.", 10, 1000, "pixels of the frame")] = 24
    face_pixels: Annotated[int, about("Faces are sought at this size or more.", 4096, 2_100_000, "pixels")] = 102_400
