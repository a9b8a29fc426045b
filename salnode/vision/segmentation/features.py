"""Colour and texture at each pixel. Lau (2000), 4.1 to 4.3."""

import numpy as np

from salnode.arrays import Array, Bytes, Floats
from salnode.settings.sections import Segmentation
from salnode.vision.kernels import f32, flag, inlined, kernel, signed, unsigned
from salnode.vision.kernels.planes import BINOMIAL, copy_into, padded, pyramid_down, pyramid_up, smoothed
from salnode.vision.kernels.simd import LANES, broadcast, fill, load, store

FINEST_WAVELENGTH = 8 / 3
"""In pixels. The same filter on the picture halved once and twice gives the other two scales."""
GAIN = 0.8
FULL_TEXTURE = 15.0
"""Lau's `st`: the energy at which a texture's scale is trusted fully."""


def _band_pass() -> Floats:
    """Even Gabor filters summed over four orientations, with `GAIN` at their wavelength and none for flat grey."""
    y, x = np.mgrid[-2:3, -2:3]
    envelope = np.exp(-(x**2 + y**2) / (2 * (0.45 * FINEST_WAVELENGTH) ** 2))
    waves = [np.cos(2 * np.pi * (x * np.cos(a) + y * np.sin(a)) / FINEST_WAVELENGTH) for a in np.arange(4) * np.pi / 4]
    summed = envelope * np.sum(waves, axis=0)
    summed -= envelope * summed.sum() / envelope.sum()
    band: Floats = (GAIN * summed / (summed * waves[0]).sum()).astype(np.float32)
    return band


BAND_PASS = _band_pass()


_SRGB = np.arange(256) / 255
LINEAR = np.where(_SRGB > 0.04045, ((_SRGB + 0.055) / 1.055) ** 2.4, _SRGB / 12.92).astype(np.float32)


@inlined
def _compress(share: float) -> float:
    """CIE's cube root with its linear toe. Square roots vectorise where a cube root does not; this is within 0.0005."""
    root = np.sqrt(share)
    curve = f32(-0.035977) + f32(0.665255) * np.sqrt(root) + f32(0.411313) * root + f32(-0.040909) * share
    return curve if share > f32(0.008856) else f32(7.787) * share + f32(16 / 116)


@kernel
def to_lab(image_bgr: Bytes, guides: int) -> Floats:
    """(3 + guides, height, width): L* from 0 to 100, a* and b*, of sRGB under D65; then room for guides."""
    height, width, _ = image_bgr.shape
    lab, light = np.empty((3 + guides, height, width), np.float32), np.empty((3, width), np.float32)
    for y in range(height):
        for x in range(width):
            for channel in range(3):
                light[channel, x] = LINEAR[image_bgr[y, x, channel]]
        for x in range(width):
            blue, green, red = light[0, x], light[1, x], light[2, x]
            fx = _compress(f32(0.433953) * red + f32(0.376219) * green + f32(0.189828) * blue)
            fy = _compress(f32(0.212671) * red + f32(0.715160) * green + f32(0.072169) * blue)
            fz = _compress(f32(0.017758) * red + f32(0.109477) * green + f32(0.872765) * blue)
            lab[0, y, x] = f32(116) * fy - f32(16)
            lab[1, y, x], lab[2, y, x] = f32(500) * (fx - fy), f32(200) * (fy - fz)
    return lab


def pixel_features(lab: Floats, settings: Segmentation) -> Floats:
    """Colour averaged over the local texture scale, three planes of texture, and then any guides of `lab`.

    With no texture weight it is `lab` itself. Texture and averaged colour are smooth, so they are worked out
    at half size.
    """
    return _with_texture(lab, float(settings.texture_weight)) if settings.texture_weight else lab


