"""HDR video (BT.2100) in ordinary colours.

FFmpeg can do this too, but only after seconds of setting up.
"""

import cv2
import numpy as np

from salnode.arrays import Array

PQ, HLG = 16, 18
"""The numbers of the two transfer functions, in H.273 and in FFmpeg."""

_WHITE_NITS = 203
_KNEE = 0.6  # the share of white above which highlights are squeezed in
_BT2020_TO_BT709_BGR = np.array([[1.1187, -0.1006, -0.0182], [-0.0083, 1.1329, -0.1246], [-0.0728, -0.5876, 1.6605]])
_SIGNAL = np.linspace(0, 1, 256)


def _pq_nits(signal: Array) -> Array:
    root = signal ** (1 / 78.84375)
    return np.asarray(10_000 * (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.15930176))


def _hlg_nits(signal: Array) -> Array:
    """On a display of 1000 nits, with its gamma applied to each channel."""
    scene = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)
    return 1000 * scene**1.2


def _tone_mapped(nits: Array) -> Array:
    light = nits / _WHITE_NITS
    squeezed = _KNEE + (1 - _KNEE) * np.tanh((light - _KNEE) / (1 - _KNEE))
    return np.minimum(light, np.maximum(squeezed, _KNEE)).astype(np.float32)


_LIGHT = {PQ: _tone_mapped(_pq_nits(_SIGNAL)), HLG: _tone_mapped(_hlg_nits(_SIGNAL))}
_FROM_ROOT = np.rint(255 * _SIGNAL ** (2 / 2.4)).astype(np.uint8)  # a square root and a table are quicker than a power


def to_sdr(image_bgr: Array, transfer: int) -> Array:
    """An 8-bit picture with BT.2020's primaries and `PQ` or `HLG` levels, as BT.709."""
    light = cv2.transform(cv2.LUT(image_bgr, _LIGHT[transfer]), _BT2020_TO_BT709_BGR)
    np.sqrt(np.maximum(light, 0, out=light), out=light)
    return cv2.LUT(cv2.convertScaleAbs(light, alpha=255), _FROM_ROOT)
