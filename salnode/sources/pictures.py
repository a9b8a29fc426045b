"""Picture files, read as a picture viewer shows them."""

import math
import warnings
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageOps, ImageSequence, UnidentifiedImageError

from salnode.arrays import Array, Bytes
from salnode.sources.base import (
    DEFAULT_FPS,
    MAX_FILE_PIXELS,
    MinDecodeSize,
    OnError,
    Reduced,
    Source,
    SourceFrame,
    reduction,
)
from salnode.vision.image import as_bgr
from salnode.vision.levels import Window

FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "BMP", "GIF", "PPM", "AVIF", "JPEG2000")
BEHIND_ALPHA = 128  # both a black and a white cut-out show on mid grey
_ON_ITS_SIDE = (5, 6, 7, 8)  # EXIF orientations

_HEIF = (".heic", ".heif", ".hif")
_HEIF_BRANDS = (b"ftypheic", b"ftypheix")

Image.MAX_IMAGE_PIXELS = MAX_FILE_PIXELS
warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # such a picture is refused below


class Picture(Source):
    """A still, the pages of a TIFF or the frames of an animation.

    One above the pipeline's limit is `Reduced`, and so is a JPEG if `min_size` is given.
    """

    def __init__(self, path: Path, fps: float | None = None, min_size: MinDecodeSize | None = None) -> None:
        self.path, self._min_size = path, min_size
        self._page_s = 1 / (fps or DEFAULT_FPS)

    def frames(self, on_error: OnError) -> Iterator[SourceFrame]:
        time_s = 0.0
        for seq, (image, shown_s, pages) in enumerate(_pages(self.path, self._min_size, Window(), self._page_s)):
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
        window = Window()
        for seq, path in enumerate(self._paths):
            try:
                image, _, _ = next(_pages(path, self._min_size, window, 1 / self.fps))
            except ValueError as error:
                on_error(f"{path.name!r}: {error}")
            else:
                yield SourceFrame(image, seq, round(seq / self.fps * 1e9), file=path)


def _pages(
    path: Path, min_size: MinDecodeSize | None, window: Window, gap_s: float
) -> Iterator[tuple[Bytes | Reduced, float, int]]:
    """Each page as BGR, with the seconds that it is shown for (0 if unsaid) and the number of pages.

    `window` keeps the scale of 16-bit frames steady; they are `gap_s` apart.
    """
    too_large = f"larger than the limit of {MAX_FILE_PIXELS // 10**6} megapixels"
    try:
        # Given a path, Pillow maps an uncompressed TIFF into memory, and scrambles one that lies on its side.
        with path.open("rb") as data, Image.open(data, formats=_formats(path, data.peek(12))) as file:
            # A phone's photo may hold a depth map or a thumbnail as further pages.
            pages = 1 if file.format in ("MPO", "HEIF") else getattr(file, "n_frames", 1)
            for page in ImageSequence.Iterator(file) if pages > 1 else [file]:
                if page.width * page.height > MAX_FILE_PIXELS:
                    raise ValueError(f"{page.width}x{page.height} is {too_large}")
                picture = _picture(page, path, pages == 1, min_size, window, gap_s)
                yield picture, page.info.get("duration", 0) / 1000, pages
    except UnidentifiedImageError:
        raise ValueError(f"damaged, or not a picture in one of these formats: {', '.join(FORMATS)}") from None
    except Image.DecompressionBombError:
        raise ValueError(too_large) from None
    except Exception as error:  # Pillow's decoders raise many kinds for damaged files
        raise ValueError(getattr(error, "strerror", None) or str(error)) from None


def _formats(path: Path, start: bytes) -> tuple[str, ...]:
    if path.suffix.lower() not in _HEIF and start[4:12] not in _HEIF_BRANDS:
        return FORMATS
    try:
        from pillow_heif import register_heif_opener
    except ImportError:
        if start[4:8] != b"ftyp":  # phones also give JPEG files such names
            return FORMATS
        raise ValueError("reading HEIC needs salnode's `heic` extra, or `pip install pillow-heif`") from None
    register_heif_opener()
    return (*FORMATS, "HEIF")