@kernel
def _with_texture(lab: Floats, weight: float) -> Floats:
    shape = (3, (lab.shape[1] + 1) >> 1, (lab.shape[2] + 1) >> 1)
    half, wide, power = np.empty(shape, np.float32), np.empty(shape, np.float32), np.empty(shape, np.float32)
    for channel in range(3):
        copy_into(half[channel], pyramid_down(lab[channel]))
        quarter = pyramid_down(half[channel])
        pyramid_up(quarter, wide[channel])
        if channel == 0:
            pyramid_up(band_power(quarter), power[2])
    copy_into(power[0], pyramid_down(band_power(lab[0])))
    copy_into(power[1], smoothed(band_power(half[0]), BINOMIAL.copy(), signed(1)))
    smooth = _texture_and_scale(power.reshape(3, -1), half.reshape(3, -1), wide.reshape(3, -1), weight)
    features = _at_full_size(smooth.reshape(7, shape[1], shape[2]), lab)
    for guide in range(3, len(lab)):
        copy_into(features[3 + guide], lab[guide])
    return features


@kernel
def band_power(plane: Floats) -> Floats:
    """The square of the plane's response to `BAND_PASS`."""
    side = len(BAND_PASS)
    wide, power = padded(plane, side >> 1, signed(LANES), flag(True)), np.empty_like(plane)
    pitch = wide.shape[1]
    line = np.empty((1, pitch), np.float32)
    for y in range(len(power)):
        for x in range(0, power.shape[1], LANES):
            total = fill(0)
            for down in range(side):
                for across in range(side):
                    total += broadcast(BAND_PASS, down * side + across) * load(wide, (y + down) * pitch + x + across)
            store(line, x, total * total)
        copy_into(power[y : y + 1], line)
    return power


@kernel
def _texture_and_scale(power: Array, narrow: Array, wide: Array, weight: float) -> Floats:
    """(7, pixels): averaged colour, uniform texture (4.23), and how much of the averaged colour to use (4.25)."""
    pixels = power.shape[1]
    smooth = np.empty((7, pixels), np.float32)
    gain, half = f32(weight / np.sqrt(3)), f32(0.5)
    for pixel in range(pixels):
        fine, middle, coarse = np.sqrt(power[0, pixel]), np.sqrt(power[1, pixel]), np.sqrt(power[2, pixel])
        total = fine + middle + coarse
        smooth[3, pixel] = gain * total
        smooth[4, pixel] = gain * (coarse - half * (middle + fine))
        smooth[5, pixel] = gain * f32(np.sqrt(0.75)) * (middle - fine)
        # The scale, in units of the middle wavelength: `narrow` averages over 1 of them and `wide` over 2.
        smooth[6, pixel] = (half * fine + middle + coarse + coarse) / max(total, f32(FULL_TEXTURE))
    scale, one = smooth[6], f32(1)
    for channel in range(3):
        colour, near, far = smooth[channel], narrow[channel], wide[channel]
        for pixel in range(pixels):
            colour[pixel] = near[pixel] + max(scale[pixel] - one, f32(0)) * (far[pixel] - near[pixel])
    return smooth


@kernel
def _at_full_size(smooth: Floats, lab: Floats) -> Floats:
    """Interpolate `_texture_and_scale` between the even pixels that it stands for, keeping plain colour sharp."""
    _, height, width = lab.shape
    rows, columns = smooth.shape[1:]
    features = np.empty((3 + len(lab), height, width), np.float32)
    between, lines = np.empty(columns + 1, np.float32), np.empty((7, 2 * columns), np.float32)
    half = f32(0.5)
    for y in range(height):
        above, below = unsigned(y >> 1), unsigned(min((y + 1) >> 1, rows - 1))
        for plane in range(7):
            for x in range(columns):
                between[x] = half * (smooth[plane, above, x] + smooth[plane, below, x])
            between[columns] = between[columns - 1]
            for x in range(columns):
                lines[plane, 2 * x], lines[plane, 2 * x + 1] = between[x], half * (between[x] + between[x + 1])
        for plane in range(3):
            for x in range(width):
                sharp = lab[plane, y, x]
                features[plane, y, x] = sharp + min(lines[6, x], f32(1)) * (lines[plane, x] - sharp)
                features[3 + plane, y, x] = lines[3 + plane, x]
    return features
