"""The pretrained encoder: MobileNetV4-Conv-Small (Qin et al. 2024), with timm's ImageNet weights, as salnode layers."""

from collections.abc import Iterator

import numpy as np

from salnode.arrays import Array
from salnode.vision.nn.format import GREY, SPREAD, Layer, LayerWeights

MODEL = "timm/mobilenetv4_conv_small.e2400_r224_in1k"
MEAN_BGR, STD_BGR = np.array([0.406, 0.456, 0.485]), np.array([0.225, 0.224, 0.229])
NORM_EPSILON = 1e-5

_STEM = [
    ("conv_stem", "bn1", Layer(32, stride=2)),
    ("blocks.0.0.conv", "blocks.0.0.bn1", Layer(32, stride=2)),
    ("blocks.0.1.conv", "blocks.0.1.bn1", Layer(32, size=1)),
    ("blocks.1.0.conv", "blocks.1.0.bn1", Layer(96, stride=2)),
    ("blocks.1.1.conv", "blocks.1.1.bn1", Layer(64, size=1)),
]
# Inverted bottlenecks: the sizes of the first and the middle depthwise kernel (0 for none), and the expanded channels.
_STAGES = {
    (2, 96): [(5, 5, 192), (0, 3, 192), (0, 3, 192), (0, 3, 192), (0, 3, 192), (3, 0, 384)],
    (3, 128): [(3, 3, 576), (5, 5, 512), (0, 5, 512), (0, 5, 384), (0, 3, 512), (0, 3, 512)],
}


def _named_layers() -> Iterator[tuple[str, str, Layer]]:
    """Each layer, after the names of its convolution and its normalisation in timm's file."""
    yield from _STEM
    count, inputs = len(_STEM), _STEM[-1][2].channels
    for (stage, channels), blocks in _STAGES.items():
        for block, (first, middle, expanded) in enumerate(blocks):
            parts = {
                "dw_start": Layer(inputs, first, depthwise=True, linear=True),
                "pw_exp": Layer(expanded, 1),
                "dw_mid": Layer(expanded, middle, stride=1 if block else 2, depthwise=True),
                "pw_proj": Layer(channels, 1, add=count - 1 if block else -1, linear=True),
            }
            for part, layer in parts.items():
                if layer.size:
                    yield f"blocks.{stage}.{block}.{part}.conv", f"blocks.{stage}.{block}.{part}.bn", layer
                    count += 1
            inputs = channels


PLAN = [layer for _, _, layer in _named_layers()]
LAST_AT_STRIDE = {4: 2, 8: 4, 16: 23, 32: len(PLAN) - 1}


def download() -> dict[str, Array]:
    """timm's arrays, from Hugging Face or its cache."""
    from huggingface_hub import hf_hub_download
    from safetensors.numpy import load_file

    return load_file(hf_hub_download(MODEL, "model.safetensors"))


def pretrained(arrays: dict[str, Array], with_classifier: bool = False) -> list[LayerWeights]:
    """The encoder's layers. `with_classifier` adds the three that end in ImageNet's classes; pool after the first."""
    named = list(_named_layers())
    if with_classifier:
        named += [("blocks.4.0.conv", "blocks.4.0.bn1", Layer(960, 1)), ("conv_head", "norm_head", Layer(1280, 1))]
    layers = []
    for convolution, norm, layer in named:
        gain = arrays[f"{norm}.weight"] / np.sqrt(arrays[f"{norm}.running_var"] + NORM_EPSILON)
        weights = arrays[f"{convolution}.weight"].transpose(2, 3, 1, 0) * gain
        bias = arrays[f"{norm}.bias"] - arrays[f"{norm}.running_mean"] * gain
        if not layers:  # from timm's standardised RGB to salnode's bytes of BGR
            weights = weights[:, :, ::-1] / STD_BGR[:, None]
            bias = bias + (weights * (GREY / 255 - MEAN_BGR)[:, None]).sum(axis=(0, 1, 2))
            weights = weights * (SPREAD / 255)
        layers.append(LayerWeights(layer, weights.astype(np.float32), bias.astype(np.float32), np.ones_like(bias)))
    if with_classifier:
        bias = arrays["classifier.bias"]
        layers.append(LayerWeights(Layer(len(bias), 1), arrays["classifier.weight"].T[None, None].copy(), bias, bias))
    return layers
