"""The depth picture that may follow a frame's pixels."""

import math
from typing import Literal, NamedTuple

import numpy as np
from msgspec import Struct

from salnode.arrays import Array, Floats
from salnode.wire.messages.bodies import Buffer
from salnode.wire.messages.encodings import check_size, compressed_size

_SAMPLES = {"16UC1": "u2", "32FC1": "f4"}
_SAME_ASPECT = 0.03
_PNG_KIND = slice(24, 26)  # its bits a sample, and its type of colour


class DepthHeader(Struct, frozen=True, omit_defaults=True):
    """Floats are metres, and integers millimetres; or with `inverse`, (a, b), a sample is a / (sample - b) metres."""

    encoding: Literal["32FC1", "16UC1", "png"]
    width: int | None = None
    height: int | None = None
    step: int | None = None
    is_bigendian: bool | int = False
    inverse: tuple[float, float] | None = None


class Depth(NamedTuple):
    """Distances along the optical axis, not yet decoded."""

    header: DepthHeader
    data: Buffer

    @classmethod
    def of(cls, metres: Array | None, millimetres: Array | None) -> Depth | None:
        """From at most one of the two. Its data may be a view."""
        if metres is None and millimetres is None:
            return None
        if metres is not None and millimetres is not None:
            raise ValueError("give depth_m or depth_mm, not both")
        array = millimetres if metres is None else metres
        if not isinstance(array, np.ndarray) or not array.dtype.str[1:].startswith("u2" if metres is None else "f"):
            got = getattr(array, "dtype", type(array).__name__)
            raise TypeError(f"depth_m is an array of floats, in metres, and depth_mm one of uint16; got {got}")
        if array.ndim < 2 or array.shape[2:] not in ((), (1,)):
            raise ValueError(f"depth is (height, width); got shape {array.shape}")
        header = DepthHeader("16UC1" if metres is None else "32FC1", array.shape[1], array.shape[0])
        check_size(array.shape[1], array.shape[0])
        return cls(header, np.ascontiguousarray(array, f"<{_SAMPLES[header.encoding]}").data.cast("B"))

    def check(self, width: int, height: int) -> None:
        """Raise `ValueError` unless it adds up, and can be aligned with a picture of this size."""
        try:
            own_width, own_height = self._size()
        except ValueError as error:
            raise ValueError(f"its depth is wrong: {error}") from None
        if abs(own_width * height - own_height * width) > _SAME_ASPECT * own_width * height + width + height:
            raise ValueError(
                f"its depth is {own_width}x{own_height}, which cannot be aligned with a picture of {width}x{height}"
            )

    def metres(self) -> Floats:
        """A checked one as the pipeline takes it, or `ValueError`. It may be a read-only view."""
        header, samples = self.header, self._samples()
        if samples.dtype.kind == "f":
            return samples.astype(np.float32, copy=False)
        if header.inverse is None:
            return np.asarray(samples * np.float32(0.001), np.float32)
        with np.errstate(all="ignore"):
            return np.where(samples, header.inverse[0] / (samples - header.inverse[1]), 0).astype(np.float32)

    def _size(self) -> tuple[int, int]:
        encoding, width, height = self.header.encoding, self.header.width, self.header.height
        if self.header.inverse and (encoding == "32FC1" or not all(map(math.isfinite, self.header.inverse))):
            raise ValueError("`inverse` is two finite numbers, and is for 16-bit samples")
        if encoding == "png":
            size = compressed_size("png", self.data)
            if self.data[_PNG_KIND] != b"\x10\0":
                raise ValueError("the PNG is not 16-bit grey")
            return size
        if width is None or height is None:
            raise ValueError(f"the encoding {encoding} needs a width and a height")
        check_size(width, height)
        row = width * np.dtype(_SAMPLES[encoding]).itemsize
        if (step := self.header.step or row) < row:
            raise ValueError(f"a row of {width} {encoding} samples needs {row} bytes, but the step is {step}")
        if len(self.data) != step * height:
            raise ValueError(f"{width}x{height} {encoding} needs {step * height} bytes; got {len(self.data)}")
        return width, height

    def _samples(self) -> Array:
        header, flat = self.header, np.frombuffer(self.data, np.uint8)
        if header.encoding == "png":
            import cv2  # the client checks frames without it

            samples = cv2.imdecode(flat, cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION)
            if samples is None:
                raise ValueError("the depth's PNG cannot be decoded")
            return samples
        kind = np.dtype((">" if header.is_bigendian else "<") + _SAMPLES[header.encoding])
        width, height = self._size()
        return flat.reshape(height, -1)[:, : width * kind.itemsize].view(kind)