def _picture(
    page: Image.Image, path: Path, alone: bool, min_size: MinDecodeSize | None, window: Window, gap_s: float
) -> Bytes | Reduced:
    deep = _deep_colour(path) if alone and _may_have_deep_colour(page) else None
    size, factor = page.size, reduction(*page.size)
    if min_size or factor > 1:
        factor = 1 << (factor - 1).bit_length()  # a JPEG's fractions are powers of two
        most = max(1, size[0] // factor), max(1, size[1] // factor)
        page.draft(None, min(most, min_size(*size)) if min_size else most)  # only a JPEG takes the hint
    is_whole = page.size == size
    page.load()  # which turns a TIFF upright
    size = page.size if is_whole else size
    orientation = page.getexif().get(ExifTags.Base.Orientation, 1)
    size = size[::-1] if orientation in _ON_ITS_SIDE else size
    if (factor := reduction(*page.size)) > 1:
        page = _reduced(page, factor)
        page.getexif()[ExifTags.Base.Orientation] = orientation
    ImageOps.exif_transpose(page, in_place=True)
    pixels = _pixels(page) if deep is None else deep
    if pixels.itemsize == 2:
        window.follow(pixels, gap_s)
    image = _over_grey(as_bgr(pixels, window), page)
    if page.size == size:
        return image
    return Reduced(image, size, partial(_whole, path) if min_size and factor == 1 else lambda: image)


def _reduced(page: Image.Image, factor: int) -> Image.Image:
    """A band at a time, so that no second copy of the whole picture is made."""
    mode = "I" if page.mode.startswith("I") else page.mode if page.mode in ("F", "RGB") else "RGB"
    mode = "RGBA" if page.has_transparency_data and mode == "RGB" else mode
    small = Image.new(mode, (math.ceil(page.width / factor), math.ceil(page.height / factor)))
    for top in range(0, page.height, 256 * factor):
        band = page.crop((0, top, page.width, min(top + 256 * factor, page.height)))
        small.paste(band.convert(mode).reduce(factor), (0, top // factor))
    return small


def _whole(path: Path) -> Array:
    return next(Picture(path).frames(lambda _: None)).image()


def _pixels(page: Image.Image) -> Array:
    if page.mode == "F" or page.mode.startswith("I"):
        values = np.asarray(page)
        if page.mode == "F" or values.min() < 0 or values.max() > 0xFFFF:
            raise ValueError("its pixels are floating-point, signed or 32-bit; save it with 8 or 16 bits")
        return values.astype(np.uint16)
    return cv2.cvtColor(np.asarray(page if page.mode == "RGB" else page.convert("RGBA")), cv2.COLOR_RGB2BGR)


def _may_have_deep_colour(page: Image.Image) -> bool:
    layout = str([tile.args for tile in getattr(page, "tile", ())])
    deep = ";16" in layout if page.format in ("PNG", "TIFF") else page.format == "PPM" and "65535" in layout
    return page.mode in ("RGB", "RGBA") and (deep or page.format == "JPEG2000")


def _deep_colour(path: Path) -> Array | None:
    """Pillow keeps only the upper 8 of 16 bits of colour, which would blacken a camera's 10 or 12."""
    image = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR)
    if image is None or image.dtype != np.uint16:
        return None
    height, width = image.shape[:2]
    size = [math.ceil(side / reduction(width, height)) for side in (width, height)]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def _over_grey(image: Bytes, page: Image.Image) -> Bytes:
    """Hide what lies under transparent pixels: it is often left-overs that nobody sees."""
    if not page.has_transparency_data:
        return image
    opacity = np.asarray(page.convert("RGBA").getchannel("A"), np.float32) / 255
    return np.asarray(cv2.blendLinear(image, np.full_like(image, BEHIND_ALPHA), opacity, 1 - opacity), np.uint8)
