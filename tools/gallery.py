"""Draw docs/images/gallery.jpg: `default` on public-domain and CC0 photos that scikit-image ships."""

from pathlib import Path

import cv2
import numpy as np
from skimage import data

import salnode
from salnode.vision.image import as_bgr

PHOTOS = ("astronaut", "coffee", "chelsea", "rocket", "camera", "coins")
HEIGHT = 220


def panel(name: str) -> np.ndarray:
    """The overlay above the importance map."""
    photo = getattr(data, name)()
    image = as_bgr(np.ascontiguousarray(photo[..., ::-1]) if photo.ndim == 3 else photo)
    result = salnode.analyze(image)
    heat = cv2.applyColorMap((255 * result.importance_map()).astype(np.uint8), cv2.COLORMAP_INFERNO)
    size = round(HEIGHT * image.shape[1] / image.shape[0]), 2 * HEIGHT
    return cv2.resize(np.vstack([salnode.draw(image, result), heat]), size, interpolation=cv2.INTER_AREA)


if __name__ == "__main__":
    out = Path(__file__).parent.parent / "docs" / "images" / "gallery.jpg"
    cv2.imwrite(str(out), np.hstack([panel(name) for name in PHOTOS]), [cv2.IMWRITE_JPEG_QUALITY, 85])
