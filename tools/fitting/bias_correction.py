"""Bias correction for 8-bit activations.

On a plain wall every pixel of an edge filter has the same value, so its rounding error is a bias that no later layer
averages out. Moving that value onto a level removes the error, and the layers that read it take the move back.
"""

from collections.abc import Sequence

import numpy as np

from salnode.arrays import Floats
from salnode.vision.nn.format import LayerWeights, level_step, source_of


def corrected(layers: Sequence[LayerWeights], first: int) -> list[LayerWeights]:
    """The network with new biases, whose `first` layers answer a mid-grey picture with whole levels."""
    plan, biases = [one.layer for one in layers], [one.bias.copy() for one in layers]
    resting = {-1: np.zeros(layers[0].weights.shape[2], np.float32)}
    for index, one in enumerate(layers[:first]):
        value = _flat_response(one, resting[source_of(plan, index)]) + one.bias
        value += resting[one.layer.add] if one.layer.add >= 0 else 0
        resting[index] = value if one.layer.linear else np.maximum(value, 0)
        move = np.rint(resting[index] / level_step(one)) * level_step(one) - resting[index]
        biases[index] += move
        for later in range(index + 1, len(layers)):
            if source_of(plan, later) == index:
                biases[later] -= _flat_response(layers[later], move)
            if plan[later].add == index:
                biases[later] -= move
    return [one._replace(bias=bias) for one, bias in zip(layers, biases, strict=True)]


def _flat_response(one: LayerWeights, inputs: Floats) -> Floats:
    kernel = one.weights.sum(axis=(0, 1))
    return np.asarray(kernel[0] * inputs if one.layer.depthwise else inputs @ kernel, np.float32)
