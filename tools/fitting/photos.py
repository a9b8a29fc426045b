"""Reading labelled photos, and varying them as cameras do."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from salnode.arrays import Array, Bools, Bytes

SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp"}
NOISE = np.random.default_rng(0).normal(0, 32, (384, 384, 3)).clip(-127, 127).astype(np.int8)


def pictures_in(folder: Path) -> dict[str, Path]:
    found = {path.stem: path for path in sorted(folder.glob("*")) if path.suffix.lower() in SUFFIXES}
    if not found:
        raise ValueError(f"{folder}: no pictures there")
    return found


def read(path: Path, flags: int = cv2.IMREAD_COLOR) -> Bytes:
    image = cv2.imdecode(np.fromfile(path, np.uint8), flags) if path.stat().st_size else None
    if image is None:
        raise ValueError(f"{path}: not a picture")
    return image


def masked_photos(folder: Path, longest: int | None = None, every: int = 1) -> Iterator[tuple[Bytes, Bools]]:
    """Each of `folder`/images with its namesake in `folder`/masks, which counts from half of its brightest level."""
    masks = pictures_in(folder / "masks")
    for stem, path in list(pictures_in(folder / "images").items())[::every]:
        if stem not in masks:
            raise ValueError(f"{path}: no mask of the same name in {folder / 'masks'}")
        image, mask = read(path), read(masks[stem], cv2.IMREAD_GRAYSCALE)
        if image.shape[:2] != mask.shape:
            raise ValueError(f"{masks[stem]}: not the size of its picture")
        if longest and (scale := longest / max(mask.shape)) < 1:
            image, mask = (cv2.resize(a, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA) for a in (image, mask))
        yield image, mask > mask.max() // 2


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return low * (high / low) ** rng.random()


def refilm(image: Bytes, rng: Generator, grey_share: float, strength: float = 1.0) -> Array:
    """The same scene under another light, through another sensor."""
    saturation = 0 if rng.random() < grey_share else rng.uniform(0.6, 1.4)
    cast = np.exp(rng.normal(0, 0.07 * strength, 3) * (saturation > 0 or rng.random() < 0.2))
    mix = (saturation * np.eye(3) + (1 - saturation) * np.array([0.114, 0.587, 0.299])) * cast[:, None]
    gain = log_uniform(rng, 0.25, 0.8) if rng.random() < 0.1 * strength else rng.uniform(0.8, 1.2)
    curve = 255 * gain * np.linspace(0, 1, 256) ** np.exp(rng.normal(0, 0.2 * strength)) + rng.normal(0, 6)
    image = cv2.LUT(cv2.transform(image, mix), curve.clip(0, 255).astype(np.uint8))
    if rng.random() < 0.1:
        image = cv2.GaussianBlur(image, (3, 3), rng.uniform(0.4, 1))
    return add_noise(image, rng, log_uniform(rng, 1, 10)) if rng.random() < 0.25 else image


def add_noise(image: Bytes, rng: Generator, sigma: float) -> Array:
    height, width = image.shape[:2]
    noise = (
        NOISE if max(height, width) < len(NOISE) else np.tile(NOISE, (1 + max(height, width) // len(NOISE),) * 2 + (1,))
    )
    y, x = rng.integers(len(noise) - height), rng.integers(len(noise) - width)
    return cv2.addWeighted(image, 1, noise[y : y + height, x : x + width], sigma / 32, 0, dtype=cv2.CV_8U)
