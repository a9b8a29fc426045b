"""A result and its picture as one binary message for the page, which page/frame.js reads."""

import struct

import msgspec
import numpy as np

from salnode.result import Result


def pack_frame(node: str, result: Result) -> bytes:
    """A little-endian uint32, that many bytes of JSON, the contours' points as float32, the labels, and the JPEG."""
    rows, columns = result.labels.shape
    header = msgspec.json.encode(
        {
            "node": node,
            "camera": result.camera,
            "width": result.width,
            "height": result.height,
            "columns": columns,
            "rows": rows,
            "regions": result.regions,
            "path": result.path,
            "gaze": result.gaze,
            "steering": result.steering,
            "scene_change": result.scene_change,
            "contour_lengths": [len(contour) for contour in result.contours],
        }
    )
    header += b" " * (-len(header) % 4)  # a Float32Array starts at a multiple of four
    points = np.concatenate(result.contours, dtype="<f4").tobytes() if result.contours else b""
    return b"".join([struct.pack("<I", len(header)), header, points, result.labels.tobytes(), result.preview or b""])
