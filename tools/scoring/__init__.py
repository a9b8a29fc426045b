"""Measures of results against people's labels. docs/figures.md defines each, and the layout of the data folder."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from tools.scoring.boundaries import contours, drawn_by_people, regions
from tools.scoring.common import FRAME_NS, Figures, Note, Start, photos, starter
from tools.scoring.films import follow, video, walkers
from tools.scoring.heads import LIGHTS, faces, far_away, frames_head, small_faces
from tools.scoring.masks import objects
from tools.scoring.scenes import depth, gaze, robot, street, things

__all__ = ["FRAME_NS", "TASKS", "drawn_by_people", "far_away", "frames_head", "objects", "photos", "regions", "starter"]

TASKS: dict[str, tuple[Callable[[Path, Start, int, Note], Figures], str]] = {
    "objects": (objects, "default"),
    "off-centre": (partial(objects, crop=True), "default"),
    "robot": (robot, "default"),
    "things": (things, "default"),
    "depth": (depth, "default"),
    "street": (street, "default"),
    "gaze": (gaze, "default"),
    "regions": (regions, "published"),
    "contours": (contours, "default"),
    "faces": (faces, "faces"),
    **{f"faces-{name}": (partial(faces, light=light), "faces") for name, light in LIGHTS.items()},
    "small-faces": (small_faces, "faces"),
    "moving-camera": (partial(video, "moving-camera"), "default"),
    "fixed-camera": (partial(video, "fixed-camera"), "monitor"),
    "rough-camera": (partial(video, "rough-camera"), "monitor"),
    "walkers": (walkers, "monitor"),
    "follow": (follow, "default"),
}
"""How to score each task, and the preset that it is for."""
