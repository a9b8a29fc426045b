"""A small result with every part filled."""

import numpy as np

from salnode.result import Crop, Fixation, Region, Result

FIXATION = Fixation(3, 1.0, 2.0, (0, 0, 4, 6), (-1, 0, 4, 4), 0.9, (0,), 0.5, (1.0, -2.0), 0.1, None)
RESULT = Result(
    camera="front",
    seq=5,
    stamp_ns=2**60,
    width=8,
    height=6,
    meta={"pose": [1, 2]},
    labels=np.array([[0, 0, 1, 1]] * 3, np.uint8),
    regions=[Region(0.9, {"hue": 1.0}, (0, 0, 4, 6), 24.0), Region(0.1, {"hue": 0.0}, (4, 0, 4, 6), 24.0)],
    path=[FIXATION],
    gaze=FIXATION,
    contours=[np.array([[3.5, 0], [3.5, 5]], np.float32)],
    scene_change=True,
    preview=b"a picture",
    crops=[Crop(3, (-1, 0, 4, 4), np.arange(12, dtype=np.uint8).reshape(2, 2, 3))],
)
