"""The logistic function, in a form that vectorises."""

import numpy as np

from salnode.arrays import Floats
from salnode.vision.kernels import f32, kernel


@kernel
def sigmoid(logits: Floats) -> Floats:
    """Of a flat array, to within 0.00001. The exponential is a short series for a 64th, squared six times."""
    chances, one = np.empty(len(logits), np.float32), f32(1)
    for index in range(len(logits)):
        part = min(max(logits[index], f32(-30)), f32(30)) * f32(-1 / 64)
        odds = one + part * (one + part * (f32(1 / 2) + part * (f32(1 / 6) + part * f32(1 / 24))))
        for _ in range(6):
            odds *= odds
        chances[index] = one / (one + odds)
    return chances
