"""A small picture of a visitor, cut from a snapshot."""

import io

from PIL import Image, ImageDraw

from salnode.recording.visits import Visit
from salnode.result import Box

SIZE = 320, 240
OUTLINE = "#ffc247"
MARGIN = 1.6
"""A thumbnail's side over that of the visitor's box."""
LEAST_SHARE = 0.3
"""Of the frame's width or height, so that a small visitor is seen with its surroundings."""


def make_thumbnail(jpeg: bytes, visit: Visit) -> bytes:
    """A JPEG of at most `SIZE`, or `OSError` if the snapshot is damaged."""
    with Image.open(io.BytesIO(jpeg), formats=["JPEG"]) as snapshot:
        picture = snapshot.convert("RGB")
    if visit.box and visit.width and visit.height:
        picture = _around(picture, visit.box, picture.width / visit.width, picture.height / visit.height)
    picture.thumbnail(SIZE)
    picture.save(made := io.BytesIO(), "JPEG", quality=80)
    return made.getvalue()


def _around(picture: Image.Image, box: Box, across: float, down: float) -> Image.Image:
    """The surroundings of a box of the frame, which is outlined. `across` and `down` scale it to the picture."""
    x, y, width, height = box[0] * across, box[1] * down, max(0, box[2] * across), max(0, box[3] * down)
    zoom = max(MARGIN * width / SIZE[0], MARGIN * height / SIZE[1], LEAST_SHARE * picture.width / SIZE[0])
    line = max(1, round(2 * min(zoom, picture.width / SIZE[0])))
    ImageDraw.Draw(picture).rectangle((x - line, y - line, x + width + line, y + height + line), None, OUTLINE, line)
    left, right = _centred(x + width / 2, zoom * SIZE[0], picture.width)
    top, bottom = _centred(y + height / 2, zoom * SIZE[1], picture.height)
    return picture.crop((left, top, right, bottom))


def _centred(middle: float, length: float, limit: int) -> tuple[int, int]:
    """A stretch about `middle`, moved and cut to lie between 0 and `limit`."""
    whole = max(1, min(round(length), limit))
    start = max(0, min(round(middle - whole / 2), limit - whole))
    return start, start + whole
