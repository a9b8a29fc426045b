"""Write PICTURE as a standard JPEG that spends its bytes on the important regions, as Lau (2000), 6.4.2, suggests.

A JPEG has one quality for the whole picture, but a block without fine detail costs little at any quality. So the
surroundings are blurred before encoding, and any decoder reads the file.
"""

from pathlib import Path

import click
import cv2
import numpy as np

import salnode
from salnode.arrays import Array, Bools

BLOCK = 16
"""JPEG codes colour in squares of this side."""
FADE = 6


def important(image_bgr: Array) -> Bools:
    """The pixels of every fixation; all pixels if nothing stands out."""
    result = salnode.analyze(image_bgr)
    if not result.path:
        return np.ones(image_bgr.shape[:2], bool)
    return np.any([result.mask(fixation) for fixation in result.path], axis=0)


def soften_around(image_bgr: Array, kept: Bools, blur: float) -> Array:
    """Blur by a Gaussian of `blur` pixels, fading in outside the blocks that hold any of `kept`."""
    blocks = np.zeros(np.array(kept.shape) // BLOCK + 1, bool)
    blocks[tuple(np.array(np.nonzero(kept)) // BLOCK)] = True
    outside = ~blocks.repeat(BLOCK, axis=0).repeat(BLOCK, axis=1)[: kept.shape[0], : kept.shape[1]]
    softness = np.minimum(cv2.distanceTransform(outside.astype(np.uint8), cv2.DIST_L2, 3) / FADE, 1)
    return cv2.blendLinear(image_bgr, cv2.GaussianBlur(image_bgr, (0, 0), blur), 1 - softness, softness)


def jpeg(image_bgr: Array, quality: int) -> bytes:
    return cv2.imencode(".jpg", image_bgr, [cv2.IMWRITE_JPEG_QUALITY, quality, cv2.IMWRITE_JPEG_OPTIMIZE, 1])[
        1
    ].tobytes()


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("picture", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("output", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--quality", default=90, type=click.IntRange(1, 100), help="The JPEG's quality.")
@click.option("--blur", default=3.0, type=click.FloatRange(0.1, 50), help="Of the surroundings, in pixels.")
def main(picture: Path, output: Path, quality: int, blur: float) -> None:
    try:
        image = cv2.imdecode(np.fromfile(picture, np.uint8), cv2.IMREAD_COLOR) if picture.stat().st_size else None
        if image is None:
            raise ValueError(f"{picture}: not a picture")
        kept = important(image)
        before, after = jpeg(image, quality), jpeg(soften_around(image, kept, blur), quality)
        with output.open("xb") as file:  # never over the original, or anything else
            file.write(after)
    except (OSError, ValueError) as error:
        raise click.ClickException(str(error)) from None
    click.echo(f"important: {kept.mean():.0%} of the picture")
    click.echo(f"before: {len(before)} bytes at quality {quality}")
    click.echo(f"after: {len(after)} bytes ({len(after) / len(before):.0%})")


if __name__ == "__main__":
    main()
