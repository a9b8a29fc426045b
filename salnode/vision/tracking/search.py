"""Visual search: what is being looked for, and which target is it."""

from typing import NamedTuple

import cv2
import numpy as np

from salnode.arrays import Array, Bytes, Floats
from salnode.vision.cues import context
from salnode.vision.cues.descriptors import CROP_SIDE, MIDDLE, crop_around
from salnode.vision.nn.runtime import Network
from salnode.vision.segmentation.features import to_lab

MAIN_SHARE = 0.4
"""A main colour covers this share of what the commonest does."""
COLOUR_BIN = 20.0
UNLIKE_COLOUR, UNLIKE_LOOKS = 30.0, 0.55
"""The ΔE, with shade counting half, and the cosine distance that each rule a match out."""
SHADE = np.array([0.5, 1, 1], np.float32)


class Sought(NamedTuple):
    colours: Floats
    """(colours, 3): its main L*a*b*, of which its mean may be none."""
    mean_colour: Floats
    appearance: Floats

    def likeness(self, table: Array) -> Array:
        """For each target or track: above 0, and up to 1, if it may be this thing."""
        colour = np.linalg.norm((table["colour"] - self.mean_colour) * SHADE, axis=1) / UNLIKE_COLOUR
        lengths = np.linalg.norm(table["appearance"], axis=1) * np.linalg.norm(self.appearance)
        looks = (lengths - table["appearance"] @ self.appearance) / (lengths + 1e-9) / UNLIKE_LOOKS
        return np.asarray(1 - colour**2 - looks**2)


def main_colours(colours: Array, areas: Array) -> Floats:
    """Of (patches, 3) with these areas."""
    return np.asarray(colours[areas >= MAIN_SHARE * areas.max()], np.float32)


def sought_in(example_bgr: Bytes, network: Network | None) -> Sought:
    """From a picture of the thing alone. The network tells it from any backdrop at the picture's edges."""
    height, width = example_bgr.shape[:2]
    crop = crop_around(example_bgr, width / 2, height / 2, max(width, height), max(width, height))
    extent = np.divide((width, height), max(width, height)) * (CROP_SIDE - 2 * MIDDLE.start)
    inside = cv2.ellipse(np.zeros(crop.shape[:2], np.float32), ((CROP_SIDE / 2,) * 2, tuple(extent + 1), 0), (1,), -1)
    appearance = np.zeros(context.APPEARANCE, np.float32)
    if network:
        cells, features = context.predict_context(network, crop)
        on_object = cv2.resize(cells[..., context.SALIENT : context.SALIENT + 4].mean(axis=2), inside.shape)
        inside = inside * (0.02 + (on_object > 0.6 * on_object.max()) * on_object)
        appearance = np.einsum(
            "yx,yxf->f", cv2.resize(inside, features.shape[1::-1], interpolation=cv2.INTER_AREA), features
        )
    lab, weights = to_lab(crop, 0).reshape(3, -1).T, inside.ravel()
    bins = np.unique(np.rint(lab / COLOUR_BIN), axis=0, return_inverse=True)[1].ravel()
    areas = np.bincount(bins, weights) + 1e-9
    means = np.column_stack([np.bincount(bins, weights * channel) for channel in lab.T]) / areas[:, None]
    return Sought(main_colours(means, areas), (weights @ lab / weights.sum()).astype(np.float32), appearance)
