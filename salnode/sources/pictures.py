"""Picture files, read as a picture viewer shows them."""

import warnings
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageOps, ImageSequence, UnidentifiedImageError

from salnode.arrays import MAX_PIXELS, Array, Bytes
from salnode.sources.base import DEFAULT_FPS, MinDecodeSize, OnError, Reduced, Source, SourceFrame
from salnode.vision.image import as_bgr

FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "BMP", "GIF", "PPM", "AVIF", "JPEG2000")
BEHIND_ALPHA = 128  # both a black and a white cut-out show on mid grey
_ON_ITS_SIDE = (5, 6, 7, 8)  # EXIF orientations

warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # our own limit is lower


class Picture(Source):
    """A still, the pages of a TIFF or the frames of an animation. Given `min_size`, a JPEG is `Reduced`."""

    def __init__(self, path: Path, fps: float | None = None, min_size: MinDecodeSize | None = None) -> None:
        self.path, self._min_size = path, min_size
        self._page_s = 1 / (fps or DEFAULT_FPS)

    def frames(self, on_error: OnError) -> Iterator[SourceFrame]:
        time_s = 0.0
        for seq, (image, shown_s, pages) in enumerate(_pages(self.path, self._min_size)):
            self.length, self.still = pages, pages == 1
            yield SourceFrame(image, seq, round(time_s * 1e9))
            time_s += shown_s or self._page_s


class Pictures(Source):
    """Picture files as the frames of one video."""

    def __init__(self, paths: Sequence[Path], fps: float | None = None, min_size: MinDecodeSize | None = None) -> None:
        self._paths, self._min_size = paths, min_size
        self.fps: float = fps or DEFAULT_FPS
        self.length = len(paths)

    def frames(self, on_error: OnError) -> Iterator[SourceFrame]:
        for seq, path in enumerate(self._paths):
            try:
                image, _, _ = next(_pages(path, self._min_size))
            except ValueError as error:
                on_error(f"{path.name!r}: {error}")
            else:
                yield SourceFrame(image, seq, round(seq / self.fps * 1e9), file=path)


def _pages(path: Path, min_size: MinDecodeSize | None = None) -> Iterator[tuple[Bytes | Reduced, float, int]]:
    """Each page as BGR, with the seconds that it is shown for (0 if unsaid) and the number of pages."""
    too_large = f"larger than the limit of {MAX_PIXELS // 10**6} megapixels"
    try:
        with Image.open(path, formats=FORMATS) as file:
            # A phone's JPEG may hold a depth map or a thumbnail as further pages.
            pages = 1 if file.format == "MPO" else getattr(file, "n_frames", 1)
            for _, page in zip(range(pages), ImageSequence.Iterator(file), strict=False):
                if page.width * page.height > MAX_PIXELS:
                    raise ValueError(f"{page.width}x{page.height} is {too_large}")
                deep_colour = pages == 1 and page.mode in ("RGB", "RGBA") and ";16" in str(file.tile)
                size = page.size
                if min_size:
                    page.draft(None, min_size(*size))  # only a JPEG takes the hint
                reduced = page.size != size
                if reduced and page.getexif().get(ExifTags.Base.Orientation) in _ON_ITS_SIDE:
                    size = size[::-1]
                ImageOps.exif_transpose(page, in_place=True)
                image = _over_grey(as_bgr(_deep_colour(path) if deep_colour else _pixels(page)), page)
                picture = Reduced(image, size, partial(_whole, path)) if reduced else image
                yield picture, page.info.get("duration", 0) / 1000, pages
    except UnidentifiedImageError:
        raise ValueError(f"damaged, or not a picture in one of these formats: {', '.join(FORMATS)}") from None
    except Image.DecompressionBombError:
        raise ValueError(too_large) from None
    except Exception as error:  # Pillow's decoders raise many kinds for damaged files
        raise ValueError(getattr(error, "strerror", None) or str(error)) from None


def _whole(path: Path) -> Array:
    return next(Picture(path).frames(lambda _: None)).image()


def _pixels(page: Image.Image) -> Array:
    if page.mode == "F" or page.mode.startswith("I"):
        values = np.asarray(page)
        if page.mode == "F" or values.min() < 0 or values.max() > 0xFFFF:
            raise ValueError("its pixels are floating-point, signed or 32-bit; save it with 8 or 16 bits")
        return values.astype(np.uint16)
    return cv2.cvtColor(np.asarray(page if page.mode == "RGB" else page.convert("RGBA")), cv2.COLOR_RGB2BGR)


def _deep_colour(path: Path) -> Array:
    """Pillow keeps only the upper 8 of 16 bits of colour, which would blacken a camera's 10 or 12."""
    image = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR)
    if image is None:
        raise ValueError("its 16-bit colour cannot be decoded")
    return image


def _over_grey(image: Bytes, page: Image.Image) -> Bytes:
    """Hide what lies under transparent pixels: it is often left-overs that nobody sees."""
    if not page.has_transparency_data:
        return image
    opacity = np.asarray(page.convert("RGBA").getchannel("A"), np.float32) / 255
    return np.asarray(cv2.blendLinear(image, np.full_like(image, BEHIND_ALPHA), opacity, 1 - opacity), np.uint8)
